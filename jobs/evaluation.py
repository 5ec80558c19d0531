"""Measuring models on public data, alone or side by side."""

import gc
import json
from collections.abc import Sequence
from pathlib import Path

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.jobs.choosing import CONFIGURED, choosing
from firstlight.processing.profiles import build_pipeline
from firstlight.reports.evaluation import Evaluation, page
from firstlight.training.evaluation import SETS, try_model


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
    if not set(sets).issubset(SETS):
        raise FirstlightError(f"a set must be one of {', '.join(SETS)}")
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
