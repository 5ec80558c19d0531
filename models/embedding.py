"""Frozen models that turn a text or a picture into a vector."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from safetensors.numpy import save_file

from firstlight.models.blending import Array
from firstlight.models.encoder import Encoder
from firstlight.models.folder import WEIGHTS, EncoderSpec, ModelFolder
from firstlight.models.hub import Base, file_digest

_TOKENS = 128


@dataclass
class TextEmbedder:
    """An E5 model in int8: the mean state of a text's first tokens."""

    base: Base
    mirror: Path | None

    @cached_property
    def _encoder(self) -> Encoder:
        """With the identity for a head, the graph gives its last states."""
        fetched = self.base.fetch(self.mirror)
        config = json.loads((fetched / "config.json").read_bytes())
        spec = EncoderSpec(
            kind="embedder",
            base=self.base,
            base_sha256=file_digest(fetched / "model.safetensors"),
            layers=config["num_hidden_layers"],
            window=_TOKENS,
            lora_rank=1,
            lora_alpha=1,
            heads=(),
        )
        width = config["hidden_size"]
        with tempfile.TemporaryDirectory() as folder:
            head = {"head.weight": np.eye(width), "head.bias": np.zeros(width)}
            save_file(head, Path(folder, WEIGHTS))
            return Encoder(ModelFolder(Path(folder), spec), self.mirror)

    def embed(self, texts: Sequence[str]) -> list[Array]:
        vocabulary = self._encoder.vocabulary
        windows = [vocabulary.window(vocabulary.ids(f"query: {text}")[:_TOKENS]) for text in texts]
        return [states.mean(axis=0) for states in self._encoder.logits(windows)]


@dataclass
class PictureEmbedder:
    """An ImageNet model's view of the whole picture. It was never taught to tell people apart."""

    base: Base
    mirror: Path | None

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from firstlight.models.loading import naming, pretrained
        from firstlight.models.quiet import transformers

        with naming(folder := self.base.fetch(self.mirror)):
            processor = transformers.AutoImageProcessor.from_pretrained(folder)
            return processor, pretrained(transformers.AutoModel, folder).requires_grad_(False)

    def embed(self, image: Image.Image) -> list[float]:
        processor, model = self._loaded
        pooled = model(**processor(image.resize((256, 256)), return_tensors="pt")).pooler_output
        return [round(value, 4) for value in pooled.flatten().tolist()]
