"""The source for posts files: JSON Lines or CSV, with images under the file's folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, model_validator

from firstlight.core.errors import Problem
from firstlight.core.fields import Identifier, PastMoment, Paths, Record, Text
from firstlight.core.tables import Row, read_table


class OwnPost(Record):
    """A post in a file that is all one participant's, so it need not name them."""

    participant_id: Identifier | None = None
    post_id: Identifier
    created_at: PastMoment
    text: Text
    platform: Annotated[Identifier, AfterValidator(str.lower)] = "unspecified"
    edited_at: PastMoment | None = None
    media: Paths = ()

    @model_validator(mode="before")
    @classmethod
    def _images_need_no_text(cls, cells: dict[str, Any]) -> dict[str, Any]:
        return {"text": "", **cells} if cells.get("media") else cells

    @property
    def scopes(self) -> list[str]:
        """The scopes that its content falls under."""
        if not self.media:
            return ["text"]
        return ["text", "images"] if self.text.strip() else ["images"]


class Post(OwnPost):
    participant_id: Identifier


def read_posts(path: Path, participant_id: str | None = None) -> Iterator[Row[Post] | Problem]:
    if participant_id is None:
        yield from read_table(path, Post)
        return
    for row in read_table(path, OwnPost):
        if isinstance(row, Problem):
            yield row
        elif row.record.participant_id not in (None, participant_id):
            yield Problem(
                row.place, "participant_id names someone other than the given participant"
            )
        else:
            fields = dict(row.record) | {"participant_id": participant_id}
            yield Row(row.place, Post.model_construct(**fields))
