"""A REDCap project with events or repeating forms spreads one person over several rows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from firstlight.core.fields import yes_or_no
from firstlight.core.layout import Cells

ENDING = re.compile(r"(^|_)(end(s|ed|date)?|until|expir\w*|withdr\w*|revok\w*)(_|$)")
_SEVERAL_ROWS = {"redcap_event_name", "redcap_repeat_instrument", "event_name", "repeat_instrument"}
_OF_THE_PERSON = ("birth_date", "name", "contact", "handles", "group_")
_OF_THE_GUARDIAN = ("guardian_consented_at", "guardian_agreed")


def _filled(cells: Cells, names: tuple[str, ...]) -> Cells:
    return {n: cell for n, cell in cells.items() if n.startswith(names) and str(cell or "").strip()}


def one_row_for_each_form(
    rows: Sequence[tuple[str, Cells | str]],
) -> Iterator[tuple[str, Cells | str]]:
    """Each row that holds a consent, with the person's details from their other rows."""
    people: dict[str, list[tuple[str, Cells]]] = defaultdict(list)
    for place, cells in rows:
        if isinstance(cells, dict) and not _SEVERAL_ROWS.isdisjoint(cells):
            people[str(cells.get("participant_id")).strip()].append((place, cells))
        else:
            yield place, cells
    for own in people.values():
        signed = [(place, cells) for place, cells in own if _filled(cells, ("consented_at",))]
        others = [cells for _, cells in own if not _filled(cells, ("consented_at",))]
        guardians = [found for cells in others if (found := _filled(cells, _OF_THE_GUARDIAN))]
        details = [pair for _, cells in own for pair in _filled(cells, _OF_THE_PERSON).items()]
        # An end on any of their rows holds for all, whether or not its column is one that is read.
        ends = {
            n: cell
            for cells in others
            for n, cell in cells.items()
            if ENDING.search(n) and yes_or_no(cell) is not False
        }
        for place, cells in signed or own[:1]:
            theirs = _filled(cells, _OF_THE_GUARDIAN)
            if len({str(cell).strip() for name, cell in details if name == "birth_date"}) > 1:
                yield place, "this person's rows give different birth dates"
            elif guardians and (theirs or len(guardians) > 1 or len(signed) > 1):
                yield place, "it is unclear which guardian's form goes with it; put both in one row"
            else:
                yield (
                    place,
                    cells
                    | dict(details)
                    | _filled(cells, _OF_THE_PERSON)
                    | dict(*guardians)
                    | ends,
                )
