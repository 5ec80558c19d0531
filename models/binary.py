"""Turns any model's yes-or-no logits into scores, through calibrated heads."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from firstlight.core.posts import PreparedPost
from firstlight.models.folder import Head
from firstlight.models.scorer import Manifest, NoResult, Scores, Target

Logits = NDArray[np.float32]


class LogitModel(Protocol):
    @property
    def conditions(self) -> Sequence[str]: ...

    @property
    def heads(self) -> Sequence[Head]:
        """The calibrations that it was trained with, if any."""

    @property
    def manifest(self) -> Manifest: ...

    def logits(self, posts: Sequence[PreparedPost]) -> Logits:
        """For each post and condition. NaN where there is no answer."""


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

    @property
    def _heads(self) -> dict[str, Head]:
        return {head.name: head for head in (*self.model.heads, *self.recalibrated)}

    @property
    def targets(self) -> list[Target]:
        return [Target(condition) for condition in self.model.conditions]

    @property
    def uncalibrated(self) -> list[str]:
        return [name for name in self.model.conditions if name not in self._heads]

    @property
    def calibrated(self) -> bool:
        return not self.uncalibrated

    @property
    def manifest(self) -> Manifest:
        heads = {name: head.model_dump(exclude={"name"}) for name, head in self._heads.items()}
        return {**self.model.manifest, "heads": {**heads}}

    def score(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        heads = [self._heads.get(name) or Head(name=name) for name in self.model.conditions]
        return [_scores(heads, row) for row in self.model.logits(posts).tolist()] if posts else []


def _scores(heads: list[Head], logits: list[float]) -> Scores:
    # An answer that is missing for one condition would be missing from the views without a trace,
    # so the post fails instead, and keeps its content for a retry.
    if not all(map(math.isfinite, logits)):
        raise NoAnswerError
    return {head.name: head.result(logit) for head, logit in zip(heads, logits, strict=True)}


class NoAnswerError(Exception):
    """The model said neither yes nor no, or the post does not fit its context."""
