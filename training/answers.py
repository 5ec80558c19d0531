"""Sets a scorer's results beside the true labels, in the form that the measures take."""

from collections.abc import Sequence

import numpy as np

from firstlight.models.scorer import NoResult, Result, Scores, Target
from firstlight.processing.pipeline import Failure, Screened
from firstlight.reports.metrics import YES_OR_NO, Answers
from firstlight.training.rubric import Labels

Scored = Scores | NoResult


def scored(outcomes: Sequence[Screened | Failure]) -> list[Scored]:
    return [o.scores if isinstance(o, Screened) else NoResult(o.reason) for o in outcomes]


def result_of(scores: Scored, target: str) -> Result | None:
    result = None if isinstance(scores, NoResult) else scores.get(target)
    return result if isinstance(result, Result) else None


def flagged(scores: Scored, target: str) -> bool:
    return bool((result := result_of(scores, target)) and result.flagged)


def truth_of(target: Target, labels: Labels) -> int | None:
    if any(output not in labels for output in target.outputs):
        return None
    values = [round(labels[output]) for output in target.outputs]
    return values.index(1) if target.kind == "class" else sum(values)


def answers(
    target: Target,
    truth: Sequence[int | None],
    scores: Sequence[Scored],
    authors: Sequence[int] | None = None,
) -> Answers | None:
    """For the posts whose truth is known, if there are any."""
    known = [index for index, label in enumerate(truth) if label is not None]
    if not known:
        return None
    results = [result_of(scores[index], target.name) for index in known]
    if target.kind == "binary":
        chosen = [int(bool(result and result.flagged)) for result in results]
        chances = [[1 - p, p] for r in results for p in [(r.probability or 0) if r else 0]]
    else:
        chosen = [target.labels.index(r.label) if r and r.label else -1 for r in results]
        every = [(result and result.probabilities) or {} for result in results]
        chances = [[each.get(label, 0) for label in target.labels] for each in every]
    return Answers(
        labels=target.labels or YES_OR_NO,
        truth=np.array([truth[index] for index in known], int),
        chosen=np.array(chosen),
        chances=np.array(chances, float),
        scored=np.array([result is not None for result in results]),
        authors=np.unique([authors[i] if authors else i for i in known], return_inverse=True)[1],
    )
