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
    ends_at: datetime | None
    newest: int  # their latest event of consent


def _form_in_force(database: Database, participant: UUID, by: Chooser) -> Grant:
    """Their own last one. A guardian who has signed none takes the dates of the participant's."""
    history = [Grant(*row) for row in database.grant_history(participant=participant)]
    return sorted(history, key=lambda grant: grant.actor == by)[-1]


def choices_of(database: Database, participant: UUID, by: Chooser) -> Choices:
    row = database.own_choices(participant=participant, actor=by)
    offered = tuple(s for s in gate.SCOPES if not (row.restricted and s in ("faces", "voice")))
    granted = tuple(scope for scope in row.scopes if scope in offered)
    form = _form_in_force(database, participant, by)
    return Choices(
        offered, granted, row.minor, row.ended, form.posts_from, form.ends_at, row.newest
    )


def choose(
    ledger: Ledger,
    run: Run,
    participant: UUID,
    by: Chooser,
    wanted: Collection[str],
    seen: int | None,
) -> None:
    """Grant what is new, and withdraw what is no longer wanted, even if the grant is refused."""
    database = ledger.database
    now = choices_of(database, participant, by)
    if by == "guardian" and not now.minor:
        raise FirstlightError("they have come of age, so the choice is theirs alone")
    try:
        if set(wanted) - set(now.granted):
            _grant(database, participant, by, wanted, now.newest if seen is None else seen)
    finally:
        # To want nothing is to withdraw, also for one whose consent has only lapsed.
        if dropped := [s for s in now.granted if s not in wanted] if wanted else gate.SCOPES:
            leaving.end(ledger, run, [participant], "withdraw", by, dropped)


def _grant(
    database: Database, participant: UUID, by: Chooser, wanted: Collection[str], seen: int
) -> None:
    with database.transaction():
        database.lock_participants(participants=[participant])
        now = choices_of(database, participant, by)
        if set(wanted) - set(now.offered):
            raise FirstlightError("this study does not offer all of those choices")
        if now.ended:
            raise FirstlightError("collection has ended. To take part again, ask the study team")
        if now.newest != seen:  # the page may show a tick for what has since been withdrawn
            raise FirstlightError(
                "these choices have changed since the page was loaded, so nothing was turned on"
            )
        grant = replace(
            _form_in_force(database, participant, by),
            actor=by,
            occurred_at=database.next_moment(participant=participant),
            scopes=[scope for scope in now.offered if scope in wanted],
            online=True,
        )
        database.record_grant(participant=participant, **asdict(grant))
