"""An export that a participant uploads, looks through, and only then donates."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from firstlight.consent.ledger import Ledger
from firstlight.consent.standing import standings
from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.messages import Message
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.ingest.intake import Intake, Sealed
from firstlight.ingest.landing import land
from firstlight.jobs.accounts import Account, Count, close_run
from firstlight.jobs.ingest import offer_path
from firstlight.jobs.session import enrolled, session

PAGE = 50


@dataclass(frozen=True)
class Upload:
    not_taken: Sequence[Count]
    problems: Sequence[Problem]


@dataclass(frozen=True, repr=False)
class Preview:
    total: int
    posts: dict[int, Message]


def stage(settings: Settings, participant_id: str, export: Path) -> Upload:
    """Seal the posts that consent would admit, and keep them for a day. Nothing reads them."""
    with session(settings) as (database, keys):
        person = enrolled(database, keys, participant_id)
        database.drop_previews(participant=person, ids=None)

        def keep(batch: Sequence[Sealed]) -> None:
            database.add_previews(participant=person, messages=[each.message for each in batch])

        notes = Run(0)  # never saved: what is only looked at has not been offered
        ledger, run = (
            Ledger.open(settings, database, keys.deployment),
            Run.start(database, "preview"),
        )
        sum(offer_path(Intake(database, keys, ledger, notes, keep, run), export, participant_id))
        database.finish_run(run=run.id)
    counts, problems = notes.unsaved
    return Upload([Count(*key, n) for key, n in counts.items() if key[0] != "offered"], problems)


def preview(settings: Settings, participant_id: str, after: int = 0) -> Preview:
    with session(settings) as (database, keys):
        person = enrolled(database, keys, participant_id)
        key = keys.by_participant(database, [person])[person]
        rows = database.previews(participant=person, after=after, most=PAGE)
        posts = {row.id: Message.open(key, bytes(row.message)) for row in rows}
        return Preview(database.count_previews(participant=person), posts)


def discard(settings: Settings, participant_id: str, ids: Collection[int] | None = None) -> None:
    """Those posts, or else the whole upload."""
    with session(settings) as (database, keys):
        person = enrolled(database, keys, participant_id)
        database.drop_previews(participant=person, ids=None if ids is None else list(ids))


def donate(settings: Settings, participant_id: str) -> Account:
    with session(settings) as (database, keys):
        person = enrolled(database, keys, participant_id)
        if (status := standings(database, keys, person)[0].status) != "active":
            raise FirstlightError(f"your choices do not allow this ({status})")
        if not database.count_previews(participant=person):
            raise FirstlightError("no upload is waiting; one is kept for a day")
        run = Run.start(database, "ingest")
        run.about = person
        while rows := database.previews(participant=person, after=0, most=PAGE):
            with database.transaction():
                land(database, keys, run, [("upload", bytes(row.message)) for row in rows])
                database.drop_previews(participant=person, ids=[row.id for row in rows])
        database.note_donations(participants=[person])
        return close_run(database, keys, run.id)
