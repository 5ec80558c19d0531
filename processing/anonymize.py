"""Replaces contact details, people, places, schools and street addresses with placeholders."""

import re
import unicodedata
from collections.abc import Sequence

from firstlight.core.posts import PLACEHOLDER
from firstlight.models.names import NameTagger, Span
from firstlight.processing.clinical import is_clinical
from firstlight.processing.patterns import mask_patterns
from firstlight.processing.spelling import Speller

VERSION = 3

# Names that a post could not do without: "I will", "no hope". These are left to the tagger.
_ALSO_WORDS = frozenset(
    """an can do go he me my no so the to you may will hope joy faith love happy sad cry die dead
    hurt pain life live lost low down alone lonely tired long day night best good""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[^\W\d_]{2,}")
_NAME = "<(?:PERSON|PLACE|SCHOOL|ADDRESS)>"
_RUN = re.compile(rf"{_NAME}(?:(?:[ '-]|\. |'s ){_NAME})+")
_ADDRESS_PARTS = re.compile(r"<ADDRESS>(?:[,.#\s]{1,4}(?:<ADDRESS>|<PLACE>|\d{1,6}\b))+")


def anonymize(
    texts: Sequence[str], tagger: NameTagger, known: Sequence[Sequence[str]] | None = None
) -> list[str]:
    """`known` gives, for each text, its writer's own name, and their handles each after an @."""
    known = known or [()] * len(texts)
    speller = Speller(tagger.ranks)
    masked = [
        speller.spell_out(
            _mask_whole(mask_patterns(text), own), _WORD.findall(" ".join(own).lower())
        )
        for text, own in zip(texts, known, strict=True)
    ]
    return [
        _joined(_mask(text, _unless_clinical(text, names) | _own_words(text, own, tagger)))
        for text, names, own in zip(masked, tagger.find(masked), known, strict=True)
    ]


def _mask_whole(text: str, known: Sequence[str]) -> str:
    """A full name, or a handle of several parts. "dead_inside" is one, and "dead inside" is not."""
    for name in known:
        if not _WORD.fullmatch(name.lstrip("@")) and (parts := re.findall(r"[^\W_]+", name)):
            kind, between = (
                ("<HANDLE>", "[._-]{0,2}") if name[0] == "@" else ("<PERSON>", "[ ._-]{0,2}")
            )
            whole = rf"(?<![\w<])_*{between.join(parts)}[\d_]*(?![\w>])"
            text = re.sub(whole, kind, text, flags=re.IGNORECASE)
    return text


def _own_words(text: str, known: Sequence[str], tagger: NameTagger) -> dict[Span, str]:
    own: dict[str, str] = {}
    for name in known:
        if name[0] != "@":
            own |= {_folded(word): "person" for word in _WORD.findall(name)}
        elif not tagger.is_common(name[1:]):  # whoever is "empty" online must be able to say it
            own[_folded(name[1:])] = "handle"
    words = ((w.span(), _folded(w[0])) for w in (_WORD.finditer(text) if own else ()))
    return {span: own[word] for span, word in words if word in own and word not in _ALSO_WORDS}


def _unless_clinical(text: str, names: dict[Span, str]) -> dict[Span, str]:
    return {span: kind for span, kind in names.items() if not is_clinical(text, *span)}


def _folded(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _mask(text: str, names: dict[Span, str]) -> str:
    placeholders = {found.start() + 1 for found in PLACEHOLDER.finditer(text)}
    pieces, done = [], 0
    for (start, end), kind in sorted(names.items()):
        if start not in placeholders:
            pieces += [text[done:start], f"<{kind.upper()}>" * (start >= done)]
            done = max(done, end)
    return "".join(pieces) + text[done:]


def _joined(text: str) -> str:
    """One placeholder for a name of several words, of the most telling kind among them."""

    def one(run: re.Match[str]) -> str:
        kinds = ("<ADDRESS>", "<SCHOOL>", "<PERSON>", "<PLACE>")
        return next(kind for kind in kinds if kind in run[0])

    return _ADDRESS_PARTS.sub("<ADDRESS>", _RUN.sub(one, text))
