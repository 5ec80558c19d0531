"""A participant's pages, and a guardian's. No address names a person: the session says who."""

import json
from typing import cast
from uuid import UUID, uuid4

from fastapi import APIRouter, Request, Response

from firstlight.app.access import Chooser, Form, Participant, Visitor
from firstlight.app.pages import download, go, page
from firstlight.app.signing import confirm_password
from firstlight.consent import choices
from firstlight.core.errors import FirstlightError
from firstlight.jobs import answering, own_page, personal_data, reddit

router = APIRouter()


def _home(request: Request, visitor: Visitor, draft: str = "", error: str = "") -> Response:
    return page(
        request,
        "home",
        400 if error else 200,
        overview=own_page.overview(visitor.settings, visitor.id),
        has_reddit=bool(visitor.settings.reddit_client_id),
        post_id=uuid4(),
        draft=draft,
        error=error,
    )


@router.get("/me")
def home(visitor: Participant, request: Request) -> Response:
    return _home(request, visitor)


@router.post("/me/check-ins/{post_id}")
def check_in(visitor: Participant, request: Request, post_id: UUID, form: Form) -> Response:
    photos = [each.file.read() for each in form.files("photo")]
    try:
        result = answering.check_in(
            request.app.state.models, visitor.id, post_id, form["text"], photos
        )
    except FirstlightError as error:
        return _home(request, visitor, form["text"], str(error))
    if at_risk := bool(result and result.lane):
        request.app.state.alarm.set()
    return page(request, "result", result=result, at_risk=at_risk)


@router.get("/choices")
def choices_page(visitor: Chooser, request: Request) -> Response:
    by = cast(choices.Chooser, visitor.user.role)
    return page(request, "choices", consent=own_page.consent_of(visitor.settings, visitor.id, by))


@router.post("/choices")
def choose(visitor: Chooser, request: Request, form: Form) -> Response:
    by = cast(choices.Chooser, visitor.user.role)
    wanted = [] if form["withdraw"] else form.all("scope")
    seen = max(form.numbers("seen"), default=0)
    own_page.choose_scopes(visitor.settings, visitor.id, by, wanted, seen)
    return go(request, "/choices", "Saved. It counts from this moment.")


@router.post("/me/reddit/link")
def link_reddit(visitor: Participant, request: Request, form: Form) -> Response:
    return page(request, "reddit", link=reddit.invite(visitor.settings, visitor.id))


@router.get("/me/reddit/callback")
def back_from_reddit(visitor: Participant, request: Request) -> Response:
    reddit.finish_link(visitor.settings, str(request.url), signed_in=visitor.id)
    return go(request, "/me", "Your Reddit account is linked.")


@router.post("/me/reddit/unlink")
def unlink_reddit(visitor: Participant, request: Request, form: Form) -> Response:
    reddit.unlink(visitor.settings, visitor.id)
    return go(request, "/me", "Your Reddit account is unlinked.")


@router.post("/me/download")
def download_data(visitor: Participant, form: Form) -> Response:
    data = personal_data.export(visitor.settings, visitor.id)
    content = json.dumps(data, indent=1, ensure_ascii=False)
    return download(content, "my-firstlight-data.json", "application/json")


@router.post("/me/erase")
def erase(visitor: Participant, request: Request, form: Form) -> Response:
    confirm_password(request, visitor, form["password"])
    receipt = personal_data.erase(visitor.settings, visitor.id)
    request.session.clear()
    return page(request, "erased", receipt=receipt, user=None)
