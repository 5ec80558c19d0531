"""Who is asking, whether their role may, and whether a form is really theirs."""

import secrets
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import FormData, UploadFile

from firstlight.core.settings import Settings
from firstlight.jobs import users
from firstlight.jobs.users import User

HOMES = {
    "participant": "/me",
    "guardian": "/choices",
    "reviewer": "/cases",
    "coordinator": "/people",
}


@dataclass(frozen=True)
class Visitor:
    """`settings` name them as the operator, for the audit log."""

    user: User
    settings: Settings

    @property
    def id(self) -> str:
        return self.user.participant_id


def _visitor(request: Request, user: User) -> Visitor:
    operator = user.name or f"the {user.role}"
    return Visitor(user, request.app.state.settings.model_copy(update={"operator": operator}))


def signed_in(*roles: str) -> Callable[[Request], Visitor]:
    def check(request: Request) -> Visitor:
        secret = request.session.get("secret")
        user = users.holder(request.app.state.settings, secret, "session") if secret else None
        if user is None:
            raise HTTPException(303, headers={"location": "/sign-in"})
        request.state.user = user
        if user.role not in roles:
            raise HTTPException(403, "this page is not for your kind of account")
        return _visitor(request, user)

    return check


def _program(
    request: Request, given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]
) -> Visitor:
    if user := users.holder(request.app.state.settings, given.credentials, "token"):
        return _visitor(request, user)
    raise HTTPException(
        401, "the token is unknown, expired or revoked", {"www-authenticate": "Bearer"}
    )


def start_session(request: Request, secret: str) -> None:
    request.session.clear()  # a new form token too, in case someone planted the old one
    request.session["secret"] = secret


def form_token(request: Request) -> str:
    return str(request.session.setdefault("form", secrets.token_urlsafe(24)))


@dataclass(frozen=True, repr=False)
class Fields:
    data: FormData

    def __getitem__(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def all(self, name: str) -> list[str]:
        return [each for each in self.data.getlist(name) if isinstance(each, str)]

    def numbers(self, name: str) -> list[int]:
        return [int(each) for each in self.all(name) if each.isdecimal() and len(each) < 18]

    def files(self, name: str) -> list[UploadFile]:
        return [f for f in self.data.getlist(name) if isinstance(f, UploadFile) and f.filename]


async def _form(request: Request) -> AsyncIterator[Fields]:
    """Name it after the role, so that no upload is read for someone who may not send it."""
    async with request.form(max_files=40, max_fields=5000, max_part_size=2**21) as data:
        fields = Fields(data)
        if not secrets.compare_digest(fields["form"].encode(), form_token(request).encode()):
            raise HTTPException(403, "that form is out of date; load its page again")
        yield fields


Form = Annotated[Fields, Depends(_form)]
Anyone = Annotated[Visitor, Depends(signed_in(*HOMES))]
Participant = Annotated[Visitor, Depends(signed_in("participant"))]
Chooser = Annotated[Visitor, Depends(signed_in("participant", "guardian"))]
Reviewer = Annotated[Visitor, Depends(signed_in("reviewer"))]
Coordinator = Annotated[Visitor, Depends(signed_in("coordinator"))]
Program = Annotated[Visitor, Depends(_program)]
