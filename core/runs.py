"""A run, and its account of every post that it handles."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, Self
from uuid import UUID

from firstlight.core.database import Database
from firstlight.core.errors import Problem

STATES = ("scored", "waiting", "duplicate", "superseded", "refused", "skipped", "failed", "erased")

# "offered" is counted apart from the states, so that the two can be checked against each other.
# "left out" counts parts of posts that were otherwise taken, and what in an export is no own post.
Tallied = Literal["offered", "duplicate", "refused", "skipped", "failed", "erased", "left out"]


@dataclass
class Run:
    """Gathers counts and problems, to be saved in the transaction whose work they describe."""

    id: int
    about: UUID | None = None  # whose donation is being read
    turns: Counter[tuple[UUID, bool]] = field(default_factory=Counter)  # see `ingest/landing.py`
    _counts: Counter[tuple[Tallied, str]] = field(default_factory=Counter)
    _problems: list[tuple[UUID | None, Problem]] = field(default_factory=list)
    _saved_problems: int = 0

    @classmethod
    def start(cls, database: Database, kind: str, model_version: str | None = None) -> Self:
        return cls(database.start_run(kind=kind, model_version=model_version))

    def count(self, state: Tallied, reason: str = "", posts: int = 1) -> None:
        if posts:
            self._counts[state, reason] += posts

    def turn_away(self, state: Tallied, reason: str = "", posts: int = 1) -> None:
        """Count posts that were offered and go no further."""
        self.count("offered", posts=posts)
        self.count(state, reason, posts)

    def set_aside(self, problem: Problem) -> None:
        self._problems.append((self.about, problem))

    @property
    def problem_count(self) -> int:
        return self._saved_problems + len(self._problems)

    @property
    def unsaved(self) -> tuple[Counter[tuple[Tallied, str]], list[Problem]]:
        return self._counts, [problem for _, problem in self._problems]

    def save(self, database: Database) -> None:
        if self._counts:
            states, reasons = map(list, zip(*self._counts, strict=True))
            posts = list(self._counts.values())
            database.add_tallies(run=self.id, states=states, reasons=reasons, posts=posts)
        if self._problems:
            database.add_problems(
                run=self.id,
                participants=[about for about, _ in self._problems],
                places=[problem.place for _, problem in self._problems],
                causes=[problem.cause for _, problem in self._problems],
            )
        self._counts.clear()
        self._saved_problems += len(self._problems)
        self._problems.clear()
