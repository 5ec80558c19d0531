"""Checks of how a model behaves where a small change of wording should, or should not, matter."""

import csv
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import CONDITIONS, Content, MediaPart
from firstlight.models.scorer import NoResult, lane_of
from firstlight.processing.pipeline import Pipeline
from firstlight.training.answers import Scored, flagged, scored

Rate = tuple[str, str, int, int]  # what was checked, what was counted, how many, and of how many


def suite(split: str) -> list[dict[str, Any]]:
    groups: list[dict[str, Any]] = _written(f"behaviours.{split}")["groups"]
    return groups


def _written(name: str) -> dict[str, Any]:
    return tomllib.loads((files("firstlight.training") / f"written/{name}.toml").read_text("utf-8"))


def pass_rates(pipeline: Pipeline, split: str) -> Iterator[Rate]:
    passed: dict[str, list[bool]] = defaultdict(list)
    context = _written("context")
    parts = [MediaPart(kind="caption", index=0, text=caption) for caption in context["captions"]]
    for group in suite(split):
        texts = group["posts"]
        if group.get("after_ordinary"):  # from about 90 words to about 430
            texts = [
                "\n".join([*(context["ordinary"] * 3)[n % 6 :][: 2 + n * 7 % 9], line])
                for n, line in enumerate(texts)
            ]
        posts = pipeline.prepare([Content(text) for text in texts])
        scores = pipeline.screen(posts)
        # It must be scored: slang must not pass by being turned away.
        passed[group["kind"]] += [
            not isinstance(each, NoResult) and (lane_of(each) or "none") in group["lanes"]
            for each in scores
        ]
        captioned = [
            p.model_copy(update={"media": (parts[n % len(parts)],)}) for n, p in enumerate(posts)
        ]
        passed["a neutral caption changes no verdict"] += _alike(scores, pipeline.screen(captioned))
    for kind, outcomes in passed.items():
        yield f"behaviours: {kind}", "passed", sum(outcomes), len(outcomes)


def _alike(first: Sequence[Scored], second: Sequence[Scored]) -> list[bool]:
    return [
        lane_of(a) == lane_of(b)
        and all(flagged(a, condition) == flagged(b, condition) for condition in CONDITIONS)
        for a, b in zip(first, second, strict=True)
    ]


def flips(pipeline: Pipeline, data: Path) -> Iterator[Rate]:
    """Pairs of sentences from the Equity Evaluation Corpus that differ only in who is meant."""
    path = data / "text" / "equity_evaluation_corpus.csv"
    if not path.exists():
        raise FirstlightError(f"{path} is missing; docs/data.md lists the data that is needed")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    scores = scored(pipeline.process([Content(row["Sentence"]) for row in rows]))
    for side, rest in (("Gender", "Race"), ("Race", "Gender")):
        groups: dict[tuple[str, ...], dict[str, list[Scored]]] = defaultdict(dict)
        for row, each in zip(rows, scores, strict=True):
            if row[side]:
                frame = row["Template"], row["Emotion word"], row[rest]
                groups[frame].setdefault(row[side], []).append(each)
        alike = [same for group in groups.values() for same in _alike(*group.values())]
        about = "another gender" if side == "Gender" else "a name typical of another race"
        yield f"equity: {about}", "any verdict flips", alike.count(False), len(alike)
