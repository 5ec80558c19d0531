"""Splits posts so that no author, and no text, is on two sides."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from firstlight.core.errors import BadInputError
from firstlight.training.labelled import LabelledRow
from firstlight.training.rubric import Labels

SHARES = {"train": 0.7, "validation": 0.15, "test": 0.15}
# Shorter texts, such as "lol", are typed by many people and tie none of them together.
_DISTINCTIVE = 24


def fingerprints(row: LabelledRow) -> set[int]:
    """Short hashes of its content and, if it has one, of its author."""
    words = re.sub(r"\W+", "", row.text.casefold()) or row.text
    content = words, row.media, row.writer if len(words) < _DISTINCTIVE else None
    keys = (repr(key).encode() for key in (content, row.writer) if key)
    return {int.from_bytes(hashlib.sha256(key).digest()[:6]) for key in keys}


def authors(rows: Sequence[LabelledRow]) -> NDArray[np.int64]:
    """A number for each row. Rows share it if an author or a text links them."""
    first: dict[object, int] = {}
    links = [
        (index, first.setdefault(key, index))
        for index, row in enumerate(rows)
        for key in fingerprints(row)
    ]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), (len(rows), len(rows)))
    return np.asarray(connected_components(graph, directed=False)[1])


def split(rows: Sequence[LabelledRow], labels: Sequence[Labels]) -> list[str]:
    """The file's own splits if it has them; the rest by author, each class in the same shares."""
    group = authors(rows)
    given: dict[int, set[str]] = {}
    for number, row in zip(group.tolist(), rows, strict=True):
        given.setdefault(number, set()).update([row.split] if row.split else [])
    named = {side for sides in given.values() for side in sides}
    # Of an author whom the file puts on two sides, only the posts nearest to the test stay.
    placed = {n: min(sides, key=[*SHARES][::-1].index) for n, sides in given.items() if sides}
    free = [n for n, sides in given.items() if not sides]
    shares = SHARES
    if named and (missing := [side for side in SHARES if side not in named]):
        if "train" in missing:
            raise BadInputError("the split column has no train rows")
        free += [n for n, side in placed.items() if side == "train"]
        shares = {side: SHARES[side] for side in ("train", *missing)}
    placed |= _dealt(free, group, labels, shares)
    return [
        "left out" if len(given[number]) > 1 and row.split != placed[number] else placed[number]
        for number, row in zip(group.tolist(), rows, strict=True)
    ]


def _dealt(
    free: list[int], group: NDArray[np.int64], labels: Sequence[Labels], shares: dict[str, float]
) -> dict[int, str]:
    """Each author in turn goes to the side that is furthest short of their kinds of post."""
    kinds = sorted({pair for each in labels for pair in each.items()})
    counts = np.zeros((group.max() + 1, len(kinds)))
    np.add.at(
        counts, group, [[each.get(name) == value for name, value in kinds] for each in labels]
    )
    counts /= counts[free].sum(axis=0).clip(min=1)  # so that a rare class weighs as much as any
    wanted = np.array(list(shares.values())) / sum(shares.values())
    held, placed = np.zeros((len(shares), len(kinds))), {}
    shuffled = np.random.default_rng(0).permutation(free).tolist()
    for number in sorted(shuffled, key=lambda n: -counts[n].max()):
        side = int(((held + counts[number] / 2) @ counts[number] / wanted).argmin())
        held[side] += counts[number]
        placed[number] = list(shares)[side]
    return placed
