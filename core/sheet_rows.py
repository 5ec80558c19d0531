"""The rows of an Excel workbook."""

import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from firstlight.core.errors import BadInputError
from firstlight.core.header import WITHIN, find_header, repeats_header
from firstlight.core.layout import Cells

MAX_UNPACKED = 512 * 2**20
_MAX_COLUMNS = 2000


def sheet_rows(path: Path, required: list[str]) -> Iterator[tuple[str, Cells | str]]:
    """The rows of the one visible sheet that has the required columns, each with its place."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
                limit = MAX_UNPACKED // 2**20
                raise BadInputError(f"{path.name}: unpacks to more than the limit of {limit} MB")
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions
                workbook = load_workbook(file, read_only=True, data_only=True)
            yield from _rows(workbook, required, path.name)
    except BadInputError:
        raise
    except OSError as error:
        raise BadInputError(f"{path}: {error.strerror or 'is no Excel workbook'}") from None
    except Exception as error:  # a damaged workbook fails in the ZIP, XML or value parsers
        raise BadInputError(
            f"{path.name}: is damaged, has a password, or is no Excel workbook "
            f"({type(error).__name__})"
        ) from None


def _rows(workbook: Any, required: list[str], name: str) -> Iterator[tuple[str, Cells | str]]:
    tables, faults = [], []
    for sheet in (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"):
        sheet.reset_dimensions()  # some programs write wrong ones, which would hide rows
        rows = (
            ([_value(cell) for cell in row[:_MAX_COLUMNS]], number)
            for number, row in enumerate(sheet.iter_rows(), start=1)
        )
        try:
            tables.append((find_header(islice(rows, WITHIN), required, name)[0], rows))
        except BadInputError as error:
            faults.append(error)
    if len(tables) > 1:
        raise BadInputError(f"{name}: several sheets have the columns; keep or show only one")
    if not tables:
        raise min(faults, key=lambda fault: len(str(fault)))
    [(columns, rows)] = tables
    for cells, number in rows:
        if any(str(cell).strip() for cell in cells) and not repeats_header(cells, columns):
            yield (
                f"row {number}",
                dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False)),
            )


def _value(cell: Any) -> object:
    """As the cell would be saved in a CSV file, but with dates in one order."""
    value = cell.value
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if type(value) is int and set(cell.number_format) == {"0"}:  # an id shown as 007
        return str(value).zfill(len(cell.number_format))
    if type(value) is int and abs(value) >= 10**15:  # Excel keeps only 15 digits
        return float(value)
    return "" if value is None else value
