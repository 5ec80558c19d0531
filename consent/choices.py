"""A participant's or a guardian's own choice of scopes, made without a paper form."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Literal
from uuid import UUID

from firstlight.consent import gate, leaving
from firstlight.consent.ledger import Ledger
from firstlight.consent.register import Grant
from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError
from firstlight.core.runs import Run

Chooser = Literal["participant", "guardian"]


@dataclass(frozen=True)
class Choices:
    """A scope that is newly granted covers posts from `posts_from`, or else from that day."""

    offered: tuple[str, ...]
    granted: tuple[str, ...]
    minor: bool
    ended: str | None
    posts_from: datetime | None


def _form_in_force(database: Database, participant: UUID) -> Grant:
    history = (Grant(*row) for row in database.grant_history(participant=participant))
    return [grant for grant in history if grant.actor == "participant"][-1]


def choices_of(database: Database, participant: UUID, by: Chooser) -> Choices:
    row = database.own_choices(participant=participant, actor=by)
    offered = tuple(s for s in gate.SCOPES if not (row.restricted and s in ("faces", "voice")))
    granted = tuple(scope for scope in row.scopes if scope in offered)
    posts_from = _form_in_force(database, participant).posts_from
    return Choices(offered, granted, row.minor, row.ended, posts_from)


def choose(
    ledger: Ledger, run: Run, participant: UUID, by: Chooser, wanted: Collection[str]
) -> None:
    """Withdraw what is no longer wanted, and then grant what is new."""
    database = ledger.database
    now = choices_of(database, participant, by)
    if by == "guardian" and not now.minor:
        raise FirstlightError("they have come of age, so the choice is theirs alone")
    if strange := set(wanted) - set(now.offered):
        raise FirstlightError(f"this study does not offer {len(strange)} of those choices")
    # To want nothing is to withdraw, also for one whose consent has only lapsed.
    if dropped := [s for s in now.granted if s not in wanted] if wanted else gate.SCOPES:
        leaving.end(ledger, run, [participant], "withdraw", by, dropped)
    if set(wanted) <= set(now.granted):
        return
    if now.ended:
        raise FirstlightError("collection has ended. To take part again, ask the study team")
    with database.transaction():
        database.lock_participants(participants=[participant])
        grant = replace(
            _form_in_force(database, participant),
            actor=by,
            occurred_at=database.next_moment(participant=participant),
            scopes=[scope for scope in now.offered if scope in wanted],
        )
        database.record_grant(participant=participant, **asdict(grant))
