"""Replaces what can be known by its shape: e-mail addresses, links, handles and numbers."""

import re
from functools import cache

import phonenumbers
from linkify_it import LinkifyIt
from linkify_it.tlds import TLDS

# A bare domain needs an unmistakable ending, or a path after one that is no word: "tired.so" is a
# missed space and not Somalia, and so is "myself.today/tomorrow".
_PLAIN_LINK = re.compile(
    r"""://|^www\.|\.(?:\w\w|app|bio|blog|dev|info|link|online|page|site|social)/\S
      | \.(?:com|org|net|edu|gov|io|gg|tv|xyz|(?:co|ac|org|sch)\.\w\w)(?:$|[/:?\#])""",
    re.IGNORECASE | re.VERBOSE,
)
_DOTTED = re.compile(r"(?<!\S)\S*?\w(?:\.\w|://)\S*")
# Links that were cut short or mistyped, which linkify takes for no link at all.
_ANY_SCHEME = re.compile(r"(?:(?:https?|ftp)://|\bwww\.)[^\s<>]*[^\s<>.,;:!?)\]'\"]", re.IGNORECASE)
_LONGEST_LINK = 2000
# What linkify passes over: addresses spelled out to get past a filter, and unusual mailboxes.
_PROVIDER = "gmail|hotmail|outlook|yahoo|icloud|aol|proton(?:mail)?"
_DOT = r"(?: \. | [ ]?[(\[]dot[)\]][ ]? | [ ]dot[ ] )"
_EMAIL = re.compile(
    rf"""(?<![\w.+-]) [\w.+-]{{1,64}} (?:
          (?: @ | [ ]?[(\[]at[)\]][ ]? ) [\w-]{{1,63}} (?: {_DOT} [\w-]{{1,63}} ){{1,5}}
        | [ ]?@[ ]? (?:{_PROVIDER}) \b (?: {_DOT} \w{{2,3}}\b | [, ]com\b ){{0,2}}
        | [ ]at[ ] (?: (?:{_PROVIDER}) {_DOT} | [\w-]{{1,63}} [ ]dot[ ] ) \w{{2,3}}\b
        )""",
    re.IGNORECASE | re.VERBOSE,
)
_HANDLE = re.compile(
    r"(?<!\w)(?:@|/?\bu(?:ser)?/(?!(?:myself|me|them|him|her|us)\b))[\w.-]*\w"
    r"|(?<![\w.])[\w.]{2,32}#\d{4}\b",
    re.IGNORECASE,
)
# "my snap is kai_07": without an @, a handle shows by its digit or underscore.
_APP = "snap(?:chat)?|sc|insta(?:gram)?|ig|discord|tiktok|twitter|telegram|kik|roblox"
_BARE = r"(?=[a-z]{1,30}[\d_]|_|[a-z]{1,30}\.[a-z]{1,30}[\d_]) [\w.]{0,40}\w"
_NAMED_HANDLE = re.compile(
    rf"""(\b(?:{_APP}|user[ ]?name|gamer[ ]?tag|handle) (?:[ ]name)?
         (?:[ ]is|'s)? (?:[ ]?[:=-][ ]?|[ ]))
        {_BARE}
      | (?<![\w.]) {_BARE} (?=[ ]on[ ](?:{_APP})\b)""",
    re.IGNORECASE | re.VERBOSE,
)
# By shape and not by country: teenagers seldom type a country code.
_NUMBER = re.compile(
    r"(?<![\d$£€])(?:\+ ?)?\(?\d(?:\)?[ .\u2013-]{0,3}\(?\d){6,}(?: ?x\d+)?|\b\d{3}/\d{3}/\d{4}\b"
)
_DATE_OR_YEARS = re.compile(
    r"(?:\d{4}-\d\d-\d\d|\d\d?([.-])\d\d?\1(?:19|20)\d\d)(?: \d\d?)?"
    r"|(?:19|20)\d\d ?[\u2013-] ?(?:19|20)\d\d"
)
_DOSE = re.compile(r" ?(?:mg|mcg|ml|milligrams?|pills|tablets|calories|kcal)\b", re.IGNORECASE)
# A postcode alone can name a handful of houses.
_POSTCODE = re.compile(r"\b(?:[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d)\b")


def mask_patterns(text: str) -> str:
    text = _DOTTED.sub(_without_links, _EMAIL.sub("<EMAIL>", text))
    text = _HANDLE.sub("<HANDLE>", text)
    text = _NAMED_HANDLE.sub(r"\1<HANDLE>", text)
    return _POSTCODE.sub("<ADDRESS>", _without_numbers(text))


@cache
def _linkify() -> LinkifyIt:
    return LinkifyIt(options={"fuzzy_link": True, "fuzzy_email": True, "fuzzy_ip": True}).tlds(TLDS)


def _without_links(found: re.Match[str]) -> str:
    word = found[0]
    if len(word) > _LONGEST_LINK:  # linkify takes quadratic time
        return "<LINK>"
    for link in reversed(_linkify().match(word) or ()):
        if link.schema == "mailto:" or _PLAIN_LINK.search(link.raw) or link.raw[-1].isdigit():
            placeholder = "<EMAIL>" if link.schema == "mailto:" else "<LINK>"
            word = word[: link.index] + placeholder + word[link.last_index :]
    return _ANY_SCHEME.sub("<LINK>", word)


def _without_numbers(text: str) -> str:
    def masked(number: re.Match[str]) -> str:
        innocent = _DATE_OR_YEARS.fullmatch(number[0]) or _DOSE.match(number.string, number.end())
        return number[0] if innocent else "<PHONE>"

    if all(masked(number) == number[0] for number in _NUMBER.finditer(text)):
        return text
    # The library knows extensions and rarer spellings; the shape takes other countries' numbers.
    for number in reversed(list(phonenumbers.PhoneNumberMatcher(text, "US", max_tries=100))):
        text = f"{text[: number.start]}<PHONE>{text[number.end :]}"
    return _NUMBER.sub(masked, text)
