"""Finds people's names in text with a small token tagger."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from firstlight.models.encoder import GRAPH_VERSION, Encoder
from firstlight.models.folder import EncoderSpec, ModelFolder
from firstlight.models.scorer import Manifest
from firstlight.models.windows import Vocabulary, spans

Span = tuple[int, int]


@dataclass(frozen=True, repr=False)
class Words:
    """A text's tokens, and for each word the index of its first token and its place in the text."""

    ids: list[int]
    capitals: list[int]
    starts: dict[int, Span]


def split_words(vocabulary: Vocabulary, text: str) -> Words:
    encoding = vocabulary.tokenizer.encode(text, add_special_tokens=False)
    starts: dict[int, Span] = {}
    capitals = []
    first, previous = 0, None
    for index, (word, (start, end)) in enumerate(
        zip(encoding.word_ids, encoding.offsets, strict=True)
    ):
        if word != previous:
            first, previous = index, word
        else:
            start = starts[first][0]
        starts[first] = (start, end)
        # The base model is uncased, so letter case reaches it as the token's type.
        capitals.append(int(text[start].isupper()))
    words = {i: span for i, span in starts.items() if text[span[0]].isalpha()}
    return Words(encoding.ids, capitals, words)


class NameTagger:
    def __init__(self, folder: ModelFolder[EncoderSpec], mirror: Path | None) -> None:
        self._folder = folder
        self._mirror = mirror
        self._threshold = folder.spec.heads[0].threshold

    @property
    def manifest(self) -> Manifest:
        return {**self._folder.manifest, "graph": GRAPH_VERSION, "threshold": self._threshold}

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._folder, self._mirror)

    def logits(self, texts: Sequence[str]) -> list[dict[Span, float]]:
        """For each word of each text, the logit that it is part of a name."""
        vocabulary = self._encoder.vocabulary
        split = [split_words(vocabulary, text) for text in texts]
        places = [
            (index, span)
            for index, words in enumerate(split)
            for span in spans(len(words.ids), self._folder.spec.window)
        ]
        windows = [vocabulary.window(split[i].ids[at], split[i].capitals[at]) for i, at in places]
        highest = [np.full(len(words.ids), -np.inf) for words in split]
        for (index, span), logits in zip(places, self._encoder.logits(windows), strict=True):
            highest[index][span] = np.maximum(highest[index][span], logits[1:-1, 0])
        return [
            {span: found[token] for token, span in words.starts.items()}
            for words, found in zip(split, highest, strict=True)
        ]

    def find(self, texts: Sequence[str]) -> list[list[Span]]:
        """For each text, the words that are names."""
        cut = math.log(self._threshold / (1 - self._threshold))
        return [[span for span, x in words.items() if x >= cut] for words in self.logits(texts)]
