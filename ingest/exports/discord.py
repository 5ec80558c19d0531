"""Discord's data package. Its folders' names change with the year and the language."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from firstlight.core.errors import BadInputError
from firstlight.core.text_rows import csv_rows
from firstlight.ingest.exports.reading import Found, Platform, Reading
from firstlight.ingest.posts_file import LeftOut, Offered

# A server that they have left is not named, so its channels are known by their type.
_OPEN = re.compile(r"0|2|5|10|11|13|15|GUILD_\w+|(PUBLIC|ANNOUNCEMENT)_THREAD")
_PRIVATE = re.compile(r"1|3|12|(GROUP_)?DM|\w*PRIVATE\w*")


def _in_a_server(channel: Any) -> bool:
    kind = str(channel.get("type"))
    if "recipients" in channel or _PRIVATE.fullmatch(kind):
        return False
    return bool(channel.get("guild") or _OPEN.fullmatch(kind))


def _message(entry: Any) -> Iterator[Found]:
    if isinstance(entry, LeftOut | str):
        yield entry
        return
    cells = {name.lower(): cell for name, cell in entry.items()}
    if cells.get("attachments"):
        yield LeftOut("pictures that the export only links to")
    text = re.sub(r"<a?:(\w+):\d+>", r":\1:", cells["contents"] or "")
    text = re.sub(r"<(@[!&]?|#)\d+>", "@someone", text)
    yield {"post_id": str(cells["id"]), "created_at": cells["timestamp"], "text": text}


def _read(reading: Reading) -> Iterator[Offered]:
    archive = reading.archive

    def messages(channel: str) -> Iterator[Any]:
        if not _in_a_server(archive.json(channel)):
            yield LeftOut("private chats")  # their messages are not even opened
        elif (name := channel.replace("channel.json", "messages.json")) in archive.members:
            yield from archive.json(name)
        elif (name := channel.replace("channel.json", "messages.csv")) in archive.members:
            with archive.text(name) as file:
                yield from (row for _, row in csv_rows(file, ["id", "timestamp", "contents"], "it"))
        else:
            raise BadInputError("has no messages file; request the package again")

    for number, name in enumerate(archive.find(r"c?\d+/channel\.json"), start=1):
        yield from reading.file(name, partial(messages, name), _message, f"channel {number}")


DISCORD = Platform(
    "discord",
    _read,
    top=r"[^/]+/c?\d+/channel\.json",
    signs=r"[^/]+/user\.json|(messages|servers)/index\.json",
    request='Under "Data & Privacy" request the data with Messages ticked, and donate the whole '
    "ZIP. Only messages in servers are taken.",
)
