"""Trains the `cpu` profile's encoder on all its targets at once."""

import logging
from dataclasses import asdict
from pathlib import Path

from firstlight.core.posts import Content, PreparedPost
from firstlight.models.catalogue import SMALL_ENCODER
from firstlight.models.folder import EncoderSpec, Head, ModelFolder, open_folder
from firstlight.models.hub import file_digest
from firstlight.models.screener import Screener
from firstlight.models.windows import Vocabulary
from firstlight.processing.pipeline import Preparer
from firstlight.training import corpus, teacher
from firstlight.training.calibration import fit_heads
from firstlight.training.corpus import HEADS, TARGETS, Labelled
from firstlight.training.loop import restore_adapter
from firstlight.training.mixing import Mixer
from firstlight.training.network import Network, fine_tune

log = logging.getLogger(__name__)

# The sets that have both classes. The others' labels need no second opinion.
_TAUGHT = ("dreaddit", "suicide_watch", "pirina_depression", "low_communities")


def train_screener(
    data: Path,
    out: Path,
    preparer: Preparer,
    mirror: Path | None,
    epochs: int,
    distil: bool,
    start: Path | None,
) -> None:
    """With `start`, it goes on from that screener's weights, at a lower rate."""
    base = SMALL_ENCODER.fetch(mirror)
    spec = EncoderSpec(
        kind="screener",
        base=SMALL_ENCODER,
        base_sha256=file_digest(base / "model.safetensors"),
        layers=12,
        window=224,
        lora_rank=16,
        lora_alpha=32,
        targets=TARGETS,
        heads=tuple(Head(name=name) for name in HEADS),
    )

    network = Network(spec, base, frozen_layers=3, dropout=0)
    if start:
        restore_adapter(network, open_folder(start, "screener", EncoderSpec).weights)

    def prepared(rows: list[Labelled]) -> list[Labelled]:
        log.info("anonymizing %d posts", len(rows))
        posts = preparer.prepare([Content(row.text) for row in rows])
        both = zip(rows, posts, strict=True)
        return [Labelled(post.text, row.labels) for row, post in both if post.text]

    sets = {
        name: prepared(rows[: epochs * corpus.SOURCES[name].per_epoch])
        for name, rows in corpus.load(data, "train").items()
    }
    held_out = prepared(corpus.validation_sample(data))
    if distil:
        taught = iter(teacher.soften([row for name in _TAUGHT for row in sets[name]], mirror, out))
        sets |= {name: [next(taught) for _ in sets[name]] for name in _TAUGHT}

    mixer = Mixer(sets, Vocabulary(base), spec.window)
    history = fine_tune(
        network,
        mixer.draw,
        [mixer.whole(row) for row in held_out[::4]],
        out,
        epochs=epochs,
        batch_size=16,
        rate=3e-4 if start else 8e-4,
    )

    log.info("calibrating the int8 model")
    screener = Screener(ModelFolder(out, spec), mirror)
    logits = screener.logits([PreparedPost(text=row.text) for row in held_out])
    heads = fit_heads(HEADS, logits, held_out)
    spec.model_copy(update={"heads": tuple(heads), "training": asdict(history)}).save(out)
