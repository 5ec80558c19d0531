"""Keys and pseudonyms. The master key wraps the identity key and every participant's data key."""

import hmac
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from uuid import UUID, uuid4

from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap

from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError
from firstlight.core.home import (
    create_master_key,
    ensure_home,
    master_key_path,
    next_key_path,
    read_master_key,
)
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
        return tuple(filter(None, (self.name, *(f"@{handle}" for handle in self.handles))))

    def with_handles(self, handles: Iterable[str]) -> Self:
        return replace(self, handles=sorted({*self.handles, *handles}))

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
        for file in (path, next_key_path(path)):  # the latter if a rotation was cut short
            if file == path or file.exists():
                with suppress(InvalidUnwrap):
                    master = read_master_key(file)
                    identity = aes_key_unwrap(master, bytes(deployment.identity_key))
                    return cls(deployment.id, master, identity)
        raise FirstlightError(
            f"the master key {path} is not the one that this database was set up with. If it has "
            "been rotated, this machine needs the new key, and an older backup the old one."
        )

    def is_master(self, file: Path) -> bool:
        return file.read_text(encoding="ascii").strip() == self._master.hex()

    def check_current(self, database: Database) -> None:
        self.unwrapped(database.deployment().identity_key)

    def unwrapped(self, wrapped: bytes) -> bytes:
        try:
            return aes_key_unwrap(self._master, bytes(wrapped))
        except InvalidUnwrap:
            raise FirstlightError(
                "the master key was rotated while this ran. Nothing is lost: run it again."
            ) from None

    def pseudonym(self, kind: str, *parts: str) -> UUID:
        """A keyed hash. It stays the same when the master key changes."""
        digest = hmac.digest(self._identity, json.dumps([kind, *parts]).encode(), "sha256")
        return UUID(bytes=digest[:16])

    def participant(self, roster_id: str) -> UUID:
        return self.pseudonym("participant", roster_id)

    def post(self, roster_id: str, platform: str, post_id: str) -> UUID:
        return self.pseudonym("post", roster_id, platform, post_id)

    def new_key(self, participant: UUID) -> tuple[DataKey, bytes]:
        """A data key, and its wrapped form for the database."""
        key = DataKey(participant, uuid4(), os.urandom(32))
        return key, aes_key_wrap(self._master, key.secret)

    def unwrap(self, row: Any) -> DataKey:
        return DataKey(row.id, row.key_id, self.unwrapped(row.data_key))

    def identity(self, row: Any) -> Identity:
        return Identity(**json.loads(self.unwrap(row).open("identity", bytes(row.identity))))

    def by_participant(self, database: Database, ids: Iterable[UUID]) -> dict[UUID, DataKey]:
        rows = database.participant_keys(participants=list(set(ids)), key_ids=[])
        return {row.id: self.unwrap(row) for row in rows}

    def by_key_id(self, database: Database, ids: Iterable[UUID]) -> dict[UUID, DataKey]:
        rows = database.participant_keys(participants=[], key_ids=list(set(ids)))
        return {row.key_id: self.unwrap(row) for row in rows}
