"""Labelled faces, in the forms that FER2013 and AffectNet come in."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from firstlight.core import images
from firstlight.core.errors import BadInputError
from firstlight.ingest.exports.archive import files_under
from firstlight.models.blending import Array
from firstlight.models.face_network import SIDE

_FER_LABELS = ("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral")
_FER_SPLITS = {"Training": "train", "PublicTest": "test"}


@dataclass(frozen=True, repr=False)
class Faces:
    images: Array
    labels: Array


def read_faces(path: Path) -> dict[str, Faces]:
    """The splits `train` and `test`. A training face that is also a test face is left out."""
    try:
        rows = list(_rows(path))
    except (KeyError, ValueError, IndexError) as error:
        raise BadInputError(
            f"{path.name} is in none of the forms that docs/media.md lists ({type(error).__name__})"
        ) from None
    tested = {face.tobytes() for split, face, _ in rows if split == "test"}
    found = {}
    for side in ("train", "test"):
        own = [r for r in rows if r[0] == side and (side == "test" or r[1].tobytes() not in tested)]
        if not own:
            raise BadInputError(f"{path.name} has no {side} faces")
        found[side] = Faces(np.stack([r[1] for r in own]), np.array([r[2].lower() for r in own]))
    return found


def _rows(path: Path) -> Iterator[tuple[str, Array, str]]:
    if path.is_dir() and (packed := sorted(path.glob("*.npz"))):
        path = packed[0]
    if path.is_dir():
        for file in files_under(path):
            if len(parts := file.relative_to(path).parts) == 3:
                yield parts[0].lower(), _face(file), parts[1]
    elif path.suffix.lower() == ".npz":
        with np.load(path, allow_pickle=False) as arrays:
            for side in ("train", "test"):
                faces = arrays[f"{side}_images"].reshape(-1, SIDE, SIDE)
                for face, label in zip(faces, arrays[f"{side}_labels"], strict=True):
                    yield side, face, str(label)
    else:
        with path.open(encoding="utf-8-sig", newline="") as lines:
            for row in csv.DictReader(lines, skipinitialspace=True, restval=""):
                face = np.array(row["pixels"].split(), int).astype(np.uint8).reshape(SIDE, SIDE)
                yield _FER_SPLITS.get(row["Usage"], ""), face, _FER_LABELS[int(row["emotion"])]


def _face(file: Path) -> Array:
    try:
        image = images.decode(images.normalize(file.read_bytes()))
    except BadInputError as error:
        raise BadInputError(f"{file}: {error}") from None
    return np.asarray(image.convert("L").resize((SIDE, SIDE)))
