"""The contract between the pipeline and anything that scores posts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from pydantic import JsonValue

from firstlight.core.posts import PreparedPost

Manifest = Mapping[str, JsonValue]


@dataclass(frozen=True)
class Target:
    """One question that a scorer answers. Ordinal and class targets list their labels.

    An experimental target was learned from weak labels, and is kept apart wherever scores go.
    """

    name: str
    kind: Literal["binary", "ordinal", "class", "value"] = "binary"
    labels: tuple[str, ...] = ()
    experimental: bool = False

    @property
    def outputs(self) -> tuple[str, ...]:
        """The yes-or-no questions that it is learned as: one for each class, or each step up."""
        if self.kind == "ordinal":
            return tuple(f"{self.name}>={label}" for label in self.labels[1:])
        return tuple(f"{self.name}={label}" for label in self.labels) or (self.name,)


def outputs(targets: Sequence[Target]) -> tuple[str, ...]:
    return tuple(output for target in targets for output in target.outputs)


@dataclass(frozen=True)
class Result:
    """An answer for one target.

    Binary targets fill `probability` and `flagged`, ordinal and class targets `label`, its
    `probability` and all labels' `probabilities`, value targets `value`.
    `evidence` holds passages of the prepared post.
    """

    probability: float | None = None
    flagged: bool | None = None
    label: str | None = None
    probabilities: Mapping[str, float] | None = None
    value: float | None = None
    evidence: tuple[str, ...] = field(default=(), repr=False)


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
