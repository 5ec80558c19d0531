"""Models on TF-IDF word n-grams: logistic regression, a linear SVM, and boosted trees.

N-grams are hashed, so a model folder holds no word of the posts that it was trained on.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from firstlight.core.posts import PreparedPost
from firstlight.models import wording
from firstlight.models.binary import Evidence, Logits
from firstlight.models.folder import ModelFolder, Spec
from firstlight.models.scorer import Manifest

FAMILIES = ("logistic", "svm", "xgboost")
Tensors = Mapping[str, NDArray[Any]]


def count_ngrams(texts: Sequence[str]) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(
        n_features=2**22,
        ngram_range=(1, 2),
        token_pattern=r"[\w']+",
        preprocessor=wording.reword,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    return hasher.transform(texts)


def weighted(counts: Any, tensors: Tensors) -> Any:
    """The TF-IDF of the n-grams that the model knows."""
    from sklearn.preprocessing import normalize

    known = counts[:, tensors["columns"]]
    known.data = (1 + np.log(known.data)) * tensors["idf"][known.indices]
    return normalize(known)


def predictor(tensors: Tensors) -> Callable[[Any], Logits]:
    """From weighted n-grams to a logit for each output."""
    if "coefficients" in tensors:
        return lambda features: np.asarray(features @ tensors["coefficients"] + tensors["bias"])

    from xgboost import Booster

    trees = (tensors[name] for name in sorted(tensors) if name.startswith("trees"))
    boosters = [Booster(model_file=bytearray(each.tobytes())) for each in trees]
    return lambda features: np.column_stack(
        [booster.inplace_predict(features, predict_type="margin") for booster in boosters]
    )


class NgramModel:
    def __init__(self, folder: ModelFolder[Spec]) -> None:
        self._folder = folder
        self.heads = folder.spec.heads
        self.targets = folder.spec.targets

    @property
    def manifest(self) -> Manifest:
        return {**self._folder.manifest, "wording": wording.VERSION}

    @cached_property
    def _predict(self) -> Callable[[Sequence[str]], Logits]:
        tensors = load_file(self._folder.weights)
        predict = predictor(tensors)
        return lambda texts: predict(weighted(count_ngrams(texts), tensors))

    def logits(self, posts: Sequence[PreparedPost]) -> Logits:
        return self._predict([post.all_words for post in posts])

    def weigh(self, posts: Sequence[PreparedPost]) -> tuple[Logits, Evidence]:
        def evidence(post: int, output: int) -> tuple[str, ...]:
            written = wording.sentences(posts[post].all_words)
            blank, *alone = self._predict(["", *written])[:, output].tolist()
            return wording.strongest(written, {i: logit - blank for i, logit in enumerate(alone)})

        return self.logits(posts), evidence
