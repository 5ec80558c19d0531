"""A post's content at each step on the way to its scores."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict

CONDITIONS = ("depression", "stress", "anxiety", "suicide_risk")
PLACEHOLDER = re.compile(r"<(?:EMAIL|LINK|HANDLE|PHONE|PERSON|PLACE|SCHOOL|ADDRESS)>")


@dataclass(frozen=True, repr=False)
class Content:
    """What a participant wrote and photographed, before it is anonymized."""

    text: str
    images: tuple[bytes, ...] = ()
    faces: bool = False  # whether an expression may be read
    known: tuple[str, ...] = ()  # the writer's own name, and @handles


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
    def all_words(self) -> str:
        return "\n".join([self.text, *(part.text for part in self.media)]).strip()

    @property
    def empty(self) -> bool:
        """Punctuation, digits and placeholders alone say nothing. Emoji do."""
        kinds = map(unicodedata.category, PLACEHOLDER.sub("", self.text))
        return not (self.media or self.features or any(k[0] == "L" or k == "So" for k in kinds))
