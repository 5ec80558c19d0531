"""One figure for each kind of target, so that many models can stand side by side."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from firstlight.models.blending import Array
from firstlight.models.scorer import Target
from firstlight.reports.evaluation import ERROR, Figure
from firstlight.reports.metrics import Estimate, resampled_authors
from firstlight.training.answers import Scored, flagged, result_of, truth_of
from firstlight.training.rubric import Labels

_SEVERAL = 3  # that many yes-or-no targets, or more, are one multi-label question


@np.errstate(divide="ignore", invalid="ignore")
def _estimate(measure: Callable[[Array], float], authors: Array) -> Estimate:
    again = [measure(weights) for weights in resampled_authors(authors)]
    return Estimate.among(measure(np.ones(len(authors))), np.array(again))


def _mean_of_ratios(above: Array, below: Array) -> Callable[[Array], float]:
    """Each has a row for each post. Columns with nothing below are left out."""

    def measure(weights: Array) -> float:
        sums = weights @ below
        return float(((weights @ above)[sums > 0] / sums[sums > 0]).sum() / (sums > 0).sum())

    return measure


def figures(
    model: str,
    targets: Sequence[Target],
    labels: Sequence[Labels],
    scores: Sequence[Scored],
    authors: Sequence[int],
) -> Iterator[Figure]:
    people = np.unique(authors, return_inverse=True)[1]
    binary = [target.name for target in targets if target.kind == "binary"]

    def figure(question: str, name: str, above: Array, below: Array) -> Figure:
        estimate = _estimate(_mean_of_ratios(above * 1.0, below * 1.0), people)
        return Figure(question, model, len(labels), 0, {name: estimate})

    if len(binary) >= _SEVERAL:
        truth = np.array([[each.get(name, np.nan) for name in binary] for each in labels])
        said = np.array([[flagged(each, name) for name in binary] for each in scores])
        yes, said = truth == 1, said & ~np.isnan(truth)
        hits, sizes = 2.0 * (yes & said), 1.0 * yes + said
        yield figure("all labels", "macro F1", hits, sizes * yes.any(axis=0))
        yield figure("all labels", "micro F1", hits.sum(1)[:, None], sizes.sum(1)[:, None])
    for target in targets:
        results = [result_of(each, target.name) for each in scores]
        if target.kind == "value":
            given = np.array([each.value if each else np.nan for each in results], float)
            error = np.abs(given - [each.get(target.name, np.nan) for each in labels])[:, None]
            yield figure(target.name, ERROR, np.nan_to_num(error), ~np.isnan(error))
        elif target.labels or len(binary) < _SEVERAL:
            classes = target.labels or (False, True)
            actual = np.array(
                [[truth_of(target, e) == n for n in range(len(classes))] for e in labels]
            )
            chosen = [r and (r.label if target.labels else r.flagged) for r in results]
            right = actual & [[each == name for name in classes] for each in chosen]
            yield figure(target.name, "balanced accuracy", right, actual)
