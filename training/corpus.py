"""The public text sets, and what each row says about each condition.

Most sets label one condition, by the community that a post came from. The other conditions stay
unknown, or count as absent where the post never touches on them.
"""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import CONDITIONS
from firstlight.models.scorer import Target, outputs

Row = dict[str, Any]
Labels = dict[str, float]  # by output, from 0 to 1; an output that is absent is unknown

_LEVELS = ("minimum", "mild", "moderate", "severe")
SEVERITY = Target("depression_severity", "ordinal", _LEVELS, experimental=True)
TARGETS = (*map(Target, CONDITIONS), Target("ptsd", experimental=True), SEVERITY)
HEADS = outputs(TARGETS)

_ORDINARY: Labels = dict.fromkeys(HEADS, 0)
_MENTIONS = {
    "depression": r"depress|hopeless|worthless|empty|numb|hate my|suicid|lonel|misera|\bsad",
    "anxiety": r"anxi|panic|worr|nervous|scared|afraid|fear|terrif|stress|overthink|paranoi",
    "suicide_risk": r"suicid|\bkill|\bkms\b|\bdie\b|\bdying|\bdead\b|death|end (it|my)|overdos"
    r"|self.?harm|\bcut|\balive|to live|living any|\bexist",
    "ptsd": r"ptsd|trauma|flashback|nightmare|trigger|abus|rape|assault|molest|dissociat",
}
_ABOUT_ANOTHER = re.compile(
    r"^.{0,40}\b(friend|brother|sister|[bg]f|(boy|girl)friend|wife|husband|someone)\b"
    r".{0,40}(suicid|kill (him|her|them)sel)",
    re.IGNORECASE,
)
_DISTRESS = {"fear", "grief", "nervousness", "remorse", "sadness", "disappointment"}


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


def _unmentioned(row: Row, *conditions: str) -> Labels:
    return {c: 0 for c in conditions if not re.search(_MENTIONS[c], row["text"], re.IGNORECASE)}


def spelled_out(labels: Labels) -> Labels:
    """With a `severity` from 0 to 3 turned into its steps."""
    rest = {name: label for name, label in labels.items() if name != "severity"}
    if "severity" not in labels:
        return rest
    return rest | {step: int(labels["severity"] > n) for n, step in enumerate(SEVERITY.outputs)}


def _dreaddit(row: Row) -> Labels:
    labels = {"stress": row["stress"], **_unmentioned(row, "anxiety", "suicide_risk")}
    if row.get("depression_severity") in _LEVELS:
        labels["severity"] = _LEVELS.index(row["depression_severity"])
    if not row["stress"]:
        labels |= _unmentioned(row, "depression")
    elif row["community"] == "anxiety":
        labels["anxiety"] = 1
    if row["community"] != "ptsd":
        return labels | _unmentioned(row, "ptsd")
    return labels | ({"ptsd": 1} if row["stress"] or not _unmentioned(row, "ptsd") else {})


def _pirina(row: Row) -> Labels:
    if row["depression"]:
        return {"depression": 1, **_unmentioned(row, "anxiety", "ptsd")}
    return {"depression": 0, **_unmentioned(row, "anxiety", "suicide_risk", "ptsd")}


def _ltedi(row: Row) -> Labels:
    # Its "not depression" rows also come from depression communities, so they are no controls.
    if row["depression_level"] == "not depression":
        return {}
    severity = _LEVELS.index(row["depression_level"])
    return {"depression": 1, "severity": severity, **_unmentioned(row, "anxiety", "ptsd")}


def _suicide_watch(row: Row) -> Labels:
    rest = _unmentioned(row, "anxiety", "ptsd")
    if not row["suicide_risk"]:
        calm = {"severity": 0} if _unmentioned(row, "depression") else {}
        return {"suicide_risk": 0, "depression": 0, **calm, **rest}
    if _ABOUT_ANOTHER.match(row["text"]):  # it was posted there, but the risk is not the writer's
        return {}
    low_mood = {} if _unmentioned(row, "depression") else {"depression": 1}
    return {"suicide_risk": 1, **low_mood, **rest}


def _low(row: Row) -> Labels:
    labels = {"anxiety": int(row["community"] == "anxiety"), **_unmentioned(row, "ptsd")}
    if row["community"] == "lonely":
        return labels | _unmentioned(row, "suicide_risk")
    return labels | _unmentioned(row, "depression", "suicide_risk")


def _anxiety(row: Row) -> Labels:
    return {"anxiety": 1, **_unmentioned(row, "depression", "suicide_risk", "ptsd")}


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

# SDCNL and the everyday posts are left out, to show how the model does on collectors new to it.
SOURCES = {
    "dreaddit": Source(_dreaddit, 2600),
    "suicide_watch": Source(
        _suicide_watch,
        4800,
        marks=(_GLUED_TITLE, (r"(?i)\bfiller\b", "")),
    ),
    "pirina_depression": Source(_pirina, 1300),
    "ltedi_depression": Source(_ltedi, 600, ((" : ", " "),)),
    "low_communities": Source(_low, 1300),
    "anxiety_communities": Source(_anxiety, 250),
    "happy_moments": Source(lambda row: _ORDINARY, 400),
    "goemotions": Source(_goemotions, 900),
    "sad_stressors": Source(_stressors, 300),
}


def load(data: Path, split: str, names: tuple[str, ...] = (*SOURCES,)) -> dict[str, list[Labelled]]:
    """The labelled rows of each set, less any text that a model is measured on."""
    measured = _measured(tuple((p, p.stat().st_mtime_ns) for p in (data / "text").glob("*.jsonl")))
    sets: dict[str, list[Labelled]] = {name: [] for name in names}
    for name, rows in sets.items():
        for row in read_rows(data, name, split):
            text, labels = row["text"], spelled_out(SOURCES[name].label(row))
            if labels and _fingerprint(text) not in measured:
                for mark, replacement in SOURCES[name].marks:
                    text = re.sub(mark, replacement, text)
                rows.append(Labelled(text, labels))
    return sets


@cache
def _measured(files: tuple[tuple[Path, int], ...]) -> set[str]:
    return {
        _fingerprint(row["text"])
        for path, _ in files
        for row in read_rows(path.parents[1], path.stem, "test" if path.stem in SOURCES else None)
    }


def draw(name: str, rows: list[Labelled], rng: random.Random) -> list[Labelled]:
    """A set's rows for one epoch."""
    return rng.sample(rows, min(len(rows), SOURCES[name].per_epoch))


def validation_sample(data: Path, names: tuple[str, ...] = (*SOURCES,)) -> list[Labelled]:
    """Validation rows, mixed from the sets in about the shares that they have in training."""
    sample = []
    for name, rows in load(data, "validation", names).items():
        sample += random.Random(0).sample(rows, min(len(rows), SOURCES[name].per_epoch // 3))
    return sample


def _fingerprint(text: str) -> str:
    """Collectors join titles to bodies in different ways, so only letters and digits count."""
    return re.sub(r"\W+", "", text.lower())[:200]
