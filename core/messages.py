"""The sealed message that carries one post, images included, through Kafka and the inbox."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from firstlight.core.errors import BadInputError
from firstlight.core.sealing import DataKey

MAX_BYTES = 8 * 2**20


class Header(BaseModel):
    """What the database may know of a post. The three ids are keyed hashes."""

    model_config = ConfigDict(frozen=True)

    post: UUID
    digest: UUID
    words: UUID
    platform: str
    posted_at: AwareDatetime
    written_at: AwareDatetime
    whole: bool
    scopes: tuple[str, ...]


class _Head(BaseModel):
    header: Header
    text: str
    image_sizes: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Message:
    """Inside the seal: one line of JSON, then the images end to end."""

    header: Header
    text: str
    images: tuple[bytes, ...]

    def seal(self, key: DataKey) -> bytes:
        head = _Head(header=self.header, text=self.text, image_sizes=tuple(map(len, self.images)))
        return key.seal("post", b"".join([head.model_dump_json().encode(), b"\n", *self.images]))

    @classmethod
    def open(cls, key: DataKey, sealed: bytes) -> Self:
        line, _, rest = key.open("post", sealed).partition(b"\n")
        try:
            head = _Head.model_validate_json(line)
        except ValidationError:
            raise BadInputError("is sealed, but holds no post") from None
        bounds = pairwise(accumulate(head.image_sizes, initial=0))
        return cls(head.header, head.text, tuple(rest[start:stop] for start, stop in bounds))
