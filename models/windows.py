"""Tokens for an encoder, and the overlapping windows that cover a text of any length."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from tokenizers import Tokenizer

OVERLAP = 24


@dataclass(frozen=True, repr=False)
class Window:
    """One input to an encoder, special tokens included."""

    ids: list[int]
    types: list[int]


def spans(length: int, size: int) -> list[slice]:
    """The fewest even slices of at most `size` that cover `length` and overlap at each seam."""
    if length <= size:
        return [slice(0, length)]
    reach = length - OVERLAP
    count = -(-reach // (size - OVERLAP))
    seams = [reach * index // count for index in range(count + 1)]
    return [slice(start, stop + OVERLAP) for start, stop in pairwise(seams)]


class Vocabulary:
    def __init__(self, base: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(base / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self._first, self._last = self.tokenizer.encode("").ids
        self.tokenizer.encode_special_tokens = True  # "[SEP]" in a post is plain text

    def ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def window(self, ids: list[int], types: list[int] | None = None) -> Window:
        return Window([self._first, *ids, self._last], [0, *(types or [0] * len(ids)), 0])
