"""Field types for records that people type or export. No message here repeats a value."""

import json
import re
import unicodedata
import warnings
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any

from dateutil import parser
from ftfy.fixes import fix_surrogates
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    model_validator,
)

from firstlight.core.layout import PLAIN, Layout

MAX_TEXT = 100_000
MAX_MEDIA = 40

_HOW = "write it like 2026-03-24 or 2026-03-24T18:30:00+01:00"
_YES = ("yes", "y", "true", "1", "checked")
_NO = ("no", "n", "false", "0", "unchecked", "")
_PLAIN_ID = re.compile(r"[\w-]{1,500}", re.ASCII)  # nearly all are, and need no further check
_UNIX_SECONDS = re.compile(r"\d{9,10}(\.\d+)?")


class Record(BaseModel):
    """A row of a user's file. An optional cell that is blank counts as absent."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return []  # a record must not print its content into a log or a traceback

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, cells: dict[str, Any]) -> dict[str, Any]:
        return {
            name: cell
            for name, cell in cells.items()
            if not _blank(cell)
            or (name in cls.model_fields and cls.model_fields[name].is_required())
        }


def _blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def written_moment(cell: object, layout: Layout) -> datetime:
    """With no zone, if neither the cell nor the layout gives one."""
    if _blank(cell):
        raise ValueError("is empty")
    written = str(cell).strip()
    if _UNIX_SECONDS.fullmatch(written):
        return datetime.fromtimestamp(float(written), UTC)
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        moment = _spelled(written, layout)
    if not 1900 <= moment.year < 2200:
        raise ValueError(f"has an unlikely year; {_HOW}")
    return moment if moment.tzinfo else moment.replace(tzinfo=layout.time_zone)


def _moment(cell: object, info: ValidationInfo) -> datetime:
    moment = written_moment(cell, info.context or PLAIN)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _spelled(written: str, layout: Layout) -> datetime:
    """Any other spelling, provided that it can be read in only one way."""
    year = re.search(r"(?<![\d+])(?:19|20)\d\d(?!\d)", written)
    if not year or len(written) > 64 or re.search(r"(?i)(gmt|utc) ?[+-]", written):
        raise ValueError(f"is not a date with a full year and a plain offset; {_HOW}")
    day_first = [
        year.start() > 0 and (layout.dates or order) == "day-first"
        for order in ("month-first", "day-first")
    ]
    try:
        # Two defaults show up a missing day or month. dateutil only warns of an unknown zone.
        with warnings.catch_warnings(action="error"):
            readings = {
                parser.parse(written, default=datetime(2000, n, n), dayfirst=first)  # noqa: DTZ001
                for n, first in enumerate(day_first, start=1)
            }
    except (ValueError, OverflowError, Warning):
        raise ValueError(f"is not a date, or names its time zone in letters; {_HOW}") from None
    if len(readings) > 1:
        raise ValueError(f"is ambiguous: the day and month could be read two ways; {_HOW}")
    return readings.pop()


def _past(moment: datetime) -> datetime:
    if moment > datetime.now(UTC) + timedelta(days=1):  # a day's grace for time zones
        raise ValueError("lies in the future")
    return moment


def _end(cell: object, info: ValidationInfo) -> datetime:
    """A bare date includes its whole day."""
    moment = _moment(cell, info)
    is_bare = moment.time() == time() and ":" not in str(cell)
    return moment + timedelta(days=1) if is_bare else moment


def yes_or_no(cell: object, layout: Layout = PLAIN) -> bool | None:
    """None for any other answer. The layout's own words come first."""
    answer = str("" if cell is None else cell).strip().casefold().removesuffix(".0")
    meanings = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
    meanings |= {word.strip().casefold(): True for word in layout.yes}
    return (meanings | {word.strip().casefold(): False for word in layout.no}).get(answer)


def _text(cell: object) -> str:
    if isinstance(cell, list | dict):
        raise ValueError("must be text")
    text = "" if cell is None else str(cell)
    if len(text) > MAX_TEXT:
        raise ValueError(f"is longer than the limit of {MAX_TEXT:,} characters")
    whole = text if text.isascii() else fix_surrogates(text)  # exports cut emoji in half
    return whole.replace("\0", "")


def _identifier(cell: object) -> str:
    if isinstance(cell, str) and _PLAIN_ID.fullmatch(cell):
        return cell
    if _blank(cell):
        raise ValueError("is empty")
    if re.fullmatch(r"\d{1,15}\.0", str(cell)):  # a data frame's way to write a whole number
        return str(cell).removesuffix(".0")
    if isinstance(cell, float) or re.fullmatch(r"\d(\.\d+)?E\+\d+", str(cell)):
        raise ValueError("is a rounded number, which could stand for several ids; store it as text")
    name = unicodedata.normalize("NFC", _text(cell)).strip()
    if len(name) > 500:
        raise ValueError("is longer than the limit of 500 characters")
    return name


def _paths(cell: object) -> list[str]:
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    paths = re.split(r"[;|\n]", cell) if isinstance(cell, str) else cell
    if not isinstance(paths, list) or not all(isinstance(path, str) for path in paths):
        raise ValueError("must be a path, or a list of paths")
    if len(paths) > MAX_MEDIA:
        raise ValueError(f"lists more than the limit of {MAX_MEDIA} files")
    return [_text(path).strip().replace("\\", "/") for path in paths if path.strip()]


_InUtc = AfterValidator(lambda moment: moment.astimezone(UTC))
Moment = Annotated[datetime, BeforeValidator(_moment), _InUtc]
PastMoment = Annotated[Moment, AfterValidator(_past)]
EndMoment = Annotated[datetime, BeforeValidator(_end), _InUtc]
Day = Annotated[date, BeforeValidator(lambda cell, info: _moment(cell, info).date())]
Text = Annotated[str, BeforeValidator(_text)]
Identifier = Annotated[str, BeforeValidator(_identifier)]
Paths = Annotated[tuple[str, ...], BeforeValidator(_paths)]
