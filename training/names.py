"""Trains the name tagger."""

import math
import random
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy.special import expit

from firstlight.models.catalogue import SMALL_ENCODER
from firstlight.models.folder import EncoderSpec, Head, ModelFolder
from firstlight.models.hub import file_digest
from firstlight.models.names import KINDS, NameTagger, split_words
from firstlight.models.windows import Vocabulary
from firstlight.processing.clean import clean
from firstlight.processing.patterns import mask_patterns
from firstlight.training import corpus
from firstlight.training.name_data import (
    ORDINARY,
    UNKNOWN,
    Sentence,
    read_conll,
    read_synthetic,
)
from firstlight.training.name_making import NameMaker
from firstlight.training.network import Example, Network, fine_tune

NAME_WORDS_REMOVED = 0.955
PLACE_THRESHOLD = 0.35
# Posts like those that it will meet, so that it leaves slang, symptoms and medicines alone.
_POSTS = ("anxiety_communities", "ltedi_depression", "suicide_watch")


def train_names(data: Path, out: Path, mirror: Path | None, epochs: int) -> None:
    base = SMALL_ENCODER.fetch(mirror)
    vocabulary = Vocabulary(base)
    spec = EncoderSpec(
        kind="names",
        base=SMALL_ENCODER,
        base_sha256=file_digest(base / "model.safetensors"),
        layers=5,
        window=96,
        lora_rank=32,
        lora_alpha=64,
        heads=tuple(Head(name=kind, threshold=PLACE_THRESHOLD) for kind in KINDS),
    )
    tweets = [sentence.masked() for sentence in read_conll(data, "btc.train")]
    tagged = [sentence.masked() for sentence in read_conll(data, "wnut17.train")]
    tagged += [sentence for index, sentence in enumerate(tweets) if index % 10]
    synthetic = [sentence.masked() for sentence in read_synthetic(data, held_out=False)]
    validation = [sentence.masked() for sentence in read_conll(data, "wnut17.validation")]
    validation += tweets[::10]
    validation += [sentence.lower() for sentence in validation]
    # GoEmotions' publishers put [NAME] wherever a name stood.
    comments = [row["text"] for row in corpus.read_rows(data, "goemotions", "train")]
    comments = [text for text in comments if not re.search(r"\[RELIGION\]|[{}]", text)]
    named = [text.replace("[NAME]", "{person}") for text in comments if "[NAME]" in text]
    plain = [text for text in comments if "[NAME]" not in text]
    posts = [row.text for rows in corpus.load(data, "train", _POSTS).values() for row in rows]
    maker = NameMaker(tagged, random.Random(0))

    def example(sentence: Sentence) -> Example:
        words, kinds = split_words(vocabulary, sentence.text), sentence.kinds
        labels = np.full((len(words.ids) + 2, len(KINDS)), math.nan)
        for (start, _), tokens in words.tokens.items():
            if kinds[start] != UNKNOWN:
                labels[1:-1][tokens] = [kinds[start] == kind for kind in KINDS]
        cut = slice(spec.window)
        window = vocabulary.window(words.ids[cut], words.capitals[cut])
        return Example(window, labels[: len(window.ids)].tolist())

    def some(population: list[str], count: int, rng: random.Random) -> list[str]:
        drawn = rng.sample(population, min(len(population), count))
        return [mask_patterns(clean(" ".join(text.split()[:40]))) for text in drawn]

    def draw_epoch(rng: random.Random) -> list[Example]:
        drawn = [s for s in tagged if rng.random() < (1 if set(s.kinds) & set(KINDS) else 0.3)]
        drawn = [maker.renamed(s) if rng.random() < 0.4 else s for s in drawn]
        drawn += [s for s in synthetic if rng.random() < 0.4]
        drawn += map(maker.fill, some(named, len(named), rng) + some(plain, len(named) // 2, rng))
        drawn += map(maker.untagged, some(posts, len(tagged) // 12, rng))
        drawn += maker.written(len(tagged) // 7)
        rng.shuffle(drawn)
        examples = []
        while drawn:  # several sentences in a row, since posts are longer than tweets
            run = [drawn.pop() for _ in range(min(len(drawn), rng.choice([1, 1, 1, 2, 3])))]
            joined = Sentence(tuple(p for s in run for p in (*s.pieces, (" ", ORDINARY))))
            examples.append(example(joined.lower() if rng.random() < 0.5 else joined))
        return examples

    history = fine_tune(
        Network(spec, base),
        draw_epoch,
        [example(sentence) for sentence in validation[::2]],
        out,
        epochs=epochs,
        batch_size=24,
        rate=1e-3,
    )
    person = _person_head(NameTagger(ModelFolder(out, spec), mirror), validation)
    heads = (person, *spec.heads[1:])
    spec.model_copy(update={"heads": heads, "training": asdict(history)}).save(out)


def _person_head(tagger: NameTagger, validation: list[Sentence]) -> Head:
    """The threshold at which all the heads together remove the wanted share of people's names."""
    found = tagger.logits([sentence.text for sentence in validation])
    names = expit(
        [
            logits
            for sentence, words in zip(validation, found, strict=True)
            for kinds in [sentence.kinds]
            for (start, _), logits in words.items()
            if kinds[start] == "person"
        ]
    )
    taken_anyway = (names[:, 1:] >= PLACE_THRESHOLD).any(axis=1)
    threshold = np.quantile(np.where(taken_anyway, 1, names[:, 0]), 1 - NAME_WORDS_REMOVED)
    return Head(name="person", threshold=round(float(np.clip(threshold, 0.001, 0.5)), 4))
