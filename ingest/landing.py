"""Puts sealed messages into the inbox, whether they came through Kafka or directly."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.errors import BadInputError, Problem
from firstlight.core.messages import Header, Message
from firstlight.core.runs import Run
from firstlight.core.sealing import key_id_of

_WITH_AUTHOR = "with their author"
_RECENT, _OLDER = timedelta(days=30), 2**30


@dataclass(repr=False)
class _Arrival:
    participant: UUID
    header: Header
    images: int
    length: int
    message: bytes
    state: str = "waiting"


def land(database: Database, keys: Keyring, run: Run, messages: list[tuple[str, bytes]]) -> None:
    """Store messages, each given with its place. Call it in a transaction."""
    run.count("offered", posts=len(messages))
    arrivals = list(_opened(database, keys, run, messages))
    authors = list({each.participant for each in arrivals})
    enrolled = {row.id for row in database.lock_participants(participants=authors)}
    deleted = {row.post for row in database.deleted_posts(posts=[a.header.post for a in arrivals])}
    known = database.known_revisions(posts=[each.header.post for each in arrivals])
    arrived = {(each.header.post, each.header.digest) for each in arrivals}
    if again := [r.id for r in known if r.state == "superseded" and (r.post, r.digest) in arrived]:
        freed = {row.id for row in database.free_superseded(revisions=again)}
        run.count("duplicate", posts=len(freed))  # the arrival takes its place in the account
        known = [row for row in known if row.id not in freed]
    seen = {(row.post, row.digest) for row in known}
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
            yield _Arrival(key.participant, message.header, *sizes, sealed)
