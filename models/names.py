"""Finds the names of people, places, schools and streets with a small token tagger."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from firstlight.models.binary import Logits
from firstlight.models.encoder import GRAPH_VERSION, Encoder
from firstlight.models.folder import EncoderSpec, ModelFolder
from firstlight.models.scorer import Manifest
from firstlight.models.windows import Vocabulary, spans

KINDS = ("person", "place", "school", "address")
Span = tuple[int, int]


@dataclass(frozen=True, repr=False)
class Words:
    """A text's tokens, and which of them make up the word at each place in the text."""

    ids: list[int]
    capitals: list[int]
    tokens: dict[Span, slice]


def split_words(vocabulary: Vocabulary, text: str) -> Words:
    encoding = vocabulary.tokenizer.encode(text, add_special_tokens=False)
    offsets, word_ids = encoding.offsets, [*encoding.word_ids, None]
    tokens: dict[Span, slice] = {}
    capitals = []
    first = 0
    for index, (_, end) in enumerate(offsets):
        start = offsets[first][0]
        # The base model is uncased, so letter case reaches it as the token's type.
        capitals.append(int(text[start].isupper()))
        if word_ids[index + 1] != word_ids[index]:
            if text[start].isalnum():
                tokens[start, end] = slice(first, index + 1)
            first = index + 1
    return Words(encoding.ids, capitals, tokens)


class NameTagger:
    def __init__(self, folder: ModelFolder[EncoderSpec], mirror: Path | None) -> None:
        self._folder = folder
        self._mirror = mirror
        self._thresholds = {head.name: head.threshold for head in folder.spec.heads}

    @property
    def manifest(self) -> Manifest:
        return {**self._folder.manifest, "graph": GRAPH_VERSION, "thresholds": {**self._thresholds}}

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._folder, self._mirror)

    def logits(self, texts: Sequence[str]) -> list[dict[Span, Logits]]:
        """For each word of each text, the logit of each kind of name."""
        return [dict(zip(words, found, strict=True)) for words, found in self._read(texts)]

    def find(self, texts: Sequence[str]) -> list[dict[Span, str]]:
        """For each text, the words that are names, each with its likeliest kind."""
        kinds, thresholds = list(self._thresholds), np.array([*self._thresholds.values()])
        cuts = np.log(thresholds / (1 - thresholds))
        return [
            {words[i]: kinds[found[i].argmax()] for i in np.flatnonzero((found >= cuts).any(1))}
            for words, found in self._read(texts)
        ]

    def is_common(self, word: str) -> bool:
        """Whether the base model met it often enough to give it a token of its own."""
        return len(self._encoder.vocabulary.ids(word)) == 1

    def _read(self, texts: Sequence[str]) -> list[tuple[list[Span], Logits]]:
        vocabulary = self._encoder.vocabulary
        split = [split_words(vocabulary, text) for text in texts]
        places = [
            (index, span)
            for index, words in enumerate(split)
            for span in spans(len(words.ids), self._folder.spec.window)
        ]
        windows = [vocabulary.window(split[i].ids[at], split[i].capitals[at]) for i, at in places]
        highest = [np.full((len(words.ids), len(self._thresholds)), -np.inf) for words in split]
        for (index, span), logits in zip(places, self._encoder.logits(windows), strict=True):
            highest[index][span] = np.maximum(highest[index][span], logits[1:-1])
        return [
            (list(words.tokens), _means(found, list(words.tokens.values())))
            for words, found in zip(split, highest, strict=True)
        ]


def _means(logits: Logits, words: list[slice]) -> Logits:
    """The mean over each word's tokens."""
    sums = np.cumsum(np.pad(logits, ((1, 0), (0, 0))), axis=0)
    starts, stops = np.array([(w.start, w.stop) for w in words], int).reshape(-1, 2).T
    means: Logits = (sums[stops] - sums[starts]) / (stops - starts)[:, None]
    return means
