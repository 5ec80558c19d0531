"""Calibrating the configured model on labelled posts."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.fields import Record, Text
from firstlight.core.home import ensure_home
from firstlight.core.posts import CONDITIONS, Content
from firstlight.core.settings import Settings
from firstlight.core.tables import read_table
from firstlight.models.folder import Head
from firstlight.models.scorer import outputs
from firstlight.processing.profiles import HEADS, Profile
from firstlight.training import corpus
from firstlight.training.calibration import fit_heads
from firstlight.training.corpus import Labelled

FEWEST_OF_A_CLASS = 10


class LabelledText(Record):
    """A blank label is unknown."""

    text: Text
    depression: bool | None = None
    stress: bool | None = None
    anxiety: bool | None = None
    suicide_risk: bool | None = None


@dataclass(frozen=True)
class Calibration:
    model_version: str
    file: Path
    heads: tuple[Head, ...]
    uncalibrated: tuple[str, ...]
    problems: tuple[Problem, ...]


def calibrate(settings: Settings, data: Path) -> Calibration:
    """Fit heads on a labelled file, or on the validation rows of the public data's folder.

    They are kept in the home, and from then on apply to exactly this model.
    """
    rows, problems = (corpus.validation_sample(data), []) if data.is_dir() else _read(data)
    profile = Profile(settings)
    posts = profile.preparer.prepare([Content(row.text) for row in rows])
    usable = [(row, post) for row, post in zip(rows, posts, strict=True) if not post.empty]
    rows = [row for row, _ in usable]
    _check_counts(rows, problems)

    model, earlier = profile.model, profile.scorer().recalibrated
    fitted = fit_heads(outputs(model.targets), model.logits([post for _, post in usable]), rows)
    heads = {head.name: head for head in (*earlier, *fitted)}
    ensure_home(settings)
    file = profile.calibration_file
    file.parent.mkdir(exist_ok=True)
    draft = file.with_suffix(".partial")
    draft.write_bytes(HEADS.dump_json(list(heads.values()), indent=2))
    draft.replace(file)

    version, uncalibrated = profile.pipeline().version, profile.scorer().uncalibrated
    return Calibration(version, file, tuple(fitted), tuple(uncalibrated), tuple(problems))


def _read(path: Path) -> tuple[list[Labelled], list[Problem]]:
    rows, problems = [], []
    for row in read_table(path, LabelledText):
        if isinstance(row, Problem):
            problems.append(row)
        elif labels := row.record.model_dump(include=set(CONDITIONS), exclude_none=True):
            rows.append(Labelled(row.record.text, labels))
    return rows, problems


def _check_counts(rows: list[Labelled], problems: list[Problem]) -> None:
    counts = Counter((name, bool(label)) for row in rows for name, label in row.labels.items())
    first = f" The first row set aside was {problems[0]}" if problems else ""
    if not counts:
        raise FirstlightError(f"no row has a label in a column {', '.join(CONDITIONS)}.{first}")
    for name, _ in list(counts):
        if min(counts[name, True], counts[name, False]) < FEWEST_OF_A_CLASS:
            raise FirstlightError(
                f"calibrating {name} needs {FEWEST_OF_A_CLASS} positive and {FEWEST_OF_A_CLASS} "
                f"negative posts; there are {counts[name, True]} and {counts[name, False]}.{first}"
            )
