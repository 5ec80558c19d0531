"""Takes a source's posts through the consent gate, seals them, and hands them on in batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from uuid import UUID

from firstlight.consent import gate
from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.errors import Problem
from firstlight.core.media import attach
from firstlight.core.messages import Header, Message
from firstlight.core.runs import Run
from firstlight.core.sealing import DataKey
from firstlight.core.tables import Row
from firstlight.ingest.posts_file import Post

BATCH_ROWS = 500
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
    database: Database
    keys: Keyring
    run: Run
    deliver: Deliver
    delivered: int = 0

    def offer(self, rows: Iterable[Row[Post] | Problem], folder: Path) -> Iterator[int]:
        """Offer every row, yielding the number of rows done after each batch."""
        remaining = iter(rows)
        while chunk := list(islice(remaining, BATCH_ROWS)):
            batch: list[Sealed] = []
            size = 0
            for sealed in self._admit(chunk, folder):
                batch.append(sealed)
                self.delivered += 1
                size += len(sealed.message)
                if size > BATCH_BYTES:
                    self.deliver(batch)
                    batch, size = [], 0
            self.deliver(batch)
            yield len(chunk)

    def _admit(self, chunk: list[Row[Post] | Problem], folder: Path) -> Iterator[Sealed]:
        rows = []
        for row in chunk:
            if isinstance(row, Problem):
                self.run.turn_away("failed", "bad row")
                self.run.set_aside(row)
            else:
                rows.append(row)
        authors = [self.keys.participant(row.record.participant_id) for row in rows]
        dated = [
            gate.Dated(author, row.record.created_at, row.record.written_at)
            for author, row in zip(authors, rows, strict=True)
        ]
        verdicts = gate.check(self.database, dated)
        data_keys = self.keys.by_participant(self.database, authors)
        for row, author, verdict in zip(rows, authors, verdicts, strict=True):
            if reason := verdict.refusal(row.record.scopes):
                self.run.turn_away("refused", reason)
            elif sealed := self._seal(row, verdict, data_keys[author], folder):
                yield sealed

    def _seal(
        self, row: Row[Post], verdict: gate.Verdict, key: DataKey, folder: Path
    ) -> Sealed | None:
        """Seal the parts that consent allows. Images that it does not allow are never opened."""
        post = row.record
        scopes = [scope for scope in post.scopes if verdict.allows(scope)]
        text = post.text if "text" in scopes else ""
        media = attach(folder, post.media if "images" in scopes else (), row.place)
        for problem in media.problems:
            self.run.set_aside(problem)
        if not media.images and "text" not in scopes:
            self.run.turn_away("failed", "no usable image")
            return None
        for scope in set(post.scopes) - set(scopes):
            self.run.count("left out", f"{scope}: {verdict.refusals[scope]}")
        if media.problems:
            self.run.count("left out", "images: set aside")

        identity = self.keys.pseudonym("post", post.participant_id, post.platform, post.post_id)
        # A spreadsheet changes line ends and outer spaces, and that is no edit.
        words = self.keys.pseudonym("words", identity.hex, *text.strip().splitlines())
        # So that a post can be scored again once `faces` is granted or withdrawn.
        faces = ["faces"] if media.images and verdict.allows("faces") else []
        header = Header(
            post=identity,
            digest=self.keys.pseudonym("revision", words.hex, *media.digests, *faces),
            words=words,
            platform=post.platform,
            posted_at=post.created_at,
            written_at=post.written_at,
            whole=not media.problems,
            scopes=tuple(scope for scope in scopes if scope != "images" or media.images),
        )
        message = Message(header, text, tuple(media.images))
        return Sealed(key.participant, row.place, message.seal(key))
