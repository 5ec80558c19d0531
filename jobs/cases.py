"""Opening cases, and telling someone of the urgent ones."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.jobs.notify import notify
from firstlight.jobs.session import session
from firstlight.review import opening

UNTOLD = "urgent cases"  # the place of a problem


@dataclass(frozen=True)
class Caseload:
    """All that are open; those that are new in the run; those in each lane; the untold urgent."""

    waiting: int
    opened: int
    urgent: int
    prompt: int
    untold: int
    calibrated: bool


def open_cases(settings: Settings, run: int) -> Caseload:
    """Every lane, for everyone. An urgent case that nobody hears of is a problem of the run."""
    with session(settings) as (database, _):
        opening.open_for_posts(database, settings)
        notes = Run(run)
        for fault in _tell(settings, database):
            notes.set_aside(Problem(UNTOLD, fault))
        notes.save(database)
        database.tidy()  # so that the query is planned for the tables as the night has left them
        opening.open_ordinary(database)
        return Caseload(*database.count_cases(run=run))


def raise_alarms(
    settings: Settings, database: Database, participants: Collection[UUID] | None = None
) -> None:
    """As soon as a post is scored. A message that fails is tried again by `escalate`."""
    if opening.open_for_posts(database, settings, participants):
        _tell(settings, database)


def escalate(settings: Settings) -> None:
    """Open any case that a crash left unopened, and send every message that is due."""
    with session(settings) as (database, _):
        opening.open_for_posts(database, settings)
        if faults := _tell(settings, database):
            raise FirstlightError("; ".join(faults))


def _tell(settings: Settings, database: Database) -> list[str]:
    faults = []
    for deputy in (False, True):
        try:
            with database.transaction():
                database.lock(name="alerts")
                since = database.clock()
                due = database.untold_cases(minutes=settings.urgent_minutes, deputy=deputy)
                cases = [row.id for row in due]
                if cases and _send(settings, cases, deputy):
                    database.note_told(cases=cases, deputy=deputy, since=since)
                elif cases and not deputy:
                    faults.append("an urgent case waits, and FIRSTLIGHT_ON_CALL_URLS is not set")
        except FirstlightError as error:
            faults.append(str(error))
    return faults


def _send(settings: Settings, cases: list[int], deputy: bool) -> bool:
    count = "An urgent case" if len(cases) == 1 else f"{len(cases)} urgent cases"
    state = f"unclaimed after {settings.urgent_minutes} minutes" if deputy else "waiting"
    body = f"{count} {state}. Sign in at {settings.app_url}/cases"
    to = "deputy_urls" if deputy else "on_call_urls"
    return notify(settings, f"Firstlight: {count.lower()} {state}", body, to)
