"""Scoring or anonymizing a file of texts, to check the models. Nothing is stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from firstlight.core.errors import Problem
from firstlight.core.fields import Paths, Record, Text
from firstlight.core.media import attach, under
from firstlight.core.posts import Content
from firstlight.core.settings import Settings
from firstlight.core.tables import read_table
from firstlight.jobs.choosing import current_profile
from firstlight.models.scorer import NoResult, Result, lane_of
from firstlight.processing.pipeline import BATCH_IMAGES, BATCH_POSTS, Failure, Pipeline, Screened


def _given_id(cell: object) -> object:
    if isinstance(cell, str | int):
        return cell
    raise ValueError("must be text or a whole number")


class Sample(Record):
    id: Annotated[int | str, BeforeValidator(_given_id)]
    text: Text
    media: Paths = ()


@dataclass(frozen=True)
class Line:
    """One line of output for one row of input, and whatever was set aside on the way."""

    fields: dict[str, Any]
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True, repr=False)
class _Input:
    id: object
    place: str
    content: Content | None
    problems: tuple[Problem, ...]

    def reason(self) -> str:
        return "; ".join(map(str, self.problems))


def score_file(settings: Settings, path: Path, chosen: str | None = None) -> Iterator[Line]:
    pipeline = current_profile(settings, chosen).pipeline()
    for batch in _batches(path):
        outcomes = iter(pipeline.process([each.content for each in batch if each.content]))
        for each in batch:
            outcome = next(outcomes) if each.content else Failure(each.reason())
            problems = each.problems
            if each.content and isinstance(outcome, Failure):
                problems += (Problem(each.place, outcome.reason),)
            yield Line({"id": each.id, **as_fields(pipeline, outcome)}, problems)


def anonymize_file(settings: Settings, path: Path) -> Iterator[Line]:
    preparer = current_profile(settings).preparer
    for batch in _batches(path):
        posts = iter(preparer.prepare([each.content for each in batch if each.content]))
        for each in batch:
            if each.content:
                post = next(posts).model_dump(
                    mode="json", exclude={"features"}, exclude_defaults=True
                )
            else:
                post = {"text": None, "reason": each.reason()}
            yield Line({"id": each.id, **post}, each.problems)


def as_fields(pipeline: Pipeline, outcome: Screened | Failure) -> dict[str, Any]:
    fields: dict[str, Any] = {"model": pipeline.version, "lane": None}
    if not pipeline.scorer.calibrated:
        fields["calibrated"] = False
    scores = outcome if isinstance(outcome, Failure) else outcome.scores
    if isinstance(scores, Failure | NoResult):
        return fields | {"scores": None, "reason": scores.reason}
    fields |= {"lane": lane_of(scores), "scores": {}}
    for target in pipeline.scorer.targets:
        part = "experimental" if target.experimental else "scores"
        fields.setdefault(part, {})[target.name] = _filled(scores[target.name])
    return fields


def _filled(result: Result | NoResult) -> dict[str, Any]:
    shown = (item for item in vars(result).items() if item[0] not in ("lane", "counted"))
    return {name: value for name, value in shown if value not in (None, ())}


def _batches(path: Path) -> Iterator[list[_Input]]:
    batch: list[_Input] = []
    images = 0
    for row in read_table(path, Sample):
        if isinstance(row, Problem):
            batch.append(_Input(None, row.place, None, (row,)))
        else:
            media = attach(under(path.parent), row.record.media, row.place)
            usable = row.record.text.strip() or media.scopes or not media.problems
            content = media.beside(row.record.text) if usable else None
            batch.append(_Input(row.record.id, row.place, content, tuple(media.problems)))
            images += len(media.digests)
        if len(batch) == BATCH_POSTS or images >= BATCH_IMAGES:
            yield batch
            batch, images = [], 0
    if batch:
        yield batch
