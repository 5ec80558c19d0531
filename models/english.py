"""Tells when a post is clearly not in English. In doubt it is English, and gets a score."""

import re
import unicodedata

import pycld2

from firstlight.core.posts import PLACEHOLDER, PreparedPost
from firstlight.models.wording import sentences

VERSION = 1

# Slang, dialect and spelling mislead any detector. These words are common in English alone.
_TELLING = frozenset(
    """i im ive you your u ur my she it its we they the this that and but not dont cant aint just
    like of for with is are be have got get want wanna gonna finna what why how feel life myself
    kill die everyone lol lmao lmfao omg idk tbh ngl smh fr rn bruh bro
    kms fml wtf pls yeah""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[^\W\d_]+")
_LIKE_ENGLISH = ("en", "sco", "un")
_ENOUGH = 0.25


def foreign(post: PreparedPost) -> bool:
    """By what the author typed; failing that, by the words in their images and clips."""
    typed = PLACEHOLDER.sub(" ", post.text)
    pictured = " ".join(part.text for part in post.media if part.kind in ("ocr", "transcript"))
    return _foreign(typed if _WORD.search(typed) else PLACEHOLDER.sub(" ", pictured))


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("'", ""))


def _tells(words: list[str], share: float) -> bool:
    telling = [word for word in words if word in _TELLING]
    return len(telling) >= share * len(words) and bool(set(telling) - {"i", "u"})


def _foreign(text: str) -> bool:
    words = _words(text)
    # One English sentence may be the one that matters.
    english = (len(each) > 3 and _tells(each, 1 / 3) for each in map(_words, sentences(text)))
    if not words or _tells(words, _ENOUGH) or any(english):
        return False
    letters = "".join(words)
    other_script = [c for c in letters[:2000] if "LATIN" not in unicodedata.name(c, "")]
    if len(set(other_script)) >= 3 and len(other_script) > (1 - _ENOUGH) * len(letters[:2000]):
        return True
    printable = "".join(c if c.isprintable() else " " for c in text)  # it rejects any other
    reliable, _, found = pycld2.detect(printable, isPlainText=True)
    percent = sum(share for _, code, share, _ in found if code in _LIKE_ENGLISH)
    return bool(reliable and len(words) > 2 and percent < 100 * _ENOUGH)
