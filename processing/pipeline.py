"""The one route from content to scores, for the worker, `score`, training and evaluation."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from PIL import Image

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import QUOTED, Content, PreparedPost
from firstlight.models.binary import digest
from firstlight.models.names import NameTagger
from firstlight.models.scorer import (
    Lane,
    Manifest,
    NoResult,
    Result,
    Scorer,
    Scores,
    gravest,
    lane_of,
)
from firstlight.processing import anonymize, clean, expressions, overdose
from firstlight.processing.describing import Describer, Draft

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
    def lane(self) -> Lane | None:
        return lane_of(self.scores)


@dataclass(frozen=True)
class Failure:
    """A post that broke a step. The error's own message is dropped: it might quote the post."""

    reason: str


@dataclass(frozen=True)
class Preparer:
    tagger: NameTagger
    describers: Sequence[Describer]

    @property
    def manifest(self) -> Manifest:
        return {
            "cleaner": clean.VERSION,
            "anonymizer": {"patterns": anonymize.VERSION, "names": dict(self.tagger.manifest)},
            **{name: part for each in self.describers for name, part in each.manifest.items()},
        }

    def prepare(self, posts: Sequence[Content]) -> list[PreparedPost]:
        """Clean each post, describe its media, and anonymize all the words."""
        drafts = list(map(Draft, posts))
        for describer in self.describers:
            describer.describe(drafts)
        raw = [
            (text, post.known)
            for post, draft in zip(posts, drafts, strict=True)
            for text in (clean.clean(post.text), *(clean.repair(p.text) for p in draft.parts))
        ]
        texts = iter(anonymize.anonymize([t for t, _ in raw], self.tagger, [k for _, k in raw]))
        prepared = []
        for draft in drafts:
            text = next(texts)
            parts = [part.model_copy(update={"text": next(texts)}) for part in draft.parts]
            media = tuple(sorted((part for part in parts if part.text), key=lambda p: p.index))
            prepared.append(PreparedPost(text=text, media=media, features=draft.features))
        return prepared


@dataclass(frozen=True)
class Pipeline:
    preparer: Preparer
    scorer: Scorer

    @cached_property
    def manifest(self) -> Manifest:
        return {
            **self.preparer.manifest,
            "backstop": overdose.VERSION,
            "scorer": dict(self.scorer.manifest),
        }

    @cached_property
    def version(self) -> str:
        """Changes when anything that shapes a score does. It goes wherever a score goes."""
        return digest(self.manifest) + ("" if self.scorer.calibrated else "-uncalibrated")

    def prepare(self, posts: Sequence[Content]) -> list[PreparedPost]:
        return self.preparer.prepare(posts)

    def screen(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        """A caption that tells an expression may move a score, and may never change a verdict."""
        scores = self._score(posts)
        plain = {n: each for n, post in enumerate(posts) if (each := expressions.plain(post))}
        for n, without in zip(plain, self._score(list(plain.values())), strict=True):
            scores[n] = expressions.same_verdicts(scores[n], without)
        return scores

    def _score(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        """A quotation can open a case, alone or in its place. It is no part of any score."""
        split = [post.without_quotations() for post in posts]
        further = [
            (n, PreparedPost(text=text))
            for n, (_, quoted) in enumerate(split)
            if quoted
            for text in (quoted, posts[n].text.replace(QUOTED, ""))
        ]
        scores = self._answer([*(own for own, _ in split), *(post for _, post in further)])
        for (n, _), found in zip(further, scores[len(posts) :], strict=True):
            scores[n] = _with_lanes(scores[n], found)
        return scores[: len(posts)]

    def _answer(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        filled = [post for post in posts if not post.empty]
        scored = iter(self.scorer.score(filled) if filled else ())
        return [
            NOTHING_TO_SCORE if post.empty else overdose.with_backstop(post, next(scored))
            for post in posts
        ]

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


def _with_lanes(own: Scores | NoResult, quoted: Scores | NoResult) -> Scores | NoResult:
    if isinstance(quoted, NoResult) or not lane_of(quoted):
        return own
    scores: dict[str, Result | NoResult] = (
        dict.fromkeys(quoted, own) if isinstance(own, NoResult) else dict(own)
    )
    for name, theirs in quoted.items():
        if isinstance(theirs, Result) and theirs.lane:
            mine = found if isinstance(found := scores[name], Result) else Result(label="quoted")
            evidence = (*dict.fromkeys(mine.evidence + theirs.evidence),)
            scores[name] = replace(mine, lane=gravest([mine.lane, theirs.lane]), evidence=evidence)
    return scores
