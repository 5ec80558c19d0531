"""A reviewer's work on a case. The audit log names the reviewer by the setting `operator`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from firstlight.consent.keys import Identity, Keyring
from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError, NotFoundError
from firstlight.core.posts import PreparedPost
from firstlight.core.sealing import DataKey
from firstlight.core.settings import Settings
from firstlight.jobs.session import session
from firstlight.review.trend import Trend, trend_of

CONFIRMING = ("referred", "supported", "already in care")
OUTCOMES = (*CONFIRMING, "no concern", "not reached")
# The log outlives an erasure and goes to an ethics board, so a reason is never free text.
REASONS = (
    "to contact them about this case",
    "there is a risk to life",
    "to refer them to care",
    "a safeguarding duty",
)
POSTS_SHOWN, NOTE_LENGTH = 100, 2000


@dataclass(frozen=True, repr=False)
class CasePost:
    """`content` is None once its text has expired."""

    posted_at: datetime
    platform: str
    edited: bool
    urgent: bool
    prompt: bool
    flags: Mapping[str, float]
    content: PreparedPost | None
    evidence: Sequence[str]


@dataclass(frozen=True, repr=False)
class Earlier:
    closed_at: datetime
    outcome: str
    note: str


@dataclass(frozen=True, repr=False)
class CaseFile:
    case: Any
    trend: Trend
    posts: Sequence[CasePost]
    earlier: Sequence[Earlier]


def queue(settings: Settings) -> list[Any]:
    """The urgent and then the prompt, longest waiting first; then by the weight of evidence."""
    with session(settings) as (database, _):
        return list(database.case_queue())


@contextmanager
def _holding(settings: Settings, case_id: int) -> Iterator[tuple[Database, Keyring, Any]]:
    """An open case, which neither a withdrawal nor a new post can change meanwhile."""
    with session(settings) as (database, keys), database.transaction():
        if case := database.find_case(case_id=case_id):
            database.lock_participants(participants=[case.participant])
            case = database.find_case(case_id=case_id)
        if not case or case.closed_at:
            raise NotFoundError("that case is closed, or consent to review it has ended")
        yield database, keys, case


def _key(database: Database, keys: Keyring, case: Any) -> DataKey:
    return keys.by_participant(database, [case.participant])[case.participant]


def read_case(settings: Settings, case_id: int) -> CaseFile:
    with _holding(settings, case_id) as (database, keys, case):
        key, person = _key(database, keys, case), case.participant
        rows = database.posts_of_case(case_id=case_id, participant=person, most=POSTS_SHOWN)
        for row in (row for row in rows if row.prepared):
            detail = json.dumps({"post": str(row.post), "for": f"case {case_id}"})
            database.audit(action="read", participant=person, detail=detail)
        earlier = [
            Earlier(row.closed_at, row.outcome, key.open("note", bytes(row.note)).decode())
            for row in database.earlier_cases(participant=person, before=case_id)
        ]
        trend = trend_of(database, person, for_review=True)
        return CaseFile(case, trend, [_opened(key, row) for row in rows], earlier)


def _opened(key: DataKey, row: Any) -> CasePost:
    content, evidence = None, {}
    if row.prepared:
        content = PreparedPost.model_validate_json(key.open("prepared", bytes(row.prepared)))
    if row.evidence:
        evidence = json.loads(key.open("evidence", bytes(row.evidence)))
    sentences = dict.fromkeys(each for flag in row.flags for each in evidence.get(flag, ()))
    return CasePost(
        row.posted_at,
        row.platform,
        row.edited,
        row.urgent,
        row.prompt,
        row.flags,
        content,
        list(sentences),
    )


def claim(settings: Settings, case_id: int, taking_from: str | None = None) -> None:
    """To take a case over, name who holds it."""
    with _holding(settings, case_id) as (database, _, case):
        if not database.pass_case(case_id=case_id, holder=taking_from, to=settings.operator):
            raise FirstlightError(f"{case.claimed_by or 'nobody'} holds this case now")
        _audit(database, "claim", case)


def hand_back(settings: Settings, case_id: int) -> None:
    with _holding(settings, case_id) as (database, _, case):
        _check_holder(settings, case)
        database.pass_case(case_id=case_id, holder=case.claimed_by, to=None)


def reveal(settings: Settings, case_id: int, reason: str) -> Identity:
    if reason not in REASONS:
        raise FirstlightError("choose the reason why you need to know who this is")
    with _holding(settings, case_id) as (database, keys, case):
        _check_holder(settings, case)
        _audit(database, "reveal", case, reason=reason)
        [person] = database.participant_keys(participants=[case.participant], key_ids=[])
        return keys.identity(person)


def close(settings: Settings, case_id: int, outcome: str, note: str, newest_seen: int) -> None:
    """`newest_seen` is the case's `newest` when the reviewer read it."""
    if outcome not in OUTCOMES:
        raise FirstlightError("choose an outcome")
    if len(note) > NOTE_LENGTH:
        raise FirstlightError(f"a note can have at most {NOTE_LENGTH:,} characters")
    with _holding(settings, case_id) as (database, keys, case):
        _check_holder(settings, case)
        if case.newest > newest_seen:
            raise FirstlightError("new posts have joined this case; read them before you close it")
        sealed = _key(database, keys, case).seal("note", note.strip().encode())
        database.close_case(case_id=case_id, outcome=outcome, note=sealed)
        _audit(database, "close", case)


def _check_holder(settings: Settings, case: Any) -> None:
    if not case.claimed_by or case.claimed_by != settings.operator:
        raise FirstlightError("claim this case first")


def _audit(database: Database, action: str, case: Any, **more: str) -> None:
    detail = json.dumps({"case": case.id, **more})
    database.audit(action=action, participant=case.participant, detail=detail)
