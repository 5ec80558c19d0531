"""Measuring models on public data or against questionnaires, alone or side by side."""

import gc
import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.jobs.choosing import CONFIGURED, choosing
from firstlight.jobs.outcomes import DAYS_BEFORE, FLAGGED_SHARE, current_version, paired
from firstlight.jobs.session import session
from firstlight.models.scorer import Result, Target
from firstlight.processing.profiles import build_pipeline
from firstlight.reports import fairness
from firstlight.reports.evaluation import Evaluation, Trial, page
from firstlight.training import public_fairness
from firstlight.training.answers import answers
from firstlight.training.evaluation import MEDIA_SETS, SETS, try_model


def evaluate(
    settings: Settings,
    data: Path,
    sets: Sequence[str] = (),
    split: str = "test",
    models: Sequence[str] = (CONFIGURED,),
    prevalence: float = 0.05,
) -> Evaluation:
    """`sets` narrows it to some of the public sets and checks."""
    sets = sets or SETS
    if not set(sets).issubset(known := (*SETS, *MEDIA_SETS)):
        raise FirstlightError(f"a set must be one of {', '.join(known)}")
    trials = []
    for model, chosen in {model: choosing(settings, model) for model in models}.items():
        gc.collect()  # the last model must leave the card first
        trials.append(try_model(model, build_pipeline(chosen), data, split, sets))
    return Evaluation(trials, prevalence, [f"On the {split} split of each public set."])


def save_report(evaluation: Evaluation, folder: Path) -> Path:
    """Write `report.html`, and its figures as `report.json`. Neither holds a post."""
    saved = page(evaluation).save(folder / "report.html")
    saved.with_suffix(".json").write_text(json.dumps(evaluation.as_json(), indent=2) + "\n")
    return saved


def evaluate_outcomes(
    settings: Settings, versions: Sequence[str] = (), prevalence: float = 0.05
) -> Evaluation:
    """Stored scores against questionnaires. Several versions are compared on the same people."""
    with session(settings) as (database, _):
        found = {
            version: {(row.condition, row.participant): row for row in paired(database, version)}
            for version in versions or [current_version(database)]
        }
    shared = sorted(set.intersection(*map(set, found.values())))
    if not shared:
        raise FirstlightError(
            f"nobody has both a questionnaire and, in the {DAYS_BEFORE} days before it, a post "
            "that "
            f"was scored by {' and '.join(found)}"
        )
    trials = []
    for version, rows in found.items():
        questions = {}
        for condition, pairs in groupby(shared, key=lambda pair: pair[0]):
            people = [rows[pair] for pair in pairs]
            results = [
                {condition: Result(p.probability, p.flag_rate >= FLAGGED_SHARE)} for p in people
            ]
            if each := answers(Target(condition), [p.positive for p in people], results):
                questions[condition] = each
        trials.append(Trial(version, version, questions))
    note = (
        f"Each count is of people, by their latest questionnaire. A person is flagged if "
        f"{FLAGGED_SHARE:.0%} of their posts in the {DAYS_BEFORE} days before it are."
    )
    return Evaluation(trials, prevalence, [note])


def report_public_fairness(settings: Settings, data: Path, out: Path) -> tuple[Path, str]:
    """The configured model on the public sets that have self-reported groups."""
    pipeline = build_pipeline(settings)
    people = dict(public_fairness.people(pipeline, data))
    about = f"Model version {pipeline.version}. {public_fairness.ABOUT}"
    made = fairness.report(people, about, None, None).page
    return made.save(out / "fairness.html"), made.verdict
