"""Replaces contact details, people, places, schools and street addresses with placeholders."""

import re
import unicodedata
from collections.abc import Sequence

from firstlight.core.posts import PLACEHOLDER
from firstlight.models.names import NameTagger, Span
from firstlight.processing.patterns import mask_patterns

VERSION = 2

# The tagger takes rare words for names. These are what a reviewer most needs to see.
_CLINICAL = re.compile(
    r"""suicid\w* | overdos\w* | depress\w* | melanchol\w* | od | oding | kms | unalive\w*
      | \w{2,}(?:azepam|azolam|oxetine|traline|alopram|faxine|triptyline|tiapine|zapine|idone|olol
               |codone|profen|cetamol|aminophen|pirone|pentin|propion|zodone|trigine|prazole)
      | abilify | adderall | advil | ambien | ativan | benadryl | buspar | celexa | cipralex
      | concerta | cymbalta | effexor | fentanyl | klonopin | lamictal | lexapro | lithium
      | oxycontin | paxil | percocet | prozac | ritalin | seroquel | trintellix | tylenol | valium
      | vicodin | vyvanse | wellbutrin | xanax | zoloft | emdr | dpdr | god | heaven | hell""",
    re.IGNORECASE | re.VERBOSE,
)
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
    """`known` gives, for each text, its writer's own names and handles."""
    known = known or [()] * len(texts)
    masked = [_mask_whole(mask_patterns(text), own) for text, own in zip(texts, known, strict=True)]
    return [
        _joined(_mask(text, names | _own_words(text, own)))
        for text, names, own in zip(masked, tagger.find(masked), known, strict=True)
    ]


def _mask_whole(text: str, known: Sequence[str]) -> str:
    """A full name or a handle, such as "hope young", "#HopeYoung" or "hope_07"."""
    for name in known:
        parts = [re.escape(part) for part in re.findall(r"[^\W_]+", name)]
        if parts and not _WORD.fullmatch(name):
            kind = "<PERSON>" if " " in name else "<HANDLE>"
            whole = rf"(?<![\w<])_*{'[ ._-]{0,2}'.join(parts)}[\d_]*(?![\w>])"
            text = re.sub(whole, kind, text, flags=re.IGNORECASE)
    return text


def _own_words(text: str, known: Sequence[str]) -> dict[Span, str]:
    plain = [name for name in known if " " in name or _WORD.fullmatch(name)]
    own = {_folded(word) for name in plain for word in _WORD.findall(name)} - _ALSO_WORDS
    words = _WORD.finditer(text) if own else ()
    return {word.span(): "person" for word in words if _folded(word[0]) in own}


def _folded(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _mask(text: str, names: dict[Span, str]) -> str:
    placeholders = {found.start() + 1 for found in PLACEHOLDER.finditer(text)}
    pieces, done = [], 0
    for (start, end), kind in sorted(names.items()):
        spared = start in placeholders or _CLINICAL.fullmatch(text, start, end)
        if not spared:
            pieces += [text[done:start], f"<{kind.upper()}>" * (start >= done)]
            done = max(done, end)
    return "".join(pieces) + text[done:]


def _joined(text: str) -> str:
    """One placeholder for a name of several words, of the most telling kind among them."""

    def one(run: re.Match[str]) -> str:
        kinds = ("<ADDRESS>", "<SCHOOL>", "<PERSON>", "<PLACE>")
        return next(kind for kind in kinds if kind in run[0])

    return _ADDRESS_PARTS.sub("<ADDRESS>", _RUN.sub(one, text))
