"""Reads CSV, Excel and JSON Lines files into records. A bad row costs only itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from firstlight.core.errors import BadInputError, Problem, explain
from firstlight.core.layout import PLAIN, Cells, Layout
from firstlight.core.sheet_rows import sheet_rows
from firstlight.core.text_rows import text_rows

Record = TypeVar("Record", bound=BaseModel)

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson")

# What Qualtrics adds to every response. Its `enddate` ends no consent.
_SURVEY = ("startdate", "enddate", "recordeddate", "responseid", "status", "finished")
_REAL_RESPONSES = ("", "0", "4", "16", "ip address", "imported", "offline")


@dataclass(frozen=True, repr=False)
class Row(Generic[Record]):
    place: str
    record: Record


def read_table(
    path: Path, record: type[Record], layout: Layout = PLAIN
) -> Iterator[Row[Record] | Problem]:
    """Each row as a record, or as a problem. Raises `BadInputError` if the whole file is unfit."""
    required = [name for name, field in record.model_fields.items() if field.is_required()]
    for place, cells in read_cells(path, required, layout):
        yield validated(record, place, cells, layout)


def validated(
    record: type[Record], place: str, cells: Cells | str, layout: Layout = PLAIN
) -> Row[Record] | Problem:
    if isinstance(cells, str):
        return Problem(place, cells)
    try:
        return Row(place, record.model_validate(cells, context=layout))
    except ValidationError as error:
        return Problem(place, explain(error))


def read_cells(
    path: Path, required: list[str], layout: Layout = PLAIN
) -> Iterator[tuple[str, Cells | str]]:
    """Each row's place, with its cells under Firstlight's names or else what is wrong with it."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise BadInputError(
            f"{path.name}: save it as CSV, Excel or JSON Lines ({', '.join(SUFFIXES)})"
        )
    read = sheet_rows if suffix == ".xlsx" else text_rows
    for index, (place, cells) in enumerate(read(path, layout.needed(required))):
        if isinstance(cells, dict) and _from_qualtrics(cells):
            if index < 2 and _more_header(cells):
                continue
            cells = _response(cells, layout)
        elif isinstance(cells, dict):
            cells = layout.renamed(cells)
        yield f"{path.name}, {place}", cells


def _from_qualtrics(cells: Cells) -> bool:
    return ("responseid" in cells and "startdate" in cells) or ("v1" in cells and "v10" in cells)


def _more_header(cells: Cells) -> bool:
    """Below its column ids Qualtrics puts their wording, and then, if new enough, import ids."""
    started = str(cells.get("startdate", cells.get("v8")))
    return "ImportId" in started or not re.search(r"\d", started)


def _response(cells: Cells, layout: Layout) -> Cells | str:
    status, finished = (
        str(cells.get(new, cells.get(old, ""))).strip().lower()
        for new, old in (("status", "v7"), ("finished", "v10"))
    )
    if status not in _REAL_RESPONSES:
        return "is a preview, a test or spam, by its Status"
    if finished in ("0", "false"):
        return "is a response that was not finished"
    return {name: cell for name, cell in layout.renamed(cells).items() if name not in _SURVEY}
