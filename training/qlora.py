"""QLoRA: trains an adapter on a 4-bit language model to answer the prompt's questions."""

import gc
import hashlib
import logging
import math
import random
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import Content, PreparedPost
from firstlight.models import prompt
from firstlight.models.folder import WEIGHTS, AdapterSpec, ModelFolder
from firstlight.models.language import LanguageModel
from firstlight.models.loading import add_adapter
from firstlight.models.local import LocalModel
from firstlight.models.readout import Readout, Row
from firstlight.processing.pipeline import Preparer
from firstlight.training import corpus
from firstlight.training.calibration import fit_heads
from firstlight.training.corpus import Labelled
from firstlight.training.loop import History, Schedule, batched, fit, save_trained, trainable
from firstlight.training.recipe import Recipe

log = logging.getLogger(__name__)

_EARLY_STOPPING_ROWS = 128


@dataclass(frozen=True, repr=False)
class Example:
    """One post, with a question for each condition that it has a label for."""

    rows: list[Row]
    labels: list[float]

    def __len__(self) -> int:
        return sum(map(len, self.rows))


def answer_loss(readout: Readout, batch: Sequence[Example]) -> torch.Tensor:
    """Cross-entropy of the answer token alone. No token of the post is ever a target."""
    answers = readout.answers([row for example in batch for row in example.rows])
    is_yes = torch.tensor([label == 1 for example in batch for label in example.labels])
    return -torch.where(is_yes.to(answers.device), answers[:, 0], answers[:, 1]).mean()


def train_adapter(
    model: LocalModel, preparer: Preparer, data: Path, out: Path, recipe: Recipe
) -> None:
    """Try each of the recipe's trials, keep the best by validation loss, and calibrate it."""
    log.info("training %s on %s", model.base.name, model.placement.card.name)
    held_out = _relevant(corpus.validation_sample(data, recipe.sets), recipe)
    if not held_out:
        raise FirstlightError("the chosen sets have no labels for the chosen conditions")
    drawn = _draw(corpus.load(data, "train", recipe.sets), recipe)
    conditions = tuple(c for c in recipe.conditions if any(c in row.labels for row in drawn))
    texts = list({row.text for row in drawn + held_out})
    log.info("anonymizing %d posts", len(texts))
    posts = dict(zip(texts, preparer.prepare([Content(text) for text in texts]), strict=True))
    watched = random.Random(0).sample(held_out, min(len(held_out), _EARLY_STOPPING_ROWS))

    trials = []
    for number, trial in enumerate(recipe.search(), start=1):
        log.info("trial %d of %d: %s", number, recipe.trials, trial)
        folder = out / "trials" / str(number)
        history = _train(model, posts, drawn, watched, trial, folder)
        gc.collect()  # the next copy of the model needs this one's room
        trials.append((min(history.validation_losses), number, trial, history))
    _, number, best, history = min(trials)
    shutil.copyfile(out / "trials" / str(number) / WEIGHTS, out / WEIGHTS)

    spec = AdapterSpec(
        kind="adapter",
        base=model.pinned,
        lora_rank=best.rank,
        lora_alpha=best.alpha,
        prompt_version=prompt.VERSION,
        conditions=conditions,
        heads=(),
        training={
            **asdict(history),
            "trials": [
                {**trial.model_dump(mode="json"), "loss": loss} for loss, _, trial, _ in trials
            ],
            "best_trial": number,
        },
    )
    spec.save(out)  # usable as it is, should calibration fail
    log.info("calibrating on %d posts", len(held_out))
    adapted = replace(model, adapter=ModelFolder(out, spec))
    scorer = LanguageModel(adapted, conditions=conditions)
    logits = scorer.logits([posts[row.text] for row in held_out])
    spec.model_copy(update={"heads": (*fit_heads(conditions, logits, held_out),)}).save(out)
    shutil.rmtree(out / "trials")


def _relevant(rows: list[Labelled], recipe: Recipe) -> list[Labelled]:
    narrowed = (
        Labelled(row.text, {c: row.labels[c] for c in recipe.conditions if c in row.labels})
        for row in rows
    )
    return [row for row in narrowed if row.labels]


def _draw(sets: dict[str, list[Labelled]], recipe: Recipe) -> list[Labelled]:
    """Enough rows for every step, epoch after epoch."""
    rng = random.Random(0)
    usable = {name: _relevant(rows, recipe) for name, rows in sets.items()}
    if not any(usable.values()):
        raise FirstlightError("the chosen sets have no training rows for the chosen conditions")
    drawn: list[Labelled] = []
    while len(drawn) < recipe.steps * recipe.batch:
        epoch = [row for rows in usable.values() for row in rows]
        rng.shuffle(epoch)
        drawn += epoch
    return drawn[: recipe.steps * recipe.batch]


def _train(
    model: LocalModel,
    posts: dict[str, PreparedPost],
    drawn: list[Labelled],
    watched: list[Labelled],
    recipe: Recipe,
    out: Path,
) -> History:
    from bitsandbytes.optim import PagedAdamW8bit

    readout = model.load()
    torch.manual_seed(0)
    add_adapter(readout.model, recipe.rank, recipe.alpha, recipe.dropout)
    if readout.model.device.type == "cuda":  # there memory is scarcer than time
        readout.model.activation_checkpointing_enable({"use_reentrant": False})

    def examples(rows: list[Labelled]) -> list[Example]:
        found = []
        for row in rows:
            window = prompt.windows(posts[row.text])[0]
            questions = [prompt.question(window, condition) for condition in row.labels]
            found.append(Example(readout.rows(questions), list(row.labels.values())))
        return found

    rng = random.Random(0)
    chunk = 64 * recipe.batch  # sorted by length only within a chunk, so epochs stay in order
    batches = [
        batch
        for start in range(0, len(drawn), chunk)
        for batch in batched(examples(drawn[start : start + chunk]), recipe.batch, rng)
    ]
    optimizer = PagedAdamW8bit(
        trainable(readout.model).values(), lr=recipe.rate, weight_decay=recipe.weight_decay
    )
    seen = (model.pinned, recipe, [(posts[row.text].text, row.labels) for row in drawn])
    schedule = Schedule(
        hashlib.sha256(repr(seen).encode()).hexdigest(),
        validate_every=min(200, math.ceil(recipe.steps / 4)),
    )
    validation = batched(examples(watched), recipe.batch, rng)
    history = fit(
        readout.model,
        optimizer,
        lambda batch: answer_loss(readout, batch),
        batches,
        validation,
        schedule,
        out,
    )
    save_trained(readout.model, out / WEIGHTS)
    return history
