"""Linking a participant's Reddit account. Only its owner can, by signing in at Reddit."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

import prawcore
import psycopg2

from firstlight.consent.standing import standings
from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.ingest.reddit_api import SCOPES, Client
from firstlight.jobs.session import enrolled, session

INVITATION_DAYS = 7


@dataclass(frozen=True)
class Link:
    participant_id: str
    state: str
    read_until: datetime | None


def invite(settings: Settings, participant_id: str) -> str:
    """The address at Reddit where the participant allows access. It works once."""
    client, state = Client(settings), secrets.token_urlsafe(24)
    if not settings.reddit_redirect_uri:
        raise FirstlightError(
            "set FIRSTLIGHT_REDDIT_REDIRECT_URI to the one registered for the app"
        )
    with session(settings) as (database, keys):
        participant = enrolled(database, keys, participant_id)
        [standing] = standings(database, keys, participant)
        if standing.status != "active" or {"text", "images"}.isdisjoint(standing.scopes):
            raise FirstlightError(
                f"their consent does not allow collecting posts ({standing.status})"
            )
        hashed = keys.pseudonym("reddit state", state)
        database.invite_to_reddit(participant=participant, state=hashed, days=INVITATION_DAYS)
    return str(client.reddit.auth.url(scopes=SCOPES, state=state, duration="permanent"))


def finish_link(settings: Settings, returned_to: str, signed_in: str | None = None) -> str:
    """Take the address that Reddit sent the participant back to. Gives their roster id.

    In the web app it must be whoever is `signed_in`, or anyone could pass their link to a stranger.
    """
    answer = {
        name: values[0] for name, values in parse_qs(urlsplit(returned_to.strip()).query).items()
    }
    if "code" not in answer or "state" not in answer:
        raise FirstlightError(
            "that address has no code and state: access was not allowed, or it is cut short"
        )
    client = Client(settings)
    with session(settings) as (database, keys), database.transaction():
        participant = database.take_reddit_invitation(
            state=keys.pseudonym("reddit state", answer["state"])
        )
        if participant is None or (signed_in and participant != keys.participant(signed_in)):
            raise FirstlightError("that invitation is unknown, used or expired; make a new one")
        try:
            token = client.reddit.auth.authorize(answer["code"])
            me = vars(client.me)
        except prawcore.PrawcoreException as error:
            raise FirstlightError(
                f"Reddit did not accept the code ({type(error).__name__}). One lasts only minutes: "
                "have them open the invitation again."
            ) from None
        if not token or "id" not in me:
            raise FirstlightError("Reddit gave no lasting access, or the account is suspended")
        [person] = database.participant_keys(participants=[participant], key_ids=[])
        key = keys.unwrap(person)
        try:
            database.link_reddit(
                participant=participant,
                account=keys.pseudonym("reddit account", me["id"]),
                name=key.seal("reddit", me["name"].encode()),
                token=key.seal("reddit", token.encode()),
            )
        except psycopg2.errors.UniqueViolation:
            raise FirstlightError("that account is linked to another participant") from None
        identity = keys.identity(person).with_handles([me["name"]])
        database.update_details(id=participant, identity=identity.seal(key), groups="{}")
        database.audit(action="link reddit", participant=participant, detail="{}")
        return identity.participant_id


def unlink(settings: Settings, participant_id: str) -> None:
    """Destroy the token. Their deletions on Reddit are still mirrored."""
    with session(settings) as (database, keys), database.transaction():
        participant = enrolled(database, keys, participant_id)
        if not database.set_reddit_state(participant=participant, state="revoked"):
            raise FirstlightError("that participant has linked no Reddit account")
        database.audit(action="unlink reddit", participant=participant, detail="{}")


def list_links(settings: Settings) -> list[Link]:
    with session(settings) as (database, keys):
        rows = database.reddit_accounts()
        links = [Link(keys.identity(row).participant_id, row.state, row.read_until) for row in rows]
    return sorted(links, key=lambda link: link.participant_id)
