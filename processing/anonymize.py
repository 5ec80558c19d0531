"""Replaces e-mail addresses, links, handles, phone numbers and names with placeholders."""

import re
from collections.abc import Sequence

from firstlight.models.names import NameTagger, Span

VERSION = 1

_EMAIL = re.compile(
    r"""(?<![\w.+-]) [\w.+-]{1,64}
        (?: @ | [ ]?[(\[]at[)\]][ ]? | [ ](?:at|@)[ ](?=gmail|hotmail|outlook|yahoo|icloud) )
        [\w-]{1,63} (?: (?: \. | [ ]?[(\[]dot[)\]][ ]? | [ ]dot[ ] ) [\w-]{1,63} ){1,5}""",
    re.IGNORECASE | re.VERBOSE,
)
# A bare domain needs a path or an unmistakable ending: "tired.so" is a missed space, not Somalia.
_LINK = re.compile(
    r"""(?: \b(?:https?|ftp):// | \bwww\. ) [^\s<>]* [^\s<>.,;:!?)\]'"]
      | (?<![\w-]) (?:[a-z0-9-]{1,63}\.){1,5}
        (?: (?:[a-z]{2}|app|bio|blog|dev|info|link|live|online|page|site|social) (?=/\S)
          | (?:com|org|net|edu|gov|io|gg|tv|xyz|(?:co|ac|org|sch)\.[a-z]{2}) \b )
        (?: / [^\s<>]* [^\s<>.,;:!?)\]'"] )?""",
    re.IGNORECASE | re.VERBOSE,
)
_HANDLE = re.compile(
    r"(?<!\w)(?:@|/?\bu(?:ser)?/)[\w.-]*\w|(?<![\w.])[\w.]{2,32}#\d{4}\b", re.IGNORECASE
)
# "my snap is kai_07": without an @, a handle shows by its digit, dot or underscore.
_NAMED_HANDLE = re.compile(
    r"""(\b(?:snap(?:chat)?|sc|insta(?:gram)?|ig|discord|tiktok|twitter|telegram|kik|roblox
            |user[ ]?name|gamer[ ]?tag|handle)
         (?:[ ]is[ ]|'s[ ]|[ ]?[:=-][ ]?|[ ]))
        (?=[a-z]{1,30}[\d_]|_|[a-z]{1,30}\.[a-z]{1,30}[\d_]) [\w.]*\w""",
    re.IGNORECASE | re.VERBOSE,
)
# By shape and not by country: teenagers seldom type a country code.
_NUMBER = re.compile(r"(?<![\d$£€])(?:\+ ?)?\(?\d(?:\)?[ .\u2013-]{0,3}\(?\d){6,}")
_DATE_OR_YEARS = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?([.-])\d\d?\1(?:19|20)\d\d|(?:19|20)\d\d ?[\u2013-] ?(?:19|20)\d\d"
)
_PLACEHOLDER = re.compile(r"<(?:EMAIL|LINK|HANDLE|PHONE|PERSON)>")
_NAME_PARTS = re.compile(r"<PERSON>(?:[ '-]<PERSON>)+")


def mask_patterns(text: str) -> str:
    """Replace all that can be known by its shape."""
    text = _EMAIL.sub("<EMAIL>", text)
    text = _LINK.sub("<LINK>", text)
    text = _HANDLE.sub("<HANDLE>", text)
    text = _NAMED_HANDLE.sub(r"\1<HANDLE>", text)
    return _NUMBER.sub(lambda n: n[0] if _DATE_OR_YEARS.fullmatch(n[0]) else "<PHONE>", text)


def anonymize(texts: Sequence[str], tagger: NameTagger) -> list[str]:
    masked = [mask_patterns(text) for text in texts]
    return list(map(_mask_names, masked, tagger.find(masked)))


def _mask_names(text: str, names: list[Span]) -> str:
    placeholders = {found.start() + 1 for found in _PLACEHOLDER.finditer(text)}
    pieces, done = [], 0
    for start, end in names:
        if start not in placeholders:
            pieces += [text[done:start], "<PERSON>"]
            done = end
    return _NAME_PARTS.sub("<PERSON>", "".join(pieces) + text[done:])
