"""Uploading an export, looking through it, and donating it."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from firstlight.app.access import Form, Participant, Visitor
from firstlight.app.pages import go, on_disk, page
from firstlight.consent.catalogue import data_url
from firstlight.core import images
from firstlight.jobs import previews

router = APIRouter(prefix="/me/donation")
UPLOAD = "/me/donation/upload"


def _thumbnail(image: bytes) -> str:
    return data_url("image/jpeg", images.thumbnail(image))


def _preview(
    request: Request, visitor: Visitor, after: int = 0, upload: previews.Upload | None = None
) -> Response:
    found = previews.preview(visitor.settings, visitor.id, after)
    more = len(found.posts) == previews.PAGE
    return page(
        request,
        "donation",
        preview=found,
        thumbnail=_thumbnail,
        upload=upload,
        after=after,
        more=more,
    )


@router.get("")
def preview(
    visitor: Participant, request: Request, after: Annotated[int, Query(ge=0, lt=2**62)] = 0
) -> Response:
    return _preview(request, visitor, after)


@router.post("/upload")
def upload(visitor: Participant, request: Request, form: Form) -> Response:
    with on_disk(form.files("export")) as paths:
        export = paths[0].parent if paths[1:] else paths[0]
        staged = previews.stage(visitor.settings, visitor.id, export)
    return _preview(request, visitor, upload=staged)


@router.post("")
def decide(visitor: Participant, request: Request, form: Form) -> Response:
    """Whichever button is pressed, the posts that are ticked are left out first."""
    previews.discard(visitor.settings, visitor.id, form.numbers("leave"))
    if form["then"] == "donate":
        taken = previews.donate(visitor.settings, visitor.id).states["waiting"]
        return go(request, "/me", f"Thank you. New posts donated: {taken}.")
    if form["then"] == "discard":
        previews.discard(visitor.settings, visitor.id)
        return go(request, "/me", "The upload is deleted. Nothing was donated.")
    return go(request, f"/me/donation?after={max(form.numbers('then'), default=0)}")
