"""A donation's files, whether they came as ZIPs, as a folder, or as both. Nothing is unpacked."""

import io
import json
import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from firstlight.core import media
from firstlight.core.errors import BadInputError

MAX_FILES = 500_000
MAX_BYTES = 500 * 2**30
MAX_LIST_BYTES = 2**30  # a file that lists posts
_MAX_RATIO, _RATIO_FROM = 200, 2**24  # real lists shrink to a tenth or so
HIDDEN = (".", "~$", "__MACOSX")


@dataclass(frozen=True, repr=False)
class Member:
    """`part` is the ZIP that it came in, or the entry of the folder that it lies under."""

    part: Path
    path: PurePosixPath
    size: int
    packed_size: int
    open: Callable[[], IO[bytes]]
    zipped: bool = False

    @property
    def name(self) -> str:
        return f"{self.part if self.zipped else self.part.parent}/{self.path}"


@dataclass(repr=False)
class Archive:
    """`claimed` gathers the files that a reader has taken for its own."""

    members: dict[str, Member]
    claimed: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._by_name = defaultdict(list)
        for name, member in self.members.items():
            self._by_name[member.path.name].append(name)

    def find(self, pattern: str) -> list[str]:
        """The files whose paths end so, in any letter case and under any top folder."""
        ending = re.compile(rf"/(?:{pattern})$", re.IGNORECASE)
        return sorted(name for name in self.members if ending.search(name))

    def claim(self, name: str) -> None:
        self.claimed.add(name)

    def locate(self, ending: str, near: str) -> str:
        """The file that a list at `near` means by a path. It may be in another part."""
        found = [n for n in self._by_name[ending.rpartition("/")[2]] if n.endswith(f"/{ending}")]
        steps = set(near.split("/"))
        best = max(found, key=lambda name: len(steps.intersection(name.split("/"))), default="")
        self.claimed.update(filter(None, [best]))
        return best

    def media(self, name: str, allowed: Collection[str]) -> bytes:
        if name not in self.members:
            raise BadInputError("is not in the export; if that came in several parts, add them all")
        with self._opened(name) as file:
            return media.read(file, self.members[name].size, allowed)

    def start(self, name: str) -> str:
        """Enough of a file to tell what it is."""
        with self._opened(name) as file:
            return file.read(2**14).decode("utf-8-sig", "replace")

    @contextmanager
    def text(self, name: str) -> Iterator[io.TextIOWrapper]:
        member = self.members[name]
        if member.size > MAX_LIST_BYTES:
            raise BadInputError(f"is larger than the limit of {MAX_LIST_BYTES // 2**30} GB")
        if member.size > max(_RATIO_FROM, _MAX_RATIO * member.packed_size):
            raise BadInputError(f"unpacks to more than the limit of {_MAX_RATIO} times its size")
        with self._opened(name) as file:
            yield io.TextIOWrapper(file, "utf-8-sig", "surrogateescape")

    def json(self, name: str) -> Any:
        """Of a `.js` file, what follows its assignment. It is never run."""
        with self.text(name) as file:
            text = file.read()
        try:
            return json.loads(
                text.partition("=")[2] if name.endswith(".js") else text, strict=False
            )
        except (ValueError, RecursionError):
            raise BadInputError("is cut short or damaged; download the export again") from None

    @contextmanager
    def _opened(self, name: str) -> Iterator[IO[bytes]]:
        try:
            with self.members[name].open() as file:
                yield file
        except BadInputError:
            raise
        except Exception as error:  # each kind of compression has errors of its own
            raise BadInputError(
                f"cannot be read: it is damaged, or has a password ({type(error).__name__})"
            ) from None


def files_under(folder: Path) -> list[Path]:
    """Links are not followed: one in a donation could point to anybody's files."""

    def fail(error: OSError) -> None:
        raise BadInputError(f"has a folder that cannot be read: {error.strerror}")

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(HIDDEN)]
        paths = (Path(parent, name) for name in names if not name.startswith(HIDDEN))
        found += [path for path in paths if path.is_file() and not path.is_symlink()]
        _check_count(len(found))
    return sorted(found)


def _check_count(files: int) -> None:
    if files > MAX_FILES:
        raise BadInputError(f"holds more than the limit of {MAX_FILES:,} files")


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".zip" or (
            file.read(4) == b"PK\3\4" and path.suffix != ".xlsx"
        )


@contextmanager
def open_archive(root: Path, files: list[Path]) -> Iterator[Archive]:
    with ExitStack() as stack:
        members = []
        for path in files:
            if is_zip(path):
                members += _zipped(path, stack)
            else:
                size, inside = path.stat().st_size, PurePosixPath(path.relative_to(root))
                opener: Any = partial(path.open, "rb")
                members.append(Member(root / inside.parts[0], inside, size, size, opener))
            _check_count(len(members))
        if sum(member.size for member in members) > MAX_BYTES:
            raise BadInputError(f"unpacks to more than the limit of {MAX_BYTES // 2**30} GB")
        yield Archive({member.name: member for member in members})


def _zipped(path: Path, stack: ExitStack) -> list[Member]:
    try:
        zipped = stack.enter_context(zipfile.ZipFile(path))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise BadInputError("has a ZIP that is cut short or damaged; download it again") from None
    return [
        Member(path, inside, info.file_size, info.compress_size, partial(zipped.open, info), True)
        for info in zipped.infolist()
        for inside in [PurePosixPath(info.filename.replace("\\", "/").lstrip("/"))]
        if not info.is_dir() and not any(step.startswith(HIDDEN) for step in inside.parts)
    ]
