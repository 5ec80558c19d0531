"""How good a model's answers are. Intervals resample authors, whose posts are alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
BINS = 10
Array = NDArray[Any]


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def among(cls, value: float, resampled: Array) -> "Estimate":
        usable = resampled[np.isfinite(resampled)]
        low, high = np.quantile(usable, [0.025, 0.975]) if len(usable) else (value, value)
        return cls(float(value), float(low), float(high))

    def __format__(self, form: str) -> str:
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


def share(count: float, total: int) -> Estimate:
    """With Wilson's interval, which unlike a bootstrap is not empty at a count of zero."""
    value, weight = float(count / total), 1.96**2 / total
    reach = (weight * max(value * (1 - value), 0) + weight**2 / 4) ** 0.5
    low, high = ((value + weight / 2 + side * reach) / (1 + weight) for side in (-1, 1))
    return Estimate(value, max(low, 0), min(high, 1))


def resampled_authors(authors: Array) -> Iterator[Array]:
    """How often each post counts in each resample. The same for every model, so that they pair."""
    rng, count = np.random.default_rng(0), authors.max() + 1
    for _ in range(RESAMPLES):
        yield np.bincount(rng.integers(count, size=count), minlength=count)[authors]


@dataclass(frozen=True, eq=False)
class Answers:
    """One model on one question. Classes are numbered; for yes or no, 1 is yes.

    A post that got no score has `chosen` 0 for yes or no, as it would for a reviewer, and
    otherwise -1, which is always wrong.
    """

    labels: tuple[str, ...]
    truth: Array
    chosen: Array
    chances: Array  # for each post and class
    scored: Array
    authors: Array  # numbered from 0

    @property
    def binary(self) -> bool:
        return self.labels == YES_OR_NO

    def confusion(self, weights: Array | None = None) -> Array:
        """True classes down, chosen ones across, and a last column for no answer."""
        size = len(self.labels)
        cells = self.truth * (size + 1) + self.chosen % (size + 1)
        return np.bincount(cells, weights, size * (size + 1)).reshape(size, size + 1)

    @cached_property
    def _ranks(self) -> Mapping[int, Array]:
        classes = [1] if self.binary else np.unique(self.truth).tolist()
        return {c: np.unique(self.chances[:, c], return_inverse=True)[1] for c in classes}

    @cached_property
    def confidence(self) -> tuple[Array, Array]:
        """For each scored post, the probability that was claimed, and whether it came true."""
        if self.binary:
            return self.chances[self.scored, 1], self.truth[self.scored] == 1
        claimed = self.chances[np.arange(len(self.truth)), self.chosen]
        return claimed[self.scored], (self.truth == self.chosen)[self.scored]

    @cached_property
    def _chance_error(self) -> float:
        """The calibration error that perfect probabilities would show on this many posts."""
        claimed, rng = self.confidence[0], np.random.default_rng(0)
        errors = [
            _calibration_error(claimed, rng.random(len(claimed)) < claimed) for _ in range(200)
        ]
        return float(np.mean(errors))

    @np.errstate(divide="ignore", invalid="ignore")
    def measures(self, weights: Array, prevalence: float) -> dict[str, float]:
        table = self.confusion(weights)
        hits, actual, given = table.diagonal(), table.sum(axis=1), table.sum(axis=0)[:-1]
        precision, recall = np.nan_to_num(hits / given), hits / actual
        f1, total = 2 * hits / (actual + given), table.sum()
        accuracy, by_chance = hits.sum() / total, actual @ given / total**2
        main = [1] if self.binary else actual > 0
        error = _calibration_error(*self.confidence, weights[self.scored])
        found = {
            "accuracy": accuracy,
            "precision": precision[main].mean(),
            "recall": recall[main].mean(),
            "f1": f1[main].mean(),
            "macro_f1": f1[actual > 0].mean(),
            "kappa": (accuracy - by_chance) / (1 - by_chance),
            "auc": np.mean([_auc(r, self.truth == c, weights) for c, r in self._ranks.items()]),
            "excess_ece": error - self._chance_error,
        }
        if self.binary:
            true, false = prevalence * recall[1], (1 - prevalence) * (1 - recall[0])
            found |= {"false_alarms": 1 - recall[0], "true_flags": true / (true + false)}
        return found


YES_OR_NO = ("no", "yes")


def _auc(ranks: Array, positive: Array, weights: Array) -> float:
    yes, no = (np.bincount(ranks, weights * side) for side in (positive, ~positive))
    return float(yes @ (no.cumsum() - no / 2) / (yes.sum() * no.sum()))


def bin_of(claimed: Array) -> Array:
    return np.asarray(claimed * BINS, int).clip(max=BINS - 1)


def _calibration_error(claimed: Array, happened: Array, weights: Array | None = None) -> float:
    weights = np.ones(len(claimed)) if weights is None else weights
    gaps = np.bincount(bin_of(claimed), weights * (happened - claimed))
    return float(np.abs(gaps).sum() / max(weights.sum(), 1))


def assess(answers: Answers, prevalence: float) -> dict[str, Estimate]:
    """A measure that these posts cannot give is left out. One class gives only a rate."""
    if len(np.unique(answers.truth)) == 1:
        name, hits = ("flagged", 1) if answers.binary else ("accuracy", answers.truth)
        return {name: share(int(np.sum(answers.chosen == hits)), len(answers.truth))}
    whole = answers.measures(np.ones(len(answers.truth)), prevalence)
    resampled = [
        answers.measures(weights, prevalence) for weights in resampled_authors(answers.authors)
    ]
    found = {
        name: Estimate.among(value, np.array([each[name] for each in resampled]))
        for name, value in whole.items()
        if np.isfinite(value)
    }
    return found | _never_certain(found, answers, prevalence)


def _never_certain(
    found: dict[str, Estimate], answers: Answers, prevalence: float
) -> dict[str, Estimate]:
    """With no error in the sample there is none in any resample, and that rules out nothing."""
    truth, authors = answers.truth, answers.authors
    among = {"false_alarms": truth == 0, "recall": truth > 0, "precision": answers.chosen > 0}
    wider = {}
    for name in found.keys() - {"excess_ece", "true_flags"}:
        if found[name].low == found[name].high and found[name].value in (0, 1):
            people = len(set(authors[among[name]] if answers.binary and name in among else authors))
            wider[name] = share(found[name].value * people, people) if people else Estimate(0, 0, 1)
    if "false_alarms" in wider and "true_flags" in found:
        true = prevalence * (found | wider)["recall"].low
        least = true / (true + (1 - prevalence) * wider["false_alarms"].high)
        wider["true_flags"] = replace(found["true_flags"], low=min(least, found["true_flags"].low))
    return wider


@dataclass(frozen=True)
class Comparison:
    """The first model less the second. `p` and `cohens_h` are for their accuracy."""

    f1_gain: Estimate
    p: float
    cohens_h: float


def compare(first: Answers, second: Answers) -> Comparison:
    """A permutation test that swaps whole authors. With one post each, it is McNemar's."""

    def gain(weights: Array) -> float:
        return first.measures(weights, 0.5)["f1"] - second.measures(weights, 0.5)["f1"]

    right = [(each.truth == each.chosen).astype(float) for each in (first, second)]
    lead = np.bincount(first.authors, right[0] - right[1])
    lead, rng, swaps = lead[lead != 0], np.random.default_rng(0), 10 * RESAMPLES
    as_far = sum(
        abs(lead @ rng.choice([-1, 1], len(lead))) >= abs(lead.sum()) for _ in range(swaps)
    )
    gains = np.array([gain(weights) for weights in resampled_authors(first.authors)])
    angles = 2 * np.arcsin(np.sqrt([each.mean() for each in right]))
    return Comparison(
        Estimate.among(gain(np.ones(len(first.truth))), gains),
        p=float((as_far + 1) / (swaps + 1)),
        cohens_h=float(angles[0] - angles[1]),
    )
