"""Keeping the consent register."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from firstlight.consent import leaving, register
from firstlight.consent.gate import SCOPES
from firstlight.consent.ledger import Actor, Ledger
from firstlight.consent.register import Change
from firstlight.consent.roster import read_roster
from firstlight.consent.standing import Standing, standings
from firstlight.core.errors import BadInputError, Problem
from firstlight.core.layout import PLAIN, Layout
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.jobs.accounts import Account, close_run
from firstlight.jobs.session import enrolled, session


@dataclass(frozen=True)
class Effect:
    """What an import does to one person's standing."""

    before: Standing | None
    after: Standing


@dataclass(frozen=True)
class RosterImport:
    """`inactive` lists those in the roster whose posts the gate would refuse, and why."""

    run: int | None
    changes: dict[Change, int]
    effects: tuple[Effect, ...]
    inactive: tuple[Standing, ...]
    barred: tuple[Standing, ...]
    problems: tuple[Problem, ...]


def import_roster(
    settings: Settings, roster: Path, layout: Layout = PLAIN, *, dry_run: bool = False
) -> RosterImport:
    rows, problems = read_roster(roster, layout)
    named = {row.record.participant_id for row in rows}
    changes: dict[Change, int] = {}
    with session(settings) as (database, keys), database.rehearsal(dry_run), database.transaction():
        run = Run.start(database, "roster")
        database.lock(name="roster")
        keys.check_current(database)
        database.lock_participants(participants=[keys.participant(each) for each in named])
        before = {each.participant_id: each for each in standings(database, keys)}
        for row in rows:
            try:
                change = register.record_entry(database, keys, row.record)
                changes[change] = changes.get(change, 0) + 1
            except BadInputError as error:
                problems.append(Problem(row.place, str(error)))
        for problem in problems:
            run.set_aside(problem)
        run.save(database)
        database.finish_run(run=run.id)
        after = [each for each in standings(database, keys) if each.participant_id in named]
    effects = (Effect(before.get(each.participant_id), each) for each in after)
    return RosterImport(
        None if dry_run else run.id,
        changes,
        tuple(effect for effect in effects if effect.before != effect.after),
        tuple(each for each in after if each.status != "active"),
        tuple(each for each in after if each.barred),
        tuple(problems),
    )


def list_consent(settings: Settings) -> list[Standing]:
    with session(settings) as (database, keys):
        return standings(database, keys)


@dataclass(frozen=True)
class Withdrawal(Account):
    """It counts the queued posts that were deleted."""

    grace_days: int


def withdraw(
    settings: Settings,
    participant_id: str,
    by: Actor = "participant",
    scopes: Sequence[str] = SCOPES,
) -> Withdrawal:
    """Withdraw at once. What was withdrawn is erased by the first night after the grace period."""
    with session(settings) as (database, keys):
        participant = enrolled(database, keys, participant_id)
        run = Run.start(database, "withdrawal")
        ledger = Ledger.open(settings, database, keys.deployment)
        leaving.end(ledger, run, [participant], "withdraw", by, scopes)
        account = close_run(database, keys, run.id)
        return Withdrawal(**vars(account), grace_days=database.deployment().grace_days)


def stop(
    settings: Settings,
    participant_id: str | None,
    kind: Literal["stop", "complete"] = "stop",
    by: Actor = "participant",
) -> int:
    """End collection and keep the data, for one person or else for all. Gives their number."""
    with session(settings) as (database, keys):
        if participant_id is None:
            ended = ("stopped", "completed", "withdrawn")
            chosen = [s.pseudonym for s in standings(database, keys) if s.status not in ended]
        else:
            chosen = [enrolled(database, keys, participant_id)]
        run = Run.start(database, "withdrawal")
        leaving.end(Ledger.open(settings, database, keys.deployment), run, chosen, kind, by)
        database.finish_run(run=run.id)
        return len(chosen)
