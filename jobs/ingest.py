"""Offering a posts file or a participant's export."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from firstlight.consent.keys import Keyring
from firstlight.consent.ledger import Ledger
from firstlight.core import media
from firstlight.core.database import Database
from firstlight.core.errors import BadInputError
from firstlight.core.layout import PLAIN, Layout
from firstlight.core.media import Load
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.core.tables import SUFFIXES, read_cells
from firstlight.ingest.exports.archive import is_zip
from firstlight.ingest.exports.donation import files_of, open_donation
from firstlight.ingest.intake import Intake, Sealed
from firstlight.ingest.landing import land
from firstlight.ingest.posts_file import Offered, media_of, read_posts
from firstlight.jobs.accounts import Account, close_run
from firstlight.jobs.session import Progress, follow, session, silent


def direct_intake(database: Database, keys: Keyring, ledger: Ledger | None, run: Run) -> Intake:
    """Into the inbox, with no broker between."""

    def deliver(batch: Sequence[Sealed]) -> None:
        with database.transaction():
            land(database, keys, run, [(sealed.place, sealed.message) for sealed in batch])

    return Intake(database, keys, ledger, run, deliver)


@contextmanager
def open_intake(
    settings: Settings, database: Database, keys: Keyring, run: Run, *, dry_run: bool = False
) -> Iterator[Intake]:
    ledger = None if dry_run else Ledger.open(settings, database, keys.deployment)
    if dry_run or not settings.kafka_servers:
        yield direct_intake(database, keys, ledger, run)
        return

    from firstlight.ingest.publisher import open_publisher
    from firstlight.ingest.topic import open_topic

    with (
        open_topic(settings, keys.deployment) as topic,
        open_publisher(topic, database, run) as publish,
    ):
        yield Intake(database, keys, ledger, run, publish)


def is_posts_file(path: Path) -> bool:
    """A table is one, unless it is a CSV file without the column `post_id`."""
    if path.suffix.lower() != ".csv":
        return path.suffix.lower() in SUFFIXES
    with suppress(BadInputError):
        next(read_cells(path, ["post_id", "created_at"]), None)
        return True
    return False


def ingest(
    settings: Settings,
    path: Path,
    participant_id: str | None = None,
    progress: Progress = silent,
    *,
    layout: Layout = PLAIN,
    dry_run: bool = False,
) -> Account:
    """Offer a posts file or an export: into Kafka if a broker is set, else into the inbox."""
    whose = participant_id and participant_id.strip()
    offer = partial(offer_path, path=path, participant_id=whose, layout=layout)
    return _take(settings, offer, whose, progress, dry_run)


def ingest_posts(settings: Settings, posts: Iterable[Offered], load: Load) -> Account:
    """Offer posts that a program holds. `load` gives the content of the media that they name."""
    return _take(settings, lambda intake: intake.offer(posts, load), None, silent, dry_run=False)


def _take(
    settings: Settings,
    offer: Callable[[Intake], Iterator[int]],
    participant_id: str | None,
    progress: Progress,
    dry_run: bool,
) -> Account:
    with session(settings) as (database, keys), database.rehearsal(dry_run):
        run = Run.start(database, "ingest")
        run.about = keys.participant(participant_id) if participant_id else None
        with open_intake(settings, database, keys, run, dry_run=dry_run) as intake:
            follow(progress, "Reading", offer(intake))
        in_kafka = intake.delivered if settings.kafka_servers and not dry_run else 0
        return close_run(database, keys, run.id, in_kafka=in_kafka)


def offer_path(
    intake: Intake, path: Path, participant_id: str | None, layout: Layout = PLAIN
) -> Iterator[int]:
    packed = path.is_dir() or (path.is_file() and is_zip(path))
    if packed and not participant_id:
        raise BadInputError(f"{path.name}: an export is one person's; say whose with --participant")
    is_export = (
        packed or path.suffix.lower() in (".json", ".js", ".html", ".txt") or _is_reddits(path)
    )
    if not (participant_id and is_export):
        yield from intake.offer(read_posts(path, participant_id, layout), media.under(path.parent))
        return
    try:
        root = path if path.is_dir() else path.parent
        yield from offer_donation(intake, root, files_of(path), participant_id)
    except BadInputError as error:
        raise BadInputError(f"{path.name}: {error}") from None


def _is_reddits(path: Path) -> bool:
    with suppress(BadInputError):
        next(read_cells(path, ["id", "permalink", "subreddit", "date", "body"]), None)
        return path.suffix.lower() == ".csv"
    return False


def offer_donation(
    intake: Intake, root: Path, files: list[Path], participant_id: str
) -> Iterator[int]:
    """One person's files: exports, and posts files with the images that they name."""
    rest = set(files)
    for path in filter(is_posts_file, files):
        rest -= {path, *media_of(path, participant_id)}
        yield from intake.offer(read_posts(path, participant_id), media.under(path.parent))
    if rest or not files:
        with open_donation(root, sorted(rest), participant_id) as (offers, load):
            yield from intake.offer(offers, load)
