"""How a model treats self-reported groups and age bands. Each person counts once."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from math import hypot, sqrt
from statistics import NormalDist
from typing import Any

import numpy as np

from firstlight.reports.findings import Finding, Report, Window
from firstlight.reports.metrics import Estimate, share
from firstlight.reports.page import Chart, Page, Section, Table

FEWEST = 11
TOLERANCE = 0.1
DIFFERS, NO_GAP, CANNOT_TELL = "differs", "no gap over 10 points", "cannot tell"
_BANDS = {15: "15 or under", 17: "16 to 17", 24: "18 to 24", 34: "25 to 34", 49: "35 to 49"}
_METHOD = (
    "Flag rate is the mean of each person's share of flagged posts. It differs wherever need does, "
    "so only the measures against outcomes can show unequal errors. Calibration is the mean "
    "probability less the share who were positive. Cases confirmed is the share of people with a "
    "closed case whose reviewer found a real concern. Intervals are 95%. Two groups differ when "
    "their gap is 10 points or more and its interval, widened for all the pairs, excludes zero. A "
    f"group of under {FEWEST} people is hidden, with as many others as it takes to hide {FEWEST} "
    "people, so that no total gives it away. Nothing demographic is inferred."
)


def age_band(age: float) -> str:
    return next((band for oldest, band in _BANDS.items() if age <= oldest), "50 or over")


@dataclass(frozen=True, repr=False)
class Outcome:
    """A questionnaire's answer, beside what the model made of the posts before it."""

    positive: bool
    flagged: bool
    probability: float


@dataclass(frozen=True, repr=False)
class Person:
    groups: Mapping[str, str]
    flag_rate: float | None
    outcome: Outcome | None = None
    confirmed: bool | None = None  # whether a reviewer found the concern behind their case real


@dataclass(frozen=True)
class Gap:
    """One measure across the groups of one attribute. `groups` has those that may be shown."""

    measure: str
    groups: Mapping[str, tuple[int, Estimate]]
    any_hidden: bool

    @property
    def verdict(self) -> str:
        pairs = list(permutations((estimate for _, estimate in self.groups.values()), 2))
        widen = NormalDist().inv_cdf(1 - 0.05 / max(len(pairs), 2)) / 1.96
        bounds = [
            (
                gap,
                gap - widen * hypot(a.value - a.low, b.high - b.value),
                gap + hypot(a.high - a.value, b.value - b.low),
            )
            for a, b in pairs
            for gap in [a.value - b.value]
        ]
        if any(gap >= TOLERANCE and low > 0 for gap, low, _ in bounds):
            return DIFFERS
        settled = bounds and not self.any_hidden and all(high < TOLERANCE for *_, high in bounds)
        return NO_GAP if settled else CANNOT_TELL


def _shown(sizes: Mapping[str, int]) -> list[str]:
    hidden, shown = 0, []
    for group, size in sorted(sizes.items(), key=lambda pair: pair[::-1]):
        if size < FEWEST or 0 < hidden < FEWEST:
            hidden += size
        else:
            shown.append(group)
    return sorted(shown)


def _gap(
    measure: str,
    metric: Callable[..., float],
    rows: Sequence[tuple[str, float, float]],
    allowed: Sequence[str],
) -> Gap:
    """Each row is a person's group, the truth, and the model's answer."""
    from fairlearn.metrics import MetricFrame

    sizes = Counter(group if group in allowed else "" for group, *_ in rows)
    rest = sizes.pop("", 0)
    # Those whom the whole attribute hides are one more group here, and are never shown.
    shown = [group for group in _shown({**sizes, **({"": rest} if rest else {})}) if group]
    estimates = {}
    if shown:
        groups, truth, answer = zip(*(row for row in rows if row[0] in shown), strict=True)
        metrics = {"value": metric, "spread": lambda y, p: np.std(np.subtract(p, y), ddof=1)}
        frame = MetricFrame(metrics=metrics, y_true=truth, y_pred=answer, sensitive_features=groups)
        for group, (value, spread) in frame.by_group.iterrows():
            size, margin = sizes[group], 2 * max(spread, 0.25) / sqrt(sizes[group])
            signed = Estimate(value, value - margin, value + margin)
            estimates[group] = (
                size,
                signed if measure == "calibration" else share(value * size, size),
            )
    return Gap(measure, estimates, any_hidden=sum(sizes[g] for g in shown) < len(rows))


def gaps(people: Sequence[Person], attribute: str) -> Iterator[Gap]:
    from fairlearn.metrics import false_positive_rate, mean_prediction, true_positive_rate

    def group(person: Person) -> str:
        return " ".join(person.groups.get(attribute, "").casefold().split()) or "not reported"

    def excess(truth: Any, probability: Any) -> float:
        return float(mean_prediction(truth, probability) - np.mean(truth))

    allowed = _shown(Counter(map(group, people)))
    rates = [(group(p), 0.0, p.flag_rate) for p in people if p.flag_rate is not None]
    yield _gap("flag rate", mean_prediction, rates, allowed)
    if judged := [(group(p), 0.0, float(p.confirmed)) for p in people if p.confirmed is not None]:
        yield _gap("cases confirmed", mean_prediction, judged, allowed)
    known = [(group(person), outcome) for person in people if (outcome := person.outcome)]
    if not known:
        return
    sides = []
    for measure, metric, side in (
        ("sensitivity", true_positive_rate, 1),
        ("false alarms", false_positive_rate, 0),
    ):
        rows = [(name, side, int(each.flagged)) for name, each in known if each.positive == side]
        sides.append(_gap(measure, lambda y, p, m=metric: m(y, p, pos_label=1), rows, allowed))
    yield from sides
    # Its count, less that of one side, would give the other's. So it needs both to be shown.
    both = [name for name in allowed if all(name in side.groups for side in sides)]
    rows_known = [(name, float(each.positive), each.probability) for name, each in known]
    yield _gap("calibration", excess, rows_known, both)


def report(
    people: Mapping[str, Sequence[Person]], about: str, version: str | None, window: Window | None
) -> Report:
    """`people` has, for each condition, everyone with a score for it."""
    findings, sections = [], []
    for condition, persons in people.items():
        parts: list[str | Table | Chart] = []
        for attribute in sorted({name for person in persons for name in person.groups}):
            found = list(gaps(persons, attribute))
            parts += _parts(attribute, found)
            subject = f"{condition}, by {attribute}"
            for gap in found:
                findings.append(Finding(subject, gap.measure, gap.verdict))
                findings += [
                    Finding(f"{subject}: {name}", gap.measure, "shown", **vars(estimate))
                    for name, (_, estimate) in gap.groups.items()
                ]
        sections.append(Section(condition, parts))
    counts = Counter(finding.verdict for finding in findings)
    differing = [finding for finding in findings if finding.verdict == DIFFERS]
    alarm = any(finding.measure != "flag rate" for finding in differing)
    total = counts.total() - counts["shown"]
    if differing:
        verdict = (
            f"Groups differ in: {'; '.join(f'{f.measure} for {f.subject}' for f in differing)}."
        )
    elif total and not counts[CANNOT_TELL]:
        verdict = "No gap over 10 points between any groups, on the measures that these data allow."
    else:
        verdict = "Cannot tell: no gap is shown, and there are too few people to rule one out."
    verdict += f" Of {total} comparisons, {counts[CANNOT_TELL]} cannot tell."
    page = Page(
        "Fairness",
        verdict,
        [*sections, Section("Method", [about, _METHOD])],
        "bad" if alarm else "neutral",
    )
    return Report("fairness", page, findings, alarm, model_version=version, window=window)


def _parts(attribute: str, found: list[Gap]) -> list[str | Table | Chart]:
    from firstlight.reports import charts

    names = sorted({name for gap in found for name in gap.groups})
    rows: list[list[str]] = [
        [
            name,
            *(
                "{1:.1%}, of {0}".format(*gap.groups[name]) if name in gap.groups else "hidden"
                for gap in found
            ),
        ]
        for name in names
    ]
    rows.append(
        ["verdict", *(gap.verdict + " (some are hidden)" * gap.any_hidden for gap in found)]
    )
    drawn = [
        charts.intervals(
            f"{gap.measure}, by {attribute}", {n: e for n, (_, e) in gap.groups.items()}, ""
        )
        for gap in found
        if len(gap.groups) > 1
    ]
    return [Table((attribute, *(gap.measure for gap in found)), rows), *drawn]
