"""Runs an encoder's model folder in int8 on the CPU."""

import hashlib
import json
import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import platformdirs
from safetensors.numpy import load_file

from firstlight.core.errors import FirstlightError
from firstlight.models.binary import Logits
from firstlight.models.folder import EncoderSpec, ModelFolder
from firstlight.models.hub import file_digest
from firstlight.models.quantization import unpack
from firstlight.models.windows import Vocabulary, Window

GRAPH_VERSION = 1  # raise it when `graph.py` changes what it computes


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Encoder:
    def __init__(self, folder: ModelFolder[EncoderSpec], mirror: Path | None) -> None:
        compiled = _compiled(folder, mirror)
        self.vocabulary = Vocabulary(compiled)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(compiled / "model.onnx", options)

    def logits(self, windows: Sequence[Window]) -> list[Logits]:
        """For each window, the logits of each token and head.

        The batch is sorted by length and dealt to the cores a window at a time. Nothing is padded,
        and no int8 scale is shared, so a post's score never depends on its batch-mates.
        """
        order = sorted(range(len(windows)), key=lambda index: -len(windows[index].ids))
        with ThreadPoolExecutor(cores()) as pool:
            found = dict(zip(order, pool.map(self._run, (windows[i] for i in order)), strict=True))
        return [found[index] for index in range(len(windows))]

    def _run(self, window: Window) -> Logits:
        feed = {
            "ids": np.array([window.ids], np.int32),
            "types": np.array([window.types], np.int32),
        }
        logits: Logits = self._session.run(None, feed)[0][0]
        return logits


def _compiled(folder: ModelFolder[EncoderSpec], mirror: Path | None) -> Path:
    """The cached graph and tokenizer, built on first use."""
    spec = folder.spec
    key = (GRAPH_VERSION, spec.base_sha256, spec.layers, folder.manifest["weights_sha256"])
    name = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    compiled = platformdirs.user_cache_path("firstlight", ensure_exists=True) / name
    if (compiled / "model.onnx").exists():
        return compiled

    from firstlight.models.graph import compile_encoder

    base = spec.base.fetch(mirror)
    if file_digest(base / "model.safetensors") != spec.base_sha256:
        raise FirstlightError(
            f"the weights in {base} are damaged, or not the ones that {folder.path} was trained "
            f"on. Fetch {spec.base.name} at revision {spec.base.revision} again."
        )
    graph = compile_encoder(
        load_file(base / "model.safetensors") | unpack(load_file(folder.weights)),
        json.loads((base / "config.json").read_bytes()),
        spec.layers,
        spec.lora_alpha / max(spec.lora_rank, 1),
    )
    compiled.mkdir(exist_ok=True)
    # Each file appears whole, the graph last, so workers that start together cannot see half of it.
    files = {"tokenizer.json": (base / "tokenizer.json").read_bytes(), "model.onnx": graph}
    for file_name, content in files.items():
        with tempfile.NamedTemporaryFile(dir=compiled, delete=False) as file:
            file.write(content)
        Path(file.name).replace(compiled / file_name)
    return compiled
