"""The images that a row of a posts file points to."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from firstlight.core import images, messages
from firstlight.core.errors import BadInputError, Problem

_ROOM = messages.MAX_BYTES - 2**20  # the rest is for the longest text, escaped


@dataclass(repr=False)
class Attachments:
    images: list[bytes] = field(default_factory=list)
    # Of the files as they were, so that a new release of Pillow does not look like an edit.
    digests: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def attach(folder: Path, paths: Sequence[str], place: str) -> Attachments:
    """Load what can be loaded. A problem names an image by number: its file name may be private."""
    found = Attachments()
    for number, path in enumerate(paths, start=1):
        try:
            original = _read(folder, path)
            image = images.normalize(original)
            if len(image) + sum(map(len, found.images)) > _ROOM:
                raise BadInputError(f"does not fit in the post's {messages.MAX_BYTES // 2**20} MB")
        except BadInputError as error:
            found.problems.append(Problem(f"{place}, image {number}", str(error)))
        else:
            found.images.append(image)
            found.digests.append(hashlib.sha256(original).hexdigest())
    return found


def _read(folder: Path, path: str) -> bytes:
    if "://" in path:
        raise BadInputError("is a link; media must be files under the posts file's folder")
    try:
        file = (folder / path).resolve()
        if not file.is_relative_to(folder.resolve()):
            raise BadInputError("lies outside the posts file's folder")
        if not file.is_file():
            raise BadInputError("is not a file under the posts file's folder")
        if file.stat().st_size > images.MAX_FILE_BYTES:
            raise BadInputError(f"is larger than the limit of {images.MAX_FILE_BYTES // 2**20} MB")
        return file.read_bytes()
    except (OSError, RuntimeError) as error:  # the latter for a loop of links
        raise BadInputError(f"cannot be read ({type(error).__name__})") from None
