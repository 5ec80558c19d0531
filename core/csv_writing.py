"""CSV in which no cell is one that a spreadsheet would run."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

_FORMULA = re.compile(r"(?![+-]?\d*\.?\d+$)\s*[=+@-]")


def _inert(cell: object) -> object:
    if isinstance(cell, dict | list):
        return json.dumps(cell, default=str)
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """Give the number of rows."""
    writer, count = csv.writer(file, lineterminator="\n"), 0
    writer.writerow(columns)
    for row in rows:
        writer.writerow(map(_inert, row))
        count += 1
    return count
