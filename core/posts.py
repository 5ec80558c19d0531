"""A post's content at each step on the way to its scores."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict

CONDITIONS = ("depression", "stress", "anxiety", "suicide_risk")


@dataclass(frozen=True, repr=False)
class Content:
    """What a participant wrote and photographed, before it is anonymized."""

    text: str
    images: tuple[bytes, ...] = ()
    faces: bool = False  # whether an expression may be read


class MediaPart(BaseModel):
    """Anonymized words about one of a post's media: what it shows, or what is written in it."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["caption", "ocr"]
    index: int
    text: str


class PreparedPost(BaseModel):
    """What a scorer sees: cleaned, anonymized and described."""

    model_config = ConfigDict(frozen=True)

    text: str
    media: tuple[MediaPart, ...] = ()
    features: dict[str, tuple[float, ...]] = {}

    @property
    def empty(self) -> bool:
        return not (self.text or self.media or self.features)
