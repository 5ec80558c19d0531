"""The one route from content to scores, for the worker, `score`, training and evaluation."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from PIL import Image

from firstlight.core.errors import FirstlightError
from firstlight.core.images import decode
from firstlight.core.posts import Content, MediaPart, PreparedPost
from firstlight.models.binary import digest
from firstlight.models.captioner import Captioner
from firstlight.models.names import NameTagger
from firstlight.models.ocr import WordReader
from firstlight.models.scorer import Manifest, NoResult, Result, Scorer, Scores
from firstlight.processing import anonymize, clean, expressions

# The most that a caller hands over at once.
BATCH_POSTS = 256
BATCH_IMAGES = 18

Post = TypeVar("Post", Content, PreparedPost)

NOTHING_TO_SCORE = NoResult("no words of the author's own")


@dataclass(frozen=True, repr=False)
class Screened:
    post: PreparedPost
    scores: Scores | NoResult

    @property
    def flagged(self) -> dict[str, Result]:
        results = {} if isinstance(self.scores, NoResult) else self.scores
        return {n: each for n, each in results.items() if isinstance(each, Result) and each.flagged}

    @property
    def at_risk(self) -> bool:
        return "suicide_risk" in self.flagged


@dataclass(frozen=True)
class Failure:
    """A post that broke a step. The error's own message is dropped: it might quote the post."""

    reason: str


@dataclass(frozen=True)
class Preparer:
    tagger: NameTagger
    captioner: Captioner
    reader: WordReader

    @property
    def manifest(self) -> Manifest:
        return {
            "cleaner": clean.VERSION,
            "anonymizer": {"patterns": anonymize.VERSION, "names": dict(self.tagger.manifest)},
            "captioner": {**self.captioner.manifest, "expression_filter": expressions.VERSION},
            "ocr": dict(self.reader.manifest),
        }

    def prepare(self, posts: Sequence[Content]) -> list[PreparedPost]:
        """Clean each post, describe its images, and anonymize all the words."""
        cleaned = [clean.clean(post.text) for post in posts]
        texts = anonymize.anonymize(cleaned, self.tagger, [post.known for post in posts])
        return [
            PreparedPost(text=text, media=tuple(media))
            for text, media in zip(texts, self._describe(posts), strict=True)
        ]

    def _describe(self, posts: Sequence[Content]) -> list[list[MediaPart]]:
        places = [(i, number) for i, post in enumerate(posts) for number in range(len(post.images))]
        images = [decode(posts[i].images[number]) for i, number in places]
        captions = self.captioner.caption(images, [posts[i].faces for i, _ in places])
        parts: list[list[MediaPart]] = [[] for _ in posts]
        for (i, number), image, caption in zip(places, images, captions, strict=True):
            if not posts[i].faces:
                caption = expressions.without_expressions(caption)
            raw = [clean.repair(self.reader.read(image)), clean.repair(caption)]
            words, caption = anonymize.anonymize(raw, self.tagger, [posts[i].known] * 2)
            if words:
                parts[i].append(MediaPart(kind="ocr", index=number, text=words))
            if caption:
                parts[i].append(MediaPart(kind="caption", index=number, text=caption))
        return parts


@dataclass(frozen=True)
class Pipeline:
    preparer: Preparer
    scorer: Scorer

    @cached_property
    def manifest(self) -> Manifest:
        return {**self.preparer.manifest, "scorer": dict(self.scorer.manifest)}

    @cached_property
    def version(self) -> str:
        """Changes when anything that shapes a score does. It goes wherever a score goes."""
        return digest(self.manifest) + ("" if self.scorer.calibrated else "-uncalibrated")

    def prepare(self, posts: Sequence[Content]) -> list[PreparedPost]:
        return self.preparer.prepare(posts)

    def screen(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        scored = iter(self.scorer.score([post for post in posts if not post.empty]))
        return [NOTHING_TO_SCORE if post.empty else next(scored) for post in posts]

    def process(self, posts: Sequence[Content]) -> list[Screened | Failure]:
        """Prepare and screen. A post that breaks a step fails alone; a broken step raises."""
        with_image = any(post.images for post in posts)
        return self._alone_if_need_be(self.prepare, posts, with_image)

    def rescreen(self, posts: Sequence[PreparedPost]) -> list[Screened | Failure]:
        """The same, for posts that were prepared earlier."""
        return self._alone_if_need_be(list, posts, with_image=False)

    def _alone_if_need_be(
        self,
        prepare: Callable[[Sequence[Post]], list[PreparedPost]],
        posts: Sequence[Post],
        with_image: bool,
    ) -> list[Screened | Failure]:
        try:
            prepared = prepare(posts)
            return list(map(Screened, prepared, self.screen(prepared)))
        except FirstlightError:
            raise
        except Exception as error:
            failure = Failure(f"processing raised {type(error).__name__}")
        self.try_plain_post(with_image)
        if len(posts) == 1:
            return [failure]
        halves = posts[: len(posts) // 2], posts[len(posts) // 2 :]
        return [
            each for half in halves for each in self._alone_if_need_be(prepare, half, with_image)
        ]

    def try_plain_post(self, with_image: bool) -> None:
        """If this fails too, the models are at fault, and their message is safe to show."""
        blank = io.BytesIO()
        Image.new("RGB", (64, 64)).save(blank, "JPEG")
        try:
            self.screen(self.prepare([Content("Hello.", (blank.getvalue(),) * with_image)]))
        except FirstlightError:
            raise
        except Exception as error:
            raise FirstlightError(f"the models cannot run: {error!r}") from error
