"""What measuring one or more models found, as figures and as a page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from firstlight.reports import metrics
from firstlight.reports.metrics import Answers, Comparison, Estimate
from firstlight.reports.page import Chart, Page, Section, Table

ERROR = "mean absolute error"
MEASURES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "macro_f1": "macro F1",
    "kappa": "kappa",
    "auc": "AUC",
    "excess_ece": "ECE above chance",
    "false_alarms": "false alarms",
    "true_flags": "flags that are true",
}


@dataclass(frozen=True)
class Figure:
    question: str
    model: str
    posts: int
    unscored: int
    measures: Mapping[str, Estimate]


@dataclass(frozen=True)
class Curve:
    """How a model did on validation posts as it was given more of them, or more steps."""

    x: str
    y: str
    points: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Trial:
    """One model's answers to each question. `checks` are rates that need no comparison."""

    model: str
    version: str
    answers: Mapping[str, Answers]
    checks: Sequence[Figure] = ()
    curve: Curve | None = None


@dataclass(frozen=True)
class Evaluation:
    trials: Sequence[Trial]
    prevalence: float = 0.05
    notes: Sequence[str] = field(default_factory=tuple)
    pictures: Sequence[Chart] = ()

    @cached_property
    def questions(self) -> dict[str, dict[str, Answers]]:
        found: dict[str, dict[str, Answers]] = {}
        for trial in self.trials:
            for question, answers in trial.answers.items():
                found.setdefault(question, {})[trial.model] = answers
        return found

    @cached_property
    def figures(self) -> list[Figure]:
        measured = [
            Figure(
                question,
                model,
                len(a.truth),
                int(sum(~a.scored)),
                metrics.assess(a, self.prevalence),
            )
            for question, models in self.questions.items()
            for model, a in models.items()
        ]
        return measured + [check for trial in self.trials for check in trial.checks]

    @cached_property
    def comparisons(self) -> dict[tuple[str, str, str], Comparison]:
        return {
            (question, first, second): metrics.compare(models[first], models[second])
            for question, models in self.questions.items()
            for first, second in combinations(models, 2)
            if len(np.unique(models[first].truth)) > 1
        }

    def as_json(self) -> dict[str, Any]:
        return {
            "versions": {trial.model: trial.version for trial in self.trials},
            "prevalence": self.prevalence,
            "notes": list(self.notes),
            "figures": [asdict(figure) for figure in self.figures],
            "comparisons": [
                {"question": question, "first": first, "second": second, **asdict(found)}
                for (question, first, second), found in self.comparisons.items()
            ],
        }

    def rates(self) -> Table:
        """The figures that are a single number."""
        rows = [
            (
                figure.question,
                figure.model,
                figure.posts,
                name,
                format(estimate, ".2f" if name == ERROR else ".1%"),
            )
            for figure in self.figures
            if "f1" not in figure.measures
            for name, estimate in figure.measures.items()
        ]
        return Table(("question", "model", "of", "measure", "figure (95% interval)"), rows)

    def differences(self, question: str | None = None) -> Table:
        rows = [
            (about, first, second, f"{c.f1_gain:+.3f}", f"{c.p:.4f}", f"{c.cohens_h:+.2f}")
            for (about, first, second), c in self.comparisons.items()
            if question in (about, None)
        ]
        return Table(("question", "model", "less", "F1 difference", "p", "Cohen's h"), rows)


def page(evaluation: Evaluation) -> Page:
    full: dict[str, list[Figure]] = {}
    for figure in (figure for figure in evaluation.figures if "f1" in figure.measures):
        full.setdefault(figure.question, []).append(figure)
    best = [max(figures, key=lambda f: f.measures["f1"].value) for figures in full.values()]
    verdict = " ".join(f"{f.question}: F1 {f.measures['f1']:.3f}, by {f.model}." for f in best)
    sections = [Section(q, list(_question(evaluation, q, figures))) for q, figures in full.items()]
    if evaluation.rates().rows:
        sections.append(Section("Rates", [evaluation.rates()]))
    if evaluation.pictures:
        sections.append(Section("What the models look at", evaluation.pictures))
    if curves := list(_learning(evaluation.trials)):
        sections.append(Section("Learning curves", curves))
    method = (
        "Intervals are 95%, from resampling authors. For classes and levels, precision, recall, F1 "
        "and AUC are means over the classes. A post without a score counts as not flagged, or as "
        "wrong. ECE is the calibration error in ten bins, less what perfect probabilities would "
        "show on as many posts. Flags that are true supposes that "
        f"{evaluation.prevalence:.1%} of posts are positive. p is from swapping two models' "
        "answers author by author, for accuracy, and is not corrected for the number of "
        "comparisons; Cohen's h is the size of that difference."
    )
    versions = Table(("model", "version"), [(t.model, t.version) for t in evaluation.trials])
    sections.append(Section("Method", [*evaluation.notes, method, versions]))
    return Page("Model evaluation", verdict or "These posts give only rates.", sections)


def _question(
    evaluation: Evaluation, question: str, figures: list[Figure]
) -> Iterator[str | Table | Chart]:
    from firstlight.reports import charts

    rows: list[list[object]] = [
        [title, *(f"{f.measures[name]:.3f}" if name in f.measures else "" for f in figures)]
        for name, title in MEASURES.items()
        if any(name in figure.measures for figure in figures)
    ]
    rows.append(["posts (without a score)", *(f"{f.posts} ({f.unscored})" for f in figures)])
    yield Table(("", *(figure.model for figure in figures)), rows)
    if len(figures) > 1:
        yield evaluation.differences(question)
    reliability = {}
    for model, answers in evaluation.questions[question].items():
        table = answers.confusion()
        across = (*answers.labels, "no score") if table[:, -1].any() else answers.labels
        yield charts.confusion(model, table[:, : len(across)], answers.labels, across)
        claimed, happened = answers.confidence
        bins = [metrics.bin_of(claimed) == number for number in range(metrics.BINS)]
        bins = [members for members in bins if members.sum() >= 5]
        reliability[model] = [claimed[b].mean() for b in bins], [happened[b].mean() for b in bins]
    yield charts.lines("Calibration", reliability, "probability", "share true", diagonal=True)


def _learning(trials: Sequence[Trial]) -> Iterator[Chart]:
    from firstlight.reports import charts

    by_axes: dict[tuple[str, str], dict[str, Any]] = {}
    for trial in trials:
        if curve := trial.curve:
            points = [x for x, _ in curve.points], [y for _, y in curve.points]
            by_axes.setdefault((curve.x, curve.y), {})[trial.model] = points
    for (x, y), series in by_axes.items():
        yield charts.lines(f"By {x}", series, x, y)
