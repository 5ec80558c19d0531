"""Turns a head's logits into probabilities, and sets its threshold, on validation data."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from firstlight.core.errors import FirstlightError
from firstlight.models.folder import Head


def calibrate(name: str, logits: Sequence[float], labels: Sequence[int]) -> Head:
    """Platt scaling, with a threshold of half the best F1.

    For calibrated probabilities that threshold gives the best F1, and on few rows it is far
    steadier than the threshold at which the curve happens to peak.
    """
    if len(set(labels)) < 2:
        raise FirstlightError(f"calibrating {name} needs both positive and negative posts")
    fitted = LogisticRegression(C=100).fit(np.reshape(logits, (-1, 1)), labels)
    precision, recall, _ = precision_recall_curve(labels, logits)
    best_f1 = np.max(2 * precision * recall / (precision + recall).clip(min=1e-9))
    return Head(
        name=name,
        slope=round(float(fitted.coef_[0, 0]), 4),
        intercept=round(float(fitted.intercept_[0]), 4),
        threshold=round(float(best_f1 / 2), 4),
    )
