"""A post's content at each step on the way to its scores."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from firstlight.core.clips import Clip

CONDITIONS = ("depression", "stress", "anxiety", "suicide_risk", "self_harm")
NOT_IN_ENGLISH = "not in English"
QUOTED = "> "  # starts each line of a prepared text that is another person's
PLACEHOLDER = re.compile(r"<(?:EMAIL|LINK|HANDLE|PHONE|PERSON|PLACE|SCHOOL|ADDRESS)>")


@dataclass(frozen=True, repr=False)
class Content:
    """What a participant wrote, photographed and said, before it is anonymized."""

    text: str
    images: tuple[bytes, ...] = ()
    faces: bool = False  # whether an expression may be read
    known: tuple[str, ...] = ()  # the writer's own name, and @handles
    sounds: tuple[bytes, ...] = ()

    @classmethod
    def of(
        cls, text: str, images: Sequence[bytes], clips: Sequence["Clip"], **more: Any
    ) -> "Content":
        """A video's frames are read as images."""
        frames = (frame for clip in clips for frame in clip.frames)
        sounds = tuple(clip.sound for clip in clips if clip.sound)
        return cls(text, (*images, *frames), sounds=sounds, **more)


class MediaPart(BaseModel):
    """Anonymized words about an image or a sound: what it shows, says, or is taken to mean."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["caption", "ocr", "transcript", "reading"]
    index: int
    text: str


class PreparedPost(BaseModel):
    """What a scorer sees: cleaned, anonymized and described."""

    model_config = ConfigDict(frozen=True)

    text: str
    media: tuple[MediaPart, ...] = ()
    features: dict[str, list[list[float]]] = {}  # a vector for each image, or each utterance

    @property
    def observed(self) -> list[MediaPart]:
        """A figurative reading is a guess, and only a model that was trained on them sees one."""
        return [part for part in self.media if part.kind != "reading"]

    @property
    def all_words(self) -> str:
        return "\n".join([self.text, *(part.text for part in self.observed)]).strip()

    def without_quotations(self) -> tuple["PreparedPost", str]:
        """The post with only its writer's own lines, and the lines that it quotes."""
        lines = self.text.split("\n")
        quoted = [line.removeprefix(QUOTED) for line in lines if line.startswith(QUOTED)]
        if not quoted:
            return self, ""
        text = "\n".join(line for line in lines if not line.startswith(QUOTED))
        own = self.model_copy(update={"text": text})
        return (self, "") if own.empty else (own, "\n".join(quoted))

    @property
    def empty(self) -> bool:
        """Punctuation, digits and placeholders alone say nothing. Emoji do."""
        kinds = map(unicodedata.category, PLACEHOLDER.sub("", self.text))
        return not (self.media or any(k[0] == "L" or k == "So" for k in kinds))
