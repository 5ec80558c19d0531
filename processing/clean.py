"""Reduces a post to its author's own words: no markup, entities, broken Unicode or quotations."""

import re

import ftfy
from markdown_it import MarkdownIt
from markdown_it.token import Token

VERSION = 2

_UNICODE = ftfy.TextFixerConfig(unescape_html=True, normalization="NFKC", explain=False)
# These would let an address or a name slip past the anonymizer.
_INVISIBLE = re.compile("[\u00ad\u200b\u200c\u200e\u200f\u2060\ufeff]")
# Only marked lines go: Markdown would also take an unmarked reply on the next line for a quotation.
# Faces such as >:( and >w< are not quotations, nor are >!spoilers!< or >>> arrows <<<.
_QUOTATION = re.compile(r"^ {0,3}>+(?![:;=._<!>]|\w<|.*<< *$).*\n?", re.MULTILINE)
_SPACED_QUOTATION = re.compile(r"^ {0,3}>+ ", re.MULTILINE)
_CENSORED = re.compile(r"(?<=[^\W_])\*{1,3}(?=[^\W_])")  # k*ll is no emphasis
_STACKED_ACCENTS = re.compile("[\u0300-\u036f]{5,}")  # normalizing these takes quadratic time
_LINE_MARKER = re.compile(r"^[ \t]*(?:#{1,6}|[-*+])[ \t]+", re.MULTILINE)
_SPOILER = re.compile(r">!(.{1,2000}?)!<|\|\|(.{1,2000}?)\|\|")
_REMOVED = re.compile(r"^\[(?:deleted|removed)\]$", re.MULTILINE)
_MISSED_SPACE = re.compile(r"(?<=[a-z]{3})(?=I(?: [a-z]|'[mvld]))")  # "so tiredI can't"
_MARKUP = re.compile(r"[*_~`\[\\]")
# Inline rules only: block rules would swallow plain text that happens to look like a definition.
_MARKDOWN = MarkdownIt("zero").enable(
    ["backticks", "emphasis", "escape", "image", "link", "strikethrough"]
)


def repair(text: str) -> str:
    """Mend encodings and entities, and fold look-alike letters to plain ones."""
    return _INVISIBLE.sub("", ftfy.fix_text(_STACKED_ACCENTS.sub("", text), _UNICODE))


def clean(text: str) -> str:
    text = _without_quotations(repair(text))
    text = _SPOILER.sub(r"\1\2", _LINE_MARKER.sub("", _REMOVED.sub("", text)))
    text = _MISSED_SPACE.sub(" ", text)
    lines = (" ".join(_without_markup(line).split()) for line in text.splitlines())
    return "\n".join(line for line in lines if line)


def _without_quotations(text: str) -> str:
    own = _QUOTATION.sub("", text)
    # A post that is nothing but lines like ">be me" is a way to tell one's own story.
    return own if own.strip() or _SPACED_QUOTATION.search(text) else text


def _without_markup(line: str) -> str:
    if not _MARKUP.search(line):
        return line
    return _words(_MARKDOWN.parseInline(_CENSORED.sub(lambda stars: r"\*" * len(stars[0]), line)))


def _words(tokens: list[Token]) -> str:
    return "".join(_words(token.children) if token.children else token.content for token in tokens)
