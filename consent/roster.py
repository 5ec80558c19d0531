"""A roster file: one row for each signed consent form."""

import re
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from firstlight.consent.gate import SCOPES
from firstlight.core.errors import Problem
from firstlight.core.fields import Day, EndMoment, Identifier, Moment, PastMoment, Record, Text
from firstlight.core.tables import Row, read_table

_ENDING = re.compile(r"(^|_)(end(s|ed|date)?|until|expir\w*|withdr\w*|revok\w*)(_|$)")
_Trimmed = Annotated[Text, AfterValidator(str.strip)]
_NO = ("", "0", "n", "no", "false")


def _scopes(cell: object) -> tuple[str, ...]:
    written = " ".join(map(str, cell)) if isinstance(cell, list) else str(cell or "")
    named = set(re.findall(r"[^\s,;|]+", written.lower()))
    if not named.issubset(SCOPES):
        raise ValueError(f"has a word that is not one of {', '.join(SCOPES)}")
    return tuple(scope for scope in SCOPES if scope in named)


def _handles(cell: object) -> list[str]:
    """As people note them: @kai, u/kai, or the address of a profile."""
    written = " ".join(map(str, cell)) if isinstance(cell, list) else str(cell)
    found = (
        each.rstrip("/").rpartition("/")[2].lstrip("@") for each in re.split(r"[\s,;|]+", written)
    )
    return [handle for handle in found if len(handle) > 1 and not handle.endswith(":")][:50]


class RosterEntry(Record):
    participant_id: Identifier
    birth_date: Day
    consented_at: PastMoment
    scopes: Annotated[tuple[str, ...], BeforeValidator(_scopes)]
    guardian_consented_at: PastMoment | None = None
    form_version: _Trimmed | None = None
    posts_from: Moment | None = None
    ends_at: EndMoment | None = None
    name: _Trimmed | None = None
    contact: _Trimmed | None = None
    handles: Annotated[tuple[Identifier, ...], BeforeValidator(_handles)] = ()
    groups: dict[str, Text] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_groups(cls, cells: dict[str, Any]) -> dict[str, Any]:
        groups = {
            name.removeprefix("group_"): str(cell).strip()
            for name, cell in cells.items()
            if name.startswith("group_") and cell is not None and str(cell).strip()
        }
        return cells | {"groups": groups}

    @model_validator(mode="before")
    @classmethod
    def _no_end_is_overlooked(cls, cells: dict[str, Any]) -> dict[str, Any]:
        for name in cells.keys() - cls.model_fields.keys():
            if _ENDING.search(name) and str(cells[name] or "").strip().lower() not in _NO:
                raise ValueError(
                    f"the column {name} seems to end this consent, but is not read. Rename it to "
                    "ends_at, or remove it and use `firstlight consent withdraw`"
                )
        return cells

    @model_validator(mode="after")
    def _dates_agree(self) -> Self:
        if self.birth_date >= self.consented_at.date():
            raise ValueError("birth_date is not before consented_at")
        if self.ends_at and self.ends_at <= (self.posts_from or self.consented_at):
            raise ValueError("ends_at is before the consent begins")
        return self


def read_roster(path: Path) -> tuple[list[Row[RosterEntry]], list[Problem]]:
    """The entries, oldest first, and the rows set aside. Rows that disagree both are."""
    problems = []
    forms: dict[tuple[str, datetime], list[Row[RosterEntry]]] = defaultdict(list)
    for row in read_table(path, RosterEntry):
        if isinstance(row, Problem):
            problems.append(row)
        else:
            forms[row.record.participant_id, row.record.consented_at].append(row)
    entries = []
    for rows in forms.values():
        if all(row.record == rows[0].record for row in rows):
            entries.append(rows[0])
        else:
            cause = "another row has the same participant_id and consented_at, and differs"
            problems += [Problem(row.place, cause) for row in rows]
    return sorted(entries, key=lambda row: row.record.consented_at), problems
