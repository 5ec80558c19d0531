"""Collects from each linked Reddit account, and mirrors its author's edits and deletions."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

import prawcore

from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.settings import Settings
from firstlight.core.tables import validated
from firstlight.ingest.intake import Intake
from firstlight.ingest.posts_file import Deleted, LeftOut, Offered, Post
from firstlight.ingest.reddit_api import LISTING_LIMIT, Client, Item

_LATE = timedelta(days=1)  # a post can reach its listing late, when a filter has held it
_RETRY = timedelta(days=14)  # for a post that lacks a picture, or never arrived
_AGAIN = "Ask them to link it again, with `firstlight reddit link`."


class _UnusableError(Exception):
    """The account's new state, and what to tell the operator."""


def collect_reddit(settings: Settings, intake: Intake) -> Iterator[int]:
    database, run = intake.database, intake.run
    accounts = database.reddit_accounts()
    try:
        app = Client(settings)
    except FirstlightError as error:  # the other sources' posts are still to be scored
        run.set_aside(Problem("Reddit", str(error)))
        run.save(database)
        return
    for done, row in enumerate(accounts):
        run.about = row.id
        try:
            yield from _Account(settings, intake, row, app).collect()
        except (prawcore.PrawcoreException, KeyError, TypeError, AttributeError) as error:
            # The error's own message could hold the account's name.
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"Reddit failed ({status or type(error).__name__}); the next night tries again"
            for_all = status in (401, 429) or isinstance(error, prawcore.RequestException)
            if for_all:
                run.about, cause = None, f"{cause}, for {len(accounts) - done} accounts"
            run.set_aside(Problem("Reddit", cause))
            if for_all:
                break
        finally:
            run.about = None
            run.save(database)


@dataclass
class _Account:
    settings: Settings
    intake: Intake
    row: Any
    app: Client

    def __post_init__(self) -> None:
        self._database, keys = self.intake.database, self.intake.keys
        self._key, self._id = keys.unwrap(self.row), keys.identity(self.row).participant_id
        self._known = {
            self._key.open("reddit", bytes(item.fullname)).decode(): item
            for item in self._database.reddit_items(participant=self.row.id)
        }

    def collect(self) -> Iterator[int]:
        """Deletions are mirrored even when nothing may be collected any more."""
        client, collecting = self.app, False
        if self.row.token and self.row.posts_from:
            try:
                client, collecting = self._signed_in(), True
            except _UnusableError as unusable:
                state, cause = unusable.args
                if state != self.row.state:
                    self._database.set_reddit_state(participant=self.row.id, state=state)
                    self.intake.run.set_aside(Problem("Reddit", cause))
        if collecting:
            yield from self._new(client)
        yield from self.intake.offer(
            self._changes(client, collecting), client.media, donation=False
        )

    def _signed_in(self) -> Client:
        client = Client(self.settings, self._key.open("reddit", bytes(self.row.token)).decode())
        try:
            suspended = vars(client.me).get("is_suspended")
        except (prawcore.Forbidden, prawcore.NotFound):
            suspended = True
        except (
            prawcore.OAuthException,
            prawcore.InvalidToken,
            prawcore.ResponseException,
        ) as error:
            if isinstance(error, prawcore.InvalidToken) or error.response.status_code in (200, 400):
                raise _UnusableError(
                    "revoked", f"the account's access was revoked. {_AGAIN}"
                ) from None
            raise
        if suspended:
            raise _UnusableError("suspended", "the account is suspended; each night tries it again")
        return client

    def _new(self, client: Client) -> Iterator[int]:
        row, started = self.row, datetime.now(UTC)
        since = max(row.posts_from, row.read_until - _LATE) if row.read_until else row.posts_from
        stored = {name for name, item in self._known.items() if item.written_at}
        for listed, cut_short in client.history(since):
            items = [item for item in listed if item.fullname not in stored]
            taken = [item.fullname for item in items if not item.left_out]
            # Noted first: whatever has been stored must be watched for its deletion.
            self._database.note_reddit_items(
                participant=row.id,
                posts=[self.intake.keys.post(self._id, "reddit", name) for name in taken],
                fullnames=[self._key.seal("reddit", name.encode()) for name in taken],
            )
            yield from self.intake.offer(map(self._offered, items), client.media)
            self._known = {name: item for name, item in self._known.items() if name not in taken}
            if cut_short:
                cause = (
                    f"lists only about {LISTING_LIMIT:,} items; ask for an export for older ones"
                )
                self.intake.run.set_aside(Problem("Reddit", cause))
        self._database.advance_reddit(participant=row.id, read_until=started)
        self._database.note_donations(participants=[row.id])

    def _changes(self, client: Client, collecting: bool) -> Iterator[Offered]:
        names = iter(self._known)
        while batch := list(islice(names, 100)):
            for item in client.look_up(batch):
                stored = self._known[item.fullname]
                edited = stored.written_at and item.written_at > stored.written_at
                lacking = not stored.whole and datetime.now(UTC) - item.created_at < _RETRY
                if item.deleted:
                    yield Deleted(self._id, "reddit", item.fullname)
                elif collecting and (edited or lacking) and not item.left_out:
                    yield self._offered(item)

    def _offered(self, item: Item) -> Offered:
        if item.left_out:
            return LeftOut(item.left_out)
        cells = item.cells() | {"participant_id": self._id, "platform": "reddit"}
        return validated(Post, f"Reddit, an item of {item.created_at:%F}", cells)
