"""Trains models on a study's own labelled posts, and tries models on them."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from firstlight.core.errors import BadInputError
from firstlight.core.posts import PreparedPost
from firstlight.models import english
from firstlight.models.folder import Spec, VoteSpec
from firstlight.models.hub import Base
from firstlight.models.own import TRANSFORMER, open_own
from firstlight.models.scorer import Target, outputs
from firstlight.processing.pipeline import Pipeline
from firstlight.reports.evaluation import Curve, Trial
from firstlight.training import families
from firstlight.training.answers import answers, scored, truth_of
from firstlight.training.calibration import fit_heads
from firstlight.training.corpus import Labelled
from firstlight.training.families import Balance, Part, Task
from firstlight.training.rubric import Labels

log = logging.getLogger(__name__)

SEEN = "seen.safetensors"
XLM_ROBERTA = Base(
    name="FacebookAI/xlm-roberta-base", revision="e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"
)
_FEWEST = {"train": 4, "validation": 1, "test": 1}


@dataclass(frozen=True, repr=False)
class Sample:
    post: PreparedPost
    labels: Labels
    author: int
    fingerprints: set[int]


@dataclass(frozen=True)
class Choices:
    families: Sequence[str]
    balance: Balance
    base: Base
    epochs: int


def train(
    targets: tuple[Target, ...],
    sides: dict[str, list[Sample]],
    choices: Choices,
    mirror: Path | None,
    out: Path,
) -> dict[str, Path]:
    """Fit and calibrate each family. `out` becomes the one model, or the vote among several."""
    _check_counts(targets, sides)
    names = outputs(targets)
    fitted, held_out = (
        [s for s in sides[side] if not s.post.empty] for side in ("train", "validation")
    )
    task = Task(targets, _part(fitted, names), _part(held_out, names))
    in_english = sum(english.foreign(sample.post) for sample in fitted) < len(fitted) / 20
    seen = np.unique(
        [n for sample in sides["train"] + sides["validation"] for n in sample.fingerprints]
    )

    def finish(spec: Spec, folder: Path) -> None:
        spec = spec.model_copy(update={"english_only": in_english})
        spec.save(folder)
        logits = open_own(folder, mirror).logits(task.validation.posts)
        rows = [Labelled("", sample.labels) for sample in held_out]
        heads = fit_heads(names, logits, rows, must_rank=False)
        spec.model_copy(update={"heads": tuple(heads)}).save(folder)
        save_file({"seen": seen}, folder / SEEN)

    several = len(choices.families) > 1
    folders = {family: out / family if several else out for family in choices.families}
    for family, folder in folders.items():
        log.info("training %s on %d posts", family, len(fitted))
        if family == TRANSFORMER:
            spec = families.fit_transformer(task, choices.base, mirror, choices.epochs, folder)
        else:
            spec = families.fit_ngrams(family, task, choices.balance, folder)
        finish(spec, folder)
    if several:
        vote = {"kind": "vote", "targets": targets, "heads": (), "members": choices.families}
        finish(VoteSpec.model_validate(vote), folders.setdefault("vote", out))
    return folders


def _part(samples: list[Sample], names: Sequence[str]) -> Part:
    labels = [[sample.labels.get(name, math.nan) for name in names] for sample in samples]
    return Part([sample.post for sample in samples], np.array(labels))


def _check_counts(targets: tuple[Target, ...], sides: dict[str, list[Sample]]) -> None:
    for name in outputs(targets):
        for side, fewest in _FEWEST.items():
            labels = [s.labels.get(name) for s in sides[side] if not s.post.empty]
            if min(labels.count(0), labels.count(1)) < fewest:
                raise BadInputError(
                    f"too few posts for {name}: split by author, the {side} side has "
                    f"{labels.count(1)} with it and {labels.count(0)} without. Each class needs "
                    "about ten posts from several authors, and hundreds for a useful model."
                )


def seen_by(folder: Path) -> set[int]:
    """Fingerprints of the posts and authors that a model was fitted or calibrated on."""
    return set(load_file(folder / SEEN)["seen"].tolist()) if (folder / SEEN).exists() else set()


def try_model(
    name: str,
    pipeline: Pipeline,
    samples: Sequence[Sample],
    targets: Sequence[Target],
    spec: Spec | None,
) -> Iterator[Trial]:
    """Its answers, and if there are images, also its answers from the text alone."""
    ways = {name: [sample.post for sample in samples]}
    if any(sample.post.media for sample in samples):
        ways[f"{name}, text alone"] = [PreparedPost(text=sample.post.text) for sample in samples]
    curve = spec.training.get("curve") if spec else None
    for way, posts in ways.items():
        scores = scored(pipeline.rescreen(posts))
        found = {
            target.name: answers(
                target,
                [truth_of(target, sample.labels) for sample in samples],
                scores,
                [sample.author for sample in samples],
            )
            for target in pipeline.scorer.targets
            if target.name in {each.name for each in targets}
        }
        yield Trial(
            way,
            pipeline.version,
            {question: each for question, each in found.items() if each},
            curve=Curve(**curve) if isinstance(curve, dict) and way == name else None,  # type: ignore[arg-type]
        )
