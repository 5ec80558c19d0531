"""Weights in int8, as an encoder's graph runs them and as a fully trained model stores them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = Mapping[str, NDArray[Any]]

# AVX2 sums pairs of 8-bit products in 16 bits; weights of 7 bits cannot saturate that.
_RANGE = 63
_SCALE = "_scale"


def quantize(weight: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The weight in whole steps, and the size of each row's step."""
    scale = np.abs(weight).max(axis=1).clip(min=1e-8) / _RANGE
    return np.round(weight / scale[:, None]).astype(np.int8), scale


def pack(tensors: Tensors) -> dict[str, NDArray[Any]]:
    """Each layer's matrices as the graph will round them anyway, in half the space."""
    packed: dict[str, NDArray[Any]] = {}
    for name, tensor in tensors.items():
        if name.startswith("encoder.") and tensor.ndim == 2 and "lora_" not in name:
            packed[name], packed[name + _SCALE] = quantize(tensor)
        else:
            packed[name] = tensor.astype(np.float16)
    return packed


def unpack(tensors: Tensors) -> dict[str, NDArray[Any]]:
    return {
        name: tensor * tensors[name + _SCALE][:, None] if tensor.dtype == np.int8 else tensor
        for name, tensor in tensors.items()
        if not name.endswith(_SCALE)
    }
