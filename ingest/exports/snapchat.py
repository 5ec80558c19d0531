"""Snapchat's Memories. A caption is a picture of its own, which goes along as a second image."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from firstlight.core.errors import BadInputError
from firstlight.ingest.exports.reading import Found, Platform, Reading
from firstlight.ingest.posts_file import Offered

_FILE = r"(\d{4}-\d\d-\d\d)_([\w-]+?)-(main|overlay)\.\w+"


def _read(reading: Reading) -> Iterator[Offered]:
    archive = reading.archive
    memories: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in archive.find(_FILE):
        if "/chat_media/" not in name and (found := re.search(f"{_FILE}$", name, re.IGNORECASE)):
            archive.claim(name)
            memories[found[1], found[2].lower()][found[3].lower()] = name
    if not memories:
        return

    def entries() -> Iterator[Any]:
        histories = [
            archive.json(name)["Saved Media"] for name in archive.find(r"memories_history\.json")
        ]
        times = {
            found[1].lower(): entry["Date"]
            for history in histories
            for entry in history
            if (found := re.search(r"[?&]mid=([\w-]+)", entry.get("Download Link") or ""))
        }
        for (day, memory), files in sorted(memories.items()):
            yield memory, times.get(memory, day), [files[layer] for layer in sorted(files)]
        if (missing := max(map(len, histories), default=0) - len(memories)) > 0:
            raise BadInputError(f"lists {missing} more than the export holds; add all of its ZIPs")

    def memory(entry: Any) -> Iterator[Found]:
        yield {"post_id": entry[0], "created_at": entry[1], "text": "", "media": entry[2]}

    for name in archive.find(r"memories_history\.json"):
        archive.claim(name)
    first = next(iter(next(iter(memories.values())).values()))
    yield from reading.file(first, entries, memory, "memories")


SNAPCHAT = Platform(
    "snapchat",
    _read,
    top=r"(json|memories)/.*",
    signs=r"(memories_history|snap_history|chat_history)\.(json|html)|chat_media/.*",
    request='Under "My Data" tick "Export your Memories" and "Export JSON files", and donate every '
    "ZIP of it. Memories that are only links cannot be used.",
)
