"""Reads a donation: the exports of any platforms, known by their content."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from firstlight.core.errors import BadInputError, Problem
from firstlight.core.media import Load
from firstlight.ingest.exports.archive import Archive, files_under, open_archive
from firstlight.ingest.exports.discord import DISCORD
from firstlight.ingest.exports.instagram import INSTAGRAM
from firstlight.ingest.exports.reading import Platform, Reading
from firstlight.ingest.exports.reddit import REDDIT
from firstlight.ingest.exports.snapchat import SNAPCHAT
from firstlight.ingest.exports.tiktok import TIKTOK
from firstlight.ingest.exports.x import X
from firstlight.ingest.posts_file import Deleted, LeftOut, Offered

PLATFORMS = (REDDIT, INSTAGRAM, SNAPCHAT, TIKTOK, X, DISCORD)
_LISTS = re.compile(r"\.(json|js|csv|html|txt|zip)$", re.IGNORECASE)


def files_of(path: Path) -> list[Path]:
    """Beside `mydata~1.zip`, Snapchat puts what did not fit in `mydata~1-2.zip` and so on."""
    if path.is_dir():
        return files_under(path)
    if not path.is_file():
        raise BadInputError(f"{path}: there is no such file or folder")
    if not (first := re.match(r"mydata~\d+", path.name)):
        return [path]
    return sorted(
        {
            path,
            *(p for p in path.parent.iterdir() if re.fullmatch(rf"{first[0]}(-\d+)?\.zip", p.name)),
        }
    )


@contextmanager
def open_donation(
    root: Path, files: list[Path], participant_id: str
) -> Iterator[tuple[Iterator[Offered], Load]]:
    """All that the files offer, and the way to their images. Raises if none of them is usable."""
    with open_archive(root, files) as archive:
        yield _offers(archive, root, participant_id), archive.media


def _offers(archive: Archive, root: Path, participant_id: str) -> Iterator[Offered]:
    faults, offered = [], False
    for platform in PLATFORMS:
        before, archive.claimed, posts = archive.claimed, set(), 0
        for item in platform.read(Reading(archive, platform.name, participant_id)):
            posts += not isinstance(item, LeftOut | Deleted)
            yield item
        if archive.claimed and not posts:
            faults.append(
                f"the {platform.name} export holds no post of their own. {platform.request}"
            )
        offered |= bool(posts)
        archive.claimed |= before
    for part in sorted({member.part for member in archive.members.values()} - archive.claimed):
        names = [f"/{member.path}" for member in archive.members.values() if member.part == part]
        # A ZIP of pictures alone, beside a usable one, is the overflow of that export.
        if not offered or part == root or any(map(_LISTS.search, names)):
            faults.append(_what_to_request(names))
    if not offered:
        raise BadInputError(" ".join(dict.fromkeys(faults)) or "the export is empty")
    yield from (Problem("export", fault) for fault in faults)


def _what_to_request(names: list[str]) -> str:
    def shows(platform: Platform) -> bool:
        return any(map(re.compile(rf"/(?:{platform.signs})$", re.IGNORECASE).search, names))

    if platform := next(filter(shows, PLATFORMS), None):
        return (
            f"this {platform.name} export is in a form that cannot be read, or lacks the part with "
            f"the posts. {platform.request}"
        )
    if any(name.lower().endswith(".zip") for name in names):
        return "this is a ZIP of ZIPs; unpack the outer one."
    return (
        f"this is no posts file, and no export of {', '.join(p.name for p in PLATFORMS)}. Request "
        "one in the format JSON, and donate all of it."
    )
