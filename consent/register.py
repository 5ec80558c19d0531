"""Adds a roster's grants to the consent history."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime, timedelta
from typing import Literal
from uuid import UUID

from firstlight.consent.keys import Identity, Keyring
from firstlight.consent.roster import RosterEntry
from firstlight.core.database import Database
from firstlight.core.errors import BadInputError

Change = Literal["enrolled", "updated", "unchanged", "outdated", "declined", "erased"]

_FURTHEST_ZONE = timedelta(hours=14)


@dataclass(frozen=True, repr=False)
class Grant:
    actor: Literal["participant", "guardian"]
    occurred_at: datetime
    scopes: list[str]
    birth_date: date
    form_version: str | None = None
    posts_from: datetime | None = None
    ends_at: datetime | None = None
    online: bool = False

    def within(self, other: "Grant") -> bool:
        """Whether this allows nothing that `other`, a form of the same date, does not."""
        return (
            set(self.scopes) <= set(other.scopes)
            and self.birth_date >= other.birth_date
            and (self.posts_from or self.occurred_at) >= (other.posts_from or other.occurred_at)
            and (not other.ends_at or bool(self.ends_at and self.ends_at <= other.ends_at))
        )


def record_entry(database: Database, keys: Keyring, entry: RosterEntry) -> Change:
    """Add what is new in a roster entry to the history."""
    participant = keys.participant(entry.participant_id)
    every = [Grant(*row) for row in database.grant_history(participant=participant)]
    history = [grant for grant in every if not grant.online]
    ended = dict(database.last_on_ledger(participant=participant))
    if "erase" in ended and entry.consented_at <= ended["erase"]:
        return "erased"
    if entry.declined and not history:  # of one who said no, only a tombstone is kept
        database.note_declined(participant=participant, at=entry.consented_at)
        return "declined"
    signed_before = any(grant.actor == "guardian" and grant.scopes for grant in history)
    if entry.guardian_declined and not entry.guardian_consented_at and signed_before:
        raise BadInputError(
            "guardian_agreed is no, with no date, and their consent is on record. Give the date, "
            "or "
            "use `firstlight consent withdraw --by guardian`"
        )
    _check_order(entry, history, list(ended.values()))
    own = _own_grant(entry, history)
    new = [own] if _is_news(own, history) else []
    ordered = sorted(history + new, key=lambda grant: grant.occurred_at)
    in_force = [grant for grant in ordered if grant.actor == "participant"][-1] == own
    if entry.guardian_consented_at and not (
        "erase" in ended and entry.guardian_consented_at <= ended["erase"]
    ):
        guardian = _guardian_grant(entry.guardian_consented_at, own, history)
        guardian = replace(guardian, scopes=[]) if entry.guardian_declined else guardian
        if _is_news(guardian, history) if in_force else not _versions(guardian, history):
            new.append(guardian)
    if in_force:
        _save_details(database, keys, participant, entry)
        new += [each for grant in new for each in _carried_over(grant, every)]
    for grant in new:
        database.record_grant(participant=participant, **asdict(grant))
    if ended and not history:  # a restored backup may be from before they were enrolled
        database.apply_ledger_to_consent(participant=participant)
    if new:
        return "updated" if history else "enrolled"
    return "unchanged" if in_force else "outdated"


def _carried_over(correction: Grant, every: list[Grant]) -> list[Grant]:
    """Choices in the web app took their dates from the form, so its correction holds for them."""
    before = _versions(correction, every)[-1:]
    later = {g.occurred_at: g for g in every if g.online and g.actor == correction.actor}
    return [
        replace(
            correction,
            occurred_at=grant.occurred_at,
            scopes=[s for s in grant.scopes if s in correction.scopes or s not in form.scopes],
            online=True,
        )
        for form in before
        for grant in later.values()
        if grant.occurred_at > correction.occurred_at
    ]


def _check_order(entry: RosterEntry, history: list[Grant], endings: list[datetime]) -> None:
    known = {grant.occurred_at for grant in history}
    signed = {getattr(entry, name) for name in entry.unzoned} - known
    if any(end < at <= end + _FURTHEST_ZONE for at in signed for end in endings):
        raise BadInputError(
            "without its time zone, this consent could be from before the withdrawal or stop on "
            "record. Write it like 2026-03-24T18:30+01:00"
        )


def _own_grant(entry: RosterEntry, history: list[Grant]) -> Grant:
    """A blank cell leaves the form's recorded value, so that a slimmer file reopens nothing."""
    grant = Grant("participant", entry.consented_at, list(entry.scopes), entry.birth_date)
    recorded = [grant, *_versions(grant, history)][-1]
    return replace(
        grant,
        form_version=entry.form_version or recorded.form_version,
        posts_from=entry.posts_from or recorded.posts_from,
        ends_at=entry.ends_at or recorded.ends_at,
    )


def _versions(grant: Grant, history: list[Grant]) -> list[Grant]:
    return [g for g in history if (g.actor, g.occurred_at) == (grant.actor, grant.occurred_at)]


def _is_news(grant: Grant, history: list[Grant]) -> bool:
    """A correction counts. Going back to an earlier wording counts only if it allows less."""
    versions = _versions(grant, history)
    return grant not in versions or (grant != versions[-1] and grant.within(versions[-1]))


def _guardian_grant(signed_at: datetime, own: Grant, history: list[Grant]) -> Grant:
    """A guardian's old signature does not stretch to a form that the participant signed later."""
    day, form = signed_at.date(), own
    earlier = [g for g in history if g.actor == "participant" and g.occurred_at < own.occurred_at]
    if earlier and signed_at < own.occurred_at:
        if known := [g for g in history if g.actor == "guardian" and g.occurred_at.date() == day]:
            return known[-1]
        if following := [grant for grant in earlier if grant.occurred_at.date() >= day]:
            form = _versions(following[0], history)[-1]
    return replace(form, actor="guardian", occurred_at=signed_at)


def _save_details(database: Database, keys: Keyring, participant: UUID, entry: RosterEntry) -> None:
    """A blank cell leaves what is on record, and a handle once known stays known."""
    given = entry.model_dump(include={"name", "contact"}, exclude_none=True)
    if rows := database.participant_keys(participants=[participant], key_ids=[]):
        key, identity = keys.unwrap(rows[0]), keys.identity(rows[0])
    else:
        (key, wrapped), identity = keys.new_key(participant), Identity(entry.participant_id)
        database.enrol(id=participant, key_id=key.id, data_key=wrapped, identity=identity.seal(key))
    identity = replace(identity, **given).with_handles(entry.handles)
    groups = json.dumps(entry.groups)
    database.update_details(id=participant, identity=identity.seal(key), groups=groups)
