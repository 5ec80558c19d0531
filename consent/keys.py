"""Keys and pseudonyms. The master key wraps the identity key and every participant's data key."""

import hmac
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self
from uuid import UUID, uuid4

from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap

from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError
from firstlight.core.home import create_master_key, ensure_home, master_key_path, read_master_key
from firstlight.core.sealing import DataKey
from firstlight.core.settings import Settings


@dataclass(frozen=True, repr=False)
class Identity:
    """Who a participant is. It is stored only sealed."""

    participant_id: str
    name: str | None = None
    contact: str | None = None
    handles: Sequence[str] = ()

    @property
    def known(self) -> tuple[str, ...]:
        """What the anonymizer must never leave in their posts."""
        return tuple(filter(None, (self.name, *self.handles)))

    def seal(self, key: DataKey) -> bytes:
        return key.seal("identity", json.dumps(asdict(self)).encode())


@dataclass(frozen=True)
class Keyring:
    deployment: UUID
    _master: bytes = field(repr=False)
    _identity: bytes = field(repr=False)

    @classmethod
    def open(cls, settings: Settings, database: Database) -> Self:
        """Only a new database gets a new master key: for any other, that would hide a loss."""
        path = master_key_path(settings)
        with database.transaction():
            database.lock(name="deployment")
            if database.deployment() is None:
                if not path.exists():
                    ensure_home(settings)
                    create_master_key(path)
                wrapped = aes_key_wrap(read_master_key(path), os.urandom(32))
                database.create_deployment(identity_key=wrapped)
            deployment = database.deployment()
        master = read_master_key(path)
        try:
            return cls(
                deployment.id, master, aes_key_unwrap(master, bytes(deployment.identity_key))
            )
        except InvalidUnwrap:
            raise FirstlightError(
                f"the master key {path} is not the one that this database was set up with"
            ) from None

    def pseudonym(self, kind: str, *parts: str) -> UUID:
        """A keyed hash. It stays the same when the master key changes."""
        digest = hmac.digest(self._identity, json.dumps([kind, *parts]).encode(), "sha256")
        return UUID(bytes=digest[:16])

    def participant(self, roster_id: str) -> UUID:
        return self.pseudonym("participant", roster_id)

    def new_key(self, participant: UUID) -> tuple[DataKey, bytes]:
        """A data key, and its wrapped form for the database."""
        key = DataKey(participant, uuid4(), os.urandom(32))
        return key, aes_key_wrap(self._master, key.secret)

    def unwrap(self, row: Any) -> DataKey:
        return DataKey(row.id, row.key_id, aes_key_unwrap(self._master, bytes(row.data_key)))

    def identity(self, row: Any) -> Identity:
        return Identity(**json.loads(self.unwrap(row).open("identity", bytes(row.identity))))

    def by_participant(self, database: Database, ids: Iterable[UUID]) -> dict[UUID, DataKey]:
        rows = database.participant_keys(participants=list(set(ids)), key_ids=[])
        return {row.id: self.unwrap(row) for row in rows}

    def by_key_id(self, database: Database, ids: Iterable[UUID]) -> dict[UUID, DataKey]:
        rows = database.participant_keys(participants=[], key_ids=list(set(ids)))
        return {row.key_id: self.unwrap(row) for row in rows}
