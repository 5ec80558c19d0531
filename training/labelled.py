"""A study's own labelled file: its posts, its authors, and the targets that its labels make."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict

from firstlight.core.errors import BadInputError, Problem
from firstlight.core.fields import Identifier, Paths, Record, Text, yes_or_no
from firstlight.core.layout import Layout, column_name
from firstlight.core.posts import CONDITIONS
from firstlight.core.tables import Row, read_table
from firstlight.models.scorer import Target
from firstlight.training.rubric import Labels

MAX_OUTPUTS = 50
_AUTHORS = ("author", "author_id", "participant_id", "user", "user_id", "username")
_LABELS = ("label", "labels", "class")
_SPLITS = {"train": "train", "training": "train", "test": "test"}
_SPLITS |= dict.fromkeys(["validation", "valid", "val", "dev"], "validation")
_UNKNOWN = ("", "na", "n/a", "nan", "null", "?", "-")
_SEPARATOR = re.compile(r"[;|]")
_NUMBER = re.compile(r"(-?\d+)(?:[.,]0+)?")


def _split(cell: object) -> str:
    if split := _SPLITS.get(str(cell).strip().lower()):
        return split
    raise ValueError("must be train, validation or test")


class LabelledRow(Record):
    model_config = ConfigDict(extra="allow")

    text: Text
    media: Paths = ()
    author: Identifier | None = None
    split: Annotated[str, BeforeValidator(_split)] | None = None

    @property
    def cells(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def writer(self) -> str | None:
        given = (self.author, *(self.cells.get(column) for column in _AUTHORS))
        names = (
            str(each).strip().casefold().removesuffix(".0") for each in given if each is not None
        )
        return next((name for name in names if name not in (*_UNKNOWN, "[deleted]")), None)


@dataclass(frozen=True)
class Columns:
    """Where to find things in the file. A label is `COLUMN`, or `COLUMN=TARGET` to name it anew."""

    text: str = "text"
    author: str | None = None
    labels: Sequence[str] = ()
    values: Sequence[str] = ()  # numbers to be estimated, named in the same way


@dataclass(frozen=True, repr=False)
class LabelledFile:
    rows: list[Row[LabelledRow]]
    labels: list[Labels]
    targets: tuple[Target, ...]
    problems: list[Problem]


def read_labelled(path: Path, columns: Columns, expected: Sequence[Target] = ()) -> LabelledFile:
    """`expected` are a model's targets: the file is then read as labels for those."""
    mapping = {"text": columns.text} | ({"author": columns.author} if columns.author else {})
    return labelled(
        path, list(read_table(path, LabelledRow, Layout(columns=mapping))), columns, expected
    )


def labelled(
    path: Path,
    read: Sequence[Row[LabelledRow] | Problem],
    columns: Columns,
    expected: Sequence[Target] = (),
) -> LabelledFile:
    rows = [row for row in read if isinstance(row, Row)]
    problems = [row for row in read if isinstance(row, Problem)]
    if not rows:
        raise BadInputError(f"{path.name}: no row can be used. {' '.join(map(str, problems[:1]))}")
    present = {name for row in rows for name in row.record.cells}
    usual = dict.fromkeys([*CONDITIONS, *(target.name for target in expected), *_LABELS])
    numeric = {target.name for target in expected if target.kind == "value"} & present
    numbers = columns.values or sorted(numeric)
    chosen = [*columns.labels, *columns.values] or [name for name in usual if name in present]
    if not chosen:
        raise BadInputError(f"{path.name}: name the column that holds the labels, with --label")
    targets: list[Target] = []
    labels: list[Labels] = [{} for _ in rows]
    for choice in chosen:
        column, _, name = map(column_name, choice.partition("="))
        if column not in present:
            raise BadInputError(f"{path.name}: no row has a value in a column {column}")
        cells = [row.record.cells.get(column) for row in rows]
        if choice in numbers:
            found, values = _values(_plain(name or column), cells)
        else:
            found, values = _targets(_plain(name or column), cells, {t.name: t for t in expected})
        targets += found
        labels = [known | more for known, more in zip(labels, values, strict=True)]
        if sum(len(target.outputs) for target in targets) > MAX_OUTPUTS:
            raise BadInputError(f"{path.name}: {column} brings the classes to over {MAX_OUTPUTS}")
    if twice := [name for name, n in Counter(t.name for t in targets).items() if n > 1]:
        raise BadInputError(f"{path.name}: two columns both give labels for {twice[0]}")
    return LabelledFile(rows, labels, tuple(targets), problems)


def _plain(word: object) -> str:
    """So that "Major depression" and "major_depression " are one label, and 2.0 is 2."""
    written = str(word).strip().casefold()
    number = _NUMBER.fullmatch(written)
    return number[1] if number else re.sub(r"[\s_=-]+", "_", written)[:80]


def _words(cell: object) -> list[str] | None:
    written = str("" if cell is None else cell).strip()
    if written.lower() in _UNKNOWN:
        return None
    if not isinstance(cell, list):  # a comma parts labels only in a list that was saved as text
        cell = written[1:-1].split(",") if written[0] == "[" else _SEPARATOR.split(written)
    return [word for part in cell if (word := _plain(str(part).strip(" '\"")))]


def _values(name: str, cells: list[Any]) -> tuple[list[Target], list[Labels]]:
    name = f"{name}_rating" if name in CONDITIONS else name  # a condition stays yes-or-no
    values: list[Labels] = []
    for row, cell in enumerate(cells, start=1):
        # 1,234 could be a thousand, so a comma is a decimal one only before one or two digits.
        written = re.sub(r",(?=\d\d?$)", ".", str("" if cell is None else cell).strip().lower())
        if written not in _UNKNOWN and not re.fullmatch(r"-?\d{1,9}(\.\d+)?(e[+-]?0?\d)?", written):
            raise BadInputError(f"{name}, in row {row} of the data, is no number such as 12 or 3.5")
        values.append({} if written in _UNKNOWN else {name: float(written)})
    return [Target(name, "value")], values


def _targets(
    name: str, cells: list[Any], expected: dict[str, Target]
) -> tuple[list[Target], list[Labels]]:
    rows = list(map(_words, cells))
    seen = sorted({word for words in rows for word in words or ()})
    if not seen or len(seen) > MAX_OUTPUTS:
        raise BadInputError(f"{name} has {len(seen)} classes, and may have from 2 to {MAX_OUTPUTS}")
    known = expected.get(name)
    several = any(
        str(cell).startswith("[") or len(w or ()) > 1 for cell, w in zip(cells, rows, strict=True)
    )
    if several and set(seen) <= {"0", "1"}:
        raise BadInputError(
            f"{name} has lists of 0 and 1. Give each label a column, or list their names"
        )
    if several or (not known and set(seen) & expected.keys()):
        names = sorted({*seen} - {"none"})
        # Where cells list labels, a blank one lists none.
        rows = [[] if several and cell is None else w for cell, w in zip(cells, rows, strict=True)]
        return [Target(each) for each in names], [
            {} if words is None else {each: float(each in words) for each in names}
            for words in rows
        ]
    if all(yes_or_no(word) is not None for word in seen) and not (known and known.labels):
        return [Target(name)], [{name: float(bool(yes_or_no(w[0])))} if w else {} for w in rows]
    target = known or Target(name, "class", tuple(seen))
    if strange := sorted(set(seen) - set(target.labels)):
        takes = ", ".join(target.labels) or "yes or no"
        raise BadInputError(f"{len(strange)} of the labels for {name} are not among: {takes}")
    if name in CONDITIONS:
        raise BadInputError(
            f"{name} is a yes-or-no condition, and its column has other labels. Use 1 and 0, or "
            f"give the target another name: --label {name}={name}_type"
        )
    return [target], [_spelled_out(target, words[0]) if words else {} for words in rows]


def _spelled_out(target: Target, label: str) -> Labels:
    number = target.labels.index(label)
    if target.kind == "ordinal":
        return {output: float(number > step) for step, output in enumerate(target.outputs)}
    return {output: float(number == each) for each, output in enumerate(target.outputs)}
