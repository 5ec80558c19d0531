"""The contract between the pipeline and anything that scores posts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import JsonValue

from firstlight.core.posts import PreparedPost

Manifest = Mapping[str, JsonValue]


@dataclass(frozen=True)
class Target:
    """One question that a scorer answers. Ordinal and class targets list their labels."""

    name: str
    kind: Literal["binary", "ordinal", "class", "value"] = "binary"
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    """An answer for one target.

    Binary targets fill `probability` and `flagged`, ordinal and class targets `label` and its
    `probability`, value targets `value`. `evidence` holds passages of the prepared post.
    """

    probability: float | None = None
    flagged: bool | None = None
    label: str | None = None
    value: float | None = None
    evidence: tuple[str, ...] = ()


@dataclass(frozen=True)
class NoResult:
    """Why a post, or one of its targets, has no answer. It never stands for a zero."""

    reason: str


Scores = Mapping[str, Result | NoResult]


class Scorer(Protocol):
    @property
    def targets(self) -> Sequence[Target]: ...

    @property
    def calibrated(self) -> bool: ...

    @property
    def manifest(self) -> Manifest:
        """Everything that shapes this scorer's answers."""

    def score(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        """Answer every target for every post, in the order given."""
