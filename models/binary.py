"""Turns any model's yes-or-no logits into scores, through calibrated heads."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from firstlight.core.posts import PreparedPost
from firstlight.models import english
from firstlight.models.folder import Head
from firstlight.models.scorer import Manifest, NoResult, Result, Scores, Target, outputs

Logits = NDArray[np.float32]
Evidence = Callable[[int, int], tuple[str, ...]]  # for a post and an output, by their numbers

NOT_ENGLISH = NoResult("not in English")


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
    def manifest(self) -> Manifest:
        heads = {name: head.model_dump(exclude={"name"}) for name, head in self._heads.items()}
        gate = english.VERSION if self.english_only else None
        return {**self.model.manifest, "heads": {**heads}, "english": gate}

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
        return [
            results_of(self.targets, heads, row, partial(evidence, post) if evidence else None)
            for post, row in enumerate(logits.tolist())
        ]


def results_of(
    targets: Sequence[Target],
    heads: Sequence[Head],
    logits: Sequence[float],
    evidence: Callable[[int], tuple[str, ...]] | None = None,
) -> Scores:
    """One post's answers, from its logit for each output. A value's head only scales it."""
    results, values = {}, {target.name for target in targets if target.kind == "value"}
    for output, (head, logit) in enumerate(zip(heads, logits, strict=True)):
        results[head.name] = result = head.result(logit)
        if head.name in values:
            results[head.name] = Result(value=round(head.slope * logit + head.intercept, 3))
        elif result.flagged and evidence and "=" not in head.name:
            results[head.name] = replace(result, evidence=evidence(output))
    return {target.name: _answer(target, results) for target in targets}


def _answer(target: Target, results: dict[str, Result]) -> Result:
    if not target.labels:
        return results[target.name]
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
