"""Fitting a model. Each job writes a model folder, and resumes a run that was cut short."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from firstlight.core.errors import FirstlightError, explain
from firstlight.core.settings import Settings
from firstlight.processing.profiles import Profile
from firstlight.training import names, qlora, screener, teacher
from firstlight.training.loop import CHECKPOINT
from firstlight.training.recipe import Recipe


def train_screener(
    settings: Settings,
    data: Path,
    out: Path,
    epochs: int = 4,
    *,
    distil: bool = True,
    start: Path | None = None,
) -> None:
    preparer = Profile(settings).preparer
    screener.train_screener(data, out, preparer, settings.base_models, epochs, distil, start)
    for scratch in (out / CHECKPOINT, *out.glob(teacher.CACHE)):
        scratch.unlink()


def train_names(settings: Settings, data: Path, out: Path, epochs: int = 4) -> None:
    names.train_names(data, out, settings.base_models, epochs)
    (out / CHECKPOINT).unlink()


def train_adapter(settings: Settings, data: Path, out: Path, **choices: Any) -> None:
    """QLoRA on the `gpu` profile's language model. `choices` are fields of `Recipe`."""
    try:
        recipe = Recipe(**choices)
    except ValidationError as error:
        raise FirstlightError(explain(error)) from None
    profile = Profile(settings)
    model = profile.local_model
    if model is None:
        raise FirstlightError("QLoRA needs FIRSTLIGHT_PROFILE=gpu, and no FIRSTLIGHT_ENDPOINT_URL")
    # Training starts from the base, and has the card to itself: no captioner is loaded.
    alone = replace(model, adapter=None, placement=replace(model.placement, bases=(model.base,)))
    qlora.train_adapter(alone, profile.preparer, data, out, recipe)
