"""The contract between the pipeline and anything that scores posts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from pydantic import JsonValue

from firstlight.core.posts import PreparedPost

Manifest = Mapping[str, JsonValue]
Lane = Literal["prompt", "urgent"]
Rates = tuple[float, float]  # the shares that are flagged, of posts without a condition and with it
BaseRates = Mapping[str, Rates]


@dataclass(frozen=True)
class Target:
    """One question that a scorer answers. Ordinal, class and multilabel targets list labels.

    An experimental target was learned from weak labels, and is kept apart wherever scores go.
    """

    name: str
    kind: Literal["binary", "ordinal", "class", "multilabel", "value"] = "binary"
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
    A multilabel target's `label` lists those that are flagged.
    `evidence` holds passages of the prepared post. With a `lane`, this one result opens a case.
    Among several models, `counted` is the verdict of one that is calibrated.
    """

    probability: float | None = None
    flagged: bool | None = None
    label: str | None = None
    probabilities: Mapping[str, float] | None = None
    value: float | None = None
    evidence: tuple[str, ...] = field(default=(), repr=False)
    lane: Lane | None = None
    counted: bool | None = None

    def one_of(self, label: str) -> "Result":
        """One label of a multilabel result, as a yes or no."""
        return Result((self.probabilities or {})[label], label in (self.label or "").split())


@dataclass(frozen=True)
class NoResult:
    """Why a post, or one of its targets, has no answer. It never stands for a zero."""

    reason: str


Scores = Mapping[str, Result | NoResult]


def gravest(lanes: Iterable[Lane | None]) -> Lane | None:
    return max(lanes, key=(None, "prompt", "urgent").index, default=None)


def lane_of(scores: Scores | NoResult) -> Lane | None:
    results = () if isinstance(scores, NoResult) else scores.values()
    return gravest(each.lane for each in results if isinstance(each, Result))


class Scorer(Protocol):
    @property
    def targets(self) -> Sequence[Target]: ...

    @property
    def calibrated(self) -> bool: ...

    @property
    def base_rates(self) -> BaseRates: ...

    @property
    def manifest(self) -> Manifest:
        """Everything that shapes this scorer's answers."""

    def score(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        """Answer every target for every post, in the order given."""
