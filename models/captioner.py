"""Describes images in a sentence with a vision-language model."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image

from firstlight.models.hub import Base
from firstlight.models.scorer import Manifest

SMOLVLM = Base(
    name="HuggingFaceTB/SmolVLM-256M-Instruct", revision="d039ab0d4b9311b617e8ffec1d06c8464364aeb3"
)
# Keyed by whether the participant lets an expression be read.
PROMPTS = {
    False: "Describe the setting, objects and activity in this image in one short sentence.",
    True: "Describe this image in one short sentence, with the facial expression of any person.",
}
MAX_TOKENS = 40
BATCH = 8


class Captioner:
    def __init__(self, base: Base, mirror: Path | None) -> None:
        self._base = base
        self._mirror = mirror

    @property
    def manifest(self) -> Manifest:
        prompts = {"prompt": PROMPTS[False], "faces_prompt": PROMPTS[True]}
        return {**self._base.model_dump(), **prompts, "max_tokens": MAX_TOKENS}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        """Loaded on the first image, so that a night of text never imports PyTorch."""
        from firstlight.models.loading import load_vision_language_model

        return load_vision_language_model(self._base.fetch(self._mirror))

    def caption(self, images: Sequence[Image.Image], faces: Sequence[bool]) -> list[str]:
        captions = []
        for start in range(0, len(images), BATCH):
            batch = slice(start, start + BATCH)
            captions += self._caption(images[batch], faces[batch])
        return captions

    def _caption(self, images: Sequence[Image.Image], faces: Sequence[bool]) -> list[str]:
        processor, model = self._loaded
        chats = [
            [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPTS[f]}]}]
            for f in faces
        ]
        inputs = processor(
            text=processor.apply_chat_template(chats, add_generation_prompt=True),
            images=[[image] for image in images],
            padding=True,
            return_tensors="pt",
        ).to(model.device, model.dtype)
        tokens = model.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False)
        written = tokens[:, inputs["input_ids"].shape[1] :]
        return [text.strip() for text in processor.batch_decode(written, skip_special_tokens=True)]
