"""Turns a head's logits into probabilities, and sets its threshold, on validation data."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, precision_recall_curve

from firstlight.core.errors import FirstlightError
from firstlight.models.binary import Logits
from firstlight.models.folder import Head
from firstlight.training.corpus import Labelled

_USUAL = (0.05, 0.6)


def fit_heads(
    names: Sequence[str], logits: Logits, rows: Sequence[Labelled], *, must_rank: bool = True
) -> list[Head]:
    """A head for each output that the rows have labels for.

    Without `must_rank`, an output that ranks no better than chance gets a flat head, not an error.
    """
    heads = []
    for column, name in enumerate(names):
        known = [index for index, row in enumerate(rows) if name in row.labels]
        known = [index for index in known if np.isfinite(logits[index, column])]
        if known:
            labels = [round(rows[index].labels[name]) for index in known]
            weights = [rows[index].weight for index in known]
            heads.append(
                _fit_head(name, logits[known, column].tolist(), labels, weights, must_rank)
            )
    return heads


def _fit_head(
    name: str,
    logits: Sequence[float],
    labels: Sequence[int],
    weights: Sequence[float],
    must_rank: bool,
) -> Head:
    """Platt scaling, with a threshold of half the best F1.

    For calibrated probabilities that threshold gives the best F1, and on few rows it is far
    steadier than the threshold at which the curve happens to peak.
    """
    if len(set(labels)) < 2:
        raise FirstlightError(f"calibrating {name} needs both positive and negative posts")
    fitted = LogisticRegression(C=100).fit(np.reshape(logits, (-1, 1)), labels, weights)
    if fitted.coef_[0, 0] <= 0:
        if not must_rank:
            return Head(name=name, slope=0, intercept=round(float(logit(np.mean(labels))), 4))
        raise FirstlightError(
            f"the model ranks these posts for {name} no better than chance, so there is nothing "
            "to calibrate. Check the labels, or train it."
        )
    precision, recall, _ = precision_recall_curve(labels, logits, sample_weight=weights)
    best_f1 = np.max(2 * precision * recall / (precision + recall).clip(min=1e-9))
    head = Head(
        name=name,
        slope=round(float(fitted.coef_[0, 0]), 4),
        intercept=round(float(fitted.intercept_[0]), 4),
        threshold=round(float(best_f1 / 2), 4),
    )
    return with_rates(head, logits, labels, weights)


def with_rates(
    head: Head, logits: Sequence[float], labels: Sequence[int], weights: Sequence[float] | None
) -> Head:
    """With the shares of negative and of positive posts that it flags.

    A few labelled posts can make a model look flawless, and then any three flags would open a case.
    """
    flags = [bool(head.result(each).flagged) for each in logits]
    shares = confusion_matrix(labels, flags, sample_weight=weights, normalize="true")[:, 1]
    usual = round(float(np.clip(shares[0], *_USUAL)), 3)
    sensitivity = round(float(np.clip(shares[1], usual + 0.2, 0.95)), 3)
    return head.model_copy(update={"rates": (usual, sensitivity)})


def with_usual(head: Head, logits: Sequence[float]) -> Head:
    """With the share that it flags of these everyday posts."""
    if not (head.rates and logits):
        return head
    usual = np.clip(np.mean([bool(head.result(each).flagged) for each in logits]), *_USUAL)
    return head.model_copy(update={"rates": (round(float(usual), 3), head.rates[1])})
