"""Fits one family of model to prepared posts, and writes its weights."""

import math
import random
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from firstlight.core.errors import BadInputError
from firstlight.core.posts import PreparedPost
from firstlight.models import ngrams, wording
from firstlight.models.folder import WEIGHTS, EncoderSpec, Head, Spec
from firstlight.models.hub import Base, file_digest
from firstlight.models.own import TRANSFORMER
from firstlight.models.scorer import Target, outputs
from firstlight.models.windows import Vocabulary
from firstlight.reports.evaluation import Curve

Balance = Literal["weights", "smote"]
_MOST_NGRAMS = {"logistic": 200_000, "svm": 200_000, "xgboost": 10_000}


@dataclass(frozen=True, repr=False)
class Part:
    """One side of a split. `labels` has a column for each output, and NaN where it is unknown."""

    posts: Sequence[PreparedPost]
    labels: NDArray[np.float64]


@dataclass(frozen=True, repr=False)
class Task:
    targets: tuple[Target, ...]
    train: Part
    validation: Part

    @property
    def heads(self) -> tuple[Head, ...]:
        return tuple(Head(name=name) for name in outputs(self.targets))


def fit_ngrams(family: str, task: Task, balance: Balance, out: Path) -> Spec:
    counts, held_out = (
        ngrams.count_ngrams([post.all_words for post in part.posts])
        for part in (task.train, task.validation)
    )
    order, points = np.random.default_rng(0).permutation(len(task.train.posts)), []
    for rows in (order[: len(order) // divisor] for divisor in (8, 4, 2, 1)):
        labels = task.train.labels[rows]
        if min((labels == side).sum(axis=0).min() for side in (0, 1)) >= 2:
            tensors = _fit(family, counts[rows], labels, balance)
            logits = ngrams.predictor(tensors)(ngrams.weighted(held_out, tensors))
            points.append((len(rows), _mean_auc(task.validation.labels, logits)))
    out.mkdir(parents=True, exist_ok=True)
    save_file(tensors, out / WEIGHTS)
    curve = asdict(Curve("training posts", "validation AUC", [list(p) for p in points]))  # type: ignore[misc]
    training = {"balance": balance, "curve": curve}
    return Spec(kind=family, targets=task.targets, heads=task.heads, training=training)


def _fit(family: str, counts: Any, labels: NDArray[Any], balance: Balance) -> dict[str, Any]:
    seen, posts = np.unique(counts.indices, return_counts=True)
    if not len(seen):
        raise BadInputError("the training posts have no words")
    kept = np.argsort(-posts, kind="stable")[: min(max(sum(posts > 1), 1), _MOST_NGRAMS[family])]
    idf = 1 + np.log((1 + len(labels)) / (1 + posts[kept]))
    tensors = {"columns": seen[kept].astype(np.int32), "idf": idf.astype(np.float32)}
    features = ngrams.weighted(counts, tensors)
    models = [
        _fit_output(family, features[known], column[known].astype(int), balance)
        for column in labels.T
        for known in [np.flatnonzero(~np.isnan(column))]
    ]
    if family == "xgboost":
        raw = (np.frombuffer(model.get_booster().save_raw("ubj"), np.uint8) for model in models)
        return tensors | {f"trees{number:03}": each for number, each in enumerate(raw)}
    return tensors | {
        "coefficients": np.column_stack([model.coef_[0] for model in models]).astype(np.float32),
        "bias": np.array([model.intercept_[0] for model in models], np.float32),
    }


def _fit_output(family: str, features: Any, labels: NDArray[Any], balance: Balance) -> Any:
    if balance == "smote":
        from imblearn.over_sampling import SMOTE

        neighbours = min(5, int(np.bincount(labels).min()) - 1)
        features, labels = SMOTE(k_neighbors=neighbours, random_state=0).fit_resample(
            features, labels
        )
    if family == "xgboost":
        from xgboost import XGBClassifier

        model = XGBClassifier(
            n_estimators=200, max_depth=5, learning_rate=0.15, colsample_bytree=0.3, max_bin=16
        )
    elif family == "svm":
        model = LinearSVC(C=0.5, random_state=0)
    else:
        model = LogisticRegression(C=10, solver="liblinear", random_state=0)
    weights = len(labels) / (2 * np.bincount(labels))  # all 1 after SMOTE
    with warnings.catch_warnings(action="ignore"):
        return model.fit(features, labels, sample_weight=weights[labels])


def _mean_auc(labels: NDArray[Any], logits: NDArray[Any]) -> float:
    known = ~np.isnan(labels)
    areas = [roc_auc_score(y[k], x[k]) for y, x, k in zip(labels.T, logits.T, known.T, strict=True)]
    return round(float(np.mean(areas)), 4)


def fit_transformer(task: Task, base: Base, mirror: Path | None, epochs: int, out: Path) -> Spec:
    """A LoRA adapter and the screener's kind of heads, so that it too runs in int8."""
    from firstlight.models.quiet import transformers
    from firstlight.training.loop import CHECKPOINT
    from firstlight.training.network import Example, Network, fine_tune

    base = base.pinned(mirror)
    folder = base.fetch(mirror)
    config = transformers.AutoConfig.from_pretrained(folder)
    if config.model_type not in ("bert", "roberta", "xlm-roberta"):
        raise BadInputError(f"{base.name} is no BERT, RoBERTa or XLM-RoBERTa")
    spec = EncoderSpec(
        kind=TRANSFORMER,
        base=base,
        base_sha256=file_digest(folder / "model.safetensors"),
        layers=config.num_hidden_layers,
        window=min(256, config.max_position_embeddings - 4),
        lora_rank=16,
        lora_alpha=32,
        targets=task.targets,
        heads=task.heads,
    )
    vocabulary = Vocabulary(folder)

    def examples(part: Part) -> list[Example]:
        readings = (wording.read(vocabulary, post.all_words) for post in part.posts)
        return [
            Example(vocabulary.window(reading.ids[: spec.window]), labels)
            for reading, labels in zip(readings, part.labels.tolist(), strict=True)
        ]

    train = examples(task.train)

    def draw_epoch(_: random.Random) -> list[Example]:
        return train

    network = Network(spec, folder)
    history = fine_tune(
        network, draw_epoch, examples(task.validation), out, epochs=epochs, batch_size=16, rate=4e-4
    )
    (out / CHECKPOINT).unlink()
    steps = math.ceil(len(train) / 16)
    points = [(steps * n, loss) for n, loss in enumerate(history.validation_losses, start=1)]
    curve = asdict(Curve("training steps", "validation loss", points))
    return spec.model_copy(update={"training": {"curve": curve}})
