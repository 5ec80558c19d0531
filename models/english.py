"""Tells when a post is clearly not in English. In doubt it is English, and gets a score."""

import re
import unicodedata
from itertools import pairwise
from typing import Literal

import pycld2

from firstlight.core.posts import PLACEHOLDER, PreparedPost

VERSION = 2

# Slang, dialect and spelling mislead any detector. These words are common in English alone.
_TELLING = frozenset(
    """i im ive you your u ur my she it its we they the this that and but not dont cant aint just
    like of for with is are be have got get want wanna gonna finna what why how feel life myself
    kill die everyone lol lmao lmfao omg idk tbh ngl smh fr rn bruh bro
    kms fml wtf pls yeah""".split()  # noqa: SIM905
)
# One of these, or two English words in a row, may be the part of a mixed post that matters.
_GRAVE = frozenset(
    """suicidal myself kms unalive overdosed overdosing pills relapsed selfharm depressed
    hopeless worthless""".split()  # noqa: SIM905
)
_ENGLISH = _TELLING - {"u", "ur"} | frozenset(
    """to me am all was were wish dead end ending done tonight today anymore again last night never
    living live alive cut cutting harm self hurt hurts hits give up gone going ready suicide jump
    been overdose took sorry tired goodbye forever world""".split()  # noqa: SIM905
)
_SHARED = frozenset("i im is to me my am was die we of for all".split())  # noqa: SIM905
_WORD = re.compile(r"[^\W\d_]+")
_LIKE_ENGLISH = ("en", "sco", "un")
_ENOUGH = 0.25


def foreign(post: PreparedPost) -> bool:
    """Whether what it types, shows or says is in another language, with English nowhere."""
    found = (part.text for part in post.media if part.kind in ("ocr", "transcript"))
    texts = [PLACEHOLDER.sub(" ", text) for text in (post.text, *found)]
    languages = {_language(text) for text in texts if _WORD.search(text)}
    return "other" in languages and "english" not in languages


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("'", ""))


def _has_english(words: list[str]) -> bool:
    telling = [word for word in words if word in _TELLING]
    if len(telling) >= _ENOUGH * len(words) and set(telling) - {"i", "u"}:
        return True
    pairs = (pair for pair in pairwise(words) if _ENGLISH.issuperset(pair))
    # "I to" is also Polish, and "was die" German.
    return not _GRAVE.isdisjoint(words) or any(not _SHARED.issuperset(pair) for pair in pairs)


def _language(text: str) -> Literal["english", "other", "unclear"]:
    words = _words(text)
    if _has_english(words):
        return "english"
    letters = "".join(words)
    other_script = [c for c in letters[:2000] if "LATIN" not in unicodedata.name(c, "")]
    if len(set(other_script)) >= 3 and len(other_script) > (1 - _ENOUGH) * len(letters[:2000]):
        return "other"
    printable = "".join(c if c.isprintable() else " " for c in text)  # it rejects any other
    reliable, _, found = pycld2.detect(printable, isPlainText=True)
    percent = sum(share for _, code, share, _ in found if code in _LIKE_ENGLISH)
    if not reliable or len(words) < 3:
        return "unclear"
    return "other" if percent < 100 * _ENOUGH else "english"
