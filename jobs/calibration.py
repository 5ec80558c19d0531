"""Calibrating the configured model on labelled posts."""

import json
import shutil
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.fields import Record, Text
from firstlight.core.home import ensure_home
from firstlight.core.posts import CONDITIONS, Content, PreparedPost
from firstlight.core.settings import Settings
from firstlight.core.tables import read_table
from firstlight.jobs.outcomes import current_version, paired
from firstlight.jobs.session import session
from firstlight.jobs.versions import Confirm, outlook
from firstlight.models.english import foreign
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
    self_harm: bool | None = None


@dataclass(frozen=True)
class Calibration:
    model_version: str
    file: Path
    heads: tuple[Head, ...]
    uncalibrated: tuple[str, ...]
    problems: tuple[Problem, ...]


def calibrate(
    settings: Settings, data: Path, confirm: Confirm = lambda _: True
) -> Calibration | None:
    """Fit heads on a labelled file, or on the validation rows of the public data's folder.

    They are kept in the home, and from then on apply to exactly this model. None: not confirmed.
    """
    rows, problems = (_public(data), []) if data.is_dir() else _read(data)
    profile = Profile(settings)
    posts = profile.preparer.prepare([Content(row.text) for row in rows])
    return _calibrate(profile, list(zip(rows, posts, strict=True)), problems, "posts", confirm)


def calibrate_on_outcomes(
    settings: Settings, confirm: Confirm = lambda _: True
) -> Calibration | None:
    """The same, on the posts before each questionnaire of those who granted `training`."""
    labelled = []
    with session(settings) as (database, keys), database.transaction():
        people = paired(database, current_version(database))
        data_keys = keys.by_participant(database, (person.participant for person in people))
        for person in people:
            rows = database.posts_for_training(revisions=person.revisions)
            for row in rows:
                plain = data_keys[row.participant].open("prepared", bytes(row.sealed))
                each = Labelled("", {person.condition: person.positive}, weight=1 / len(rows))
                labelled.append((each, PreparedPost.model_validate_json(plain)))
        database.audit(
            action="calibrate", participant=None, detail=json.dumps({"posts": len(labelled)})
        )
    if not labelled:
        raise FirstlightError(
            "nobody who granted `training` has a questionnaire with posts before it"
        )
    return _calibrate(Profile(settings), labelled, [], "people", confirm)


def _calibrate(
    profile: Profile,
    labelled: list[tuple[Labelled, PreparedPost]],
    problems: list[Problem],
    unit: str,
    confirm: Confirm,
) -> Calibration | None:
    usable = [(row, post) for row, post in labelled if not (post.empty or foreign(post))]
    rows = _with_enough([row for row, _ in usable], problems, unit)

    model, earlier = profile.model, profile.scorer().recalibrated
    fitted = fit_heads(outputs(model.targets), model.logits([post for _, post in usable]), rows)
    heads = {head.name: head for head in (*earlier, *fitted)}
    candidate = profile.recalibrated(list(heads.values()))
    if not _agreed(candidate, confirm):
        return None
    file = profile.calibration_file
    file.parent.mkdir(exist_ok=True)
    if file.exists():
        shutil.copyfile(file, file.with_suffix(f".{len(_earlier(file)) + 1:04}.json"))
    draft = file.with_suffix(".partial")
    draft.write_bytes(HEADS.dump_json(list(heads.values()), indent=2))
    draft.replace(file)

    version, uncalibrated = candidate.pipeline().version, candidate.scorer().uncalibrated
    return Calibration(version, file, tuple(fitted), tuple(uncalibrated), tuple(problems))


def undo_calibration(settings: Settings, confirm: Confirm = lambda _: True) -> str | None:
    """Go back to the configured model's calibration before its last. Gives the version."""
    profile = Profile(settings)
    if not (file := profile.calibration_file).exists():
        raise FirstlightError("there is no earlier version or calibration to go back to")
    earlier = _earlier(file)
    candidate = profile.recalibrated(
        HEADS.validate_json(earlier[-1].read_bytes()) if earlier else ()
    )
    if not _agreed(candidate, confirm):
        return None
    if earlier:
        earlier[-1].replace(file)
    else:
        file.unlink()
    return candidate.pipeline().version


def _earlier(file: Path) -> list[Path]:
    return sorted(file.parent.glob(f"{file.stem}.*.json"))


def _agreed(candidate: Profile, confirm: Confirm) -> bool:
    ensure_home(candidate.settings)
    with session(candidate.settings) as (database, keys):
        return confirm(outlook(database, keys, candidate))


def _public(data: Path) -> list[Labelled]:
    return [
        Labelled(row.text, {name: row.labels[name] for name in CONDITIONS if name in row.labels})
        for row in corpus.validation_sample(data)
    ]


def _read(path: Path) -> tuple[list[Labelled], list[Problem]]:
    rows, problems = [], []
    for row in read_table(path, LabelledText):
        if isinstance(row, Problem):
            problems.append(row)
        elif labels := row.record.model_dump(include=set(CONDITIONS), exclude_none=True):
            rows.append(Labelled(row.record.text, labels))
    return rows, problems


def _with_enough(rows: list[Labelled], problems: list[Problem], unit: str) -> list[Labelled]:
    """The rows, less the labels of any condition that has too few. An error if none is left."""
    counts: dict[tuple[str, bool], float] = defaultdict(float)
    for row in rows:
        for name, label in row.labels.items():
            counts[name, bool(label)] += row.weight
    first = f" The first row set aside was {problems[0]}" if problems else ""
    if not counts:
        raise FirstlightError(f"no row has a label in a column {', '.join(CONDITIONS)}.{first}")
    names = list(dict.fromkeys(name for name, _ in counts))
    short = [n for n in names if round(min(counts[n, True], counts[n, False])) < FEWEST_OF_A_CLASS]
    # A file is its author's choice of labels. Questionnaires bring whatever they bring.
    if short and (unit == "posts" or short == names):
        raise FirstlightError(
            f"calibrating {short[0]} needs {FEWEST_OF_A_CLASS} positive and {FEWEST_OF_A_CLASS} "
            f"negative {unit}; there are {counts[short[0], True]:.0f} and "
            f"{counts[short[0], False]:.0f}.{first}"
        )
    return [replace(r, labels={n: x for n, x in r.labels.items() if n not in short}) for r in rows]
