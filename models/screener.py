"""The `cpu` profile's scorer: one encoder, one head for each condition."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from firstlight.core.posts import PreparedPost
from firstlight.models.encoder import GRAPH_VERSION, Encoder, Logits
from firstlight.models.folder import ModelFolder
from firstlight.models.scorer import Manifest, NoResult, Scores, Target
from firstlight.models.windows import OVERLAP, spans


def passages(post: PreparedPost) -> list[str]:
    """The post's text, and each image's words. Kept apart, a bland caption dilutes nothing."""
    images = defaultdict(list)
    for part in post.media:
        images[part.index].append(part.text)
    return [text for text in (post.text, *map("\n".join, images.values())) if text] or [""]


class EncoderScorer:
    calibrated = True

    def __init__(self, folder: ModelFolder, mirror: Path | None) -> None:
        self._folder = folder
        self._mirror = mirror
        self.targets = [Target(head.name) for head in folder.spec.heads]

    @property
    def manifest(self) -> Manifest:
        return {**self._folder.manifest, "graph": GRAPH_VERSION, "overlap": OVERLAP}

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._folder, self._mirror)

    def logits(self, posts: Sequence[PreparedPost]) -> Logits:
        """For each post and head, the logit of its most worrying window."""
        vocabulary = self._encoder.vocabulary
        owners, windows = [], []
        for index, post in enumerate(posts):
            for ids in map(vocabulary.ids, passages(post)):
                for span in spans(len(ids), self._folder.spec.window):
                    owners.append(index)
                    windows.append(vocabulary.window(ids[span]))
        highest = np.full((len(posts), len(self.targets)), -np.inf, np.float32)
        for owner, logits in zip(owners, self._encoder.logits(windows), strict=True):
            highest[owner] = np.maximum(highest[owner], logits.mean(axis=0))
        return highest

    def score(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        heads = self._folder.spec.heads
        return [
            {head.name: head.result(logit) for head, logit in zip(heads, row, strict=True)}
            for row in self.logits(posts).tolist()
        ]
