"""A roster file: one row for each signed consent form."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from firstlight.consent.gate import SCOPES
from firstlight.consent.redcap import ENDING, one_row_for_each_form
from firstlight.core.errors import BadInputError, Problem
from firstlight.core.fields import (
    Day,
    EndMoment,
    Identifier,
    Moment,
    PastMoment,
    Record,
    Text,
    written_moment,
    yes_or_no,
)
from firstlight.core.layout import PLAIN, Layout
from firstlight.core.tables import Row, read_cells, validated

_SCOPE_COLUMN = re.compile(rf"scopes|scopes?_({'|'.join(SCOPES)})")
_ABOUT_CONSENT = re.compile(
    r"((guardian|parent(al)?)_)?(consent(ed)?|assent|status)(_given|_status|_yn)?"
)
_REFUSING = re.compile(r"(?i)(no?|false)$|withdr|declin|refus|revok|inactive")
_SURVEY_TIME = re.compile(r"timestamp$|^(start|end|recorded)date$|^v[89]$")
_DERIVED = {"groups", "declined", "guardian_declined", "unzoned"}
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
    # Blank answers must reach `_read_answers`, where they mean no. Later validators run first.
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
    declined: bool = False
    guardian_declined: bool = False
    unzoned: tuple[str, ...] = ()  # the times of consent that did not say which zone they are in

    @model_validator(mode="before")
    @classmethod
    def _read_answers(cls, cells: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """A survey asks yes-or-no questions where a roster has dates and a list."""
        layout, cells = info.context or PLAIN, dict(cells)

        def answer(name: str) -> bool:
            if (found := yes_or_no(cells[name], layout)) is None:
                raise ValueError(f"{name} is neither yes nor no; a mapping can list other words")
            return found

        asked = {n: found[1] for n in cells if (found := _SCOPE_COLUMN.fullmatch(n)) and found[1]}
        if asked:
            listed = _scopes(cells["scopes"]) if "scopes" in cells else asked.values()
            declined = {scope for name, scope in asked.items() if not answer(name)}
            cells["scopes"] = [scope for scope in listed if scope not in declined]
        if "agreed" in cells and not answer("agreed"):
            cells |= {"scopes": [], "declined": True}
        guardians = (
            str(cells.get(n, "")).strip() for n in ("guardian_consented_at", "guardian_agreed")
        )
        if "guardian_agreed" in cells and any(guardians):
            cells["guardian_declined"] = not answer("guardian_agreed")
        cells["unzoned"] = []
        for name in ("consented_at", "guardian_consented_at"):
            with suppress(ValueError):  # the field will name what is wrong
                if not written_moment(cells.get(name), layout).tzinfo:
                    cells["unzoned"].append(name)
        return cells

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
            if ENDING.search(name) and str(cells[name] or "").strip().lower() not in _NO:
                raise ValueError(
                    f"the column {name} seems to end this consent, but is not read. Rename it to "
                    "ends_at, or remove it and use `firstlight consent withdraw`"
                )
            if _ABOUT_CONSENT.fullmatch(name) and _REFUSING.match(str(cells[name]).strip()):
                raise ValueError(
                    f"the column {name} seems to deny this consent, but is not read. Rename it to "
                    "agreed or guardian_agreed, or remove it"
                )
        return cells

    @model_validator(mode="after")
    def _dates_agree(self) -> Self:
        if self.birth_date >= self.consented_at.date():
            raise ValueError("birth_date is not before consented_at")
        if self.ends_at and self.ends_at <= (self.posts_from or self.consented_at):
            raise ValueError("ends_at is before the consent begins")
        return self


def _form(row: Row[RosterEntry]) -> dict[str, Any]:
    return row.record.model_dump(exclude={"unzoned"})


def _check_mapping(layout: Layout) -> None:
    fields = {*RosterEntry.model_fields, "agreed", "guardian_agreed"} - _DERIVED
    for name in layout.columns.keys() - fields:
        if not (name.startswith("group_") or _SCOPE_COLUMN.fullmatch(name)):
            raise BadInputError(f"the mapping names {name}, which is no column of a roster")
    for who in ("", "guardian_"):
        stamp = layout.columns.get(f"{who}consented_at", "")
        if _SURVEY_TIME.search(stamp) and f"{who}agreed" not in layout.columns:
            raise BadInputError(
                f"{stamp} says when a form was filled in, and not what the answer was. Add "
                f"{who}agreed to the mapping, with the column of that question."
            )


def read_roster(path: Path, layout: Layout = PLAIN) -> tuple[list[Row[RosterEntry]], list[Problem]]:
    """The entries, oldest first, and the rows set aside. Rows that disagree both are."""
    _check_mapping(layout)
    rows = list(read_cells(path, ["participant_id", "birth_date", "consented_at"], layout))
    columns = {name for _, cells in rows if isinstance(cells, dict) for name in cells}
    if columns and not any(map(_SCOPE_COLUMN.fullmatch, columns)):
        raise BadInputError(f"{path.name}: the header row lacks the column scopes")
    problems = []
    forms: dict[tuple[str, datetime], list[Row[RosterEntry]]] = defaultdict(list)
    for place, cells in one_row_for_each_form(rows):
        row = validated(RosterEntry, place, cells, layout)
        if isinstance(row, Problem):
            problems.append(row)
        else:
            forms[row.record.participant_id, row.record.consented_at].append(row)
    entries = []
    for copies in forms.values():
        if all(_form(row) == _form(copies[0]) for row in copies):
            entries.append(copies[0])
        else:
            cause = "another row has the same participant_id and consented_at, and differs"
            problems += [Problem(row.place, cause) for row in copies]
    return sorted(entries, key=lambda row: row.record.consented_at), problems
