"""A worker's committed, expiring hold on the posts that it has claimed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID, uuid4

import psycopg2

from firstlight.core.database import Database, connect
from firstlight.core.errors import FirstlightError

SECONDS = 120.0


@contextmanager
def leased(database: Database) -> Iterator[UUID]:
    """A lease that is renewed while this process lives, and handed back when it stops."""
    lease, stopped = uuid4(), threading.Event()

    def renew() -> None:
        while not stopped.wait(SECONDS / 4):
            # If the database is gone the lease runs out, and the worker finds that out itself.
            with suppress(FirstlightError), connect(database.dsn) as own:
                own.renew_lease(lease=lease, seconds=SECONDS)

    database.reclaim_leases()
    database.hold_lease(lease=lease)
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield lease
    finally:
        stopped.set()
        renewer.join()
        with suppress(psycopg2.Error):
            database.release_lease(lease=lease)
