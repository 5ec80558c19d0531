"""How the screener reads a text: emoji as their names, and no word that tells a gender."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import emoji

from firstlight.models.windows import Vocabulary

VERSION = 1

# A verdict cannot turn on a word that the model never sees.
_NEUTRAL = {
    "they": "he she hes shes",
    "them": "him her his hers",
    "themselves": "himself herself",
    "person": "man woman guy lady gentleman male female",
    "people": "men women guys ladies males females",
    "kid": "boy girl",
    "kids": "boys girls",
    "partner": "boyfriend girlfriend bf gf husband wife fiance fiancee",
    "parent": "mother father mom dad mum mommy daddy mama papa stepmom stepdad",
    "sibling": "brother sister",
    "siblings": "brothers sisters",
    "child": "son daughter",
    "children": "sons daughters",
    "relative": "aunt uncle niece nephew grandma grandpa grandmother grandfather",
}
_WORDS = {word: neutral for neutral, words in _NEUTRAL.items() for word in words.split()}
_GENDERED = re.compile(rf"\b(?:{'|'.join(_WORDS)})\b|(?<=\b\d\d)[mf]\b")
_GLUED = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]|[AI]\b)")  # as some collectors join a title
_REPEATED_SYMBOL = re.compile(r"([^\x00-\u2000])\1+")
_SENTENCE = re.compile(r"\S.*?(?:(?<![.!?])[.!?]+[\"')]*(?=\s)|$)", re.MULTILINE)


@dataclass(frozen=True, repr=False)
class Reading:
    """A text's sentences as written, its tokens, and the sentence that each token is from."""

    sentences: list[str]
    ids: list[int]
    sentence_of: list[int]


def sentences(text: str) -> list[str]:
    return _SENTENCE.findall(text)


def strongest(written: Sequence[str], weights: Mapping[int, float]) -> tuple[str, ...]:
    """Up to three sentences, the weightiest first, less any that weigh far less than it."""
    ranked = sorted(weights, key=lambda index: -weights[index])
    others = [index for index in ranked[1:3] if weights[index] > abs(weights[ranked[0]]) / 3]
    return tuple(written[index] for index in (*ranked[:1], *others))


def reword(text: str) -> str:
    if not text.isascii():  # the vocabulary has no emoji
        text = emoji.replace_emoji(_REPEATED_SYMBOL.sub(r"\1", text), _name)
    return _GENDERED.sub(lambda word: _WORDS.get(word[0], ""), _GLUED.sub(" ", text).lower())


def read(vocabulary: Vocabulary, text: str) -> Reading:
    return read_all(vocabulary, [text])[0]


def read_all(vocabulary: Vocabulary, texts: Sequence[str]) -> list[Reading]:
    """The tokenizer gets every sentence at once, and shares them among the cores."""
    split = list(map(sentences, texts))
    reworded = [reword(sentence) for written in split for sentence in written]
    encodings = iter(vocabulary.tokenizer.encode_batch_fast(reworded, add_special_tokens=False))
    readings = [Reading(written, [], []) for written in split]
    for reading in readings:
        for index in range(len(reading.sentences)):
            reading.ids.extend(ids := next(encodings).ids)
            reading.sentence_of.extend([index] * len(ids))
    return readings


def _name(_: str, known: dict[str, str]) -> str:
    words = re.sub(r"_(?:light|medium|dark)[\w-]*_skin_tone|[:_]", " ", known.get("en", ""))
    return f" [{words.strip()}] "
