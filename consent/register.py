"""The consent history: adding a roster's grants, withdrawing, and listing who allows what."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime
from typing import Literal
from uuid import UUID

from firstlight.consent import gate
from firstlight.consent.keys import Identity, Keyring
from firstlight.consent.roster import RosterEntry
from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError
from firstlight.core.runs import Run

Actor = Literal["participant", "guardian"]
Change = Literal["enrolled", "updated", "unchanged", "outdated"]


@dataclass(frozen=True, repr=False)
class Grant:
    actor: Actor
    occurred_at: datetime
    scopes: list[str]
    birth_date: date
    form_version: str | None = None
    posts_from: datetime | None = None
    ends_at: datetime | None = None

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
    history = [Grant(*row) for row in database.grant_history(participant=participant)]
    own = _own_grant(entry, history)
    new = [own] if _is_news(own, history) else []
    ordered = sorted(history + new, key=lambda grant: grant.occurred_at)
    in_force = [grant for grant in ordered if grant.actor == "participant"][-1] == own
    if entry.guardian_consented_at:
        guardian = _guardian_grant(entry.guardian_consented_at, own, history)
        if _is_news(guardian, history) if in_force else not _versions(guardian, history):
            new.append(guardian)
    if in_force:
        _save_details(database, keys, participant, entry)
    for grant in new:
        database.record_grant(participant=participant, **asdict(grant))
    if new:
        return "updated" if history else "enrolled"
    return "unchanged" if in_force else "outdated"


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
    identity = replace(identity, **given, handles=sorted({*identity.handles, *entry.handles}))
    groups = json.dumps(entry.groups)
    database.update_details(id=participant, identity=identity.seal(key), groups=groups)


def withdraw(
    database: Database, keys: Keyring, run: Run, roster_id: str, by: Actor, scopes: Sequence[str]
) -> None:
    """Record a withdrawal, and delete the queued posts that it leaves without consent."""
    if not scopes or not set(scopes).issubset(gate.SCOPES):
        raise FirstlightError(f"a scope must be one of {', '.join(gate.SCOPES)}")
    participant = keys.participant(roster_id.strip())
    with database.transaction():
        if not database.lock_participants(participants=[participant]):
            raise FirstlightError(
                "no participant has that id; `firstlight consent list` shows who is enrolled"
            )
        database.record_withdrawal(participant=participant, actor=by, scopes=list(scopes))
        gate.recheck(database, run, database.queued_posts(participant=participant))


@dataclass(frozen=True)
class Standing:
    """What a participant allows now."""

    participant_id: str
    status: str
    scopes: tuple[str, ...]
    posts_from: datetime | None
    ends_at: datetime | None


def standings(database: Database, keys: Keyring) -> list[Standing]:
    found = [
        Standing(
            keys.identity(row).participant_id,
            "active" if row.scopes else row.refusal or "no scope granted",
            tuple(row.scopes),
            row.posts_from,
            row.ends_at,
        )
        for row in database.register()
    ]
    return sorted(found, key=lambda standing: standing.participant_id)
