"""Measures a pipeline on the public sets, by the route that the nightly job takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from firstlight.core.posts import CONDITIONS, Content
from firstlight.models.scorer import Target
from firstlight.processing.pipeline import BATCH_IMAGES, Pipeline
from firstlight.reports.evaluation import Figure, Trial
from firstlight.reports.metrics import Answers, share
from firstlight.training import behaviours, cohort, media_checks, name_checks
from firstlight.training.answers import answers, flagged, result_of, scored
from firstlight.training.corpus import SEVERITY, Row, read_rows


@dataclass(frozen=True)
class Task:
    """A set, a target, and each row's label for it. None leaves the row out."""

    source: str
    target: str
    label: Callable[[Row], int | None]


def _severity(row: Row) -> int | None:
    level = row.get("depression_severity")
    return SEVERITY.labels.index(level) if level in SEVERITY.labels else None


TASKS = (
    Task("dreaddit", "stress", lambda row: row["stress"]),
    Task("pirina_depression", "depression", lambda row: row["depression"]),
    Task("suicide_watch", "suicide_risk", lambda row: row["suicide_risk"]),
    Task("low_communities", "anxiety", lambda row: row["community"] == "anxiety"),
    Task("sdcnl", "suicide_risk", lambda row: row["community"] == "SuicideWatch" or None),
    Task("sdcnl", "depression", lambda row: row["community"] == "depression" or None),
    Task("dreaddit", "ptsd", lambda row: row["community"] == "ptsd"),
    Task("dreaddit", SEVERITY.name, _severity),
)
GRAVE = ("depression", "suicide_risk")
_ORDINARY: dict[str, Callable[[Row], bool]] = {
    "suicide_watch": lambda row: not row["suicide_risk"],
    "happy_moments": lambda row: True,
    "everyday_posts": lambda row: True,
}
_CHECKS = {
    "equity": behaviours.flips,
    "behaviours": behaviours.pass_rates,
    "names": name_checks.removal_rates,
}
# These load further models, and are measured only when they are named.
_MEDIA_CHECKS = {"memes": media_checks.meme_words, "librivox": media_checks.spoken_words}
SCREENSHOTS = "screenshots"
MEDIA_SETS = (*_MEDIA_CHECKS, SCREENSHOTS)
SETS = (*dict.fromkeys([*(task.source for task in TASKS), *_ORDINARY]), *_CHECKS)


def try_model(
    name: str, pipeline: Pipeline, data: Path, split: str, sets: Sequence[str], urgent: float
) -> Trial:
    targets = {target.name: target for target in pipeline.scorer.targets}
    found: dict[str, Answers] = {}
    checks = []
    for source in sets:
        if source == SCREENSHOTS:
            found |= _screenshots(pipeline, targets["stress"], read_rows(data, "dreaddit", split))
            continue
        if source in _CHECKS or source in _MEDIA_CHECKS:
            counted = (
                _CHECKS[source](pipeline, data)
                if source in _CHECKS
                else _MEDIA_CHECKS[source](pipeline, data, split)
            )
            checks += [
                Figure(question, name, total, 0, {measure: share(count, total)})
                for question, measure, count, total in counted
                if total
            ]
            continue
        # The everyday posts have no test split, and none of them is trained on.
        rows = read_rows(data, source, None if source == "everyday_posts" else split)
        scores = scored(pipeline.process([Content(row["text"]) for row in rows]))
        for task in (task for task in TASKS if task.source == source and task.target in targets):
            labels, question = list(map(task.label, rows)), f"{source}: {task.target}"
            if each := answers(targets[task.target], labels, scores):
                found[question] = each
            if task.target in CONDITIONS and {0, 1} <= set(labels):
                rates = cohort.simulate(task.target, labels, scores)
                checks.append(Figure(f"{question}, cases", name, cohort.PEOPLE, 0, rates))
            at_risk = [each for label, each in zip(labels, scores, strict=True) if label]
            if task.target == "suicide_risk" and at_risk:
                rates = {"urgent": cohort.urgent_share(at_risk, urgent)}
                checks.append(Figure(f"{question}, urgent lane", name, len(at_risk), 0, rates))
        is_ordinary = _ORDINARY.get(source, lambda row: False)
        ordinary = [each for row, each in zip(rows, scores, strict=True) if is_ordinary(row)]
        if ordinary and targets.keys() >= set(GRAVE):
            rates = {
                f"flagged for {' or '.join(grave)}": share(
                    sum(any(flagged(each, c) for c in grave) for each in ordinary), len(ordinary)
                )
                for grave in (GRAVE, GRAVE[:1], GRAVE[1:])
            }
            rates["urgent"] = cohort.urgent_share(ordinary, urgent)
            unscored = sum(result_of(each, GRAVE[0]) is None for each in ordinary)
            checks.append(Figure(f"{source}: ordinary posts", name, len(ordinary), unscored, rates))
    return Trial(name, pipeline.version, found, checks)


def _screenshots(pipeline: Pipeline, stress: Target, rows: list[Row]) -> dict[str, Answers]:
    scores = []
    for start in range(0, len(rows), BATCH_IMAGES):
        batch = enumerate(rows[start : start + BATCH_IMAGES])
        drawn = [media_checks.as_screenshot(row["text"], dark=n % 2 == 1) for n, row in batch]
        scores += scored(pipeline.process(drawn))
    found = answers(stress, [row["stress"] for row in rows], scores)
    return {"dreaddit as screenshots: stress": found} if found else {}
