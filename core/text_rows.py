"""The rows of a CSV or JSON Lines file."""

import csv
import json
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from firstlight.core.errors import BadInputError
from firstlight.core.header import WITHIN, find_header, repeats_header
from firstlight.core.layout import Cells, column_name

MAX_LINE = 2**20
_UNDECODED = re.compile("[\udc80-\udcff]")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[\d :.+TZUCAPM-]{0,30}|\d{10}")
_QUOTES = "check its quotation marks, or use JSON Lines"
_NOT_UTF8 = 'is not UTF-8 text; save the file as UTF-8 (in Excel, "CSV UTF-8")'


def text_rows(path: Path, required: list[str]) -> Iterator[tuple[str, Cells | str]]:
    try:
        # Bytes that are not UTF-8 become surrogates, so that only their own row is refused.
        file = path.open(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise BadInputError(f"{path}: {error.strerror}") from None
    with file:
        if path.suffix.lower() in (".csv", ".tsv"):
            yield from csv_rows(file, required, path.name)
        else:
            yield from _json_rows(_Lines(file), path.name)


class _Lines:
    """Numbered lines of bounded length, which can be put back to be read again."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._again: deque[tuple[int, str]] = deque()
        self._count = 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> tuple[int, str]:
        if self._again:
            return self._again.popleft()
        line = rest = self._file.readline(MAX_LINE)
        if not line:
            raise StopIteration
        while len(rest) == MAX_LINE and not rest.endswith("\n"):
            rest = self._file.readline(MAX_LINE)
        self._count += 1
        return self._count, line

    def put_back(self, lines: list[tuple[int, str]]) -> None:
        self._again.extendleft(reversed(lines))


def _fault(line: str) -> str | None:
    if len(line) == MAX_LINE:
        return f"is longer than the limit of {MAX_LINE:,} characters"
    return _NOT_UTF8 if not line.isascii() and _UNDECODED.search(line) else None


def _json_rows(lines: _Lines, name: str) -> Iterator[tuple[str, Cells | str]]:
    filled = ((number, line) for number, line in lines if line.strip())
    first = next(filled, None)
    if first is None:
        raise BadInputError(f"{name}: the file is empty")
    if re.match(r"\s*\[\s*(\{|$)", first[1]):
        raise BadInputError(f"{name}: is a JSON array; JSON Lines has one object on each line")
    for number, line in chain([first], filled):
        yield f"line {number}", _fault(line) or _json_cells(line)


def _json_cells(line: str) -> Cells | str:
    try:
        parsed = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        return f"is not one JSON object: {error.msg.removesuffix(' at')} at column {error.pos + 1}"
    except (RecursionError, ValueError):
        return "is nested too deeply, or holds a number too long, to be a row"
    if not isinstance(parsed, dict):
        return "is not one JSON object: JSON Lines has one object on each line"
    return {column_name(name): value for name, value in parsed.items()}


def _headers(lines: _Lines, name: str) -> Iterator[tuple[list[str], str]]:
    """Each of the first lines, as each delimiter would split it."""
    for number, line in islice(lines, WITHIN):
        if number == 1 and _fault(line):
            raise BadInputError(f"{name}: {_fault(line)}")
        for delimiter in ",;\t|":
            cells = csv.reader([line[:65536]], delimiter=delimiter, skipinitialspace=True)
            yield next(cells, []), delimiter


def csv_rows(file: TextIO, required: list[str], name: str) -> Iterator[tuple[str, Cells | str]]:
    lines = _Lines(file)
    columns, delimiter = find_header(_headers(lines, name), required, name)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # a long cell is still one cell
    taken: list[tuple[int, str]] = []

    def take() -> Iterator[str]:
        for numbered in lines:
            taken.append(numbered)
            yield numbered[1]

    while True:
        taken.clear()
        try:
            reader = csv.reader(take(), delimiter=delimiter, strict=True, skipinitialspace=True)
            cells = next(reader)
            fault = _misfit(cells, columns, delimiter) or _cut(
                cells, columns, delimiter, taken[0][1]
            )
        except StopIteration:
            return
        except csv.Error as error:
            fault = f"has a quotation mark out of place, or a cell too long ({error})"
        place = f"line {taken[0][0]}"
        if fault:
            # A quotation mark left open has swallowed the rows below, which may be other people's.
            lines.put_back(taken[1:])
            yield place, _fault(taken[0][1]) or fault
        elif faults := [found for _, line in taken if (found := _fault(line))]:
            yield place, faults[0]
        elif any(_reads_as_row(line, cells, delimiter) for _, line in taken[1:]):
            # Either reading could give one person's words to another, so neither is taken.
            yield place, f"runs to line {taken[-1][0]} over what look like other rows; {_QUOTES}"
        elif any(map(str.strip, cells)) and not repeats_header(cells, columns):
            yield place, dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))


def _misfit(cells: list[str], columns: list[str], delimiter: str) -> str | None:
    if any(map(str.strip, cells[len(columns) :])):
        return f"has more cells than the header; put a cell that holds {delimiter!r} in quotes"
    return None


def _cut(cells: list[str], columns: list[str], delimiter: str, line: str) -> str | None:
    """A comma in a sentence has a space after it, and one between cells has none."""
    if "text" not in columns[1 : len(cells) - 1]:
        return None
    text, following = cells[(at := columns.index("text")) : at + 2]
    if text and following and f"{delimiter}{text}{delimiter} {following}" in line:
        return f"seems to have its text cut at a {delimiter!r}; put the text in quotes"
    return None


def _reads_as_row(line: str, cells: list[str], delimiter: str) -> bool:
    """Whether a line inside a quoted cell has a date in the column where its own row has one."""
    others = line.split(delimiter, len(cells))
    return any(
        _DATE.fullmatch(own) and _DATE.fullmatch(other.strip())
        for own, other in zip(cells, others if len(others) >= len(cells) else (), strict=False)
    )
