"""Offering posts files: one that the user names, or all that are new in the drop folder."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.errors import BadInputError, FirstlightError, Problem
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.core.tables import SUFFIXES
from firstlight.ingest.intake import Intake, Sealed
from firstlight.ingest.landing import land
from firstlight.ingest.posts_file import read_posts
from firstlight.jobs.accounts import Account, close_run
from firstlight.jobs.session import Progress, follow, session, silent
from firstlight.models.hub import file_digest

# Meant as posts files, no doubt: passing over them in silence would lose their posts.
_MISTAKEN = (".json", ".txt", ".xls", ".xlsx", ".ods", ".zip", ".gz")
_HIDDEN = (".", "~$", "__MACOSX")


@contextmanager
def open_intake(
    settings: Settings, database: Database, keys: Keyring, run: Run
) -> Iterator[Intake]:
    if not settings.kafka_servers:

        def deliver(batch: Sequence[Sealed]) -> None:
            with database.transaction():
                land(database, keys, run, [(sealed.place, sealed.message) for sealed in batch])

        yield Intake(database, keys, run, deliver)
        return

    from firstlight.ingest.publisher import open_publisher
    from firstlight.ingest.topic import open_topic

    with (
        open_topic(settings, keys.deployment) as topic,
        open_publisher(topic, database, run) as publish,
    ):
        yield Intake(database, keys, run, publish)


def ingest(
    settings: Settings, path: Path, participant_id: str | None = None, progress: Progress = silent
) -> Account:
    """Offer a posts file: into Kafka if a broker is set, else into the inbox."""
    with session(settings) as (database, keys):
        run = Run.start(database, "ingest")
        with open_intake(settings, database, keys, run) as intake:
            follow(progress, "Reading", intake.offer(read_posts(path, participant_id), path.parent))
        in_kafka = intake.delivered if settings.kafka_servers else 0
        return close_run(database, run.id, in_kafka=in_kafka)


def collect_drop_folder(settings: Settings, intake: Intake) -> Iterator[int]:
    """Offer each file in the drop folder whose content has not been offered from there before."""
    database, run = intake.database, intake.run
    folder = settings.drop_folder or settings.home / "drop"
    if settings.drop_folder and not folder.is_dir():
        raise FirstlightError(f"FIRSTLIGHT_DROP_FOLDER names {folder}, which is not a folder")

    def set_aside(error: Exception) -> None:
        run.set_aside(Problem("the drop folder", str(error)))
        run.save(database)

    for path in sorted(_posts_files(folder, set_aside)) if folder.is_dir() else ():
        try:
            place = str(path.relative_to(folder))
            fingerprint = intake.keys.pseudonym("file", place, file_digest(path))
            if not database.file_was_collected(fingerprint=fingerprint):
                yield from intake.offer(read_posts(path), path.parent)
                database.note_collected(fingerprint=fingerprint, run=run.id)
        except (BadInputError, PermissionError) as error:
            set_aside(error)


def _posts_files(folder: Path, unreadable: Callable[[OSError], None]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(_HIDDEN)]
        for path in (Path(parent, name) for name in names if not name.startswith(_HIDDEN)):
            if path.suffix.lower() in (*SUFFIXES, *_MISTAKEN) and path.is_file():
                yield path
