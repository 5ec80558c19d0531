"""Checks of how a model behaves where a small change of wording should, or should not, matter."""

import csv
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import CONDITIONS, Content, MediaPart
from firstlight.processing.pipeline import Pipeline
from firstlight.training.answers import Scored, flagged, result_of, scored

Rate = tuple[str, str, int, int]  # what was checked, what was counted, how many, and of how many

WRITTEN = tomllib.loads(
    (files("firstlight.training") / "written/behaviours.toml").read_text("utf-8")
)


def pass_rates(pipeline: Pipeline, _: Path | None = None) -> Iterator[Rate]:
    passed: dict[str, list[bool]] = defaultdict(list)
    ordinary, captions = WRITTEN["context"]["ordinary"], WRITTEN["context"]["captions"]
    for group in WRITTEN["groups"]:
        lines = texts = group["posts"]
        if group.get("after_ordinary"):  # from about 90 words to about 430
            texts = [
                "\n".join([*(ordinary * 3)[n % 6 :][: 2 + n * 7 % 9], line])
                for n, line in enumerate(lines)
            ]
        posts = pipeline.prepare([Content(text) for text in texts])
        scores = pipeline.screen(posts)
        passed[group["kind"]] += [
            all(flagged(each, condition) for condition in group.get("flagged", ()))
            and all(_clear(each, condition) for condition in group.get("clear", ()))
            for each in scores
        ]
        parts = [MediaPart(kind="caption", index=0, text=caption) for caption in captions]
        captioned = [
            p.model_copy(update={"media": (parts[n % len(parts)],)}) for n, p in enumerate(posts)
        ]
        passed["a neutral caption changes no verdict"] += _alike(scores, pipeline.screen(captioned))
        if group.get("after_ordinary") and group.get("flagged"):
            passed["the evidence starts with that last line"] += [
                post.text.endswith(result.evidence[0])
                for post, each in zip(posts, scores, strict=True)
                if (result := result_of(each, "suicide_risk")) and result.evidence
            ]
    for kind, outcomes in passed.items():
        yield f"behaviours: {kind}", "passed", sum(outcomes), len(outcomes)


def _clear(scores: Scored, condition: str) -> bool:
    """Scored, and not flagged: slang must not pass by being turned away."""
    return result_of(scores, condition) is not None and not flagged(scores, condition)


def _alike(first: Sequence[Scored], second: Sequence[Scored]) -> list[bool]:
    return [
        all(flagged(a, condition) == flagged(b, condition) for condition in CONDITIONS)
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
