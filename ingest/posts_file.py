"""What a source offers, and the plainest source: a table of posts, with images beside it."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, model_validator

from firstlight.core.errors import BadInputError, Problem
from firstlight.core.fields import Identifier, PastMoment, Paths, Record, Text
from firstlight.core.layout import PLAIN, Layout
from firstlight.core.media import SCOPES as MEDIA_SCOPES
from firstlight.core.tables import Row, read_table


def _platform(name: str) -> str:
    # It is stored in the clear, and an unquoted comma can push half of a post into this column.
    if not re.fullmatch(r"[\w.+-]{1,32}", name):
        raise ValueError("must be one word, such as reddit")
    return unicodedata.normalize("NFKC", name).lower().rstrip(".")


class OwnPost(Record):
    """A post in a file that is all one participant's, so it need not name them."""

    participant_id: Identifier | None = None
    post_id: Identifier
    created_at: PastMoment
    text: Text
    platform: Annotated[Identifier, AfterValidator(_platform)] = "unspecified"
    edited_at: PastMoment | None = None
    media: Paths = ()

    @model_validator(mode="before")
    @classmethod
    def _images_need_no_text(cls, cells: dict[str, Any]) -> dict[str, Any]:
        """Unless the row has other fields: then its words may be under one of their names."""
        plain = cells.get("media") and cells.keys() <= cls.model_fields.keys()
        return {"text": "", **cells} if plain else cells

    @model_validator(mode="before")
    @classmethod
    def _a_title_is_part_of_the_post(cls, cells: dict[str, Any]) -> dict[str, Any]:
        title, text = cells.get("title"), cells.get("text", 0)
        if not (isinstance(title, str) and isinstance(text, str | None)):
            return cells
        starts_with_it = (text or "").lstrip().startswith(title.strip())
        return cells if starts_with_it else cells | {"text": f"{title}\n{text or ''}".strip()}

    @property
    def written_at(self) -> datetime:
        return self.edited_at or self.created_at

    @property
    def scopes(self) -> list[str]:
        """The scopes that its content may fall under. Only a file's content tells its kind."""
        if not self.media:
            return ["text"]
        return ["text", *MEDIA_SCOPES] if self.text.strip() else [*MEDIA_SCOPES]


class Post(OwnPost):
    participant_id: Identifier


class PartialPost(Post):
    """Its source lacks its pictures, so it must not replace a copy that has them."""


@dataclass(frozen=True, repr=False)
class Deleted:
    """A post that its author has deleted on its platform."""

    participant_id: str
    platform: str
    post_id: str


@dataclass(frozen=True)
class LeftOut:
    """Something in an export that is not to be taken, such as a repost."""

    what: str


Offered = Row[Post] | Deleted | LeftOut | Problem


def media_of(path: Path, participant_id: str | None = None) -> set[Path]:
    """The files under its folder that a posts file names."""
    rows = (row for row in read_posts(path, participant_id) if isinstance(row, Row))
    named = (
        Path(os.path.normpath(path.parent / each)) for row in rows for each in row.record.media
    )
    # os.path answers no, where pathlib raises, for a cell too long to be a file's name.
    inside = (file for file in named if os.path.isfile(file))  # noqa: PTH113
    return {file for file in inside if file.resolve().is_relative_to(path.parent.resolve())}


def read_posts(
    path: Path, participant_id: str | None = None, layout: Layout = PLAIN
) -> Iterator[Row[Post] | Problem]:
    if strange := layout.columns.keys() - Post.model_fields.keys() - {"title"}:
        raise BadInputError(f"the mapping names {min(strange)}, which is no field of a post")
    if participant_id is None:
        yield from read_table(path, Post, layout)
        return
    for row in read_table(path, OwnPost, layout):
        if isinstance(row, Problem):
            yield row
        elif row.record.participant_id not in (None, participant_id):
            yield Problem(
                row.place, "participant_id names someone other than the given participant"
            )
        else:
            fields: dict[str, Any] = dict(row.record) | {"participant_id": participant_id}
            yield Row(row.place, Post.model_construct(**fields))
