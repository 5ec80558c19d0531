"""Removing what may no longer be kept, and replacing the master key."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from firstlight.consent import leaving, rotation
from firstlight.consent.ledger import Ledger
from firstlight.core.home import master_key_path
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.jobs import drop_folder
from firstlight.jobs.session import session

FAILED_POST_DAYS = 30


@dataclass(frozen=True)
class Removed:
    people: int
    withdrawn_posts: int
    expired_texts: int
    failed_posts: int


def enforce_retention(settings: Settings, run_id: int | None = None) -> Removed:
    """Erase what was withdrawn before the grace period, and expire old texts and failed posts."""
    with session(settings) as (database, keys):
        run = Run(run_id) if run_id else Run.start(database, "erasure")
        ledger, people = Ledger.open(settings, database, keys.deployment), 0
        for (participant,) in database.due_for_erasure():
            people += bool(leaving.erase(ledger, run, participant, if_due=True))
        for problem in (
            drop_folder.sweep(settings, database, keys) if database.erased_count() else ()
        ):
            run.set_aside(problem)
        with database.transaction():
            removed = Removed(
                people,
                database.erase_withdrawn_posts(),
                database.expire_texts(),
                database.expire_failed(days=FAILED_POST_DAYS),
            )
            database.drop_unread(participant=None)
            database.erase_withdrawn_cases()
            database.expire_web_data()
            run.count("erased", "withdrawn", removed.withdrawn_posts)
            run.count("erased", f"failed {FAILED_POST_DAYS} days ago", removed.failed_posts)
            run.save(database)
            if any(asdict(removed).values()):
                database.audit(
                    action="retention", participant=None, detail=json.dumps(asdict(removed))
                )
        ledger.copy_from_database()
        if not run_id:
            database.finish_run(run=run.id)
        return removed


def rotate_master_key(settings: Settings) -> Path:
    """Give the place of the old key."""
    with session(settings) as (database, keys):
        return rotation.rotate(database, keys, master_key_path(settings))
