"""What every job starts from: the database, the keys, and somewhere to report progress."""

import getpass
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import UUID

from firstlight.consent import policy
from firstlight.consent.keys import Keyring
from firstlight.consent.ledger import Ledger
from firstlight.core.database import Database, open_database
from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings

# Called with a step's name, how many posts it has done so far, and their total if it is known.
Progress = Callable[[str, int, int | None], None]


def silent(step: str, done: int, total: int | None) -> None:
    """The progress callback that shows nothing."""


def follow(progress: Progress, step: str, batches: Iterator[int], total: int | None = None) -> int:
    done = 0
    progress(step, done, total)
    for size in batches:
        done += size
        progress(step, done, total)
    progress(step, done, done)
    return done


@contextmanager
def session(settings: Settings) -> Iterator[tuple[Database, Keyring]]:
    """Before any job reads or writes, the database has every withdrawal and erasure."""
    with open_database(settings) as database:
        keys = Keyring.open(settings, database)
        database.name_operator(operator=settings.operator or _operator())
        policy.declare(database, settings)
        Ledger.open(settings, database, keys.deployment).catch_up()
        yield database, keys


def tidy(database: Database) -> None:
    """Store the weekly totals that are out of date, and let the database reclaim its room."""
    database.tidy()  # first too, since the totals need a plan that knows the tables' sizes
    done = True
    while done:
        with database.transaction():
            database.lock(name="totals")
            done = database.refresh_totals(people=200)
    database.tidy_totals()


def enrolled(database: Database, keys: Keyring, participant_id: str) -> UUID:
    participant = keys.participant(participant_id.strip())
    if database.participant_keys(participants=[participant], key_ids=[]):
        return participant
    if erased := dict(database.last_on_ledger(participant=participant)).get("erase"):
        raise FirstlightError(f"that participant's data was erased on {erased:%F}")
    raise FirstlightError(
        "no participant has that id; `firstlight consent list` shows who is enrolled"
    )


def _operator() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"
