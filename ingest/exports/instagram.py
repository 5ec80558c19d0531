"""Instagram's "Download your information", in JSON, in each layout since 2020."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from firstlight.ingest.exports.reading import Found, Platform, Reading, timed_id
from firstlight.ingest.posts_file import LeftOut, Offered

_POSTS = r"(posts(_\d+)?|reels|stories|archived_posts|igtv_videos)\.json"
_COMMENTS = r"(post_comments(_\d+)?|reels_comments)\.json"
_USER_NAME = re.compile(r"[a-z0-9._]{1,30}")


def _decoded(text: str | None) -> str:
    """Instagram escapes each byte of UTF-8 as if it were a character."""
    with suppress(UnicodeError):
        return (text or "").encode("latin-1").decode()
    return text or ""


def _listed(data: Any) -> list[Any]:
    """A bare list, a list under one key, or a lone item."""
    if isinstance(data, dict):
        lone = not {"media", "string_map_data", "label_values"}.isdisjoint(data)
        [data] = [[data]] if lone else data.values()
    if not isinstance(data, list):
        raise TypeError
    return data


def _comment(entry: Any) -> Iterator[Found]:
    """Keys are in the account's language: the words come first, then whose post it was under."""
    labelled = {each.get("label"): each for each in entry.get("label_values", ())}
    fields = entry.get("string_map_data") or labelled
    times = [each["timestamp"] for each in (entry, *fields.values()) if each.get("timestamp")]
    values = [each["value"] for each in fields.values() if each.get("value")]
    if "Comment" in fields:
        values = [fields["Comment"].get("value")]
    elif not values or (len(values) == 1 and _USER_NAME.fullmatch(values[0])):
        yield LeftOut("comments without words")
        return
    yield {"timed": "comment", "created_at": times[0], "text": _decoded(values[0])}


def _read(reading: Reading) -> Iterator[Offered]:
    archive = reading.archive

    def entries(name: str) -> list[Any]:
        return _listed(archive.json(name))

    def post(name: str, entry: Any) -> Iterator[Found]:
        items = entry.get("media") or [entry]  # a story is its own one item
        captions = dict.fromkeys(_decoded(each.get("title")) for each in (entry, *items))
        # One kind for posts and archived posts, since a post can move between the two.
        kind = "story" if name.endswith("stories.json") else "post"
        yield {
            "timed": kind,
            "created_at": entry.get("creation_timestamp") or items[0]["creation_timestamp"],
            "text": "\n\n".join(filter(None, captions)),
            "media": [
                archive.locate(i["uri"], name) or "?" for i in items if "://" not in i["uri"]
            ],
        }

    def old_entries(name: str) -> list[Any]:
        data = archive.json(name)  # `direct`, beside these, holds private messages
        return [each for kind in ("photos", "videos", "stories") for each in data.get(kind, ())]

    def old_post(name: str, entry: Any) -> Iterator[Found]:
        yield {
            "timed": "post",
            "created_at": entry["taken_at"],
            "text": entry.get("caption") or "",
            "media": [archive.locate(entry["path"], name) or "?"],
        }

    def deleted(entry: Any) -> Iterator[Found]:
        moment = entry.get("creation_timestamp") or entry["media"][0]["creation_timestamp"]
        yield reading.deleted(timed_id("post", moment))

    for name in archive.find(r"recently_deleted_content\.json"):
        yield from reading.file(name, partial(entries, name), deleted)
    for name in archive.find(_POSTS):
        if re.search(r'"(creation_timestamp|uri)"', archive.start(name)):
            yield from reading.file(name, partial(entries, name), partial(post, name))
    for name in archive.find(_COMMENTS):
        yield from reading.file(name, partial(entries, name), _comment)
    for name in archive.find(r"media\.json"):
        if '"taken_at"' in archive.start(name):
            yield from reading.file(name, partial(old_entries, name), partial(old_post, name))


INSTAGRAM = Platform(
    "instagram",
    _read,
    top=r"(your_instagram_activity|content|media)/.*|media\.json",
    signs=r"your_instagram_activity/.*|(content|media)/posts_1\.html|media/posts/\d{6}/.*",
    request='In Accounts Center choose "Download your information", with Content (or Media) and '
    "Comments, in the format JSON and not HTML. Donate every ZIP of it.",
)
