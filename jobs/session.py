"""What every job starts from: the database, the keys, and somewhere to report progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database, open_database
from firstlight.core.settings import Settings

# Called with a step's name, how many posts it has done so far, and their total if it is known.
Progress = Callable[[str, int, int | None], None]


def silent(step: str, done: int, total: int | None) -> None:
    """The progress callback that shows nothing."""


def follow(progress: Progress, step: str, batches: Iterator[int], total: int | None = None) -> None:
    done = 0
    progress(step, done, total)
    for size in batches:
        done += size
        progress(step, done, total)
    progress(step, done, done)


@contextmanager
def session(settings: Settings) -> Iterator[tuple[Database, Keyring]]:
    with open_database(settings) as database:
        yield database, Keyring.open(settings, database)
