"""One person's data: a copy of it, and its removal."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from firstlight.consent import catalogue, leaving
from firstlight.consent.leaving import Receipt
from firstlight.consent.ledger import Ledger
from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.jobs import drop_folder
from firstlight.jobs.session import enrolled, session


def export(settings: Settings, participant_id: str) -> dict[str, Any]:
    """All that is stored about them, opened, whether or not they still consent."""
    with session(settings) as (database, keys), database.transaction():
        database.lock_participants(participants=[keys.participant(participant_id.strip())])
        participant = enrolled(database, keys, participant_id)
        key = keys.by_participant(database, [participant])[participant]
        person = catalogue.Person(participant, database.revision_ids(participant=participant))
        database.audit(action="export", participant=participant, detail="{}")
        tables = {
            name: {
                "about": table.about,
                "rows": [*catalogue.opened_rows(database, name, person, key)],
            }
            for name, table in catalogue.TABLES.items()
        }
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return {"participant_id": participant_id.strip(), "exported_at": now, **tables}


def erase(settings: Settings, participant_id: str) -> Receipt:
    """Destroy their key, their rows and their part of the drop folder. It cannot be undone."""
    with session(settings) as (database, keys):
        participant = enrolled(database, keys, participant_id)
        run = Run.start(database, "erasure")
        receipt = leaving.erase(Ledger.open(settings, database, keys.deployment), run, participant)
        left = drop_folder.sweep(settings, database, keys) + [
            Problem(
                str(path), "still has posts of theirs, beside other people's: delete their rows"
            )
            for path in drop_folder.files_naming(settings, database, keys, participant_id.strip())
        ]
        database.finish_run(run=run.id)
        database.tidy()
    if receipt is None:
        raise FirstlightError("that participant's data has just been erased by another command")
    return replace(receipt, left=tuple(left))
