"""A run, and its account of every post that it handles."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, Self

from firstlight.core.database import Database
from firstlight.core.errors import Problem

STATES = ("scored", "waiting", "duplicate", "superseded", "refused", "skipped", "failed")

# "offered" is counted apart from the states, so that the two can be checked against each other.
# "left out" counts parts of posts that were otherwise taken.
Tallied = Literal["offered", "duplicate", "refused", "failed", "left out"]


@dataclass
class Run:
    """Gathers counts and problems, to be saved in the transaction whose work they describe."""

    id: int
    _counts: Counter[tuple[Tallied, str]] = field(default_factory=Counter)
    _problems: list[Problem] = field(default_factory=list)

    @classmethod
    def start(cls, database: Database, kind: str, model_version: str | None = None) -> Self:
        return cls(database.start_run(kind=kind, model_version=model_version))

    def count(self, state: Tallied, reason: str = "", posts: int = 1) -> None:
        self._counts[state, reason] += posts

    def turn_away(self, state: Tallied, reason: str = "", posts: int = 1) -> None:
        """Count posts that were offered and go no further."""
        self.count("offered", posts=posts)
        self.count(state, reason, posts)

    def set_aside(self, problem: Problem) -> None:
        self._problems.append(problem)

    def save(self, database: Database) -> None:
        if self._counts:
            states, reasons = map(list, zip(*self._counts, strict=True))
            posts = list(self._counts.values())
            database.add_tallies(run=self.id, states=states, reasons=reasons, posts=posts)
        if self._problems:
            places = [problem.place for problem in self._problems]
            causes = [problem.cause for problem in self._problems]
            database.add_problems(run=self.id, places=places, causes=causes)
        self._counts.clear()
        self._problems.clear()
