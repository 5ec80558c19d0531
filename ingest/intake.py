"""Takes a source's posts through the consent gate, seals them, and hands them on in batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from uuid import UUID

from firstlight.consent import gate
from firstlight.consent.keys import Keyring
from firstlight.consent.ledger import Entry, Ledger
from firstlight.core.database import Database
from firstlight.core.errors import Problem
from firstlight.core.media import Load, attach
from firstlight.core.messages import Header, Message
from firstlight.core.runs import Run
from firstlight.core.sealing import DataKey
from firstlight.core.tables import Row
from firstlight.ingest.posts_file import Deleted, LeftOut, Offered, PartialPost, Post

BATCH_ROWS = 2000
BATCH_BYTES = 32 * 2**20


@dataclass(frozen=True, repr=False)
class Sealed:
    participant: UUID
    place: str
    message: bytes


# Stores a batch durably and saves the run's counts, or raises.
Deliver = Callable[[Sequence[Sealed]], None]


@dataclass
class Intake:
    """A dry run has no ledger. `refusals` gathers the reasons that the gate has given.

    A preview is no donation, and `run` is not saved. Its deletions still count, in `preview`.
    """

    database: Database
    keys: Keyring
    ledger: Ledger | None
    run: Run
    deliver: Deliver
    preview: Run | None = None
    delivered: int = 0
    refusals: set[str] = field(default_factory=set)

    def offer(
        self, offers: Iterable[Offered], load: Load, *, donation: bool = True
    ) -> Iterator[int]:
        """Offer everything, yielding the number of items done after each batch."""
        remaining = iter(offers)
        while chunk := list(islice(remaining, BATCH_ROWS)):
            self._delete([each for each in chunk if isinstance(each, Deleted)])
            batch: list[Sealed] = []
            size = 0
            for sealed in self._admit(self._rows(chunk), load, donation):
                batch.append(sealed)
                self.delivered += 1
                size += len(sealed.message)
                if size > BATCH_BYTES:
                    self.deliver(batch)
                    batch, size = [], 0
            self.deliver(batch)
            yield len(chunk)

    def _delete(self, deleted: list[Deleted]) -> None:
        """Whatever consent now says: a copy may be here from before, or come with an older file."""
        if not deleted:
            return
        self.run.count("left out", "deleted items", len(deleted))
        posts = {
            self.keys.post(each.participant_id, each.platform, each.post_id) for each in deleted
        }
        posts -= {row.post for row in self.database.deleted_posts(posts=list(posts))}
        if posts and self.ledger:
            now = datetime.now(UTC)
            with self.database.transaction():
                self.database.lock(name="ledger")
                authors = {self.keys.participant(each.participant_id) for each in deleted}
                self.database.lock_participants(participants=list(authors))
                entries = [Entry(at=now, kind="delete", post=post) for post in posts]
                self.ledger.record(self.preview or self.run, entries)

    def _rows(self, chunk: list[Offered]) -> list[Row[Post]]:
        for each in chunk:
            if isinstance(each, Problem):
                self.run.turn_away("failed", "bad row")
                self.run.set_aside(each)
            elif isinstance(each, LeftOut):
                self.run.count("left out", each.what)
        return [each for each in chunk if isinstance(each, Row)]

    def _admit(self, rows: list[Row[Post]], load: Load, donation: bool) -> Iterator[Sealed]:
        participant = cache(self.keys.participant)
        authors = [participant(row.record.participant_id) for row in rows]
        dated = [
            gate.Dated(author, row.record.created_at, row.record.written_at)
            for author, row in zip(authors, rows, strict=True)
        ]
        data_keys = self.keys.by_participant(self.database, authors)
        verdicts = gate.check(self.database, dated, collecting=True)
        if donation and not self.preview:
            self.database.note_donations(participants=list(data_keys))
        for row, author, verdict in zip(rows, authors, verdicts, strict=True):
            if (
                reason := verdict.refusal(row.record.scopes)
                if author in data_keys
                else "not enrolled"
            ):
                self.run.turn_away("refused", reason)
                self.refusals.add(reason)
            elif sealed := self._seal(row, verdict, data_keys[author], load):
                yield sealed

    def _seal(
        self, row: Row[Post], verdict: gate.Verdict, key: DataKey, load: Load
    ) -> Sealed | None:
        """Seal the parts that consent allows. Media that it does not allow are never decoded."""
        post = row.record
        allowed = [scope for scope in post.scopes if verdict.allows(scope)]
        text = post.text if "text" in allowed else ""
        media = attach(load, post.media if allowed != ["text"] else (), row.place, allowed)
        for problem in media.problems:
            self.run.set_aside(problem)
        scopes = ["text"] * ("text" in allowed) + media.scopes
        if not scopes:
            if media.problems:
                self.run.turn_away("failed", "no usable image")
            else:
                self.run.turn_away("refused", str(verdict.refusal(media.left_out)))
            return None
        self.run.count("left out", "videos", media.left_out.count("voice"))
        unopened = "images" in media.left_out or (post.media and allowed == ["text"])
        for scope in ["images"] * bool(unopened) + ["text"] * ("text" in post.scopes and not text):
            if not verdict.allows(scope):
                self.run.count("left out", f"{scope}: {verdict.refusals[scope]}")
        if media.problems:
            self.run.count("left out", "images: set aside")

        identity = self.keys.post(post.participant_id, post.platform, post.post_id)
        # A spreadsheet changes line ends and outer spaces, and that is no edit.
        words = self.keys.pseudonym("words", identity.hex, *text.strip().splitlines())
        # So that a post can be scored again once `faces` is granted or withdrawn.
        faces = ["faces"] if "images" in scopes and verdict.allows("faces") else []
        header = Header(
            post=identity,
            digest=self.keys.pseudonym("revision", words.hex, *media.digests, *faces),
            words=words,
            platform=post.platform,
            posted_at=post.created_at,
            written_at=post.written_at,
            whole=not (media.problems or isinstance(post, PartialPost)),
            scopes=tuple(scopes),
        )
        message = Message(header, text, tuple(media.images), tuple(media.clips))
        return Sealed(key.participant, row.place, message.seal(key))
