"""Trains the name tagger."""

import math
import random
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy.special import expit

from firstlight.models.folder import EncoderSpec, Head, ModelFolder
from firstlight.models.hub import file_digest
from firstlight.models.names import NameTagger, split_words
from firstlight.models.windows import Vocabulary
from firstlight.training import name_data
from firstlight.training.name_data import Sentence
from firstlight.training.network import BASE, Example, Network, fine_tune

ORDINARY_WORDS_KEPT = 0.99


def train_names(data: Path, out: Path, mirror: Path | None, epochs: int) -> None:
    base = BASE.fetch(mirror)
    vocabulary = Vocabulary(base)
    spec = EncoderSpec(
        kind="names",
        base=BASE,
        base_sha256=file_digest(base / "model.safetensors"),
        layers=4,
        window=96,
        lora_rank=32,
        lora_alpha=64,
        heads=(Head(name="person"),),
    )
    tagged = [
        *name_data.read_conll(data, "wnut17.train"),
        *name_data.read_conll(data, "btc.train"),
        *name_data.read_synthetic(data),
    ]
    names = name_data.names_in(tagged)
    all_comments = name_data.read_comments(data)
    named = [text for text in all_comments if "[NAME]" in text]
    plain = [text for text in all_comments if "[NAME]" not in text]
    validation = name_data.read_conll(data, "wnut17.validation")
    validation += [sentence.lower() for sentence in validation]

    def example(sentence: Sentence) -> Example:
        words, marks = split_words(vocabulary, sentence.text), sentence.marks
        labels = [
            float(marks[words.starts[index][0]]) if index in words.starts else math.nan
            for index in range(len(words.ids))
        ]
        cut = slice(spec.window)
        window = vocabulary.window(words.ids[cut], words.capitals[cut])
        return Example(window, [math.nan, *labels[cut], math.nan])

    def draw_epoch(rng: random.Random) -> list[Example]:
        comments = named + rng.sample(plain, min(len(plain), len(named)))
        drawn = [s for s in tagged if any(s.marks) or rng.random() < 0.5]
        drawn += [name_data.fill_names(comment, names, rng) for comment in comments]
        rng.shuffle(drawn)
        examples = []
        while drawn:  # several sentences in a row, since posts are longer than tweets
            run = [drawn.pop() for _ in range(min(len(drawn), rng.choice([1, 1, 2, 3, 4])))]
            joined = Sentence(tuple(p for s in run for p in (*s.pieces, (" ", False))))
            examples.append(example(joined.lower() if rng.random() < 0.45 else joined))
        return examples

    history = fine_tune(
        Network(spec, base),
        draw_epoch,
        [example(sentence) for sentence in validation],
        out,
        epochs=epochs,
        batch_size=16,
        rate=1e-3,
    )
    _, ordinary = word_logits(NameTagger(ModelFolder(out, spec), mirror), validation)
    threshold = round(float(expit(np.quantile(ordinary, ORDINARY_WORDS_KEPT))), 4)
    heads = (Head(name="person", threshold=threshold),)
    spec.model_copy(update={"heads": heads, "training": asdict(history)}).save(out)


def word_logits(tagger: NameTagger, sentences: list[Sentence]) -> tuple[list[float], list[float]]:
    """The tagger's logits for words that are names, and for the other words."""
    names: list[float] = []
    ordinary: list[float] = []
    for sentence, words in zip(sentences, tagger.logits([s.text for s in sentences]), strict=True):
        marks = sentence.marks
        for (start, _), logit in words.items():
            (names if marks[start] else ordinary).append(logit)
    return names, ordinary
