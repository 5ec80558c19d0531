"""The images and clips that a post points to."""

import hashlib
import io
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from firstlight.core import clips, images, messages
from firstlight.core.clips import Clip
from firstlight.core.errors import BadInputError, Problem
from firstlight.core.posts import Content

SCOPES = ("images", "voice")  # of a still image, and of a clip
# From what a post says of a file, and the scopes that are allowed, to the file's content.
Load = Callable[[str, Collection[str]], bytes]

_ROOM = messages.MAX_BYTES - 2**20  # the rest is for the longest text, escaped


class NotAllowedError(BadInputError):
    """The file falls under a scope that is not allowed, which is its argument. It is no fault."""


@dataclass(repr=False)
class Attachments:
    images: list[bytes] = field(default_factory=list)
    clips: list[Clip] = field(default_factory=list)
    # Of the files as they were, so that a new release of Pillow does not look like an edit.
    digests: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # the scope that each would have needed

    @property
    def scopes(self) -> list[str]:
        pictures = self.images or any(clip.frames for clip in self.clips)
        return [scope for scope, found in zip(SCOPES, (pictures, self.clips), strict=True) if found]

    def beside(self, text: str, *, faces: bool = False) -> Content:
        return Content.of(text, self.images, self.clips, faces=faces)


def attach(
    load: Load, paths: Sequence[str], place: str, allowed: Collection[str] = SCOPES
) -> Attachments:
    """Load what can be loaded. A problem names a file by number: its own name may be private."""
    found, size = Attachments(), 0
    for number, path in enumerate(paths, start=1):
        kind, made = "image", None
        try:
            original = load(path, allowed)
            if clips.container_of(original[:12]):
                kind = "clip"
                made = clips.normalize(original, with_frames="images" in allowed)
            parts = made.parts if made else [images.normalize(original)]
            if size + sum(map(len, parts)) > _ROOM:
                raise BadInputError(f"does not fit in the post's {messages.MAX_BYTES // 2**20} MB")
        except NotAllowedError as error:
            found.left_out.append(str(error))
        except BadInputError as error:
            found.problems.append(Problem(f"{place}, {kind} {number}", str(error)))
        else:
            size += sum(map(len, parts))
            found.clips += [made] if made else []
            found.images += [] if made else parts
            found.digests.append(hashlib.sha256(original).hexdigest() + "+" * (len(parts) > 1))
    return found


def check_size(size: int, limit: int = images.MAX_FILE_BYTES) -> None:
    if size > limit:
        raise BadInputError(f"is larger than the limit of {limit // 2**20} MB")


def read(file: IO[bytes], size: int, allowed: Collection[str]) -> bytes:
    """Of a file that is not allowed, only the twelve bytes that tell its kind are read."""
    start = file.read(12)
    scope, kind = ("voice", clips) if clips.container_of(start) else ("images", images)
    if scope not in allowed:
        raise NotAllowedError(scope)
    check_size(size, kind.MAX_FILE_BYTES)
    return start + file.read(kind.MAX_FILE_BYTES)


def in_memory(files: Sequence[bytes]) -> tuple[list[str], Load]:
    """Names for files that a program holds, and the way from a name to its content."""

    def load(name: str, allowed: Collection[str]) -> bytes:
        return read(io.BytesIO(files[int(name)]), len(files[int(name)]), allowed)

    return [str(number) for number in range(len(files))], load


def under(folder: Path) -> Load:
    return partial(_read, folder)


def _read(folder: Path, path: str, allowed: Collection[str]) -> bytes:
    if "://" in path:
        raise BadInputError("is a link; media must be files under the posts file's folder")
    try:
        file = (folder / path).resolve()
        if not file.is_relative_to(folder.resolve()):
            raise BadInputError("lies outside the posts file's folder")
        if not file.is_file():
            raise BadInputError("is not a file under the posts file's folder")
        with file.open("rb") as opened:
            return read(opened, file.stat().st_size, allowed)
    except (OSError, RuntimeError) as error:  # the latter for a loop of links
        raise BadInputError(f"cannot be read ({type(error).__name__})") from None
