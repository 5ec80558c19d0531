"""Trains the `cpu` profile's encoder on all four conditions at once."""

import logging
import math
import random
from dataclasses import asdict
from functools import cache
from pathlib import Path

from firstlight.core.posts import CONDITIONS, Content, PreparedPost
from firstlight.models.folder import Head, ModelFolder, Spec
from firstlight.models.hub import file_digest
from firstlight.models.screener import EncoderScorer
from firstlight.models.windows import Vocabulary
from firstlight.processing.pipeline import Preparer
from firstlight.training import corpus
from firstlight.training.calibration import calibrate
from firstlight.training.corpus import Labelled
from firstlight.training.network import BASE, Example, Network, fine_tune

log = logging.getLogger(__name__)

VALIDATION_ROWS = 500  # of each set, at most


def train_screener(
    data: Path, out: Path, preparer: Preparer, mirror: Path | None, epochs: int
) -> None:
    base = BASE.fetch(mirror)
    vocabulary = Vocabulary(base)
    spec = Spec(
        kind="screener",
        base=BASE,
        base_sha256=file_digest(base / "model.safetensors"),
        layers=12,
        window=224,
        lora_rank=16,
        lora_alpha=32,
        heads=tuple(Head(name=condition) for condition in CONDITIONS),
    )
    train = corpus.load(data, "train")
    validation = {
        name: random.Random(0).sample(rows, min(len(rows), limit))
        for name, rows in corpus.load(data, "validation").items()
        for limit in [min(VALIDATION_ROWS, corpus.SOURCES[name].per_epoch // 3)]
    }
    held_out = [row for rows in validation.values() for row in rows]
    prepared: dict[str, PreparedPost] = {}

    def prepare(rows: list[Labelled]) -> list[PreparedPost]:
        new = list({row.text for row in rows} - prepared.keys())
        log.info("anonymizing %d posts", len(new))
        prepared.update(zip(new, preparer.prepare([Content(text) for text in new]), strict=True))
        return [prepared[row.text] for row in rows]

    ids = cache(vocabulary.ids)

    def example(row: Labelled, span: slice) -> Example:
        labels = [float(row.labels.get(condition, math.nan)) for condition in CONDITIONS]
        return Example(vocabulary.window(ids(prepared[row.text].text)[span]), labels)

    def draw_epoch(rng: random.Random) -> list[Example]:
        examples = []
        for name, rows in train.items():
            drawn = rng.sample(rows, min(len(rows), corpus.SOURCES[name].per_epoch))
            for row, post in zip(drawn, prepare(drawn), strict=True):
                # Dreaddit's raters judged the very passage, so a part of it may not bear its label.
                whole = name == "dreaddit"
                span = slice(spec.window) if whole else _crop(len(ids(post.text)), rng)
                examples.append(example(row, span))
        return examples

    posts = prepare(held_out)
    history = fine_tune(
        Network(spec, base, frozen_layers=3),
        draw_epoch,
        [example(row, slice(128)) for row in held_out[::2]],
        out,
        epochs=epochs,
        batch_size=16,
        rate=6e-4,
    )

    log.info("calibrating the int8 model")
    logits = EncoderScorer(ModelFolder(out, spec), mirror).logits(posts)
    heads = []
    for column, condition in enumerate(CONDITIONS):
        known = [index for index, row in enumerate(held_out) if condition in row.labels]
        labels = [held_out[index].labels[condition] for index in known]
        heads.append(calibrate(condition, logits[known, column].tolist(), labels))
    spec.model_copy(update={"heads": tuple(heads), "training": asdict(history)}).save(out)


def _crop(length: int, rng: random.Random) -> slice:
    """A part of random size, so that a post's length says little about its label."""
    size = rng.choice([24, 48, 96, 128, 160])
    start = rng.randrange(length - size) if length > size > 48 and rng.random() < 0.3 else 0
    return slice(start, start + size)
