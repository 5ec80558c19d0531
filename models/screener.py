"""The screener: one encoder, and for each output a head that picks its own tokens."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from firstlight.core.posts import PreparedPost
from firstlight.models import wording
from firstlight.models.binary import Evidence, Logits
from firstlight.models.encoder import GRAPH_VERSION, Encoder
from firstlight.models.folder import EncoderSpec, ModelFolder
from firstlight.models.scorer import Manifest, outputs
from firstlight.models.windows import OVERLAP, spans
from firstlight.models.wording import Reading


def passages(post: PreparedPost) -> list[str]:
    """The post's text, and each image's or clip's words. Apart, a bland caption dilutes nothing."""
    images = defaultdict(list)
    for part in post.observed:
        images[part.kind == "transcript", part.index].append(part.text)
    return [text for text in (post.text, *map("\n".join, images.values())) if text] or [""]


class Screener:
    def __init__(
        self, folder: ModelFolder[EncoderSpec], mirror: Path | None, *, apart: bool = True
    ) -> None:
        """A model that was trained on posts with their images' words reads them as one text."""
        self._passages = passages if apart else lambda post: [post.all_words]
        self._folder = folder
        self._mirror = mirror
        self.heads = folder.spec.heads
        self.targets = folder.spec.targets
        self.lanes = folder.spec.lanes

    @property
    def manifest(self) -> Manifest:
        versions = {"graph": GRAPH_VERSION, "wording": wording.VERSION, "overlap": OVERLAP}
        return {**self._folder.manifest, **versions}

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._folder, self._mirror)

    def logits(self, posts: Sequence[PreparedPost]) -> Logits:
        return self.weigh(posts)[0]

    def weigh(self, posts: Sequence[PreparedPost]) -> tuple[Logits, Evidence]:
        """Each output's logit in its most worrying window, and the sentences that raised it."""
        vocabulary = self._encoder.vocabulary
        texts = [(index, text) for index, post in enumerate(posts) for text in self._passages(post)]
        readings = wording.read_all(vocabulary, [text for _, text in texts])
        parts = [
            (index, reading, span)
            for (index, _), reading in zip(texts, readings, strict=True)
            for span in spans(len(reading.ids), self._folder.spec.window)
        ]
        windows = [vocabulary.window(reading.ids[span]) for _, reading, span in parts]
        reported = len(outputs(self.targets))  # any further heads only served in training
        shares = [_shares(each)[:, :reported] for each in self._encoder.logits(windows)]
        logits = np.full((len(posts), reported), -np.inf, np.float32)
        worst = np.zeros(logits.shape, int)
        for part, ((index, _, _), share) in enumerate(zip(parts, shares, strict=True)):
            pooled = share.sum(axis=0)
            worst[index, pooled > logits[index]] = part
            logits[index] = np.maximum(logits[index], pooled)

        def evidence(post: int, output: int) -> tuple[str, ...]:
            _, reading, span = parts[worst[post, output]]
            return _strongest(reading, span, shares[worst[post, output]][:, output])

        return logits, evidence


def _shares(tokens: Logits) -> Logits:
    """Each token's part of each logit: its value, times its share of the head's attention."""
    values, gates = np.split(tokens[1:-1] if len(tokens) > 2 else tokens, 2, axis=1)
    attention = np.exp(gates - gates.max(axis=0))
    shares: Logits = values * attention / attention.sum(axis=0)
    return shares


def _strongest(reading: Reading, span: slice, shares: Logits) -> tuple[str, ...]:
    owners = reading.sentence_of[span]
    if not owners:
        return ()
    weights = np.bincount(owners, shares)
    return wording.strongest(reading.sentences, {i: weights[i] for i in sorted(set(owners))})
