"""Reads a donation: the exports of any platforms, known by their content."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from firstlight.core.errors import BadInputError, Problem
from firstlight.core.media import Load
from firstlight.ingest.exports.archive import Archive, Member, files_under, open_archive
from firstlight.ingest.exports.discord import DISCORD
from firstlight.ingest.exports.instagram import INSTAGRAM
from firstlight.ingest.exports.reading import Platform, Reading
from firstlight.ingest.exports.reddit import REDDIT
from firstlight.ingest.exports.snapchat import SNAPCHAT
from firstlight.ingest.exports.tiktok import TIKTOK
from firstlight.ingest.exports.x import X
from firstlight.ingest.posts_file import Deleted, LeftOut, Offered

PLATFORMS = (REDDIT, INSTAGRAM, SNAPCHAT, TIKTOK, X, DISCORD)
_UNKNOWN = (
    "this has something that is no posts file, and no export of "
    f"{', '.join(p.name for p in PLATFORMS)}. "
    "Request one in the format JSON, and donate all of it."
)
_SAME_NAME = 12  # characters; the ZIPs of one export begin alike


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
        yield _offers(archive, participant_id), archive.media


def _offers(archive: Archive, participant_id: str) -> Iterator[Offered]:
    faults, offered, read = [], False, {}
    for platform in PLATFORMS:
        archive.claimed, posts = set(), 0
        for item in platform.read(Reading(archive, platform.name, participant_id)):
            posts += not isinstance(item, LeftOut | Deleted)
            yield item
        if archive.claimed:
            read[platform] = [archive.members[name] for name in archive.claimed]
        if archive.claimed and not posts:
            faults.append(
                f"the {platform.name} export holds no post of their own. {platform.request}"
            )
        offered |= bool(posts)
    faults = list(
        dict.fromkeys(faults + [_what_to_request(names) for names in _unread(archive, read)])
    )
    if not offered:
        raise BadInputError(
            " ".join([f for f in faults if f != _UNKNOWN] or faults) or "the export is empty"
        )
    yield from (Problem("export", fault) for fault in faults)


def _unread(archive: Archive, read: dict[Platform, list[Member]]) -> Iterator[list[str]]:
    """The files of each part that belongs to no export which was read."""
    claimed = {member.part for members in read.values() for member in members}
    beginnings = {part.name[:_SAME_NAME] for part in claimed if len(part.stem) > _SAME_NAME}
    unpacked_here = any(
        not member.zipped and re.fullmatch(platform.top, str(member.path), re.IGNORECASE)
        for platform, members in read.items()
        for member in members
    )
    parts: dict[Path, list[Member]] = {}
    for member in archive.members.values():
        parts.setdefault(member.part, []).append(member)
    for part, members in sorted(parts.items()):
        names = [f"/{member.path}" for member in members]
        belongs = part.name[:_SAME_NAME] in beginnings if members[0].zipped else unpacked_here
        if part not in claimed and not (belongs and _shown_by(names) in (None, *read)):
            yield names


def _shown_by(names: list[str]) -> Platform | None:
    def shows(platform: Platform) -> bool:
        return any(map(re.compile(rf"/(?:{platform.signs})$", re.IGNORECASE).search, names))

    return next(filter(shows, PLATFORMS), None)


def _what_to_request(names: list[str]) -> str:
    if platform := _shown_by(names):
        return (
            f"this {platform.name} export is in a form that cannot be read, or lacks the part with "
            f"the posts. {platform.request}"
        )
    if any(name.lower().endswith(".zip") for name in names):
        return "this is a ZIP of ZIPs; unpack the outer one."
    return _UNKNOWN
