"""Folds decorative letters, such as those of font generators, to the plain ones that they show."""

# ruff: noqa: RUF001

import re
import unicodedata
from functools import cache

_DECORATED = re.compile(
    r"(?:LATIN (?:LETTER SMALL CAPITAL|SMALL CAPITAL LETTER)"
    r"|(?:NEGATIVE (?:SQUARED|CIRCLED)|PARENTHESIZED) LATIN (?:CAPITAL|SMALL) LETTER) (\w)"
)
_CANDIDATE = re.compile(
    "[\u0250-\u02af\u1d00-\u1d2b\u249c-\u24b5\ua730-\ua7af\U0001f110-\U0001f189]"
)
# Two regional indicators are a flag. Generators keep them apart, so that they show as letters.
_INDICATOR = "[\U0001f1e6-\U0001f1ff]"
_LONE_INDICATOR = re.compile(f"(?<!{_INDICATOR}){_INDICATOR}(?!{_INDICATOR})")
_STRIKES = re.compile("[\u0305\u0332-\u0338\u033f\u0347\u035f\u20d0-\u20e2\u20e4-\u20ea]")

# By shape. A transliteration goes by sound, and would misread most of them.
_SHAPES = {
    "a": "αаΑАΛΔдลค",
    "b": "вβьъΒВЬ๒",
    "c": "с¢ϲςС",
    "d": "∂ԁđ๔",
    "e": "еєεёэΕЕЄΣ",
    "f": "ƒŦғ",
    "g": "ɡ",
    "h": "нһђΗН",
    "i": "ιіїıΙІเ",
    "j": "јנЈ",
    "k": "кκΚК",
    "l": "ӏłɭ",
    "m": "мΜМ๓",
    "n": "ηπпиΝИภ",
    "o": "οоσøΟО๏",
    "p": "ρрΡР",
    "r": "ягЯ",
    "s": "ѕЅร",
    "t": "тτΤТ†",
    "u": "υμцย",
    "v": "νѵ",
    "w": "ωшщฬ",
    "x": "хχΧХ",
    "y": "уγΥУ",
    "z": "Ζ",
}
_PLAIN = str.maketrans({odd: plain for plain, shapes in _SHAPES.items() for odd in shapes})
_WORD = re.compile(rf"(?:[^\W\d_]|[{''.join(_SHAPES.values())}])+")
_LATIN = re.compile("[A-Za-z\u00c0-\u017f]+")  # such as Søren
_BORROWED = re.compile("[\u0370-\u052f\u0e00-\u0e7f]")


def undecorate(text: str) -> str:
    """Small capitals, letters in boxes, and lines through letters. NFKC leaves all of these."""
    if text.isascii():
        return text
    text = _LONE_INDICATOR.sub(lambda letter: chr(ord(letter[0]) - 0x1F1E6 + ord("a")), text)
    return _CANDIDATE.sub(lambda letter: _undecorated(letter[0]), _STRIKES.sub("", text))


@cache
def _undecorated(letter: str) -> str:
    found = _DECORATED.fullmatch(unicodedata.name(letter, ""))
    return found[1].lower() if found else letter


def fold_scripts(line: str) -> str:
    """Greek and Cyrillic letters that stand for Latin ones. Real words keep to one script."""
    if not _BORROWED.search(line):
        return line
    words = [word for word in _WORD.findall(line) if _BORROWED.search(word)]
    mixed = sum(len({unicodedata.name(c, "")[:5] for c in word}) > 1 for word in words)
    if 3 * mixed < len(words):
        return line
    return _WORD.sub(lambda word: _folded(word[0]), line)


def _folded(word: str) -> str:
    plain = word.translate(_PLAIN)
    return plain if plain.isascii() and not _LATIN.fullmatch(word) else word
