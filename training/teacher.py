"""A larger model's second opinion on Dreaddit's labels for stress, on which its raters often split.

The teacher is e5-base, frozen, beside word n-grams. It judges only rows that it was not fitted on.
"""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import scale

from firstlight.models import wording
from firstlight.models.embedding import TextEmbedder
from firstlight.models.hub import Base
from firstlight.training.corpus import Labelled

log = logging.getLogger(__name__)

TEACHER = Base(name="intfloat/e5-base-v2", revision="f52bf8ec8c7124536f0efb74aca902b2995e5bcd")
CACHE = "teacher-*.npy"
_FOLDS = 5


def soften(rows: Sequence[Labelled], mirror: Path | None, out: Path) -> list[Labelled]:
    """The same rows, each label for stress halfway to the teacher's probability."""
    labels = np.array([row.labels["stress"] for row in rows], int)
    if np.bincount(labels, minlength=2).min() < _FOLDS:
        return list(rows)
    texts = [wording.reword(row.text) for row in rows]
    meanings = scale(_embed(texts, mirror, out).astype(float))
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True).fit_transform(texts)
    folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=0)
    opinions = [
        cross_val_predict(model, features, labels, cv=folds, method="decision_function")
        for model, features in (
            (LogisticRegression(C=0.004, max_iter=500), meanings),
            (LogisticRegression(C=10, solver="liblinear", random_state=0), words),
        )
    ]
    logits = 0.65 * opinions[0] + 0.45 * opinions[1]
    areas = [roc_auc_score(labels, each) for each in (*opinions, logits)]
    log.info("teacher: AUC %.3f by meaning, %.3f by words, %.3f by both", *areas)
    return [
        Labelled(row.text, row.labels | {"stress": round(float(target), 2)})
        for row, target in zip(rows, (labels + expit(logits)) / 2, strict=True)
    ]


def _embed(texts: list[str], mirror: Path | None, out: Path) -> NDArray[np.float32]:
    """The mean of each text's first tokens. Kept in `out`, for a run that resumes."""
    cached = out / CACHE.replace("*", hashlib.sha256(repr(texts).encode()).hexdigest()[:12])
    if not cached.exists():
        embedder, means = TextEmbedder(TEACHER, mirror), []
        for start in range(0, len(texts), 512):
            log.info("the teacher has read %d of %d posts", start, len(texts))
            means += embedder.embed(texts[start : start + 512])
        out.mkdir(parents=True, exist_ok=True)
        np.save(out / "partial.npy", means)
        (out / "partial.npy").replace(cached)
    return np.asarray(np.load(cached, allow_pickle=False))
