"""The archive of an account on X. Its `.js` files hold JSON after an assignment."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cache, partial
from typing import Any

from firstlight.core.errors import BadInputError, Problem
from firstlight.ingest.exports.reading import Found, Platform, Reading
from firstlight.ingest.posts_file import LeftOut, Offered

_TWEETS = r"(tweets?|community-tweet)(-part\d+)?\.js"


def _read(reading: Reading) -> Iterator[Offered]:
    archive = reading.archive
    lists = archive.find(_TWEETS)
    if not lists:
        return

    @cache
    def long_texts() -> dict[int, list[str]]:
        found = defaultdict(list)
        for name in archive.find(r"note-tweet(-part\d+)?\.js"):
            for note in (entry["noteTweet"] for entry in archive.json(name)):
                second = int(datetime.fromisoformat(note["createdAt"]).timestamp())
                found[second].append(note["core"]["text"])
        return found

    def convert(name: str, entry: Any) -> Iterator[Found]:
        tweet = entry.get("tweet", entry)
        text, identity = tweet["full_text"], tweet["id_str"]
        if text.startswith("RT @"):
            yield LeftOut("reposts")
            return
        created = datetime.strptime(tweet["created_at"], "%a %b %d %H:%M:%S %z %Y")
        if "…" in text:  # cut short; the whole of it is a note from about the same second
            opening = re.sub(r"^(@\w+ )+", "", text).partition("&")[0].partition("http")[0][:20]
            second = int(created.timestamp())
            notes = (note for near in range(-2, 3) for note in long_texts().get(second + near, ()))
            text = next((note for note in notes if opening.rstrip("… ") in note), text)
        pictures = []
        for item in tweet.get("extended_entities", {}).get("media", ()):
            text = text.replace(item.get("url") or "\0", "")
            if item.get("source_status_id_str"):
                yield LeftOut("other people's pictures")
            elif item.get("type", "photo") != "photo":
                yield LeftOut("videos")
            else:
                file = (item.get("media_url_https") or item["media_url"]).rpartition("/")[2]
                pictures.append(archive.locate(f"{identity}-{file}", name) or "?")
        yield {
            "post_id": identity,
            "created_at": created.isoformat(),
            "text": text,
            "media": pictures,
        }

    def deleted(entry: Any) -> Iterator[Found]:
        yield reading.deleted(entry.get("tweet", entry)["id_str"])

    for name in archive.find(r"deleted-tweets?(-part\d+)?\.js"):
        yield from reading.file(name, partial(archive.json, name), deleted)
    for name in lists:
        yield from reading.file(name, partial(archive.json, name), partial(convert, name))
    for name in archive.find(r"manifest\.js"):
        try:
            with archive.text(name) as file:
                listed = {found[1] for found in re.finditer(rf'"data/({_TWEETS})"', file.read())}
        except BadInputError as error:
            yield Problem("x export, manifest.js", str(error))
            continue
        for missing in sorted(listed - {archive.members[each].path.name for each in lists}):
            yield Problem(f"x export, {missing}", "is missing; donate the whole archive")


X = Platform(
    "x",
    _read,
    top=r"data/.*",
    signs=r"data/(account|manifest|profile)\.js|your archive\.html|tweets\.csv",
    request='Under "Download an archive of your data" request a new archive, and donate the whole '
    "ZIP, with its data/tweets.js.",
)
