"""What turns a post's media into words and features. A new kind of description is one class."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from PIL import Image

from firstlight.core.images import decode
from firstlight.core.posts import Content, MediaPart
from firstlight.models.captioner import Captioner
from firstlight.models.faces import FaceReader
from firstlight.models.ocr import WordReader
from firstlight.models.scorer import Manifest
from firstlight.models.speech import Listener
from firstlight.processing import expressions

_ALL_TEXT = 30  # words. Such an image is a screenshot, and its caption would only say so
# A phone's clock, its battery and a count of likes are not the writer's words, and sway a score.
_CHROME = re.compile(
    r"^(?:[\d .,:%/]|\b(?:[AP]M|LTE)\b|(?<=\d)(?:[GKM]|[AP]M)\b)+(?:\n|$)", re.MULTILINE
)
_WRAPPED = re.compile(r"(?<=[a-z,])\n(?=[a-z.,]|I\b)|(?<=\bI)\n")


@dataclass(repr=False)
class Draft:
    """What is known so far of one post. Its words are not yet anonymized."""

    content: Content
    parts: list[MediaPart] = field(default_factory=list)
    features: dict[str, list[list[float]]] = field(default_factory=dict)


class Describer(Protocol):
    @property
    def manifest(self) -> Manifest:
        """Under names of its own, everything that shapes its descriptions."""

    def describe(self, drafts: Sequence[Draft]) -> None:
        """Add to each draft. Its models should load only when there is something to describe."""


def pictures(drafts: Sequence[Draft]) -> Iterator[tuple[Draft, int, Image.Image]]:
    for draft in drafts:
        for index, image in enumerate(draft.content.images):
            yield draft, index, decode(image)


@dataclass(frozen=True)
class Pictures:
    """The words in each image, and a caption. Only under `faces` may that tell an expression."""

    captioner: Captioner
    reader: WordReader
    faces: FaceReader | None = None

    @property
    def manifest(self) -> Manifest:
        rules = {"expression_filter": expressions.VERSION, "all_text": _ALL_TEXT}
        return {
            "captioner": {**self.captioner.manifest, **rules},
            "ocr": {**self.reader.manifest, "left_out": _CHROME.pattern},
            **({"faces": dict(self.faces.manifest)} if self.faces else {}),
        }

    def describe(self, drafts: Sequence[Draft]) -> None:
        wanted = []
        for draft, index, image in pictures(drafts):
            words = _WRAPPED.sub(" ", _CHROME.sub("", self.reader.read(image))).strip()
            draft.parts.append(MediaPart(kind="ocr", index=index, text=words))
            if len(words.split()) < _ALL_TEXT:
                wanted.append((draft, index, image))
        captions = self.captioner.caption(
            [image for *_, image in wanted], [draft.content.faces for draft, *_ in wanted]
        )
        for (draft, index, image), caption in zip(wanted, captions, strict=True):
            if not draft.content.faces:
                caption = expressions.without_expressions(caption)
            elif self.faces and (expression := self.faces.read(image)):
                caption = f"{caption.rstrip('. ')}. The face's expression is: {expression}."
            draft.parts.append(MediaPart(kind="caption", index=index, text=caption))


@dataclass(frozen=True)
class Speech:
    """What is said. How it sounds is kept only for a model that was trained on that."""

    listener: Listener
    with_features: bool = False

    @property
    def manifest(self) -> Manifest:
        return {"speech": {**self.listener.manifest, "features": self.with_features}}

    def describe(self, drafts: Sequence[Draft]) -> None:
        for draft in drafts:
            for index, sound in enumerate(draft.content.sounds):
                heard = self.listener.hear(sound)
                draft.parts.append(MediaPart(kind="transcript", index=index, text=heard.text))
                if self.with_features and heard.utterances:
                    draft.features.setdefault("audio", []).extend(heard.utterances)
