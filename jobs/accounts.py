"""What became of every post, in one run or in all of them."""

from dataclasses import dataclass
from datetime import datetime

from firstlight.consent.gate import REMEDIES
from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.posts import NOT_IN_ENGLISH
from firstlight.core.runs import STATES
from firstlight.core.settings import Settings
from firstlight.jobs.session import session

_ADVICE = {
    **{("refused", reason): f"admitted by {remedy}" for reason, remedy in REMEDIES.items()},
    ("duplicate", ""): "seen before, so nothing changed",
    ("superseded", ""): "a later edit stands for it",
    ("skipped", NOT_IN_ENGLISH): "kept sealed, for a later model",
    ("waiting", ""): "`firstlight run` scores it",
    ("waiting", "in Kafka"): "`firstlight run` lands and scores it",
}


@dataclass(frozen=True)
class Count:
    state: str
    reason: str
    posts: int

    @property
    def advice(self) -> str:
        return _ADVICE.get((self.state, self.reason), "")


@dataclass(frozen=True)
class Account:
    """`left_out` counts parts of posts that were not taken, and what in an export is no post."""

    run: int | None
    counts: tuple[Count, ...]
    left_out: tuple[Count, ...]
    problems: tuple[Problem, ...]

    @property
    def states(self) -> dict[str, int]:
        return {state: sum(c.posts for c in self.counts if c.state == state) for state in STATES}

    @property
    def total(self) -> int:
        return sum(count.posts for count in self.counts)


@dataclass(frozen=True)
class RunRecord:
    id: int
    kind: str
    model_version: str | None
    started_at: datetime
    finished_at: datetime | None
    gate: str


@dataclass(frozen=True)
class Overdue:
    participant_id: str
    last_donated_at: datetime | None


@dataclass(frozen=True)
class Unread:
    """Someone whom the screening mostly cannot hear."""

    participant_id: str
    skipped: int
    posts: int


@dataclass(frozen=True)
class Status:
    """`offered` is counted as posts come in; over all runs it equals the account's total."""

    offered: int
    account: Account
    run: RunRecord | None
    overdue: tuple[Overdue, ...]
    held_runs: tuple[int, ...]
    unread: tuple[Unread, ...]


def _counts(database: Database, run: int | None, backlog: bool) -> list[Count]:
    return [Count(*row) for row in database.count_posts(run=run, backlog=backlog)]


def _account(database: Database, keys: Keyring, run: int | None, counts: list[Count]) -> Account:
    return Account(
        run,
        tuple(count for state in STATES for count in counts if count.state == state),
        tuple(count for count in counts if count.state == "left out"),
        tuple(
            Problem(
                f"{keys.identity(row).participant_id}: {row.place}" if row.id else row.place,
                row.cause,
            )
            for row in database.problems(run=run)
        ),
    )


def account_of(database: Database, keys: Keyring, run: int) -> Account:
    return _account(database, keys, run, _counts(database, run, backlog=False))


def close_run(
    database: Database, keys: Keyring, run: int, *, backlog: bool = False, in_kafka: int = 0
) -> Account:
    """End a run and give its account. With `backlog`, all that still waits is part of it."""
    database.finish_run(run=run)
    counts = _counts(database, run, backlog)
    if in_kafka:
        counts.append(Count("waiting", "in Kafka", in_kafka))
    return _account(database, keys, run, counts)


def status(settings: Settings, run: int | None = None) -> Status:
    """The account of all runs, with the last nightly one named; or the account of one run."""
    with session(settings) as (database, keys):
        row = database.find_run(run=run)
        if run is not None and row is None:
            raise FirstlightError(f"there is no run {run}")
        counts = _counts(database, run, backlog=run is None)
        offered = sum(count.posts for count in counts if count.state == "offered")
        overdue = [
            Overdue(keys.identity(each).participant_id, each.donated_at)
            for each in (database.overdue_donors() if run is None else ())
        ]
        unread = [
            Unread(keys.identity(each).participant_id, each.unread, each.total)
            for each in (database.mostly_unread(reason=NOT_IN_ENGLISH) if run is None else ())
        ]
        return Status(
            offered,
            _account(database, keys, run, counts),
            RunRecord(*row) if row else None,
            tuple(sorted(overdue, key=lambda each: each.participant_id)),
            tuple(held.id for held in database.held_runs()),
            tuple(sorted(unread, key=lambda each: each.participant_id)),
        )
