"""Spells out words that were joined, spaced, stretched or disguised to get past a filter.

It runs before the name tagger, which would take "iwanttodie" for someone's name.
"""

import math
import re
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Literal

GRAVE = frozenset(
    """die dying dead death kill killing killed suicide suicidal unalive unaliving sewerslide kms
    ctb overdose overdosed od pills hang noose rope jump harm harming cut cutting relapse relapsed
    hurt end ending gone goodbye life live living alive exist born depressed depression anxiety
    anxious worthless hopeless abuse abused abusing rape raped bullied myself""".split()  # noqa: SIM905
)
_GLUE = frozenset(
    """i im ive ill to my me myself self it is am be all of was were wanna gonna want wish going
    dont cant not no the this and you for up so tonight anymore again""".split()  # noqa: SIM905
)
_SHORT = frozenset("a an as at by do go he if in oh ok on or us we".split())  # noqa: SIM905
_COMMON = 12_000  # the rank, among the base model's words, past which a part is likelier a name's

_LEET = str.maketrans("01345789@$!|", "oieastbgasii")
_STAND_IN = r"[*#%_]"
_SEPARATED = re.compile(r"(?<![\w'])[a-z']+( ?[^\w\s,'<>/]{1,2} ?|_)(?:[a-z']+\1){2,}[a-z']+", re.I)
_SPACED = re.compile(r"(?<![\w'])\w([ ._*/-])(?:\w\1){1,200}\w(?![\w'])")
_HASHTAG = re.compile(r"(?<![\w&])#(\w{4,60})\b")
_CAMEL = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WORD = re.compile(r"(?<![\w<@$*])[\w$*](?:[\w@$*]|[!|#%]+(?=\w)){1,60}(?![\w>])")
_STRETCHED = re.compile(r"([a-z])\1{2,}", re.IGNORECASE)
_STEM = re.compile("|".join(sorted(word for word in GRAVE if len(word) > 2)))


class Speller:
    def __init__(self, ranks: Mapping[str, int]) -> None:
        """`ranks` has the words of the language, the commonest with the lowest number."""
        self._ranks = ranks

    def _cost(self, word: str) -> float | None:
        """How unlikely a common word is, by Zipf's law. None for any other."""
        if word in GRAVE or word in _GLUE or word in _SHORT:
            return 7
        rank = self._ranks.get(word, _COMMON)
        return math.log(rank) if rank < _COMMON and len(word) > 2 and word.isalpha() else None

    def spell_out(self, text: str, names: Collection[str] = ()) -> str:
        """The lower-case words in `names` stay whole, so that the anonymizer still knows them."""

        def word(found: re.Match[str]) -> str:
            plain = found[0].lower()
            return found[0] if plain in self._ranks or plain in names else self._word(found[0])

        def hashtag(found: re.Match[str]) -> str:
            if any(run in names for run in re.split(r"[\d_]+", found[1].lower())):
                return found[0]
            parts = (
                (part.lower() not in names and self._apart(part, "tag")) or part
                for part in _CAMEL.split(found[1])
            )
            return "#" + " ".join(filter(None, parts))

        text = _SEPARATED.sub(self._separated, _SPACED.sub(self._spaced, text))
        return _WORD.sub(word, _HASHTAG.sub(hashtag, text))

    def _spaced(self, found: re.Match[str]) -> str:
        joined = found[0][::2]
        if not any(map(str.isalpha, joined)):
            return found[0]
        plain = joined.translate(_LEET)
        return plain if plain.lower() in GRAVE else self._apart(plain, "letters") or found[0]

    def _separated(self, found: re.Match[str]) -> str:
        words = found[0].split(found[1])
        is_phrase = not _GLUE.isdisjoint(word.lower() for word in words)
        return " ".join(words) if is_phrase and found[1] not in (". ", "! ", "? ") else found[0]

    def _word(self, word: str) -> str:
        if word.isdigit():
            return word
        for length in (r"\1\1", r"\1") if _STRETCHED.search(word) else ():
            short = _STRETCHED.sub(length, word)
            if self._cost(short.lower()):
                return short
        plain = word.translate(_LEET)
        if re.search(_STAND_IN, plain):
            return _starred(plain.lower()) or word
        # "10" and "1s" are no words, though "t0" is.
        if plain.lower() in GRAVE or (plain.lower() in _GLUE and word[0].isalpha()):
            return plain
        return (_STEM.search(plain.lower()) and self._apart(plain, "word")) or word

    def _apart(self, joined: str, found_as: Literal["word", "tag", "letters"]) -> str | None:
        """The likeliest common words that make it up, if they are a phrase: "Maddie" is none."""
        text = joined.lower()
        if text in self._ranks or len(text) != len(joined):
            return None
        best: dict[int, tuple[float, list[int]]] = {0: (0, [0])}
        for end in range(1, len(text) + 1):
            ways = [
                (best[start][0] + cost, [*best[start][1], end])
                for start in range(max(end - 14, 0), end)
                if start in best and (cost := self._cost(text[start:end]))
            ]
            if ways:
                best[end] = min(ways)
        cuts = best.get(len(text), (0, []))[1]
        parts = [joined[start:end] for start, end in pairwise(cuts)]
        grave, glue = (not kind.isdisjoint(map(str.lower, parts)) for kind in (GRAVE, _GLUE))
        is_phrase = {
            "word": grave and glue,
            "tag": (grave and (glue or len(text) > 8)) or (glue and len(text) > 11),
            "letters": grave or glue,
        }
        return " ".join(parts) if is_phrase[found_as] else None


def _starred(word: str) -> str | None:
    """The one grave word that fits. With most letters hidden, "d***" could be anything."""
    given = len(re.sub(_STAND_IN, "", word))
    words = GRAVE if 2 * given >= len(word) else ("die", "kill") if word[0].isalpha() else ()
    pattern = ".".join(map(re.escape, re.split(_STAND_IN, word)))
    fitting = [each for each in words if re.fullmatch(pattern, each)]
    return fitting[0] if len(fitting) == 1 else None
