"""For every request: a limit on its size, safe headers, and errors that quote nothing."""

import logging
import traceback
from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from firstlight.app.pages import page
from firstlight.core.errors import FirstlightError, NotFoundError, OutageError

log = logging.getLogger(__name__)

API = ("/predict", "/posts", "/health")
_USUAL_MEGABYTES = 2
_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class Guard:
    """`megabytes` has the limit for each path that takes files, by its beginning."""

    def __init__(self, app: ASGIApp, megabytes: Mapping[str, int]) -> None:
        self.app, self.megabytes = app, megabytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limits = (size for path, size in self.megabytes.items() if scope["path"].startswith(path))
        limit = next(limits, _USUAL_MEGABYTES)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer: ASGIApp = RequestBodyLimitMiddleware(self.app, limit * 2**20)
        if int(Request(scope).headers.get("content-length", 0)) > limit * 2**20:
            answer = PlainTextResponse(f"That is larger than the limit of {limit:,} MB.", 413)
        try:
            await answer(scope, receive, with_headers)
        except Exception as error:  # the server would log its message, which might quote a post
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("a request raised %s\n%s", type(error).__name__, frames)
            apology = PlainTextResponse("Something went wrong on our side. Try again soon.", 500)
            await apology(scope, receive, with_headers)


def _refuse(request: Request, error: Exception) -> Response:
    status, message, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):  # its own form repeats what was sent
        faults = (
            f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:20]
        )
        status, message = 422, "; ".join(faults)
    elif isinstance(error, NotFoundError):
        status = 404
    elif isinstance(error, OutageError):
        log.error("%s", error)
        status, message = 503, "the service is down for the moment; try again soon"
    if request.url.path in API:
        return JSONResponse({"detail": message}, status, headers)
    response = page(request, "error", status, error=message)
    response.headers.update(headers or {})
    return response


def refuse_plainly(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, FirstlightError):
        app.add_exception_handler(kind, _refuse)
