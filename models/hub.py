"""Where base models come from: a folder that the user names, or the Hugging Face hub."""

import hashlib
import re
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from firstlight.core.errors import FirstlightError

# No pickled weights and no code are ever fetched.
_FILES = ["*.json", "*.jinja", "*.txt", "tokenizer.model", "model*.safetensors"]
_OF_FOLDER = "folder-"


class Base(BaseModel):
    """A pretrained model: a hub name or the path of a folder, and which revision of it."""

    model_config = ConfigDict(frozen=True)

    name: str
    revision: str | None = None

    @classmethod
    def named(cls, setting: str) -> Self:
        """From a setting: a folder, `owner/name` or `owner/name@revision`."""
        if setting.startswith(("/", "~", ".")) or Path(setting).is_dir():
            return cls(name=str(Path(setting).expanduser().resolve()))
        name, _, revision = setting.partition("@")
        return cls(name=name, revision=revision or None)

    def fetch(self, mirror: Path | None, *, weights: bool = True) -> Path:
        """The model's folder. With a mirror (`FIRSTLIGHT_BASE_MODELS`) the hub is never asked."""
        if folder := self._folder(mirror):
            return folder

        from huggingface_hub import snapshot_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        is_new = weights and not any(
            map(self._cached, ("model.safetensors", "tokenizer_config.json"))
        )
        try:
            with nullcontext() if is_new else disable_progress_bars():
                snapshot = snapshot_download(
                    self.name,
                    revision=self.revision,
                    allow_patterns=_FILES if weights else ["config.json"],
                    ignore_patterns=["*/*"],
                )
        except Exception as error:  # the client raises its HTTP library's errors as well as its own
            cause = str(error).strip().partition("\n")[0]
            raise FirstlightError(
                f"cannot download the model {self.name}: {cause}\nA gated model needs HF_TOKEN. "
                "Without a network, copy the model under a folder and set FIRSTLIGHT_BASE_MODELS."
            ) from None
        # With the hub out of reach, the client gives whatever part of the snapshot it has.
        if weights and not any(Path(snapshot).glob("model*.safetensors")):
            raise FirstlightError(
                f"the model {self.name} has no safetensors weights, or their download was cut "
                "short. Run the command again, with a network."
            )
        return Path(snapshot)

    def pinned(self, mirror: Path | None) -> "Base":
        """With its revision settled, so that other weights make another model version."""
        if re.fullmatch("[0-9a-f]{40}", self.revision or ""):
            return self
        folder = self._folder(mirror)
        if folder is None:
            # The cached commit stands, so a change on the hub cannot change scores overnight.
            snapshot = self._cached("config.json") or self.fetch(None, weights=False)
            return Base(name=self.name, revision=snapshot.name)
        revision = _OF_FOLDER + _fingerprint(folder)
        if self.revision and self.revision.startswith(_OF_FOLDER) and self.revision != revision:
            raise FirstlightError(f"{folder} has changed since the adapter was trained on it")
        return Base(name=self.name, revision=revision)

    def _cached(self, file: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        with suppress(ValueError):  # a name that is not valid; the download will say so
            found = try_to_load_from_cache(self.name, file, revision=self.revision)
            return Path(found).parent if isinstance(found, str) else None
        return None

    def _folder(self, mirror: Path | None) -> Path | None:
        if not (mirror or Path(self.name).is_absolute()):
            return None
        folder = (mirror or Path()) / self.name
        if not (folder / "config.json").is_file():
            raise FirstlightError(f"there is no model in {folder}: it has no config.json")
        return folder


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprint(folder: Path) -> str:
    """A hash of 256 evenly spaced pieces of each file: all of 90 GB would take minutes."""
    digest = hashlib.sha256()
    for path in sorted({path for pattern in _FILES for path in folder.glob(pattern)}):
        size = path.stat().st_size
        digest.update(f"{path.name} {size}".encode())
        with path.open("rb") as file:
            for start in range(0, size, max(size // 256, 2**14)):
                file.seek(start)
                digest.update(file.read(2**14))
    return digest.hexdigest()[:16]
