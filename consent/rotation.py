"""Replaces the master key. Data keys are only wrapped anew, so nothing sealed has to change."""

import os
from datetime import UTC, datetime
from pathlib import Path

from cryptography.hazmat.primitives.keywrap import aes_key_wrap

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.home import create_master_key, next_key_path, read_master_key


def rotate(database: Database, keys: Keyring, path: Path) -> Path:
    """Give the place of the old key, which older backups need.

    The new key is on the disk before the database uses it. If the last step is cut short,
    `Keyring.open` finds it there, and the next rotation finishes that step first.
    """
    upcoming = next_key_path(path)
    with database.transaction():
        database.lock(name="roster")  # nobody is enrolled under the old key meanwhile
        keys.check_current(database)
        if upcoming.exists() and keys.is_master(upcoming):
            _put_in_place(path)
        upcoming.unlink(missing_ok=True)
        create_master_key(upcoming)
        master, rows = read_master_key(upcoming), database.every_key()
        wrapped = [database.deployment().identity_key, *(row.data_key for row in rows)]
        identity, *data_keys = (aes_key_wrap(master, keys.unwrapped(each)) for each in wrapped)
        database.rewrap_keys(
            identity_key=identity, participants=[row.id for row in rows], data_keys=data_keys
        )
        database.audit(action="rotate key", participant=None, detail="{}")
    return _put_in_place(path)


def _put_in_place(path: Path) -> Path:
    retired = path.with_name(f"{path.name}.until-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}")
    os.link(path, retired)
    next_key_path(path).replace(path)
    return retired
