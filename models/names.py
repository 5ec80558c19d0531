"""Finds the names of people, places, schools and streets with a small token tagger."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from pathlib import Path

import numpy as np
from tokenizers import Encoding

from firstlight.models.binary import Logits
from firstlight.models.blending import Array
from firstlight.models.encoder import GRAPH_VERSION, Encoder
from firstlight.models.folder import EncoderSpec, ModelFolder
from firstlight.models.scorer import Manifest
from firstlight.models.windows import Vocabulary, spans

KINDS = ("person", "place", "school", "address")
Span = tuple[int, int]
_SYMBOL = re.compile(r"[^\w\x00-\x7f\u0300-\u1fff]|[\^`|~]")


@dataclass(frozen=True, repr=False)
class Words:
    """A text's tokens, and which of them make up the word at each place in the text."""

    text: str
    ids: list[int]
    capitals: list[int]
    offsets: list[Span]
    bounds: Array  # word n runs from token bounds[n] to bounds[n + 1]. Punctuation counts too

    def span(self, word: int) -> Span | None:
        start, end = self.offsets[self.bounds[word]][0], self.offsets[self.bounds[word + 1] - 1][1]
        return (start, end) if self.text[start].isalnum() else None

    @cached_property
    def tokens(self) -> dict[Span, slice]:
        slices = enumerate(starmap(slice, pairwise(self.bounds.tolist())))
        return {span: tokens for word, tokens in slices if (span := self.span(word))}


def split_words(vocabulary: Vocabulary, text: str) -> Words:
    return _words(text, vocabulary.tokenizer.encode(_spaced(text), add_special_tokens=False))


def _spaced(text: str) -> str:
    """The tokenizer makes one unknown word of a name and an emoji that touches it."""
    return _SYMBOL.sub(" ", text)


def _words(text: str, encoding: Encoding) -> Words:
    offsets = encoding.offsets
    bounds = np.flatnonzero(np.diff([-1, *encoding.word_ids, -2] if offsets else [-1, -2]))
    # The base model is uncased, so letter case reaches it as the token's type.
    capital = [text[offsets[first][0]].isupper() for first in bounds[:-1].tolist()]
    capitals = np.repeat(np.array(capital, int), np.diff(bounds)).tolist()
    return Words(text, encoding.ids, capitals, offsets, bounds)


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
        return [
            {span: row for word, row in enumerate(found) if (span := words.span(word))}
            for words, found in self._read(texts)
        ]

    def find(self, texts: Sequence[str]) -> list[dict[Span, str]]:
        """For each text, the words that are names, each with its likeliest kind."""
        kinds, thresholds = list(self._thresholds), np.array([*self._thresholds.values()])
        cuts = np.log(thresholds / (1 - thresholds))
        return [
            {
                span: kinds[found[word].argmax()]
                for word in np.flatnonzero((found >= cuts).any(1)).tolist()
                if (span := words.span(word))
            }
            for words, found in self._read(texts)
        ]

    @cached_property
    def ranks(self) -> dict[str, int]:
        """The base model's tokens, which it numbers from the commonest up."""
        return dict(self._encoder.vocabulary.tokenizer.get_vocab())

    def is_common(self, word: str) -> bool:
        """Whether the base model met it often enough to give it a token of its own."""
        return len(self._encoder.vocabulary.ids(word)) == 1

    def _read(self, texts: Sequence[str]) -> list[tuple[Words, Logits]]:
        vocabulary = self._encoder.vocabulary
        encodings = vocabulary.tokenizer.encode_batch(
            [*map(_spaced, texts)], add_special_tokens=False
        )
        split = list(map(_words, texts, encodings))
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
            (words, _means(found, words.bounds))
            for words, found in zip(split, highest, strict=True)
        ]


def _means(logits: Logits, bounds: Array) -> Logits:
    """The mean over each word's tokens."""
    sums = np.zeros((len(logits) + 1, logits.shape[1]))
    np.cumsum(logits, axis=0, out=sums[1:])
    return np.asarray(np.diff(sums[bounds], axis=0) / np.diff(bounds)[:, None])
