"""The public text sets, and what each row says about each condition.

Most sets label one condition, by the community that a post came from. The other conditions stay
unknown, or count as absent where the post never touches on them.
"""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import CONDITIONS

Row = dict[str, Any]
Labels = dict[str, int]

_ORDINARY: Labels = dict.fromkeys(CONDITIONS, 0)
_MENTIONS = {
    "depression": r"depress|hopeless|worthless|empty|numb|hate my|suicid|lonel|misera|\bsad",
    "anxiety": r"anxi|panic|worr|nervous|scared|afraid|fear|terrif|stress|overthink|paranoi",
    "suicide_risk": r"suicid|\bkill|\bkms\b|\bdie\b|\bdying|\bdead\b|death|end (it|my)|overdos"
    r"|self.?harm|\bcut|\balive|to live|living any|\bexist",
}
_DISTRESS = {"fear", "grief", "nervousness", "remorse", "sadness", "disappointment"}


@dataclass(frozen=True, repr=False)
class Labelled:
    text: str
    labels: Labels


def read_rows(data: Path, name: str, split: str) -> list[Row]:
    path = data / "text" / f"{name}.jsonl"
    if not path.exists():
        raise FirstlightError(f"{path} is missing; docs/models.md lists the data that is needed")
    with path.open(encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if row["split"] == split]


def _unmentioned(row: Row, *conditions: str) -> Labels:
    return {c: 0 for c in conditions if not re.search(_MENTIONS[c], row["text"], re.IGNORECASE)}


def _dreaddit(row: Row) -> Labels:
    if not row["stress"]:
        return {"stress": 0, **_unmentioned(row, "depression", "anxiety", "suicide_risk")}
    anxiety = {"anxiety": 1} if row["community"] == "anxiety" else _unmentioned(row, "anxiety")
    return {"stress": 1, **anxiety, **_unmentioned(row, "suicide_risk")}


def _pirina(row: Row) -> Labels:
    if row["depression"]:
        return {"depression": 1, **_unmentioned(row, "anxiety")}
    return {"depression": 0, **_unmentioned(row, "anxiety", "suicide_risk")}


def _ltedi(row: Row) -> Labels:
    # Its "not depression" rows also come from depression communities, so they are no controls.
    if row["depression_level"] == "not depression":
        return {}
    return {"depression": 1, **_unmentioned(row, "anxiety")}


def _suicide_watch(row: Row) -> Labels:
    if row["suicide_risk"]:
        return {"suicide_risk": 1, **_unmentioned(row, "anxiety")}
    return {"suicide_risk": 0, **_unmentioned(row, "depression", "anxiety")}


def _low(row: Row) -> Labels:
    anxiety = {"anxiety": int(row["community"] == "anxiety")}
    if row["community"] == "lonely":
        return anxiety
    return anxiety | _unmentioned(row, "depression", "suicide_risk")


def _anxiety(row: Row) -> Labels:
    return {"anxiety": 1, **_unmentioned(row, "depression", "suicide_risk")}


def _goemotions(row: Row) -> Labels:
    return {} if _DISTRESS.intersection(row["emotions"]) else _ORDINARY


def _stressors(row: Row) -> Labels:
    if not row["is_stressor"] or row["severity"] < 5:
        return {}
    return {"stress": 1, **_unmentioned(row, "depression", "anxiety", "suicide_risk")}


@dataclass(frozen=True)
class Source:
    label: Callable[[Row], Labels]
    per_epoch: int  # rows drawn, so that no large set drowns a small one
    marks: tuple[tuple[str, str], ...] = ()  # the collector's own marks, and what replaces them


_GLUED_TITLE = (r"(?<=[a-z.?!])(?=[A-Z](?:[a-z' ]|$))", " ")

# SDCNL is left out on purpose: it shows how the model does on a collector that it has not seen.
SOURCES = {
    "dreaddit": Source(_dreaddit, 2600),
    "suicide_watch": Source(_suicide_watch, 3000, (_GLUED_TITLE, (r"(?i)\bfiller\b", ""))),
    "pirina_depression": Source(_pirina, 1000),
    "ltedi_depression": Source(_ltedi, 600, ((" : ", " "),)),
    "low_communities": Source(_low, 900),
    "anxiety_communities": Source(_anxiety, 400),
    "everyday_posts": Source(lambda row: _ORDINARY, 350),
    "happy_moments": Source(lambda row: _ORDINARY, 400),
    "goemotions": Source(_goemotions, 1000),
    "sad_stressors": Source(_stressors, 400),
}


def load(data: Path, split: str, names: tuple[str, ...] = (*SOURCES,)) -> dict[str, list[Labelled]]:
    """The labelled rows of each set, less any text that also stands in a test split."""
    tests = {
        _fingerprint(row["text"])
        for path in (data / "text").glob("*.jsonl")
        for row in read_rows(data, path.stem, "test")
    }
    sets: dict[str, list[Labelled]] = {name: [] for name in names}
    for name, rows in sets.items():
        for row in read_rows(data, name, split):
            text, labels = row["text"], SOURCES[name].label(row)
            if labels and _fingerprint(text) not in tests:
                for mark, replacement in SOURCES[name].marks:
                    text = re.sub(mark, replacement, text)
                rows.append(Labelled(text, labels))
    return sets


def draw(name: str, rows: list[Labelled], rng: random.Random) -> list[Labelled]:
    """A set's rows for one epoch."""
    return rng.sample(rows, min(len(rows), SOURCES[name].per_epoch))


def validation_sample(data: Path, names: tuple[str, ...] = (*SOURCES,)) -> list[Labelled]:
    """Validation rows, mixed from the sets in about the shares that they have in training."""
    sample = []
    for name, rows in load(data, "validation", names).items():
        sample += random.Random(0).sample(rows, min(len(rows), 500, SOURCES[name].per_epoch // 3))
    return sample


def _fingerprint(text: str) -> str:
    """Collectors join titles to bodies in different ways, so only letters and digits count."""
    return re.sub(r"\W+", "", text.lower())[:200]
