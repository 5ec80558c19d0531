"""The public text sets, as passages that are labelled by what they say.

A set's own label mostly tells where a post was found, and is not learned. Dreaddit's is: its raters
judged the words.
"""

import csv
import hashlib
import json
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from firstlight.core.errors import FirstlightError
from firstlight.training import rubric
from firstlight.training.rubric import SEVERITY, Labels

Row = dict[str, Any]

SOURCES = (
    "dreaddit",
    "suicide_watch",
    "short_posts",
    "reddit_27_communities",
    "interpersonal_risk",
    "pirina_depression",
    "ltedi_depression",
    "low_communities",
    "anxiety_communities",
    "happy_moments",
    "goemotions",
    "sad_stressors",
)
# Never trained on, to show how the model does on collectors that are new to it.
UNSEEN = ("sdcnl", "everyday_posts")

_LABELS = "labels/passages.csv"
_ORDINARY: dict[str, tuple[str | None, ...]] = {
    "goemotions": (None,),
    "happy_moments": (None,),
    "sad_stressors": (None,),
    "short_posts": ("irony", "emotion"),
}


@dataclass(frozen=True, repr=False)
class Labelled:
    text: str
    labels: Labels
    weight: float = 1  # in calibration, so that a person's many posts can count as one


def read_rows(data: Path, name: str, split: str | None) -> list[Row]:
    path = data / "text" / f"{name}.jsonl"
    if not path.exists():
        raise FirstlightError(f"{path} is missing; docs/data.md lists the data that is needed")
    with path.open(encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if split in (row["split"], None)]


def post_id(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def passages(data: Path, name: str, split: str) -> list[tuple[Row, Labelled]]:
    """A set's labelled passages, each with its post. The data folder may bring its own labels."""
    own, shipped = data / _LABELS, files("firstlight.training") / _LABELS
    marks = defaultdict(list)
    with (own if own.is_file() else shipped).open(encoding="utf-8") as lines:
        for its_set, post, start, end, its_split, label in csv.reader(lines):
            if (its_set, its_split) == (name, split):
                marks[post].append((slice(int(start), int(end)), label))
    return [
        (row, Labelled(row["text"][span], rubric.parse(label)))
        for row in (read_rows(data, name, None) if marks else ())
        for span, label in marks.pop(post_id(row["text"]), ())
    ]


def _rated(row: Row) -> Labels:
    labels = {"stress": row["stress"]}
    if row.get("depression_severity") in SEVERITY.labels:
        labels |= rubric.steps(SEVERITY, SEVERITY.labels.index(row["depression_severity"]))
    return labels


def load(data: Path, split: str, names: tuple[str, ...] = SOURCES) -> dict[str, list[Labelled]]:
    """The labelled passages of each set, less any post that a model is measured on."""
    measured, sets = _measured(data), {}
    for name in names:
        found = {each.text: (row, each.labels) for row, each in passages(data, name, split)}
        if name == "dreaddit":
            found = {
                row["text"]: (row, found.get(row["text"], (row, {}))[1] | _rated(row))
                for row in read_rows(data, name, split)
            }
        sets[name] = [
            Labelled(text, labels)
            for text, (row, labels) in found.items()
            if measured.isdisjoint(map(_fingerprint, (text, row["text"])))
        ]
    return sets


def ordinary_posts(data: Path, split: str) -> list[str]:
    """Short posts from sets that were not collected for their risk. Nobody has labelled most."""
    measured = () if split == "test" else _measured(data)
    return [
        row["text"]
        for name, sources in _ORDINARY.items()
        for row in read_rows(data, name, split)
        if row.get("source") in sources and _fingerprint(row["text"]) not in measured
    ]


def is_everyday(name: str, row: Row) -> bool:
    """Whether it is from r/CasualConversation or r/teenagers."""
    return name == "everyday_posts" or (name == "suicide_watch" and not row["suicide_risk"])


def states_risk(labels: Labels) -> bool:
    return any(labels.get(name) for name in ("suicide_risk", "self_harm", "abuse"))


def _measured(data: Path) -> set[str]:
    return _fingerprints(tuple((p, p.stat().st_mtime_ns) for p in (data / "text").glob("*.jsonl")))


@cache
def _fingerprints(paths: tuple[tuple[Path, int], ...]) -> set[str]:
    return {
        _fingerprint(row["text"])
        for path, _ in paths
        for row in read_rows(path.parents[1], path.stem, "test" if path.stem in SOURCES else None)
    }


def validation_sample(data: Path, names: tuple[str, ...] = SOURCES) -> list[Labelled]:
    """Stress and severity are calibrated to Dreaddit's raters alone."""
    rated = ("stress", *SEVERITY.outputs)
    rows = [
        Labelled(
            row.text, {k: v for k, v in row.labels.items() if name == "dreaddit" or k not in rated}
        )
        for name, each in load(data, "validation", names).items()
        for row in each
    ]
    return random.Random(0).sample(rows, len(rows))


def _fingerprint(text: str) -> str:
    """Collectors join titles to bodies in different ways, so only letters and digits count."""
    return re.sub(r"\W+", "", text.lower())[:200]
