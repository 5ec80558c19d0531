"""Keeping the consent register."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from firstlight.consent import register
from firstlight.consent.gate import SCOPES
from firstlight.consent.register import Actor, Standing
from firstlight.consent.roster import read_roster
from firstlight.core.errors import Problem
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.jobs.accounts import Account, close_run
from firstlight.jobs.session import session


@dataclass(frozen=True)
class RosterImport:
    """`inactive` lists those in the roster whose posts the gate would refuse, and why."""

    run: int
    changes: dict[str, int]
    inactive: tuple[Standing, ...]
    problems: tuple[Problem, ...]


def import_roster(settings: Settings, roster: Path) -> RosterImport:
    rows, problems = read_roster(roster)
    named = {row.record.participant_id for row in rows}
    with session(settings) as (database, keys):
        run = Run.start(database, "roster")
        with database.transaction():
            database.lock(name="roster")
            database.lock_participants(participants=[keys.participant(each) for each in named])
            changes = Counter(register.record_entry(database, keys, row.record) for row in rows)
            for problem in problems:
                run.set_aside(problem)
            run.save(database)
        database.finish_run(run=run.id)
        standings = register.standings(database, keys)
    inactive = tuple(s for s in standings if s.participant_id in named and not s.scopes)
    return RosterImport(run.id, dict(changes.items()), inactive, tuple(problems))


def list_consent(settings: Settings) -> list[Standing]:
    with session(settings) as (database, keys):
        return register.standings(database, keys)


def withdraw(
    settings: Settings,
    participant_id: str,
    by: Actor = "participant",
    scopes: Sequence[str] = SCOPES,
) -> Account:
    """Withdraw at once. The account counts the queued posts that were deleted."""
    with session(settings) as (database, keys):
        run = Run.start(database, "withdrawal")
        register.withdraw(database, keys, run, participant_id, by, scopes)
        return close_run(database, run.id)
