"""Trains the screener on all its targets at once."""

import logging
import random
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from firstlight.core.posts import Content, PreparedPost
from firstlight.models.catalogue import SMALL_ENCODER
from firstlight.models.folder import EncoderSpec, Head, ModelFolder, open_folder
from firstlight.models.hub import file_digest
from firstlight.models.scorer import outputs
from firstlight.models.screener import Screener
from firstlight.models.windows import Vocabulary
from firstlight.processing.pipeline import Preparer
from firstlight.training import corpus, teacher, written_posts
from firstlight.training.calibration import fit_heads, with_usual
from firstlight.training.corpus import Labelled
from firstlight.training.lanes import fit_lanes
from firstlight.training.loop import restore_trained
from firstlight.training.mixing import Mixer
from firstlight.training.network import Network, fine_tune
from firstlight.training.rubric import HEADS, LEVEL, TARGETS

log = logging.getLogger(__name__)

# How much a head counts in the loss. Any other counts a half.
_WEIGHTS = dict.fromkeys(["depression", "anxiety", "stress", "abuse"], 1.0) | dict.fromkeys(
    ["suicide_risk", "self_harm", "suicide_level>=intent"], 2.0
)


def train_screener(
    data: Path,
    out: Path,
    preparer: Preparer,
    mirror: Path | None,
    epochs: int,
    distil: bool,
    start: Path | None,
) -> None:
    """With `start`, it goes on from that screener, at a lower rate and on harder posts."""
    base = SMALL_ENCODER.fetch(mirror)
    spec = EncoderSpec(
        kind="screener",
        base=SMALL_ENCODER,
        base_sha256=file_digest(base / "model.safetensors"),
        layers=12,
        window=224,
        lora_rank=0,
        lora_alpha=0,
        targets=TARGETS,
        heads=tuple(Head(name=name) for name in HEADS),
    )
    network = Network(spec, base, dropout=0, weights=[_WEIGHTS.get(head, 0.5) for head in HEADS])
    if start:
        restore_trained(network, open_folder(start, "screener", EncoderSpec).weights)

    prepared = partial(_prepared, preparer)
    sets = {name: prepared(rows) for name, rows in corpus.load(data, "train").items()}
    if distil:
        sets["dreaddit"] = teacher.soften(sets["dreaddit"], mirror, out)
    real = [row for rows in sets.values() for row in rows]
    written = prepared(_some(written_posts.load(), len(real)))
    ordinary = [Labelled(text, {}) for text in corpus.ordinary_posts(data, "train")]
    count = epochs * len(real) // 6
    if start:
        ordinary = _hardest(
            ordinary, count, Screener(open_folder(start, "screener", EncoderSpec), mirror)
        )
    ordinary = prepared(_some(ordinary, count))
    held_out = prepared(corpus.validation_sample(data)[:1000])

    mixer = Mixer(real, written, [row.text for row in ordinary], Vocabulary(base), spec.window)
    history = fine_tune(
        network,
        mixer.draw,
        [mixer.whole(row) for row in held_out],
        out,
        epochs=epochs,
        batch_size=32,
        rate=7e-5 if start else 1.5e-4,
    )

    trained = spec.model_copy(update={"training": asdict(history)})
    trained.save(out)  # usable as it is, should calibration fail
    calibrated(ModelFolder(out, trained), data, preparer, mirror).save(out)


def calibrated(
    folder: ModelFolder[EncoderSpec], data: Path, preparer: Preparer, mirror: Path | None
) -> EncoderSpec:
    """With heads and lanes that are fitted to the int8 model, on validation rows."""
    rows = _prepared(preparer, corpus.validation_sample(data))
    log.info("calibrating the int8 model")
    screener = Screener(folder, mirror)
    logits = screener.logits([PreparedPost(text=row.text) for row in rows])
    heads, lanes = fit_lanes(fit_heads(outputs(TARGETS), logits, rows), logits, rows)
    found = corpus.passages(data, "suicide_watch", "validation")
    teenagers = [each for row, each in found if corpus.is_everyday("suicide_watch", row)]
    everyday = _prepared(preparer, teenagers)
    logits = screener.logits([PreparedPost(text=row.text) for row in everyday])
    heads = [with_usual(head, logits[:, HEADS.index(head.name)].tolist()) for head in heads]
    return folder.spec.model_copy(update={"heads": (*heads,), "lanes": (*lanes,)})


def _prepared(preparer: Preparer, rows: list[Labelled]) -> list[Labelled]:
    log.info("anonymizing %d posts", len(rows))
    posts = preparer.prepare([Content(row.text) for row in rows])
    return [
        replace(row, text=post.text) for row, post in zip(rows, posts, strict=True) if post.text
    ]


def _hardest(rows: list[Labelled], most: int, screener: Screener) -> list[Labelled]:
    """The ordinary posts that a screener comes nearest to finding urgent."""
    logits = screener.logits([PreparedPost(text=row.text) for row in rows])
    intent = logits[:, outputs(TARGETS).index(LEVEL.outputs[-1])]
    return [rows[index] for index in (-intent).argsort()[:most]]


def _some(rows: list[Labelled], most: int) -> list[Labelled]:
    return random.Random(0).sample(rows, min(len(rows), most))
