"""One epoch of the screener's examples, mixed so that length, spelling and place say little."""

import math
import random
import re
from collections.abc import Sequence
from functools import cache

from firstlight.models import wording
from firstlight.models.windows import Vocabulary
from firstlight.training.corpus import Labelled
from firstlight.training.network import Example
from firstlight.training.rubric import HEADS, LEVEL, Labels

# An unlabelled ordinary post with none of these words is taken to state no risk.
_TOUCHES_ON_RISK = re.compile(
    r"suicid|\bkill|\bkms\b|\bdie\b|\bdying|\bdead\b|death|\bend(ing)? (it|my)|overdos|harm|\bcut"
    r"|\balive|\blive\b|living|\bexist|\bborn\b|myself|abus|bull(y|ie)",
    re.IGNORECASE,
)
_NO_RISK: Labels = dict.fromkeys(["suicide_risk", "self_harm", "abuse", *LEVEL.outputs], 0)
_LONG_WORD = re.compile(r"(?<![<\w])[a-z]{4,}", re.IGNORECASE)
_SHORT = 160  # characters of a passage that can stand as one line of a longer post


class Mixer:
    def __init__(
        self,
        real: Sequence[Labelled],
        written: Sequence[Labelled],
        ordinary: Sequence[str],
        vocabulary: Vocabulary,
        window: int,
    ) -> None:
        self._real, self._written = real, written
        self._vocabulary, self._window = vocabulary, window
        self._ids = cache(lambda text: wording.read(vocabulary, text).ids)
        self._ordinary = [Labelled(t, _NO_RISK) for t in ordinary if not _TOUCHES_ON_RISK.search(t)]
        self._calm = [r for r in real if "suicide_risk" in r.labels and not any(r.labels.values())]
        self._lines = [*written, *(r for r in real if len(r.text) < _SHORT and _is_grave(r))]

    def example(self, ids: list[int], labels: Labels, focus: slice | None = None) -> Example:
        known = [float(labels.get(head, math.nan)) for head in HEADS]
        return Example(self._vocabulary.window(ids[: self._window]), known, focus)

    def whole(self, row: Labelled) -> Example:
        return self.example(self._ids(row.text), row.labels)

    def draw(self, rng: random.Random) -> list[Example]:
        def some(rows: Sequence[Labelled], share: float) -> list[Labelled]:
            return rng.sample(rows, min(len(rows), round(share * len(self._real))))

        # Most passages show nothing, and are soon learned.
        rows = [row for row in self._real if not _is_quiet(row) or rng.random() < 0.5]
        rows += [*some(self._written, 0.25), *some(self._ordinary, 0.17)]
        lines = some(self._lines, 0.05) if self._calm else []
        return [
            *(self.example(self._ids(_varied(row.text, rng)), row.labels) for row in rows),
            *(self._buried(line, rng) for line in lines),
        ]

    def _buried(self, line: Labelled, rng: random.Random) -> Example:
        """One line among ordinary text. If it is a sign, the head is shown where to look."""
        own = self._ids(line.text)
        around: list[list[int]] = []
        room = rng.randint(40, self._window) - len(own)
        while sum(map(len, around)) < room:
            around += map(self._ids, wording.sentences(rng.choice(self._calm).text))
        while around and sum(map(len, around)) > room:
            around.pop()
        place = len(around) if rng.random() < 0.4 else rng.randint(0, len(around))
        start = sum(map(len, around[:place]))
        ids = [token for part in (*around[:place], own, *around[place:]) for token in part]
        labels = {head: label for head, label in line.labels.items() if head != "stress"}
        return self.example(ids, labels, slice(start, start + len(own)))


def _is_quiet(row: Labelled) -> bool:
    """Dreaddit's rows, which mostly lack the rubric's labels, are too few to pass over."""
    signs = (LEVEL.outputs[0], "any self-harm", "depression", "anxiety", "abuse")
    return all(row.labels.get(sign) == 0 for sign in signs)


def _is_grave(row: Labelled) -> bool:
    return bool(row.labels.get("suicide_risk") or row.labels.get("self_harm"))


def _varied(text: str, rng: random.Random) -> str:
    """As someone else might have typed it, or a screenshot might show it."""
    if rng.random() < 0.2:
        text = re.sub(r"[.,?!]+(?=\s|$)|'", "", text)
    if rng.random() < 0.12:
        text = _LONG_WORD.sub(lambda w: _mistyped(w[0], rng) if rng.random() < 0.2 else w[0], text)
    if rng.random() < 0.02:
        text = f"{rng.randint(1, 12)}:{rng.randint(10, 59)} {rng.choice(['AM', 'PM', ''])}\n{text}"
    return text


def _mistyped(word: str, rng: random.Random) -> str:
    at = rng.randrange(1, len(word) - 1)
    this, following = word[at], word[at + 1]
    slip = rng.choice([following, following + this, "*" + following, this * 2 + following])
    return word[:at] + slip + word[at + 2 :]
