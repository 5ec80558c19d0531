"""Tells quoted lines from the writer's own. In doubt, words are the writer's."""

import re
from collections.abc import Sequence

from firstlight.core.posts import QUOTED

# Faces such as >:( and >///< quote nothing, nor do >>> arrows <<< or ">3 years".
_MARK = re.compile(r"(?![>\s]*(?:[:;=._!]|\S{0,3}<)|>\d|.*<<\s*$)(?:>\s?)+")
_TO_THE_END = ">>> "  # Discord's
_GREENTEXT = re.compile(r"\b(?:be me|[mt]fw|mrw|story ?time)\b", re.IGNORECASE)
_SAID = r"\b(?:sent|said|says?|wrote|writes?|written|texted|posted|messaged|told|dm'?e?d|typed)\b"
_BY_ANOTHER = re.compile(rf"{_SAID}|\b(?:lyrics?|quote|(?:message|text|dm) from)\b", re.IGNORECASE)
_BY_THE_WRITER = re.compile(
    rf"(?:^|\bi(?:'ve)? )(?:just |have |had )?{_SAID}"
    r"|\bmy (?:own|diary|journal|notes?|draft|poem|words|last|old)\b",
    re.IGNORECASE,
)


def mark(lines: Sequence[str]) -> list[str]:
    """The lines, of which only another person's start with the mark."""
    bare, quoted, to_the_end = [], [], False
    for line in lines:
        found = _MARK.match(line)
        to_the_end |= bool(found) and line.startswith(_TO_THE_END)
        quoted.append(bool(found) or to_the_end)
        bare.append(line[found.end() :] if found else line)
    surely = any(quoted) and _is_anothers(lines, quoted)
    return [
        QUOTED + line if surely and is_quoted else line.replace(QUOTED, ">", line[:2] == QUOTED)
        for line, is_quoted in zip(bare, quoted, strict=True)
        if line
    ]


def _is_anothers(lines: Sequence[str], quoted: list[bool]) -> bool:
    """Only where the writer says whose words they are, or answers them."""
    own = [line for line, is_quoted in zip(lines, quoted, strict=True) if not is_quoted]
    if any(map(_GREENTEXT.search, lines)) or any(map(_BY_THE_WRITER.search, own)):
        return False
    # Greentext has no space after its mark.
    answered = not quoted[-1] and any(re.match(">+ ", line) for line in lines)
    return answered or any(map(_BY_ANOTHER.search, own))
