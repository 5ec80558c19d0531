"""Where base models come from: a folder that the user names, or the Hugging Face hub."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from firstlight.core.errors import FirstlightError

# No pickled weights and no code are ever fetched.
_FILES = ["*.json", "*.jinja", "*.txt", "tokenizer.model", "model*.safetensors"]


class Base(BaseModel):
    """A pretrained model: a hub name with an optional commit, or the path of a folder."""

    model_config = ConfigDict(frozen=True)

    name: str
    revision: str | None = None

    def fetch(self, mirror: Path | None) -> Path:
        """The model's folder. With a mirror (`FIRSTLIGHT_BASE_MODELS`) the hub is never asked."""
        if Path(self.name).is_dir():
            return Path(self.name)
        if mirror:
            if not (mirror / self.name).is_dir():
                raise FirstlightError(f"FIRSTLIGHT_BASE_MODELS has no folder {mirror / self.name}")
            return mirror / self.name

        from huggingface_hub import snapshot_download

        try:
            folder = snapshot_download(
                self.name, revision=self.revision, allow_patterns=_FILES, ignore_patterns=["*/*"]
            )
        except Exception as error:  # the client raises its HTTP library's errors as well as its own
            raise FirstlightError(
                f"cannot download the model {self.name}: {str(error).strip().splitlines()[0]}\n"
                "Without a network, copy it under a folder and set FIRSTLIGHT_BASE_MODELS."
            ) from None
        return Path(folder)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
