"""One epoch of the screener's examples, mixed so that length, layout and place say little."""

import math
import random
import re
from collections.abc import Mapping, Sequence
from functools import cache

from firstlight.models import wording
from firstlight.models.windows import Vocabulary
from firstlight.training import contrasts, corpus
from firstlight.training.corpus import HEADS, Labelled, Labels
from firstlight.training.network import Example

_PLAIN_RISK = re.compile(
    r"\bi(?:'m| am|'ve| have)?(?: just| really| been)? (?:want(?:ing)? to|wanna|going to|gonna"
    r"|plan(?:ning)? (?:to|on)|think(?:ing)? (?:about|of)|decided to) "
    r"(?:die|kill(?:ing)? myself|end(?:ing)? (?:my life|it all)|commit(?:ting)? suicide|suicide)",
    re.IGNORECASE,
)
_CLEAR = 0.2  # a softened label below this is surely a no


class Mixer:
    def __init__(
        self, sets: Mapping[str, list[Labelled]], vocabulary: Vocabulary, window: int
    ) -> None:
        self._sets, self._vocabulary, self._window = sets, vocabulary, window
        self._ids = cache(lambda text: wording.read(vocabulary, text).ids)
        rows = [row for each in sets.values() for row in each]
        self._calm = [
            row
            for row in rows
            if max(row.labels.get("depression", 1), row.labels.get("suicide_risk", 1)) < _CLEAR
        ]
        self._risky = [
            Labelled(sentence, {"suicide_risk": 1})
            for row in rows
            if row.labels.get("suicide_risk", 0) > 1 - _CLEAR
            for sentence in wording.sentences(row.text)
            if len(sentence) < 140 and _PLAIN_RISK.search(sentence)
        ]

    def example(self, ids: list[int], labels: Labels, focus: slice | None = None) -> Example:
        known = [float(labels.get(head, math.nan)) for head in HEADS]
        return Example(self._vocabulary.window(ids[: self._window]), known, focus)

    def whole(self, row: Labelled) -> Example:
        return self.example(self._ids(row.text), row.labels)

    def draw(self, rng: random.Random) -> list[Example]:
        examples = [
            # Dreaddit's raters judged the very passage, so a part of it may not bear its label.
            self.whole(row) if name == "dreaddit" else self._varied(row, rng)
            for name, rows in self._sets.items()
            for row in corpus.draw(name, rows, rng)
        ]
        count = len(examples)
        examples += map(self.whole, contrasts.draw(count // 9, rng))
        lines = contrasts.draw(count // 26, rng)
        lines += rng.sample(self._risky, min(len(self._risky), count // 80))
        return examples + [self._buried(line, rng) for line in lines]

    def _varied(self, row: Labelled, rng: random.Random) -> Example:
        text, labels = row.text, row.labels
        if rng.random() < 0.25:  # some collectors keep a title's full stop, and some drop it
            text = re.sub(r"[.?!]+(?=\s|$)", "", text, count=rng.choice([0, 1]))
        ids = self._ids(text)
        if max(labels.values()) < _CLEAR and len(ids) < 64 and rng.random() < 0.15:
            more = rng.choices(self._calm, k=2)  # ordinary posts tend to be short
            ids = ids + [token for other in more for token in self._ids(other.text)[:64]]
            labels = _agreed([row, *more])
        size = rng.choices([48, 96, 144, self._window], [2, 3, 3, 2])[0]
        anywhere = len(ids) > size > 96 and rng.random() < 0.25
        start = rng.randrange(len(ids) - size) if anywhere else 0
        return self.example(ids[start : start + size], labels)

    def _buried(self, line: Labelled, rng: random.Random) -> Example:
        """One line among ordinary text. If it is a sign, the head is shown where to look."""
        own, hosts = self._ids(line.text), []
        around: list[list[int]] = []
        room = rng.randint(40, self._window) - len(own)
        while sum(map(len, around)) < room:
            hosts.append(rng.choice(self._calm))
            around += [self._ids(each) for each in wording.sentences(hosts[-1].text)]
        while around and sum(map(len, around)) > room:
            around.pop()
        place = len(around) if rng.random() < 0.6 else rng.randint(0, len(around))
        start = sum(map(len, around[:place]))
        ids = [token for part in (*around[:place], own, *around[place:]) for token in part]
        signs = {head: label for head, label in line.labels.items() if label}
        return self.example(ids, _agreed([line, *hosts]) | signs, slice(start, start + len(own)))


def _agreed(rows: Sequence[Labelled]) -> Labels:
    """The signs that every one of the rows lacks."""
    return {head: 0 for head in HEADS if all(row.labels.get(head, 1) < _CLEAR for row in rows)}
