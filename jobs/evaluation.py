"""Measuring models on public data, alone or side by side."""

import gc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.models.folder import SPEC, Spec, read_spec
from firstlight.processing.profiles import build_pipeline
from firstlight.training import evaluation
from firstlight.training.evaluation import TASKS, Measures

SOURCES = tuple(dict.fromkeys(task.source for task in TASKS))
CONFIGURED, SHIPPED = "configured", "shipped"


@dataclass(frozen=True)
class Evaluation:
    model: str
    model_version: str
    measures: tuple[Measures, ...]


def evaluate(
    settings: Settings,
    data: Path,
    sources: Sequence[str] = SOURCES,
    split: str = "test",
    models: Sequence[str] = (CONFIGURED,),
) -> Iterator[Evaluation]:
    """A model is `configured`, `shipped`, a folder from `train`, or a language model, zero-shot."""
    if not set(sources).issubset(SOURCES):
        raise FirstlightError(f"a set must be one of {', '.join(SOURCES)}")
    for model, chosen in [(model, _choosing(settings, model)) for model in models]:
        gc.collect()  # the last model must leave the card first
        yield _evaluate(model, chosen, data, sources, split)


def _evaluate(
    model: str, settings: Settings, data: Path, sources: Sequence[str], split: str
) -> Evaluation:
    pipeline = build_pipeline(settings)
    measures = tuple(evaluation.evaluate(pipeline, data, split, sources))
    return Evaluation(model, pipeline.version, measures)


def _choosing(settings: Settings, model: str) -> Settings:
    if model == CONFIGURED:
        return settings
    choice: dict[str, object] = dict.fromkeys(
        ["screener", "adapter", "language_model", "endpoint_url", "captioner"]
    )
    if model == SHIPPED:
        choice |= {"profile": "cpu"}
    elif not (Path(model) / SPEC).exists():
        choice |= {"profile": "gpu", "language_model": model}
    elif read_spec(Path(model), Spec).kind == "adapter":
        choice |= {"profile": "gpu", "adapter": Path(model)}
    else:
        choice |= {"profile": "cpu", "screener": Path(model)}
    return settings.model_copy(update=choice)
