"""The home folder, and the master key that it holds by default."""

import os
import secrets
from pathlib import Path

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings


def ensure_home(settings: Settings) -> Path:
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return settings.home


def master_key_path(settings: Settings) -> Path:
    return settings.master_key_file or settings.home / "master.key"


def next_key_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.new")


def create_master_key(path: Path) -> None:
    """Write a key that only its owner can read, and wait until it is on the disk."""
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(secrets.token_hex(32) + "\n")
        file.flush()
        os.fsync(file.fileno())


def read_master_key(path: Path) -> bytes:
    try:
        key = bytes.fromhex(path.read_text(encoding="ascii"))
    except FileNotFoundError:
        raise FirstlightError(
            f"the master key {path} is missing, and this database was set up with one. "
            "Put your copy there, or name it in FIRSTLIGHT_MASTER_KEY_FILE."
        ) from None
    except ValueError:
        key = b""
    if len(key) != 32:
        raise FirstlightError(f"the master key {path} must be 64 hexadecimal digits")
    return key
