"""Measuring the configured models on public data."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.processing.profiles import build_pipeline
from firstlight.training import evaluation
from firstlight.training.evaluation import TASKS, Measures

SOURCES = tuple(dict.fromkeys(task.source for task in TASKS))


@dataclass(frozen=True)
class Evaluation:
    model_version: str
    measures: tuple[Measures, ...]


def evaluate(
    settings: Settings, data: Path, sources: Sequence[str] = SOURCES, split: str = "test"
) -> Evaluation:
    if not set(sources).issubset(SOURCES):
        raise FirstlightError(f"a set must be one of {', '.join(SOURCES)}")
    pipeline = build_pipeline(settings)
    return Evaluation(pipeline.version, tuple(evaluation.evaluate(pipeline, data, split, sources)))
