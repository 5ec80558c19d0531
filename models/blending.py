"""Decision-level fusion: a weighted mean of several models' answers."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_STEPS = 10


def blend(answers: Sequence[Array], weights: Sequence[float]) -> Array:
    return np.asarray(np.average(answers, axis=0, weights=weights))


def best_weights(answers: Sequence[Array], loss: Callable[[Array], float]) -> tuple[float, ...]:
    """In tenths. A finer search would only fit the noise of a small validation set."""
    shares = (s for s in product(range(_STEPS + 1), repeat=len(answers)) if sum(s) == _STEPS)
    return tuple(share / _STEPS for share in min(shares, key=lambda s: loss(blend(answers, s))))
