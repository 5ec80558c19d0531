"""The images that a post points to."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from firstlight.core import images, messages
from firstlight.core.errors import BadInputError, Problem

Load = Callable[[str], bytes]  # from what a post says of an image, to its file's content

_STILL_BRANDS = (b"hei", b"hev", b"mif", b"msf", b"avi")
_ROOM = messages.MAX_BYTES - 2**20  # the rest is for the longest text, escaped


class VideoError(BadInputError):
    """A video, where an image may stand. It is left out, and is no fault."""


@dataclass(repr=False)
class Attachments:
    images: list[bytes] = field(default_factory=list)
    # Of the files as they were, so that a new release of Pillow does not look like an edit.
    digests: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    videos: int = 0


def attach(load: Load, paths: Sequence[str], place: str) -> Attachments:
    """Load what can be loaded. A problem names an image by number: its file name may be private."""
    found = Attachments()
    for number, path in enumerate(paths, start=1):
        try:
            original = load(path)
            image = images.normalize(original)
            if len(image) + sum(map(len, found.images)) > _ROOM:
                raise BadInputError(f"does not fit in the post's {messages.MAX_BYTES // 2**20} MB")
        except VideoError:
            found.videos += 1
        except BadInputError as error:
            found.problems.append(Problem(f"{place}, image {number}", str(error)))
        else:
            found.images.append(image)
            found.digests.append(hashlib.sha256(original).hexdigest())
    return found


def check_size(size: int) -> None:
    if size > images.MAX_FILE_BYTES:
        raise BadInputError(f"is larger than the limit of {images.MAX_FILE_BYTES // 2**20} MB")


def read_image(file: IO[bytes], size: int) -> bytes:
    """A video is known by its content: some exports give it no extension."""
    start = file.read(12)
    if start[:4] == b"\x1aE\xdf\xa3" or (
        start[4:8] == b"ftyp" and start[8:11] not in _STILL_BRANDS
    ):
        raise VideoError("is a video")
    check_size(size)
    return start + file.read(images.MAX_FILE_BYTES)


def from_bytes(content: bytes) -> bytes:
    return read_image(io.BytesIO(content), len(content))


def under(folder: Path) -> Load:
    return partial(_read, folder)


def _read(folder: Path, path: str) -> bytes:
    if "://" in path:
        raise BadInputError("is a link; media must be files under the posts file's folder")
    try:
        file = (folder / path).resolve()
        if not file.is_relative_to(folder.resolve()):
            raise BadInputError("lies outside the posts file's folder")
        if not file.is_file():
            raise BadInputError("is not a file under the posts file's folder")
        with file.open("rb") as opened:
            return read_image(opened, file.stat().st_size)
    except (OSError, RuntimeError) as error:  # the latter for a loop of links
        raise BadInputError(f"cannot be read ({type(error).__name__})") from None
