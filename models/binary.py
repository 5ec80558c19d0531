"""Turns any model's yes-or-no logits into scores, through calibrated heads."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from firstlight.core.posts import NOT_IN_ENGLISH, PreparedPost
from firstlight.models import english
from firstlight.models.folder import Head, LaneRule
from firstlight.models.scorer import (
    BaseRates,
    Manifest,
    NoResult,
    Result,
    Scores,
    Target,
    gravest,
    outputs,
)

Logits = NDArray[np.float32]
Evidence = Callable[[int, int], tuple[str, ...]]  # for a post and an output, by their numbers

NOT_ENGLISH = NoResult(NOT_IN_ENGLISH)
# Heads from release 0.2.0 have no rates of their own. These are the ones that it assumed.
_UNMEASURED = {"stress": (0.2, 0.85), "depression": (0.1, 0.85)}


class LogitModel(Protocol):
    @property
    def targets(self) -> Sequence[Target]: ...

    @property
    def heads(self) -> Sequence[Head]:
        """The calibrations that it was trained with, if any."""

    @property
    def manifest(self) -> Manifest: ...

    def logits(self, posts: Sequence[PreparedPost]) -> Logits:
        """For each post, and each output of the targets. NaN where there is no answer."""


@runtime_checkable
class Pointing(LogitModel, Protocol):
    """A model that can also point to the sentences behind a logit."""

    def weigh(self, posts: Sequence[PreparedPost]) -> tuple[Logits, Evidence]: ...


def digest(manifest: Manifest) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()[:12]


def highest(owners: Sequence[int], logits: Logits, posts: int) -> Logits:
    """For each post, the logits of its most worrying windows. One NaN leaves it without answer."""
    found = np.full((posts, logits.shape[-1]), -np.inf, np.float32)
    for owner, row in zip(owners, logits, strict=True):
        found[owner] = np.maximum(found[owner], row)
    return found


@dataclass(frozen=True)
class BinaryScorer:
    """`recalibrated` holds heads from `model calibrate`, which replace the model's own."""

    model: LogitModel
    recalibrated: Sequence[Head] = ()
    english_only: bool = True
    lanes: Sequence[LaneRule] = ()
    alerts: bool = True  # whether its flags can open a prompt case

    @property
    def _heads(self) -> dict[str, Head]:
        return {head.name: head for head in (*self.model.heads, *self.recalibrated)}

    @property
    def targets(self) -> Sequence[Target]:
        return self.model.targets

    @property
    def uncalibrated(self) -> list[str]:
        return [name for name in outputs(self.targets) if name not in self._heads]

    @property
    def calibrated(self) -> bool:
        return not self.uncalibrated

    @property
    def base_rates(self) -> BaseRates:
        return base_rates(self._heads.values())

    @property
    def manifest(self) -> Manifest:
        heads = {
            name: head.model_dump(mode="json", exclude={"name"})
            for name, head in self._heads.items()
        }
        gate = english.VERSION if self.english_only else None
        lanes = [rule.model_dump(mode="json") for rule in self.lanes]
        return {**self.model.manifest, "heads": {**heads}, "lanes": [*lanes], "english": gate}

    def score(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        foreign = [self.english_only and english.foreign(post) for post in posts]
        readable = [post for post, skip in zip(posts, foreign, strict=True) if not skip]
        scores = iter(self._score(readable) if readable else ())
        return [NOT_ENGLISH if skip else next(scores) for skip in foreign]

    def _score(self, posts: Sequence[PreparedPost]) -> list[Scores]:
        model, known = self.model, self._heads
        logits, evidence = (
            model.weigh(posts) if isinstance(model, Pointing) else (model.logits(posts), None)
        )
        # An answer that is missing for one target would be missing from the views without a trace,
        # so the post fails instead, and keeps its content for a retry.
        if not np.isfinite(logits).all():
            raise NoAnswerError
        heads = [known.get(name) or Head(name=name) for name in outputs(self.targets)]
        grave = grave_targets(self.targets, known.values()) if self.alerts else ()
        return [
            results_of(
                self.targets, heads, row, evidence and partial(evidence, post), self.lanes, grave
            )
            for post, row in enumerate(logits.tolist())
        ]


def base_rates(heads: Iterable[Head]) -> BaseRates:
    rates = {head.name: head.rates or _UNMEASURED.get(head.name) for head in heads}
    return {name: each for name, each in rates.items() if each and "=" not in name}


def grave_targets(targets: Iterable[Target], calibrated: Iterable[Head]) -> list[str]:
    """Those whose flag opens a prompt case."""
    names = {head.name for head in calibrated}.intersection(("suicide_risk", "self_harm"))
    return [target.name for target in targets if target.name in names and not target.experimental]


def results_of(
    targets: Sequence[Target],
    heads: Sequence[Head],
    logits: Sequence[float],
    evidence: Callable[[int], tuple[str, ...]] | None = None,
    lanes: Sequence[LaneRule] = (),
    grave: Sequence[str] = (),
) -> Scores:
    """One post's answers, from its logit for each output. A value's head only scales it."""
    results, values = {}, {target.name for target in targets if target.kind == "value"}
    for output, (head, logit) in enumerate(zip(heads, logits, strict=True)):
        results[head.name] = result = head.result(logit)
        if head.name in values:
            results[head.name] = Result(value=round(head.slope * logit + head.intercept, 3))
        elif result.flagged and "=" not in head.name:
            results[head.name] = replace(
                result,
                evidence=evidence(output) if evidence else (),
                lane="prompt" if head.name in grave else None,
            )
    for rule in lanes:
        columns, result = [*map(list(results).index, rule.outputs)], results[rule.target]
        reached = rule.chance(logits[column] for column in columns) >= rule.threshold
        if reached and gravest([result.lane, rule.lane]) != result.lane:
            shown = dict.fromkeys((evidence(columns[0]) if evidence else ()) + result.evidence)
            results[rule.target] = replace(result, lane=rule.lane, evidence=(*shown,)[:3])
    return {target.name: _answer(target, results) for target in targets}


def _answer(target: Target, results: dict[str, Result]) -> Result:
    if not target.labels:
        return results[target.name]
    if target.kind == "multilabel":
        each = {label: results[f"{target.name}={label}"] for label in target.labels}
        return Result(
            label=" ".join(label for label, result in each.items() if result.flagged) or "none",
            probabilities={label: result.probability or 0 for label, result in each.items()},
        )
    chances = np.array([results[output].probability for output in target.outputs], float)
    if target.kind == "ordinal":  # the median level
        at_least = np.minimum.accumulate(chances)
        chosen, chances = int(sum(at_least >= 0.5)), np.abs(np.diff([1, *at_least, 0]))
    else:
        chosen, chances = int(chances.argmax()), (chances + 1e-9) / (chances + 1e-9).sum()
    every = dict(zip(target.labels, chances.round(6).tolist(), strict=True))
    label = target.labels[chosen]
    return Result(probability=every[label], label=label, probabilities=every)


class NoAnswerError(Exception):
    """The model said neither yes nor no, or the post does not fit its context."""
