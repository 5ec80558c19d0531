"""TikTok's `user_data.json`. Videos are only links there, so captions and comments are taken."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from firstlight.ingest.exports.reading import Found, Platform, Reading, timed_id
from firstlight.ingest.posts_file import Offered

# Watch history is a `VideoList` too, so only these exact paths count.
_OWN = [("post", "posts", "videolist"), ("video", "videos", "videolist")]
_DELETED = [(top, "recentlydeletedposts", "postlist") for top in ("post", "video")]
_COMMENTS = [("comment", "comments", "commentslist")]
_SECTION = re.compile(
    r'\s*\{\s*"(Activity|Your Activity|Ads and data|App Settings|Comment|Post|Video)"'
)


def _plain(fields: Any) -> dict[str, Any]:
    return {name.lower().replace(" ", ""): value for name, value in (fields or {}).items()}


def _under(data: Any, paths: list[tuple[str, str, str]]) -> Iterator[dict[str, Any]]:
    for top, section, name in paths:
        yield from map(_plain, _plain(_plain(_plain(data).get(top)).get(section)).get(name) or ())


def _read(reading: Reading) -> Iterator[Offered]:
    archive = reading.archive

    def entries(name: str) -> Iterator[tuple[str, dict[str, Any]]]:
        data = archive.json(name)
        deleted = {entry.get("date") for entry in _under(data, _DELETED)} - {None}
        yield from (
            ("post", entry) for entry in _under(data, _OWN) if entry.get("date") not in deleted
        )
        yield from (("comment", entry) for entry in _under(data, _COMMENTS))
        yield from (("deleted", {"date": date}) for date in sorted(map(str, deleted)))

    def convert(found: tuple[str, dict[str, Any]]) -> Iterator[Found]:
        kind, entry = found
        if kind == "deleted":
            yield reading.deleted(timed_id("post", entry["date"]))
            return
        text = entry.get("title" if kind == "post" else "comment") or ""
        yield {"timed": kind, "created_at": entry["date"], "text": "" if text == "N/A" else text}

    for name in archive.find(r"[^/]*\.json"):
        named = archive.members[name].path.name.lower().startswith("user_data")
        if named or (len(archive.members) == 1 and _SECTION.match(archive.start(name))):
            yield from reading.file(name, partial(entries, name), convert, "user_data.json")


TIKTOK = Platform(
    "tiktok",
    _read,
    top="",  # its one file is the whole export
    signs=r"(browsing history|watch history|login history|like list|comments|posts?|videos)\.txt",
    request='Under "Download your data" choose Posts and Comments, in the format JSON and not TXT.',
)
