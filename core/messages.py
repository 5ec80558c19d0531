"""The sealed message that carries one post, media included, through Kafka and the inbox."""

import io
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from firstlight.core.clips import Clip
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
    clip_sizes: tuple[tuple[int, ...], ...] = ()  # of each clip's sound, and then its frames


@dataclass(frozen=True, repr=False)
class Message:
    """Inside the seal: one line of JSON, then the images and the clips end to end."""

    header: Header
    text: str
    images: tuple[bytes, ...]
    clips: tuple[Clip, ...] = ()

    @property
    def media_load(self) -> int:
        """The work of describing it, in images. A minute of sound counts as several."""
        return len(self.images) + sum(len(c.parts) + len(c.sound) // 2**16 for c in self.clips)

    def seal(self, key: DataKey) -> bytes:
        head = _Head(
            header=self.header,
            text=self.text,
            image_sizes=tuple(map(len, self.images)),
            clip_sizes=tuple(tuple(map(len, clip.parts)) for clip in self.clips),
        )
        parts = [*self.images, *(part for clip in self.clips for part in clip.parts)]
        return key.seal("post", b"".join([head.model_dump_json().encode(), b"\n", *parts]))

    @classmethod
    def open(cls, key: DataKey, sealed: bytes) -> Self:
        plain = io.BytesIO(key.open("post", sealed))
        try:
            head = _Head.model_validate_json(plain.readline())
        except ValidationError:
            raise BadInputError("is sealed, but holds no post") from None
        images = tuple(map(plain.read, head.image_sizes))
        clips = (Clip(plain.read(s[0]), tuple(map(plain.read, s[1:]))) for s in head.clip_sizes)
        return cls(head.header, head.text, images, tuple(clips))
