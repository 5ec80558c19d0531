"""One person's weeks, for their own page and for a reviewer's."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from uuid import UUID

from firstlight.core.database import Database

WEEKS = 12


@dataclass(frozen=True)
class Week:
    monday: date
    posts: int = 0
    flagged: int = 0


Trend = dict[str, list[Week]]  # by condition, oldest first


def trend_of(database: Database, participant: UUID, *, for_review: bool) -> Trend:
    rows = database.own_weeks(participant=participant, weeks=WEEKS, for_review=for_review)
    known = {(row.condition, row.week): Week(row.week, row.posts, row.flagged) for row in rows}
    today = datetime.now(UTC).date()
    mondays = [today - timedelta(days=today.weekday(), weeks=n) for n in reversed(range(WEEKS))]
    return {
        condition: [known.get((condition, monday), Week(monday)) for monday in mondays]
        for condition in sorted({row.condition for row in rows})
    }
