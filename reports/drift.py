"""Whether a window's posts differ from a pinned reference.

Every feature is turned into shares of posts, and each share is compared by Cohen's h. With enough
posts any p-value is small, so drift means that the whole interval of some h lies beyond 0.05. The
intervals resample participants, and hold for all the shares at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student

from firstlight.reports.findings import Finding, Report, Window
from firstlight.reports.metrics import Array, Estimate
from firstlight.reports.page import Page, Section, Table

SMALLEST_EFFECT = 0.05
FEWEST_POSTS, FEWEST_PEOPLE = 50, 11
_CUTS = (0.05, 0.25, 0.5, 0.75, 0.95)  # the tails show a minority of other posts best
_RESAMPLES = 400


@dataclass(frozen=True, repr=False)
class Posts:
    """Each feature has a number, or a yes or no, for each post."""

    authors: Sequence[object]
    features: dict[str, Array]

    @property
    def enough(self) -> bool:
        return len(self.authors) >= FEWEST_POSTS and len(set(self.authors)) >= FEWEST_PEOPLE

    def __str__(self) -> str:
        return f"{len(self.authors):,} posts by {len(set(self.authors)):,} people"


@dataclass(frozen=True)
class Shift:
    feature: str
    share_of: str
    before: float
    now: float
    effect: Estimate

    @property
    def least(self) -> float:
        """The smallest size of effect that the interval allows."""
        return max(self.effect.low, -self.effect.high, 0)

    @property
    def drifted(self) -> bool:
        return self.least > SMALLEST_EFFECT


def _shares(reference: Posts, current: Posts) -> Iterator[tuple[str, str, Array, Array]]:
    for name in dict.fromkeys([*reference.features, *current.features]):
        old, new = (
            p.features.get(name, np.zeros(len(p.authors), bool)) for p in (reference, current)
        )
        if old.dtype == bool:
            yield name, "yes", old, new
            continue
        for cut in np.unique(np.quantile(old, _CUTS, method="lower")):
            yield name, f"above {cut:.3g}", old > cut, new > cut


def compare(reference: Posts, current: Posts) -> list[Shift]:
    """For each feature, the share that has most surely moved."""
    features, labels, *sides = zip(*_shares(reference, current), strict=True)
    numbers = {
        author: n for n, author in enumerate(dict.fromkeys([*reference.authors, *current.authors]))
    }
    people = len(numbers)
    # A person who is in both windows is drawn for both at once.
    draws = np.random.default_rng(0).exponential(size=(_RESAMPLES, people)).astype(np.float32)
    shares, resampled, effective, floor = [], [], [], 0.0
    for posts, side in zip((reference, current), sides, strict=True):
        authors = [numbers[author] for author in posts.authors]
        counts = np.bincount(authors, minlength=people)
        hits = np.column_stack([np.bincount(authors, column, people) for column in side])
        shares.append(hits.sum(axis=0) / len(authors))
        resampled.append(_angle((draws @ hits) / (draws @ counts)[:, None]))
        effective.append(counts.sum() ** 2 / (counts**2).sum())
        floor += 1 / len(authors)
    # Resampling finds no spread in a share of zero. Independent posts would have this much.
    error = np.maximum((resampled[1] - resampled[0]).std(axis=0), np.sqrt(floor))
    few = max(min(effective), 3)  # with few people, resampling understates the spread
    margin = error * (few + 1) / (few - 1) * student.isf(0.025 / len(features), few - 1)
    effects = _angle(shares[1]) - _angle(shares[0])
    shifts = [
        Shift(feature, label, before, now, Estimate(h, h - reach, h + reach))
        for feature, label, before, now, h, reach in zip(
            features, labels, *(a.tolist() for a in (*shares, effects, margin)), strict=True
        )
    ]
    ranked = sorted(shifts, key=lambda shift: (shift.least, abs(shift.effect.value)))
    strongest = {shift.feature: shift for shift in ranked}
    return [strongest[feature] for feature in dict.fromkeys(features)]


def _angle(share: Array) -> Array:
    return np.asarray(2 * np.arcsin(np.sqrt(share.clip(0, 1))))


def report(
    version: str, pinned: Window | None, window: Window, reference: Posts, current: Posts
) -> Report:
    from firstlight.reports import charts

    compared = Table(
        ("", "posted", "holds"),
        [("reference", pinned or "none yet", reference), ("window", window, current)],
    )
    method = Section(
        "What was compared",
        [f"Scores of model version {version}.", compared, (__doc__ or "").partition("\n\n")[2]],
    )
    if not (reference.enough and current.enough):
        verdict = (
            f"Cannot tell: the window and the reference each need {FEWEST_POSTS} posts by "
            f"{FEWEST_PEOPLE} people."
        )
        unknown = [Finding("all features", "Cohen's h", "cannot tell")]
        return Report(
            "drift", Page("Drift", verdict, [method]), unknown, model_version=version, window=window
        )

    shifts = compare(reference, current)
    words = {s.feature: "drifted" if s.drifted else "no drift shown" for s in shifts}
    if drifted := [shift.feature for shift in shifts if shift.drifted]:
        verdict = (
            f"Drift in: {', '.join(drifted)}. Look for a change of sources or of the cohort, and "
            "validate the model again."
        )
    else:
        widest = max(max(-s.effect.low, s.effect.high) for s in shifts)
        verdict = f"No drift shown. These posts rule out any effect larger than {widest:.2f}."
    rows = [
        (
            s.feature,
            s.share_of,
            f"{s.before:.1%}",
            f"{s.now:.1%}",
            f"{s.effect:+.2f}",
            words[s.feature],
        )
        for s in shifts
    ]
    effects = charts.intervals(
        "Change from the reference",
        {s.feature: s.effect for s in shifts},
        "Cohen's h",
        SMALLEST_EFFECT,
    )
    spreads = [
        charts.histograms(name, {"reference": values, "window": current.features[name]})
        for name, values in reference.features.items()
        if values.dtype != bool
    ]
    columns = (
        "feature",
        "share of posts",
        "reference",
        "window",
        "Cohen's h (interval)",
        "verdict",
    )
    sections = [
        Section("Effects", [effects, Table(columns, rows)]),
        Section("Distributions", spreads),
        method,
    ]
    return Report(
        "drift",
        Page("Drift", verdict, sections, "bad" if drifted else "good"),
        [Finding(s.feature, "Cohen's h", words[s.feature], **vars(s.effect)) for s in shifts],
        alarm=bool(drifted),
        model_version=version,
        window=window,
    )
