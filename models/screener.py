"""The `cpu` profile's model: one encoder, one head for each condition."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from firstlight.core.posts import PreparedPost
from firstlight.models.binary import Logits, highest
from firstlight.models.encoder import GRAPH_VERSION, Encoder
from firstlight.models.folder import EncoderSpec, ModelFolder
from firstlight.models.scorer import Manifest
from firstlight.models.windows import OVERLAP, spans


def passages(post: PreparedPost) -> list[str]:
    """The post's text, and each image's words. Kept apart, a bland caption dilutes nothing."""
    images = defaultdict(list)
    for part in post.media:
        images[part.index].append(part.text)
    return [text for text in (post.text, *map("\n".join, images.values())) if text] or [""]


class Screener:
    def __init__(self, folder: ModelFolder[EncoderSpec], mirror: Path | None) -> None:
        self._folder = folder
        self._mirror = mirror
        self.heads = folder.spec.heads
        self.conditions = [head.name for head in self.heads]

    @property
    def manifest(self) -> Manifest:
        return {**self._folder.manifest, "graph": GRAPH_VERSION, "overlap": OVERLAP}

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._folder, self._mirror)

    def logits(self, posts: Sequence[PreparedPost]) -> Logits:
        vocabulary = self._encoder.vocabulary
        owners, windows = [], []
        for index, post in enumerate(posts):
            for ids in map(vocabulary.ids, passages(post)):
                for span in spans(len(ids), self._folder.spec.window):
                    owners.append(index)
                    windows.append(vocabulary.window(ids[span]))
        pooled = np.array([logits.mean(axis=0) for logits in self._encoder.logits(windows)])
        return highest(owners, pooled, len(posts))
