"""Where each participant stands: what they allow, and what is due."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database

NOTICE = timedelta(days=60)


@dataclass(frozen=True)
class Standing:
    """`barred` holds scopes that they granted, and that the deployment's setting rules out."""

    participant_id: str
    status: str
    scopes: tuple[str, ...]
    posts_from: datetime | None
    ends_at: datetime | None
    due: str
    barred: tuple[str, ...]
    minor: bool
    pseudonym: UUID = field(repr=False)


def standings(database: Database, keys: Keyring, participant: UUID | None = None) -> list[Standing]:
    found = [
        Standing(
            keys.identity(row).participant_id,
            (row.ended or "active") if row.scopes else row.refusal or "no scope granted",
            tuple(row.scopes),
            row.posts_from,
            row.ends_at,
            _due(row),
            tuple(row.barred),
            row.of_age_at > datetime.now(UTC),
            row.id,
        )
        for row in database.register(participant=participant)
    ]
    return sorted(found, key=lambda standing: standing.participant_id)


def _due(row: Any) -> str:
    if row.erase_at:
        return f"erasure on {row.erase_at:%F}"
    if row.refusal == "came of age":
        return f"consent as an adult, since {row.of_age_at:%F}"
    if row.scopes and timedelta() < row.of_age_at - datetime.now(UTC) <= NOTICE:
        return f"consent as an adult, from {row.of_age_at:%F}"
    return ""
