"""The drop folder: posts files, and a subfolder for each participant. What is taken is deleted."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from firstlight.consent.keys import Keyring
from firstlight.consent.standing import standings
from firstlight.core import media
from firstlight.core.database import Database
from firstlight.core.errors import BadInputError, FirstlightError, Problem
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.core.tables import SUFFIXES, Row
from firstlight.ingest.exports.archive import HIDDEN, files_under
from firstlight.ingest.intake import Intake
from firstlight.ingest.posts_file import media_of, read_posts
from firstlight.jobs.ingest import offer_donation

# Meant as posts, no doubt: passing over them in silence would lose them.
_MISTAKEN = (".json", ".js", ".html", ".txt", ".xls", ".ods", ".zip", ".gz")
# A consent that is merely late. What it would admit is not thrown away.
_PENDING = {"not enrolled", "no guardian consent", "came of age"}
_TOO_EARLY = "outside the consented dates"


@dataclass(frozen=True, repr=False)
class _Drop:
    """A participant's subfolder, or else one posts file."""

    path: Path
    files: list[Path]
    fingerprint: UUID
    participant_id: str | None = None


def _folder(settings: Settings) -> Path:
    if settings.drop_folder and not settings.drop_folder.is_dir():
        raise FirstlightError(
            f"FIRSTLIGHT_DROP_FOLDER names {settings.drop_folder}, which is not a folder"
        )
    return settings.drop_folder or settings.home / "drop"


def _entries(settings: Settings) -> list[Path]:
    folder = _folder(settings)
    return (
        sorted(p for p in folder.iterdir() if not p.name.startswith(HIDDEN))
        if folder.is_dir()
        else []
    )


def _drops(
    settings: Settings, database: Database, keys: Keyring, unfit: Callable[[UUID | None, str], None]
) -> Iterator[_Drop]:
    def drop(path: Path, files: list[Path], participant_id: str | None = None) -> _Drop:
        states = (f"{file} {(found := file.stat()).st_size} {found.st_mtime_ns}" for file in files)
        return _Drop(path, files, keys.pseudonym("drop", *states), participant_id)

    for entry in _entries(settings):
        participant = keys.participant(entry.name)
        theirs = entry.is_dir() and database.participant_keys(
            participants=[participant], key_ids=[]
        )
        try:
            files = files_under(entry) if entry.is_dir() else [entry]
            if theirs:
                yield from [drop(entry, files, entry.name)] if files else ()
            elif entry.is_dir() and any(_is_of_an_export(file) for file in files):
                # Its name may be a mistyped roster id, which is not to be stored in the clear.
                raise BadInputError(
                    f"a subfolder that starts with {entry.name[0]!r} holds an export, and its name "
                    "is no enrolled participant's id"
                )
            else:
                tables = (f for f in files if f.suffix.lower() in (*SUFFIXES, *_MISTAKEN))
                yield from (drop(file, [file]) for file in tables)
        except (BadInputError, OSError) as error:
            unfit(participant if theirs else None, _cause(error))


def _is_of_an_export(file: Path) -> bool:
    return (
        file.suffix.lower() in (".zip", ".js", ".json", ".html") or file.name == "post_headers.csv"
    )


def _cause(error: Exception) -> str:
    return f"a file cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)


def collect(settings: Settings, intake: Intake) -> Iterator[int]:
    """Offer all that is new. What cannot be read at all is reported every night."""
    database, run = intake.database, intake.run

    def unfit(participant: UUID | None, cause: str) -> None:
        run.about = participant
        run.set_aside(Problem("the drop folder", cause))
        run.save(database)

    for drop in _drops(settings, database, intake.keys, unfit):
        # What consent alone kept out is offered again whenever the register has changed.
        for_now = intake.keys.pseudonym(
            "drop", drop.fingerprint.hex, str(database.register_state())
        )
        if any(database.collected(fingerprint=each) for each in (drop.fingerprint, for_now)):
            continue
        run.about = intake.keys.participant(drop.participant_id) if drop.participant_id else None
        problems, delivered = run.problem_count, intake.delivered
        intake.refusals.clear()
        try:
            yield from _offer(intake, drop)
        except (BadInputError, OSError) as error:
            unfit(run.about, _cause(error))
        else:
            unused = intake.delivered == delivered and _TOO_EARLY in intake.refusals
            if unused and drop.participant_id:
                unfit(
                    run.about, f"all of it is {_TOO_EARLY}, so it is kept: check their posts_from"
                )
            waits = unused or not _PENDING.isdisjoint(intake.refusals)
            whole = run.problem_count == problems and not waits
            database.note_collected(
                fingerprint=for_now if waits else drop.fingerprint, run=run.id, whole=whole
            )
    run.about = None


def _offer(intake: Intake, drop: _Drop) -> Iterator[int]:
    if drop.participant_id:
        [standing] = standings(intake.database, intake.keys, intake.run.about)
        if standing.status in _PENDING:
            raise BadInputError(f"their donation waits for their consent ({standing.status})")
        return offer_donation(intake, drop.path, drop.files, drop.participant_id)
    if drop.path.suffix.lower() in (".zip", ".js", ".html"):
        raise BadInputError("an export lies outside the subfolders; move it into its participant's")
    return intake.offer(read_posts(drop.path), media.under(drop.path.parent))


def drain(settings: Settings, database: Database, keys: Keyring, run: Run) -> None:
    """Delete what was taken whole. Call it once its posts are in the inbox."""
    taken, needed = [], set()
    for drop in _drops(settings, database, keys, lambda *_: None):
        images: set[Path] = set()
        with suppress(BadInputError, OSError):
            images = set() if drop.participant_id else media_of(drop.path)
        if (found := database.collected(fingerprint=drop.fingerprint)) and found.whole:
            taken.append((drop, images))
        else:
            needed |= {*images, *drop.files}
    for drop, images in taken:
        try:
            for file in [*images - needed, *drop.files]:
                file.unlink(missing_ok=True)
            if drop.participant_id:
                _remove_empty_folders(drop.path)
            database.forget_collected(fingerprint=drop.fingerprint)
        except OSError as error:
            run.set_aside(
                Problem(
                    "the drop folder", f"a file that was taken cannot be deleted: {error.strerror}"
                )
            )
            run.save(database)


def _remove_empty_folders(subfolder: Path) -> None:
    """With the hidden files that a system leaves in them. The subfolder itself stays."""
    for parent, _, names in os.walk(subfolder, topdown=False):
        if Path(parent) != subfolder:
            for name in (name for name in names if name.startswith((".DS_Store", "._"))):
                Path(parent, name).unlink()
            with suppress(OSError):
                Path(parent).rmdir()


def sweep(settings: Settings, database: Database, keys: Keyring) -> list[Problem]:
    """Delete the subfolder of everyone who has been erased. A fault here undoes no erasure."""
    try:
        for entry in (entry for entry in _entries(settings) if entry.is_dir()):
            if database.is_erased(participant=keys.participant(entry.name)):
                shutil.rmtree(entry.resolve())
                entry.unlink(missing_ok=True)  # if it was a link
    except (FirstlightError, OSError) as error:
        return [
            Problem("the drop folder", f"may still hold an erased person's files: {_cause(error)}")
        ]
    return []


def files_naming(
    settings: Settings, database: Database, keys: Keyring, participant_id: str
) -> list[Path]:
    """The posts files that hold rows of theirs beside other people's, and so cannot just go."""
    found = []
    with suppress(FirstlightError):
        for drop in _drops(settings, database, keys, lambda *_: None):
            with suppress(BadInputError):
                rows = () if drop.participant_id else read_posts(drop.path)
                if any(
                    isinstance(row, Row) and row.record.participant_id == participant_id
                    for row in rows
                ):
                    found.append(drop.path)
    return found
