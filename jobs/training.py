"""Fitting a model, as a whole task."""

from pathlib import Path

from firstlight.core.settings import Settings
from firstlight.processing.profiles import build_preparer
from firstlight.training.loop import CHECKPOINT
from firstlight.training.names import train_names
from firstlight.training.screener import train_screener


def train(settings: Settings, model: str, data: Path, out: Path, epochs: int | None = None) -> None:
    """Write a model folder to `out`. A run that was cut short goes on from its checkpoint."""
    if model == "names":
        train_names(data, out, settings.base_models, epochs or 4)
    else:
        train_screener(data, out, build_preparer(settings), settings.base_models, epochs or 3)
    (out / CHECKPOINT).unlink()
