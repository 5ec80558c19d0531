"""Finds a table's header among its first rows, below any title."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from firstlight.core.errors import BadInputError
from firstlight.core.layout import column_name

WITHIN = 20  # rows
Tag = TypeVar("Tag")


def find_header(
    candidates: Iterable[tuple[Sequence[object], Tag]], required: list[str], name: str
) -> tuple[list[str], Tag]:
    """The columns of the first candidate that names every required one, and its tag."""
    missing = required
    for cells, tag in candidates:
        columns = [column_name(cell) for cell in cells]
        missing = min(missing, [each for each in required if each not in columns], key=len)
        if not missing:
            if twice := [each for each in columns if each and columns.count(each) > 1]:
                raise BadInputError(f"{name}: the column {twice[0]} appears twice")
            while not columns[-1]:
                columns.pop()
            return columns, tag
    raise BadInputError(f"{name}: the header row lacks the column {', '.join(missing)}")


def repeats_header(cells: Sequence[object], columns: list[str]) -> bool:
    """As it does where two files were joined."""
    return [column_name(str(cell)[:80]) for cell in cells[: len(columns)]] == columns
