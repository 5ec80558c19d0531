"""Questionnaire results, as totals or item by item, with one instrument to a row or several."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from pydantic import ConfigDict, model_validator

from firstlight.core.fields import Day, Identifier, Record


@dataclass(frozen=True)
class Instrument:
    name: str
    condition: str
    items: int
    answers: range
    cut_off: int
    summed: bool = True  # the PSS reverses four items, and a file does not say if that was done

    @property
    def totals(self) -> range:
        return range(self.items * self.answers[0], self.items * self.answers[-1] + 1)


INSTRUMENTS = {
    "phq8": Instrument("PHQ-8", "depression", 8, range(4), 10),
    "phq9": Instrument("PHQ-9", "depression", 9, range(4), 10),
    "phqa": Instrument("PHQ-A", "depression", 9, range(4), 11),
    "gad7": Instrument("GAD-7", "anxiety", 7, range(4), 10),
    "pss": Instrument("PSS", "stress", 10, range(5), 27, summed=False),
    "pclc": Instrument("PCL-C", "ptsd", 17, range(1, 6), 44),
}
_NAME = r"(phq_?[89a]|gad_?7|pss(?:_?10(?=$|_[a-z]))?|pcl_?c)"
_COLUMN = re.compile(rf"{_NAME}(?:_(?:total|score|sum))?(?:_(?:q|item_?)?(\d\d?))?")
_WORDS = ["not at all", "several days", "more than half the days", "nearly every day"]


@dataclass(frozen=True)
class Outcome:
    instrument: str
    condition: str
    score: int
    positive: bool


def _key(name: str) -> str:
    return re.sub(r"[\W_]|10$", "", name.lower())


def _number(cell: object, allowed: range, what: str) -> int:
    written = str(cell).strip().lower()
    if allowed == range(4) and written in _WORDS:
        return _WORDS.index(written)
    if not (found := re.fullmatch(r"(\d{1,3})([.,]0+)?", written)) or int(found[1]) not in allowed:
        raise ValueError(f"{what} is not a whole number from {allowed[0]} to {allowed[-1]}")
    return int(found[1])


def _outcomes(instrument: Instrument, cells: dict[int, Any]) -> Iterator[Outcome]:
    """`cells` has the total under 0, and each item under its number."""
    name, numbers = instrument.name, range(1, instrument.items + 1)
    items = {
        n: _number(cells[n], instrument.answers, f"item {n} of the {name}")
        for n in numbers
        if n in cells
    }
    summed = sum(items.values()) if instrument.summed and len(items) == instrument.items else None
    total = _number(cells[0], instrument.totals, f"the {name} total") if 0 in cells else summed
    if total is None:
        raise ValueError(f"the {name} needs its total" + " or all its items" * instrument.summed)
    if summed not in (None, total):
        raise ValueError(f"the {name} total is not the sum of its items")
    yield Outcome(name, instrument.condition, total, total >= instrument.cut_off)
    if name in ("PHQ-9", "PHQ-A") and 9 in items:  # thoughts of death or self-harm
        yield Outcome(name, "suicide_risk", items[9], items[9] > 0)


class Questionnaire(Record):
    model_config = ConfigDict(extra="allow")

    participant_id: Identifier
    taken_at: Day

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if self.taken_at.toordinal() > date.today().toordinal() + 1:  # noqa: DTZ011
            raise ValueError("taken_at lies in the future")
        if not self.outcomes():
            raise ValueError("has no result: give instrument and total, or a column such as phq9")
        return self

    def outcomes(self) -> list[Outcome]:
        cells = {
            n: c
            for n, c in (self.model_extra or {}).items()
            if str(c).strip().lower() not in ("na", "n/a")
        }
        found: dict[str, dict[int, Any]] = {}
        if "instrument" in cells and _key(str(cells["instrument"])) not in INSTRUMENTS:
            names = ", ".join(each.name for each in INSTRUMENTS.values())
            raise ValueError(f"instrument is not one of {names}")
        for column, cell in cells.items():
            if "instrument" in cells and re.fullmatch(r"total|score|(q|item_?)\d+", column):
                column = f"{_key(str(cells['instrument']))}_{column}"
            if column == "pss_10" and "pss_9" in (self.model_extra or {}):  # or else the PSS-10
                column = "pss_item_10"
            if named := _COLUMN.fullmatch(column):
                found.setdefault(_key(named[1]), {})[int(named[2] or 0)] = cell
        return [each for key, own in found.items() for each in _outcomes(INSTRUMENTS[key], own)]
