"""What a meme model needs beside the words: a figurative reading, and the look of the image."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from firstlight.core.posts import MediaPart
from firstlight.models.captioner import Captioner
from firstlight.models.embedding import PictureEmbedder
from firstlight.models.scorer import Manifest
from firstlight.processing.describing import Draft, pictures
from firstlight.processing.expressions import without_expressions

QUESTIONS = {
    "cause": "This is a meme. What has happened, and what does that lead to? Answer in a sentence.",
    "metaphor": "This is a meme. What does the picture stand for, and what is its message?",
    "emotion": "This is a meme. How does the person who made it feel, and why?",
}
_BEYOND_THE_PICTURE = re.compile(
    r"\b(?:because|caus|lead|led|result|so that|due to|therefore|mean|impl|suggest|represent|symbol"
    r"|stand[s]? for|metaphor|iron(?:y|ic)|sarcas|satir|mock|jok|humor|critic|compar|message"
    r"|convey|should)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[a-z]{3,}")
_NEW_WORDS = 3


def is_figurative(reading: str, written: str) -> bool:
    """It must tell a cause, a meaning or a feeling, and do more than repeat the meme's words."""
    if len({*_WORD.findall(reading.lower())} - {*_WORD.findall(written.lower())}) < _NEW_WORDS:
        return False
    return bool(_BEYOND_THE_PICTURE.search(reading)) or without_expressions(reading) != reading


@dataclass(frozen=True)
class Readings:
    """Only of images that have words in them. A feeling may be told only under `faces`."""

    captioner: Captioner

    @property
    def manifest(self) -> Manifest:
        return {"readings": {**QUESTIONS, "filter": _BEYOND_THE_PICTURE.pattern}}

    def describe(self, drafts: Sequence[Draft]) -> None:
        asked = [
            (draft, part, image, question)
            for draft, index, image in pictures(drafts)
            for part in draft.parts
            if (part.kind, part.index) == ("ocr", index) and part.text
            for kind, question in QUESTIONS.items()
            if draft.content.faces or kind != "emotion"
        ]
        answers = self.captioner.ask([each[2] for each in asked], [each[3] for each in asked])
        for (draft, words, *_), answer in zip(asked, answers, strict=True):
            reading = answer if draft.content.faces else without_expressions(answer)
            if is_figurative(reading, words.text):
                draft.parts.append(MediaPart(kind="reading", index=words.index, text=reading))


@dataclass(frozen=True)
class Looks:
    """Of memes. Any other picture may be of the writer's face, and so needs `faces`."""

    embedder: PictureEmbedder

    @property
    def manifest(self) -> Manifest:
        return {"image_features": self.embedder.base.model_dump()}

    def describe(self, drafts: Sequence[Draft]) -> None:
        for draft, index, image in pictures(drafts):
            if draft.content.faces or any(
                p.text for p in draft.parts if (p.kind, p.index) == ("ocr", index)
            ):
                draft.features.setdefault("image", []).append(self.embedder.embed(image))
