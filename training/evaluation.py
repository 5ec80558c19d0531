"""Measures a pipeline on the public test splits, by the route that the nightly job takes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

from firstlight.core.posts import Content
from firstlight.models.scorer import NoResult, Result
from firstlight.processing.pipeline import Pipeline, Screened
from firstlight.training.corpus import Row, read_rows


@dataclass(frozen=True)
class Task:
    """A set, a condition, and each row's label for it. None leaves the row out."""

    source: str
    condition: str
    label: Callable[[Row], int | None]


TASKS = (
    Task("dreaddit", "stress", lambda row: row["stress"]),
    Task("pirina_depression", "depression", lambda row: row["depression"]),
    Task("suicide_watch", "suicide_risk", lambda row: row["suicide_risk"]),
    Task("low_communities", "anxiety", lambda row: row["community"] == "anxiety"),
    Task("sdcnl", "suicide_risk", lambda row: row["community"] == "SuicideWatch" or None),
    Task("sdcnl", "depression", lambda row: row["community"] == "depression" or None),
    Task("happy_moments", "depression", lambda row: 0),
    Task("happy_moments", "suicide_risk", lambda row: 0),
)


@dataclass(frozen=True)
class Measures:
    """A measure is None where the set cannot give it: one with a single class has only accuracy."""

    source: str
    condition: str
    posts: int
    unscored: int
    accuracy: float
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    f1_interval: tuple[float, float] | None = None
    auc: float | None = None


def evaluate(
    pipeline: Pipeline, data: Path, split: str, sources: Sequence[str]
) -> Iterator[Measures]:
    """A post that gets no score counts as not flagged, as it would for a reviewer."""
    targets = {target.name for target in pipeline.scorer.targets}
    for source in sources:
        rows = read_rows(data, source, split)
        answers = [
            outcome.scores if isinstance(outcome, Screened) else NoResult(outcome.reason)
            for outcome in pipeline.process([Content(row["text"]) for row in rows])
        ]
        for task in (t for t in TASKS if t.source == source and t.condition in targets):
            labelled = [
                (label, scores if isinstance(scores, NoResult) else scores[task.condition])
                for row, scores in zip(rows, answers, strict=True)
                if (label := task.label(row)) is not None
            ]
            yield measure(task, [label for label, _ in labelled], [each for _, each in labelled])


def measure(task: Task, labels: Sequence[int], results: Sequence[Result | NoResult]) -> Measures:
    truth = np.array(labels, bool)
    flags = np.array([isinstance(r, Result) and bool(r.flagged) for r in results])
    unscored = sum(isinstance(result, NoResult) for result in results)
    common = (task.source, task.condition, len(truth), unscored, float(np.mean(truth == flags)))
    if truth.all() or not truth.any():
        return Measures(*common)
    hits = np.sum(truth & flags)
    resampled = bootstrap((truth, flags), _f1, paired=True, method="percentile", rng=0)
    low, high = resampled.confidence_interval
    ranks = [(r.probability or 0) if isinstance(r, Result) else 0 for r in results]
    return Measures(
        *common,
        precision=float(hits / max(flags.sum(), 1)),
        recall=float(hits / truth.sum()),
        f1=float(_f1(truth, flags)),
        f1_interval=(float(low), float(high)),
        auc=float(roc_auc_score(truth, ranks)),
    )


def _f1(truth: NDArray[np.bool_], flags: NDArray[np.bool_], axis: int = -1) -> Any:
    return 2 * (truth & flags).sum(axis) / np.maximum(truth.sum(axis) + flags.sum(axis), 1)
