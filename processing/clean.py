"""Reduces a post to its words: no markup, entities or broken Unicode, and quotations marked."""

import re
import unicodedata
from urllib.parse import unquote

import ftfy
from markdown_it import MarkdownIt
from markdown_it.token import Token

from firstlight.processing import letters, quotations

VERSION = 3

_UNICODE = ftfy.TextFixerConfig(unescape_html=True, explain=False)
# These would let an address or a name slip past the anonymizer.
_INVISIBLE = re.compile("[\u00ad\u200b\u200c\u200e\u200f\u2060\ufeff]")
_CENSORED = re.compile(r"(?<=[^\W_])\*{1,3}(?=[^\W_])")  # k*ll is no emphasis
_STACKED_ACCENTS = re.compile("[\u0300-\u036f]{5,}")  # normalizing these takes quadratic time
_LINE_MARKER = re.compile(r"^[ \t]*(?:#{1,6}|[-*+])[ \t]+", re.MULTILINE)
_SPOILER = re.compile(r">!(.{1,2000}?)!<|\|\|(.{1,2000}?)\|\|")
_REMOVED = re.compile(r"^\[(?:deleted|removed)\]$", re.MULTILINE)
_MISSED_SPACE = re.compile(r"(?<=[a-z]{3})(?=I(?: [a-z]|'[mvld]))")  # "so tiredI can't"
_ESCAPED_BREAK = re.compile(r"\\n(?![a-z])")
_MARKUP = re.compile(r"[*_~`\[\\]")
# Inline rules only: block rules would swallow plain text that happens to look like a definition.
_MARKDOWN = MarkdownIt("zero").enable(
    ["backticks", "emphasis", "escape", "image", "link", "strikethrough"]
)


def repair(text: str) -> str:
    """Mend encodings and entities, and fold look-alike letters to plain ones."""
    text = ftfy.fix_text(_STACKED_ACCENTS.sub("", text), _UNICODE)
    if text.isascii():
        return text
    text = _STACKED_ACCENTS.sub("", _INVISIBLE.sub("", letters.undecorate(text)))
    text = unicodedata.normalize("NFKC", text)
    return "\n".join(map(letters.fold_scripts, text.split("\n")))


def clean(text: str) -> str:
    text = _ESCAPED_BREAK.sub("\n", repair(text))
    text = _SPOILER.sub(r"\1\2", _LINE_MARKER.sub("", _REMOVED.sub("", text)))
    text = _MISSED_SPACE.sub(" ", text)
    lines = (" ".join(_without_markup(line).split()) for line in text.splitlines())
    return "\n".join(quotations.mark([line for line in lines if line]))


def _without_markup(line: str) -> str:
    if not _MARKUP.search(line):
        return line
    return _words(_MARKDOWN.parseInline(_CENSORED.sub(lambda stars: r"\*" * len(stars[0]), line)))


def _words(tokens: list[Token]) -> str:
    words, hidden = [], ""
    for token in tokens:
        words.append(_words(token.children) if token.children else token.content)
        if token.type in ("link_open", "image"):
            # Old spoilers hide their words in a link's title, and "[TW](suicide)" is no link.
            target = unquote(str(token.attrs.get("href") or token.attrs.get("src") or ""))
            said = ("" if re.search("[./:#]", target) else target, token.attrs.get("title"))
            hidden = "".join(f" {each}" for each in said if each)
        if token.type in ("link_close", "image"):
            words.append(hidden)
    return "".join(words)
