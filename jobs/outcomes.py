"""Importing questionnaires, and measuring and calibrating against them, person by person."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

from firstlight.consent.standing import standings
from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.layout import PLAIN, Layout
from firstlight.core.settings import Settings
from firstlight.core.tables import Row, read_table
from firstlight.ingest.questionnaires import Questionnaire
from firstlight.jobs.session import session
from firstlight.processing import versions
from firstlight.reports.findings import Window

DAYS_BEFORE = 30
FLAGGED_SHARE = 0.25  # of a person's posts in those days, so that posting more flags nobody more
ALWAYS = Window(date(1900, 1, 1), date(2200, 1, 1))


@dataclass(frozen=True)
class OutcomeImport:
    changes: dict[str, int]
    problems: tuple[Problem, ...]


def import_outcomes(
    settings: Settings, path: Path, layout: Layout = PLAIN, *, dry_run: bool = False
) -> OutcomeImport:
    """A result for the same person, instrument and day corrects the one on record."""
    read = list(read_table(path, Questionnaire, layout))
    rows = [row for row in read if isinstance(row, Row)]
    problems = [row for row in read if isinstance(row, Problem)]
    scores = defaultdict(set)
    for record in (row.record for row in rows):
        for each in record.outcomes():
            scores[record.participant_id, record.taken_at, each.instrument, each.condition].add(
                each.score
            )
    doubtful = {key[:2] for key, found in scores.items() if len(found) > 1}
    changes: Counter[str] = Counter()
    with session(settings) as (database, keys), database.rehearsal(dry_run), database.transaction():
        database.lock_participants(
            participants=[keys.participant(r.record.participant_id) for r in rows]
        )
        known = {each.participant_id: each for each in standings(database, keys)}
        for row in rows:
            record = row.record
            standing = known.get(record.participant_id)
            if not (standing and standing.scopes):
                problems.append(
                    Problem(
                        row.place, f"is refused: {standing.status if standing else 'not enrolled'}"
                    )
                )
            elif (record.participant_id, record.taken_at) in doubtful:
                problems.append(
                    Problem(row.place, "another row gives another result for the same day")
                )
            else:
                for outcome in record.outcomes():
                    new = database.store_outcome(
                        participant=standing.pseudonym, taken_on=record.taken_at, **asdict(outcome)
                    )
                    changes[{True: "added", False: "corrected", None: "unchanged"}[new]] += 1
    return OutcomeImport(dict(changes.items()), tuple(problems))


def current_version(database: Database) -> str:
    if current := versions.find(database, "current"):
        return str(current.id)
    raise FirstlightError("nothing has been scored yet: `firstlight run` does that")


def paired(database: Database, version: str, window: Window = ALWAYS) -> Sequence[Any]:
    """For each person and condition, their latest outcome and their posts just before it."""
    rows: list[Any] = database.posts_before_outcomes(
        model_version=version, days=DAYS_BEFORE, **asdict(window)
    )
    return rows
