"""A model of several inputs: words, a reading, images, sound, and the profile's own scores."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import PreparedPost
from firstlight.models import english, wording
from firstlight.models.binary import (
    NOT_ENGLISH,
    LogitModel,
    base_rates,
    digest,
    grave_targets,
    results_of,
)
from firstlight.models.blending import Array
from firstlight.models.catalogue import SMALL_ENCODER
from firstlight.models.embedding import TextEmbedder
from firstlight.models.folder import FusionSpec, ModelFolder
from firstlight.models.scorer import BaseRates, Manifest, NoResult, Scores, Target

NO_INPUT = NoResult("it has none of the media that this model reads")


def _words(post: PreparedPost, name: str) -> str:
    kind = "transcript" if name == "text" else name
    parts = [part.text for part in post.media if part.kind == kind]
    return "\n".join([post.text] * (name == "text") + parts)


@dataclass
class InputReader:
    """Gives each post's input as a row of vectors: one for each sentence, image or utterance."""

    base: LogitModel
    mirror: Path | None

    @cached_property
    def _embedder(self) -> TextEmbedder:
        return TextEmbedder(SMALL_ENCODER, self.mirror)

    def read(self, posts: Sequence[PreparedPost], name: str) -> list[Array]:
        if name in ("image", "audio"):
            return [np.array(post.features.get(name, [])) for post in posts]
        if name == "score":
            return list(self.base.logits(posts)[:, None])
        whole = [_words(post, name) for post in posts]
        pieces = [wording.sentences(t) if name == "text" else [t] * bool(t) for t in whole]
        vectors = iter(self._embedder.embed([piece for each in pieces for piece in each]))
        return [np.array([next(vectors) for _ in each]) for each in pieces]


def aligned(rows: Sequence[Array], steps: int, width: int) -> Any:
    """Each row stretched or squeezed to as many steps, so that inputs line up in time."""
    import torch

    found = torch.full((len(rows), steps, width), torch.nan)
    for index, row in enumerate(rows):
        if len(row):
            found[index] = torch.adaptive_avg_pool1d(torch.tensor(row).T, steps).T
    return found


def applies(inputs: Collection[str], post: PreparedPost) -> bool:
    """A model of sound needs a sound, and one of memes an image with words: no selfie."""
    if "audio" in inputs:
        return bool(post.features.get("audio"))
    if "ocr" in inputs:
        return bool(post.features.get("image") and _words(post, "ocr"))
    return bool(_words(post, "text"))


@dataclass(frozen=True)
class FusionScorer:
    folder: ModelFolder[FusionSpec]
    reader: InputReader
    calibrated: bool = True  # a target that could not be calibrated is marked experimental

    @property
    def targets(self) -> Sequence[Target]:
        return self.folder.spec.targets

    @property
    def base_rates(self) -> BaseRates:
        return base_rates(self.folder.spec.heads)

    @property
    def manifest(self) -> Manifest:
        heads = [head.model_dump(mode="json") for head in self.folder.spec.heads]
        return {**self.folder.manifest, "heads": [*heads], "embedder": SMALL_ENCODER.model_dump()}

    @cached_property
    def _loaded(self) -> Any:
        from safetensors.torch import load_file
        from torch.nn import ModuleList

        from firstlight.models.fusion_network import Memory, Network

        spec = self.folder.spec
        networks = (
            Network(spec.head, each, spec.widths, len(spec.heads)) for each in spec.networks
        )
        parts = ModuleList([Memory(spec.widths, spec.remembered), *networks])
        parts.load_state_dict(load_file(self.folder.weights))
        return parts.eval()

    def score(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        spec = self.folder.spec
        if spec.scores_of not in (None, digest(self.reader.base.manifest)):
            raise FirstlightError(
                f"{self.folder.path} was trained on the scores of another model: train it again"
            )
        foreign = [spec.english_only and english.foreign(post) for post in posts]
        fit = [applies(spec.widths, p) and not f for p, f in zip(posts, foreign, strict=True)]
        reasons = [NOT_ENGLISH if each else NO_INPUT for each in foreign]
        if not (chosen := [post for post, each in zip(posts, fit, strict=True) if each]):
            return [*reasons]

        from firstlight.models.fusion_network import fused

        memory, *networks = self._loaded
        inputs = {
            name: aligned(self.reader.read(chosen, name), spec.steps, spec.widths[name])
            for name in memory.names
        }
        grave = grave_targets(spec.targets, spec.heads)
        rows = iter(fused(networks, spec.weights, memory(inputs)).tolist())
        return [
            results_of(spec.targets, spec.heads, next(rows), grave=grave) if each else reason
            for each, reason in zip(fit, reasons, strict=True)
        ]
