"""Puts the app together, and serves it."""

import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.middleware.sessions import SessionMiddleware

from firstlight.app import api, coordinator, donating, participant, reviewer, signing
from firstlight.app.guard import Guard, refuse_plainly
from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.jobs import cases
from firstlight.jobs.answering import Models
from firstlight.jobs.session import session

log = logging.getLogger(__name__)

ESCALATION_SECONDS = 60.0
_FILE_MEGABYTES = 64
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@asynccontextmanager
async def _escalating(app: FastAPI) -> AsyncIterator[None]:
    """Messages are sent from here, so that no check-in waits for a mail server."""
    stopped, alarm = threading.Event(), app.state.alarm

    def watch() -> None:
        while True:
            alarm.wait(ESCALATION_SECONDS)
            alarm.clear()
            if stopped.is_set():
                return
            try:
                cases.escalate(app.state.settings)
            except Exception as error:  # whatever it is, the next minute must have its turn
                known = isinstance(error, FirstlightError)
                log.error("urgent cases: %s", error if known else type(error).__name__)

    threading.Thread(target=watch, daemon=True).start()
    yield
    stopped.set()
    alarm.set()


def create_app(settings: Settings) -> FastAPI:
    """The models are loaded before it returns, so that the first check-in is as quick as any."""
    app = FastAPI(
        title="Firstlight",
        version=version("firstlight"),
        description="A screening aid. It does not diagnose.",
        docs_url=None,  # these two pages load scripts from other hosts
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        lifespan=_escalating,
    )
    app.state.settings, app.state.models = settings, Models(settings)
    app.state.alarm = threading.Event()
    app.state.limiter = MovingWindowRateLimiter(MemoryStorage())
    app.state.models.ready()
    with session(settings) as (_, keys):
        secret = keys.pseudonym("cookie secret").hex

    app.include_router(api.router)
    for pages in (signing, participant, donating, reviewer, coordinator):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("firstlight.app", "static")]))
    refuse_plainly(app)
    app.add_middleware(
        SessionMiddleware,
        secret_key=secret,
        session_cookie="firstlight",
        max_age=None,  # it goes when the browser closes: the device may be shared
        https_only=settings.app_url.startswith("https"),
    )
    with_files = ("/me/check-ins/", "/people/roster", "/predict", "/posts")
    limits = dict.fromkeys(with_files, _FILE_MEGABYTES) | {
        donating.UPLOAD: settings.upload_megabytes
    }
    app.add_middleware(Guard, megabytes=limits)
    return app


def serve(settings: Settings, host: str, port: int) -> None:
    if host not in _LOOPBACK and not settings.app_url.startswith("https"):
        raise FirstlightError(
            "beyond loopback the app needs TLS: set FIRSTLIGHT_APP_URL to its https address"
        )
    with session(settings):  # keeps an embedded server up
        # No access log: an address can hold an invitation, or Reddit's code.
        uvicorn.run(
            create_app(settings), host=host, port=port, access_log=False, server_header=False
        )
