"""Describes images in a sentence with a vision-language model."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image

from firstlight.models.batching import Budget
from firstlight.models.hub import Base
from firstlight.models.local import QUANTIZATION, Placement
from firstlight.models.scorer import Manifest

# Keyed by whether the participant lets an expression be read. Asked about "the facial expression of
# any person", a small model sees one in every picture.
PROMPTS = {
    False: "Describe the setting, objects and activity in this image in one short sentence.",
    True: "Describe the setting, objects, activity and mood in this image in one short sentence.",
}
MAX_TOKENS = 40
_BATCH = 18
_BATCH_ON_A_CARD = 6  # LLaVA's attention cache takes a third of a gigabyte for each image


class Captioner:
    """With a placement the model is loaded in 4 bits; without, unquantized on the CPU."""

    def __init__(self, base: Base, mirror: Path | None, placement: Placement | None = None) -> None:
        self._base = base
        self._mirror = mirror
        self._placement = placement
        self._budget = Budget(_BATCH_ON_A_CARD if placement else _BATCH)

    @cached_property
    def _pinned(self) -> Base:
        return self._base.pinned(self._mirror)

    @property
    def manifest(self) -> Manifest:
        return {
            **self._pinned.model_dump(),
            "quantization": QUANTIZATION if self._placement else None,
            "prompt": PROMPTS[False],
            "faces_prompt": PROMPTS[True],
            "max_tokens": MAX_TOKENS,
        }

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        """Loaded on the first image, so that a night of text never imports PyTorch."""
        from firstlight.models.loading import load_vision_language_model, naming

        card = self._placement.card if self._placement else None
        folder = self._pinned.fetch(self._mirror)
        with naming(folder):
            return load_vision_language_model(folder, card)

    def caption(self, images: Sequence[Image.Image], faces: Sequence[bool]) -> list[str]:
        return self.ask(images, [PROMPTS[each] for each in faces])

    def ask(self, images: Sequence[Image.Image], questions: Sequence[str]) -> list[str]:
        return self._budget.run(list(zip(images, questions, strict=True)), lambda _: 1, self._ask)

    def _ask(self, batch: list[tuple[Image.Image, str]]) -> list[str]:
        processor, model = self._loaded
        chats = [
            [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}]
            for _, question in batch
        ]
        inputs = processor(
            text=processor.apply_chat_template(chats, add_generation_prompt=True),
            images=[[image] for image, _ in batch],
            padding=True,
            return_tensors="pt",
        ).to(model.device, model.dtype)
        tokens = model.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False)
        written = tokens[:, inputs["input_ids"].shape[1] :]
        return [text.strip() for text in processor.batch_decode(written, skip_special_tokens=True)]
