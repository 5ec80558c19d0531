"""Sentences with people's names marked, from the public sets that docs/models.md lists."""

import json
import random
import re
from dataclasses import dataclass
from pathlib import Path

from firstlight.core.errors import FirstlightError
from firstlight.processing.anonymize import mask_patterns
from firstlight.processing.clean import repair
from firstlight.training.corpus import read_rows

_CLITIC = re.compile(r"'\w{1,2}|n't|[.,!?:;]+", re.IGNORECASE)


@dataclass(frozen=True)
class Sentence:
    """Pieces of text, each marked as a name or not. Joined, they are the sentence."""

    pieces: tuple[tuple[str, bool], ...]

    @property
    def text(self) -> str:
        return "".join(piece for piece, _ in self.pieces)

    @property
    def marks(self) -> list[bool]:
        """For each character, whether it is part of a name."""
        return [is_name for piece, is_name in self.pieces for _ in piece]

    def lower(self) -> "Sentence":
        return Sentence(tuple((piece.lower(), is_name) for piece, is_name in self.pieces))


def read_conll(data: Path, name: str) -> list[Sentence]:
    path = data / "names" / f"{name}.conll"
    if not path.exists():
        raise FirstlightError(f"{path} is missing; docs/models.md lists the data that is needed")
    sentences = []
    for block in re.split(r"\n\s*\n", path.read_text(encoding="utf-8").strip()):
        pieces: list[tuple[str, bool]] = []
        handle = False
        for word, _, tag in (line.rpartition("\t") for line in block.split("\n")):
            if word == "@":  # one corpus splits the sign from its handle
                handle = True
                continue
            word = repair("@" * handle + word)
            masked = mask_patterns(word)
            if pieces and not _CLITIC.fullmatch(word):
                pieces.append((" ", False))
            pieces.append((masked, masked == word and tag.lower()[2:5] == "per"))
            handle = False
        sentences.append(Sentence(tuple(pieces)))
    return sentences


def read_synthetic(data: Path) -> list[Sentence]:
    """Presidio's generated sentences. Those with addresses are left out: streets bear names."""
    sentences = []
    for row in json.loads((data / "names" / "presidio_synthetic.json").read_bytes()):
        if any(span["entity_type"] == "STREET_ADDRESS" for span in row["spans"]):
            continue
        text, done = row["full_text"], 0
        pieces = []
        for span in sorted(row["spans"], key=lambda span: span["start_position"]):
            if span["entity_type"] == "PERSON":
                pieces.append((mask_patterns(text[done : span["start_position"]]), False))
                pieces.append((span["entity_value"], True))
                done = span["end_position"]
        sentences.append(Sentence((*pieces, (mask_patterns(text[done:]), False))))
    return sentences


def read_comments(data: Path) -> list[str]:
    """GoEmotions comments, in which the publishers put [NAME] wherever a name stood."""
    texts = (repair(row["text"]) for row in read_rows(data, "goemotions", "train"))
    return [mask_patterns(text) for text in texts if "[RELIGION]" not in text]


def names_in(sentences: list[Sentence]) -> list[list[str]]:
    """The distinct full names in the sentences, each as its words."""
    runs = (
        "".join(piece if is_name or piece == " " else "|" for piece, is_name in s.pieces).split("|")
        for s in sentences
    )
    names = {name.strip() for run in runs for name in run}
    return [name.split() for name in sorted(names) if re.fullmatch(r"([A-Z][a-z]+ ?){2,3}", name)]


def fill_names(comment: str, names: list[list[str]], rng: random.Random) -> Sentence:
    """Put names into a comment, mostly first names alone, as friends write of each other."""
    first, *rest = comment.split("[NAME]")
    pieces = [(first, False)]
    for piece in rest:
        name = rng.choice(names)
        chosen = rng.choices([name[0], name[-1], " ".join(name)], [7, 1, 2])[0]
        pieces += [(chosen, True), (piece, False)]
    return Sentence(tuple(pieces))
