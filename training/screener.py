"""Trains the `cpu` profile's encoder on all four conditions at once."""

import logging
import math
import random
from dataclasses import asdict
from functools import cache
from pathlib import Path

from firstlight.core.posts import CONDITIONS, Content, PreparedPost
from firstlight.models.folder import EncoderSpec, Head, ModelFolder
from firstlight.models.hub import file_digest
from firstlight.models.screener import Screener
from firstlight.models.windows import Vocabulary
from firstlight.processing.pipeline import Preparer
from firstlight.training import corpus
from firstlight.training.calibration import fit_heads
from firstlight.training.corpus import Labelled
from firstlight.training.network import BASE, Example, Network, fine_tune

log = logging.getLogger(__name__)


def train_screener(
    data: Path, out: Path, preparer: Preparer, mirror: Path | None, epochs: int
) -> None:
    base = BASE.fetch(mirror)
    vocabulary = Vocabulary(base)
    spec = EncoderSpec(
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
    held_out = corpus.validation_sample(data)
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
            drawn = corpus.draw(name, rows, rng)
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
    logits = Screener(ModelFolder(out, spec), mirror).logits(posts)
    heads = fit_heads(CONDITIONS, logits, held_out)
    spec.model_copy(update={"heads": tuple(heads), "training": asdict(history)}).save(out)


def _crop(length: int, rng: random.Random) -> slice:
    """A part of random size, so that a post's length says little about its label."""
    size = rng.choice([24, 48, 96, 128, 160])
    start = rng.randrange(length - size) if length > size > 48 and rng.random() < 0.3 else 0
    return slice(start, start + size)
