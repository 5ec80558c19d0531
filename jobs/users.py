"""Accounts in the web app: staff, invitations, passwords, sign-ins and tokens."""

import json
import re
import secrets
import threading
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import astuple, dataclass, field, fields
from datetime import timedelta
from functools import cache
from typing import Any, Literal, TextIO
from uuid import UUID

import psycopg2
from pwdlib import PasswordHash

from firstlight.consent.keys import Keyring
from firstlight.consent.standing import standings
from firstlight.core.csv_writing import write_csv
from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError, NotFoundError
from firstlight.core.settings import Settings
from firstlight.jobs.session import enrolled, session

Staff = Literal["reviewer", "coordinator", "api"]
Member = Literal["participant", "guardian"]
Kind = Literal["invitation", "session", "token"]

LIFETIMES: dict[Kind, timedelta] = {
    "invitation": timedelta(days=14),
    "session": timedelta(hours=8),
    "token": timedelta(days=365),
}
SHORTEST_PASSWORD = 10

_hasher = PasswordHash.recommended()
_hashing = threading.Semaphore(4)  # each takes 64 MB


@dataclass(frozen=True)
class User:
    """Staff have a `name`. A participant and their guardian have the roster's id."""

    id: int
    role: str
    name: str | None
    participant_id: str = field(default="", repr=False)


@dataclass(frozen=True, repr=False)
class Invitation:
    participant_id: str
    name: str | None
    contact: str | None
    role: Member
    link: str


def login_of(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _issue(database: Database, keys: Keyring, user_id: int, kind: Kind) -> str:
    secret = secrets.token_urlsafe(32)
    hashed = keys.pseudonym("credential", secret)
    database.add_credential(hash=hashed, user_id=user_id, kind=kind, lifetime=LIFETIMES[kind])
    return secret


def _way_in(settings: Settings, database: Database, keys: Keyring, user_id: int, role: str) -> str:
    """End every earlier way in, and give a new one."""
    database.shut_out(user_id=user_id, revoked=False)
    if role == "api":
        return _issue(database, keys, user_id, "token")
    return f"{settings.app_url}/join/{_issue(database, keys, user_id, 'invitation')}"


def add_staff(settings: Settings, name: str, role: Staff) -> str:
    """Gives the link at which they choose a password; for the role `api`, a token."""
    name = _checked_name(name)
    with session(settings) as (database, keys), database.transaction():
        user_id = database.add_staff(name=name, role=role, login=keys.pseudonym("login", name))
        if user_id is None:
            raise FirstlightError(f"the name {name} is taken; `firstlight user reset` renews one")
        _audit(database, name, f"added as {role}")
        return _way_in(settings, database, keys, user_id, role)


def reset_staff(settings: Settings, name: str) -> str:
    """Their password or token stops working. Gives a new link or token, even after a revocation."""
    with session(settings) as (database, keys), database.transaction():
        user = _staff(database, name)
        _audit(database, user.name, "reset")
        return _way_in(settings, database, keys, user.id, user.role)


def revoke_staff(settings: Settings, name: str) -> None:
    with session(settings) as (database, _), database.transaction():
        user = _staff(database, name)
        database.shut_out(user_id=user.id, revoked=True)
        database.hand_back_cases(holder=user.name)
        _audit(database, user.name, "revoked")


def list_staff(settings: Settings) -> list[Any]:
    with session(settings) as (database, _):
        return list(database.staff())


def _staff(database: Database, name: str) -> Any:
    if found := [row for row in database.staff() if row.name == login_of(name)]:
        return found[0]
    raise FirstlightError("no staff account has that name; `firstlight user list` shows them")


def _audit(database: Database, name: str, change: str) -> None:
    detail = json.dumps({"name": name, "change": change})
    database.audit(action="user", participant=None, detail=detail)


def invite(
    settings: Settings,
    participant_ids: Collection[str] | None = None,
    role: Member = "participant",
    *,
    again: bool = False,
) -> list[Invitation]:
    """Invite these, or all who have neither an account nor a live invitation.

    `again` also invites those named who have joined, as for a lost password, and signs them out.
    """
    with session(settings) as (database, keys), database.transaction():
        database.lock(name="invitations")
        known = {row.participant: row for row in database.members() if row.role == role}
        if participant_ids is None:
            taken = {person for person, row in known.items() if row.joined or row.invited}
            chosen = [
                each.pseudonym
                for each in standings(database, keys)
                if each.pseudonym not in taken
                and each.status not in ("withdrawn", "stopped", "completed")
                and (each.minor or role == "participant")
            ]
        else:
            chosen = list({enrolled(database, keys, each) for each in participant_ids})
        invitations = []
        for person in database.participant_keys(participants=chosen, key_ids=[]):
            who = keys.identity(person)
            if person.id in known and known[person.id].joined and not again:
                raise FirstlightError(
                    f"the {role} {who.participant_id} has joined. Inviting them again ends their "
                    "password, so it takes an operator: `firstlight invite --again`."
                )
            user_id = database.member_user(participant=person.id, role=role)
            link = _way_in(settings, database, keys, user_id, role)
            detail = json.dumps({"role": role, "again": again})
            database.audit(action="invite", participant=person.id, detail=detail)
            # The roster's contact is the participant's, who must not get their guardian's link.
            contact = who.contact if role == "participant" else None
            invitations.append(Invitation(who.participant_id, who.name, contact, role, link))
    return sorted(invitations, key=lambda each: each.participant_id)


def write_invitations(file: TextIO, invitations: Iterable[Invitation]) -> None:
    write_csv(file, [each.name for each in fields(Invitation)], map(astuple, invitations))


def holder(settings: Settings, secret: str, kind: Kind) -> User | None:
    with session(settings) as (database, keys):
        row = database.holder_of(hash=keys.pseudonym("credential", secret), kind=kind)
        if row is None:
            return None
        people = database.participant_keys(participants=[row.participant], key_ids=[])
        return User(row.id, row.role, row.name, *(keys.identity(p).participant_id for p in people))


def join(settings: Settings, invitation: str, name: str, password: str) -> str:
    """Use up an invitation, and give a session. Staff keep the name that they were given."""
    with session(settings) as (database, keys), database.transaction():
        hashed = keys.pseudonym("credential", invitation)
        user = database.holder_of(hash=hashed, kind="invitation")
        if not (user and database.drop_credential(hash=hashed)):
            raise NotFoundError("this invitation has been used or has expired; ask for a new one")
        login = keys.pseudonym("login", user.name or _checked_name(name))
        return _set_password(database, keys, user.id, login, password)


def change_password(settings: Settings, user: User, password: str) -> str:
    """Every sign-in ends. Gives a new session."""
    with session(settings) as (database, keys), database.transaction():
        return _set_password(database, keys, user.id, None, password)


def _set_password(
    database: Database, keys: Keyring, user_id: int, login: UUID | None, password: str
) -> str:
    if len(password) < SHORTEST_PASSWORD or len(set(password)) < 4:
        raise FirstlightError(
            f"a password needs {SHORTEST_PASSWORD} characters or more, not all alike"
        )
    with _hashing:
        hashed = _hasher.hash(unicodedata.normalize("NFKC", password))
    try:
        database.set_password(user_id=user_id, login=login, password=hashed)
    except psycopg2.errors.UniqueViolation:
        raise FirstlightError("that name is taken; choose another") from None
    return _issue(database, keys, user_id, "session")


def sign_in(settings: Settings, name: str, password: str) -> str | None:
    """Gives a session."""
    with session(settings) as (database, keys):
        user = database.find_login(login=keys.pseudonym("login", login_of(name)))
        if _matches(password, user and user.password):
            return _issue(database, keys, user.id, "session")
    return None


def is_their_password(settings: Settings, secret: str, password: str) -> bool:
    with session(settings) as (database, keys):
        user = database.holder_of(hash=keys.pseudonym("credential", secret), kind="session")
    return _matches(password, user and user.password)


def sign_out(settings: Settings, secret: str) -> None:
    with session(settings) as (database, keys):
        database.drop_credential(hash=keys.pseudonym("credential", secret))


def _matches(password: str, hashed: str | None) -> bool:
    """An unknown name takes as long as a wrong password, so that nobody can tell who takes part."""
    with _hashing:
        return _hasher.verify(unicodedata.normalize("NFKC", password), hashed or _decoy())


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_bytes())


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[\w.@+-]{2,64}", login := login_of(name)):
        raise FirstlightError(
            "a name has 2 to 64 letters, digits or any of . @ + - _, and no space"
        )
    return login
