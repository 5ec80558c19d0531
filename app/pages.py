"""Renders pages, and hands over files. Whatever a person wrote is escaped."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import UploadFile

from firstlight.app import words
from firstlight.app.access import form_token
from firstlight.core.errors import FirstlightError
from firstlight.core.posts import QUOTED


def _ago(moment: datetime) -> str:
    minutes = int((datetime.now(UTC) - moment).total_seconds() // 60)
    for unit, size in (("day", 1440), ("hour", 60), ("minute", 1)):
        if (count := minutes // size) > 0:
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "just now"


def _parts(text: str, sentences: Sequence[str]) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is one of the sentences."""
    if not sentences:
        return [(text, False)]
    either = "|".join(map(re.escape, sorted(sentences, key=len, reverse=True)))
    return [(part, n % 2 == 1) for n, part in enumerate(re.split(f"({either})", text))]


def _passages(text: str) -> list[tuple[str, str]]:
    """A post's own lines and its quotations in turn, each run of the latter with a label."""
    return [
        ("quotation" * quoted, "\n".join(line.removeprefix(QUOTED) for line in lines))
        for quoted, lines in groupby(text.split("\n"), lambda line: line.startswith(QUOTED))
    ]


def _sentence(message: str) -> str:
    return message[:1].upper() + message[1:].rstrip(".") + "."


_TEMPLATES = Environment(
    loader=PackageLoader("firstlight.app"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"ago": _ago, "parts": _parts, "passages": _passages, "sentence": _sentence}
_TEMPLATES.globals["words"] = words


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    given = request.app.state.settings.support_contacts
    common = {
        "user": getattr(request.state, "user", None),
        "form_token": form_token(request),
        "contacts": re.split(r"\s*[;\n]\s*", given.strip("; \n")) if given else words.CONTACTS,
        "notice": request.session.pop("notice", ""),
        "error": "",
    }
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(common | values), status)


def go(request: Request, path: str, notice: str = "") -> RedirectResponse:
    """The notice travels in the cookie, which can be read: it must hold nothing private."""
    request.session["notice"] = notice
    return RedirectResponse(path, 303)


def download(content: str, name: str, kind: str) -> Response:
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=kind, headers=headers)


@contextmanager
def on_disk(uploads: Sequence[UploadFile]) -> Iterator[list[Path]]:
    """The readers need files. These are in a private folder, for the length of one request."""
    if not uploads:
        raise FirstlightError("choose a file first")
    with tempfile.TemporaryDirectory(prefix="firstlight-upload-") as folder:
        paths = []
        for upload in uploads:
            name = re.sub(r"[^\w.~ -]|^\.", "_", (upload.filename or "")[-60:])
            with (path := Path(folder, name)).open("wb") as file:
                shutil.copyfileobj(upload.file, file)
            paths.append(path)
        yield paths
