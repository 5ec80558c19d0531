"""Reddit's data request: `posts.csv` and `comments.csv`, known by their headers."""

import re
from collections.abc import Iterator
from functools import partial

from firstlight.core.layout import Cells
from firstlight.core.text_rows import csv_rows
from firstlight.ingest.exports.reading import Found, Platform, Reading
from firstlight.ingest.posts_file import LeftOut, Offered

_KINDS = {
    "t3": ["id", "permalink", "date", "subreddit", "title", "body"],
    "t1": ["id", "permalink", "date", "subreddit", "parent", "body"],
}
# The whole of what two common tools leave when they wipe a history. A mere likeness must not count.
_WIPED = re.compile(
    r"\[deleted\]\Z"
    r"|.*this post was mass (deleted and anonymized|edited) with \W?redact"
    r"|this comment has been overwritten by (an|this) \W?open source script",
    re.IGNORECASE | re.DOTALL,
)
_PICTURED = re.compile(r"redd\.it/|reddit\.com/gallery/")


def is_deleted(title: str, body: str) -> bool:
    return title == "[deleted by user]" or bool(_WIPED.match(body[:2000].strip()))


def text_of(title: str, body: str) -> str:
    """The same from an export and from the API, so that a post in both is one post."""
    return "\n\n".join(filter(None, (title.strip(), body.strip())))


def _read(reading: Reading) -> Iterator[Offered]:
    archive = reading.archive

    def rows(name: str, kind: str) -> Iterator[Cells | str]:
        with archive.text(name) as file:
            yield from (cells for _, cells in csv_rows(file, _KINDS[kind], "it"))

    def convert(kind: str, row: Cells | str) -> Iterator[Found]:
        if isinstance(row, str):
            yield row
            return
        fullname = f"{kind}_{row['id'].strip().removeprefix(f'{kind}_')}"
        title, body = row.get("title", ""), row["body"]
        if is_deleted(title, body):
            yield reading.deleted(fullname)
        elif body.strip() == "[removed]":
            yield LeftOut("deleted items")
        elif row.get("url", "").startswith("/r/") and row["id"] not in row["url"] and not body:
            yield LeftOut("reposts")
        else:
            cells = {"post_id": fullname, "created_at": row["date"], "text": text_of(title, body)}
            if pictured := _PICTURED.search(f"{row.get('url')} {row.get('media')}"):
                yield LeftOut("pictures that the export only links to")
            yield cells | {"partial": bool(pictured)}

    for name in archive.find(r"[^/]*\.csv"):
        header = set(re.findall(r"\w+", archive.start(name).lower().partition("\n")[0]))
        for kind in (kind for kind, columns in _KINDS.items() if header >= set(columns)):
            yield from reading.file(name, partial(rows, name, kind), partial(convert, kind))


REDDIT = Platform(
    "reddit",
    _read,
    top=r"[^/]+\.csv",
    signs=r"(post_headers|comment_headers|subscribed_subreddits|post_votes|checkfile)\.csv",
    request="Request the full account history at reddit.com/settings/data-request, and donate the "
    "whole ZIP, with its posts.csv and comments.csv.",
)
