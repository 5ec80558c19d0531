"""A language model in this process, in 4 bits. It is loaded when it is first asked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from firstlight.models.binary import Logits
from firstlight.models.folder import AdapterSpec, ModelFolder
from firstlight.models.hub import Base
from firstlight.models.scorer import Manifest

if TYPE_CHECKING:
    from firstlight.models.placement import Card
    from firstlight.models.readout import Readout

QUANTIZATION = "nf4, double"
BATCH_TOKENS = {"cuda": 16_384, "cpu": 2_048}


@dataclass(frozen=True)
class Placement:
    """The device that the settings ask for, and all the models that are to share it."""

    device: str
    bases: tuple[Base, ...]
    mirror: Path | None

    @cached_property
    def card(self) -> Card:
        from firstlight.models.placement import place

        return place(self.bases, self.mirror, self.device)


@dataclass(frozen=True)
class LocalModel:
    base: Base
    placement: Placement
    adapter: ModelFolder[AdapterSpec] | None = None
    batch_tokens: int | None = None

    @cached_property
    def pinned(self) -> Base:
        return self.base.pinned(self.placement.mirror)

    @property
    def manifest(self) -> Manifest:
        adapter = dict(self.adapter.manifest) if self.adapter else None
        return {"base": self.pinned.model_dump(), "quantization": QUANTIZATION, "adapter": adapter}

    def load(self) -> Readout:
        """A new copy of the model, with the adapter if there is one."""
        card = self.placement.card  # first: what will not fit is not downloaded

        from firstlight.models.loading import load_adapter, load_language_model, naming
        from firstlight.models.readout import Readout

        folder = self.pinned.fetch(self.placement.mirror)
        with naming(folder):
            tokenizer, model = load_language_model(folder, card)
            if self.adapter:
                load_adapter(model, self.adapter)
        return Readout(tokenizer, model, self.batch_tokens or BATCH_TOKENS[card.device.type])

    @cached_property
    def readout(self) -> Readout:
        return self.load()

    def ask(self, groups: Sequence[Sequence[str]]) -> Logits:
        return self.readout.ask(groups)

    def write(self, request: str, tokens: int) -> str:
        """With the base model alone: an adapter has learned to say only yes or no."""
        from firstlight.models.loading import without_adapter

        with without_adapter(self.readout.model):
            return self.readout.write(request, tokens)
