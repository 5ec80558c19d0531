"""Puts sealed messages into the inbox, whether they came through Kafka or directly."""

import json
import re
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID, uuid5

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.errors import BadInputError, Problem
from firstlight.core.messages import Header, Message
from firstlight.core.posts import PreparedPost
from firstlight.core.runs import Run
from firstlight.core.sealing import DataKey, key_id_of

_WITH_AUTHOR = "with their author"
_RECENT, _OLDER = timedelta(days=30), 2**30
# What release 0.2.0 dropped or took for a name, and the letters that it could not read.
_MISHANDLED = re.compile(
    r"^\s*(?:>|&gt;)|\]\(|took|tak[ei]|swallow|overdos|die|kill|suicid", re.I | re.M
)
_DECORATED = re.compile("[\u0250-\u052f\u1d00-\u1d2b\U0001f110-\U0001f169]")


@dataclass(repr=False)
class _Arrival:
    key: DataKey
    header: Header
    images: int
    length: int
    message: bytes
    state: str = "waiting"

    @property
    def participant(self) -> UUID:
        return self.key.participant


def land(database: Database, keys: Keyring, run: Run, messages: list[tuple[str, bytes]]) -> None:
    """Store messages, each given with its place. Call it in a transaction."""
    run.count("offered", posts=len(messages))
    arrivals = list(_opened(database, keys, run, messages))
    authors = list({each.participant for each in arrivals})
    enrolled = {row.id for row in database.lock_participants(participants=authors)}
    deleted = {row.post for row in database.deleted_posts(posts=[a.header.post for a in arrivals])}
    known = _known(database, arrivals, deleted)
    arrived = {(each.header.post, each.header.digest): each for each in arrivals}
    if again := [r.id for r in known if r.state == "superseded" and (r.post, r.digest) in arrived]:
        freed = {row.id for row in database.free_superseded(revisions=again)}
        run.count("duplicate", posts=len(freed))  # the arrival takes its place in the account
        known = [row for row in known if row.id not in freed]
    afresh = [r.id for r in known if _misread(r, arrived.get((r.post, r.digest)))]
    if afresh:
        database.make_way(revisions=afresh)
    seen = {(row.post, row.digest) for row in known if row.id not in afresh}
    wordings = {row.words for row in known}
    stored = {row.post: row for row in known if row.state != "superseded"}

    new: list[_Arrival] = []
    newest: dict[UUID, _Arrival] = {}
    for arrival in arrivals:
        header = arrival.header
        if arrival.participant not in enrolled or header.post in deleted:
            run.count(
                "erased", "deleted by their author" if header.post in deleted else _WITH_AUTHOR
            )
            continue
        if (header.post, header.digest) in seen:
            run.count("duplicate")
            continue
        seen.add((header.post, header.digest))
        new.append(arrival)
        rival = newest[header.post].header if header.post in newest else stored.get(header.post)
        replaces = rival is None or _replaces(header, rival, header.words in wordings)
        wordings.add(header.words)
        if not replaces:
            arrival.state = "superseded"
            continue
        if header.post in newest:
            newest[header.post].state = "superseded"
        newest[header.post] = arrival

    recent = datetime.now(UTC) - _RECENT
    database.supersede(revisions=[stored[post].id for post in newest if post in stored])
    database.land(
        run=run.id,
        revisions=json.dumps([_row(arrival, _turn(run, arrival, recent)) for arrival in new]),
        messages=[arrival.message for arrival in new],
    )
    run.save(database)


def _known(database: Database, arrivals: list[_Arrival], deleted: Container[UUID]) -> list[Any]:
    """The arrivals' stored revisions. An id that comes again with a new date is a new post."""
    known = list(database.known_revisions(posts=[each.header.post for each in arrivals]))
    first = {row.post: row for row in sorted(known, key=lambda row: -row.id)}
    wordings = {(row.post, row.words) for row in known}
    redated = []
    for arrival in arrivals:
        header = arrival.header
        original = first.setdefault(header.post, header)
        apart = abs(header.posted_at - original.posted_at) >= timedelta(minutes=1)
        if apart and header.post not in deleted:
            redated.append((arrival, _namesake(header)))
        else:
            wordings.add((header.post, header.words))
    if redated:
        known += database.known_revisions(posts=[other for _, other in redated])
    taken = {row.post for row in known}
    for arrival, other in redated:
        header = arrival.header
        is_new = (
            header.written_at == header.posted_at and (header.post, header.words) not in wordings
        )
        if is_new or other in taken:
            taken.add(other)
            arrival.header = header.model_copy(update={"post": other})
    return known


def _namesake(header: Header) -> UUID:
    """It differs from the id only in its last bytes, so that `erase_posts` finds it too."""
    ending = uuid5(header.post, str(header.posted_at.timestamp())).bytes[12:]
    return UUID(bytes=header.post.bytes[:12] + ending)


def _misread(stored: Any, arrival: _Arrival | None) -> bool:
    """Whether release 0.2.0 skipped this very content, or left out words that could matter."""
    if not (arrival and stored.early_rules and stored.state in ("scored", "skipped")):
        return False
    if stored.early is None:  # a scored post's text has expired, and is not to be stored again
        return bool(stored.state == "skipped")
    kept = PreparedPost.model_validate_json(arrival.key.open("prepared", bytes(stored.early)))
    typed = Message.open(arrival.key, arrival.message).text
    lost = set(re.findall(r"[^\W\d_]+", typed)) - set(re.findall(r"[^\W\d_]+", kept.text))
    return bool(_DECORATED.search(kept.text) or (lost and _MISHANDLED.search(typed)))


def _replaces(arrival: Header, current: Header, words_seen: bool) -> bool:
    """The later edit wins. At equal times the later arrival does, unless it is a step back."""
    if arrival.written_at != current.written_at:
        return arrival.written_at > current.written_at
    if arrival.words == current.words:
        return arrival.whole >= current.whole
    return not words_seen


def _turn(run: Run, arrival: _Arrival, recent: datetime) -> int:
    """Each person's first post comes before anyone's second, so a huge export delays nobody."""
    lane = arrival.participant, arrival.header.written_at < recent
    run.turns[lane] += 1
    return run.turns[lane] + _OLDER * lane[1]


def _row(arrival: _Arrival, turn: int) -> Mapping[str, object]:
    return {
        **arrival.header.model_dump(mode="json"),
        "participant": str(arrival.participant),
        "state": arrival.state,
        "turn": turn,
        "images": arrival.images,
        "length": arrival.length,
    }


def _opened(
    database: Database, keys: Keyring, run: Run, messages: list[tuple[str, bytes]]
) -> Iterator[_Arrival]:
    """The messages that open. The others are not stored: they could hold anything, in the clear."""
    key_ids = []
    for _, sealed in messages:
        with suppress(BadInputError):
            key_ids.append(key_id_of(sealed))
    data_keys = keys.by_key_id(database, key_ids)
    erased = {row.key_id for row in database.erased_keys(key_ids=list({*key_ids} - {*data_keys}))}
    for place, sealed in messages:
        try:
            if (key_id := key_id_of(sealed)) in erased:
                run.count("erased", _WITH_AUTHOR)
                continue
            key = data_keys.get(key_id)
            if key is None:
                raise BadInputError("is sealed under a key that this database does not hold")
            message = Message.open(key, sealed)
        except BadInputError as error:
            run.count("failed", "bad message")
            run.set_aside(Problem(place, str(error)))
        else:
            sizes = message.media_load, len(message.text.split())
            yield _Arrival(key, message.header, *sizes, sealed)
