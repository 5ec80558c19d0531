"""Sentences with people and places marked, from the public sets that docs/data.md lists."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from firstlight.core.errors import FirstlightError
from firstlight.processing.clean import repair
from firstlight.processing.patterns import mask_patterns

ORDINARY, UNKNOWN = "", "unknown"
Piece = tuple[str, str]

_CLITIC = re.compile(r"'\w{1,2}|n't|[.,!?:;]+", re.IGNORECASE)
_CONLL = {"per": "person", "loc": "place"}
_PRESIDIO = {"PERSON": "person", "GPE": "place", "STREET_ADDRESS": "address", "ZIP_CODE": "address"}


@dataclass(frozen=True)
class Sentence:
    """Pieces of text, each with the kind of name that it is. Joined, they are the sentence."""

    pieces: tuple[Piece, ...]

    @property
    def text(self) -> str:
        return "".join(piece for piece, _ in self.pieces)

    @property
    def kinds(self) -> list[str]:
        """For each character."""
        return [kind for piece, kind in self.pieces for _ in piece]

    def lower(self) -> "Sentence":
        return Sentence(tuple((piece.lower(), kind) for piece, kind in self.pieces))

    def masked(self) -> "Sentence":
        """As the tagger sees it, after the patterns. What they took is no longer its business."""
        found = ((mask_patterns(piece), piece, kind) for piece, kind in self.pieces)
        return Sentence(tuple((new, kind if new == old else ORDINARY) for new, old, kind in found))


def _file(data: Path, name: str) -> Path:
    path = data / "names" / name
    if not path.exists():
        raise FirstlightError(f"{path} is missing; docs/data.md lists the data that is needed")
    return path


def read_conll(data: Path, name: str) -> list[Sentence]:
    sentences = []
    for block in re.split(r"\n\s*\n", _file(data, f"{name}.conll").read_text("utf-8").strip()):
        pieces: list[Piece] = []
        sign = ""
        for word, _, tag in (line.rpartition("\t") for line in block.split("\n")):
            if word in ("@", "#"):  # the corpora split the sign from its handle or tag
                sign = word
                continue
            word = repair(sign + word)
            kind = ORDINARY if tag == "O" else _CONLL.get(tag.lower()[2:5], "other name")
            if pieces and not _CLITIC.fullmatch(word):
                pieces.append((" ", ORDINARY))
            pieces.append((word, kind))
            sign = ""
        sentences.append(Sentence(tuple(pieces)))
    return sentences


def read_synthetic(data: Path, *, held_out: bool) -> list[Sentence]:
    """Presidio's generated sentences. One template in five is held out, with all its sentences."""
    sentences = []
    for row in json.loads(_file(data, "presidio_synthetic.json").read_bytes()):
        if (row["template_id"] % 5 == 0) == held_out:
            text, done = row["full_text"], 0
            pieces = []
            for span in sorted(row["spans"], key=lambda span: span["start_position"]):
                kind = _PRESIDIO.get(span["entity_type"], span["entity_type"].lower())
                pieces += [(text[done : span["start_position"]], ORDINARY)]
                pieces += [(span["entity_value"], kind)]
                done = span["end_position"]
            sentences.append(Sentence((*pieces, (text[done:], ORDINARY))))
    return sentences


def runs(sentence: Sentence) -> list[Piece]:
    """The pieces, with the words of each name joined into one."""
    joined: list[Piece] = []
    for piece, kind in sentence.pieces:
        if kind and [k for _, k in joined[-2:]] == [kind, ORDINARY] and joined[-1][0] == " ":
            joined[-2:] = [(f"{joined[-2][0]} {piece}", kind)]
        else:
            joined.append((piece, kind))
    return joined
