"""Measures a pipeline on the public sets, by the route that the nightly job takes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from firstlight.core.posts import CONDITIONS, Content
from firstlight.models.scorer import Target
from firstlight.processing.pipeline import BATCH_IMAGES, Pipeline
from firstlight.reports.evaluation import Figure, Trial
from firstlight.reports.metrics import Answers, share
from firstlight.training import behaviours, cohort, lane_checks, media_checks, name_checks
from firstlight.training.answers import answers, flagged, scored
from firstlight.training.behaviours import Rate
from firstlight.training.corpus import Row, read_rows
from firstlight.training.rubric import SEVERITY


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
    Task("phq_texts", "depression", lambda row: row["phq9"] >= 10),
)
_ORDINARY = ("happy_moments", "everyday_posts")
_COUNTS: dict[str, Callable[[Pipeline, Path, str], Iterator[Rate]]] = {
    "ordinary": lane_checks.false_alarms,
    "equity": lambda pipeline, data, _: behaviours.flips(pipeline, data),
    "behaviours": lambda pipeline, _, split: behaviours.pass_rates(pipeline, split),
    "names": lambda pipeline, data, _: name_checks.removal_rates(pipeline, data),
    "memes": media_checks.meme_words,
    "librivox": media_checks.spoken_words,
}
RUBRIC, SCREENSHOTS = "rubric", "screenshots"
# These load further models, and are measured only when they are named.
MEDIA_SETS = ("memes", "librivox", SCREENSHOTS)
SETS = (
    RUBRIC,
    *dict.fromkeys(task.source for task in TASKS),
    *_ORDINARY,
    *(name for name in _COUNTS if name not in MEDIA_SETS),
)


def try_model(name: str, pipeline: Pipeline, data: Path, split: str, sets: Sequence[str]) -> Trial:
    targets = {target.name: target for target in pipeline.scorer.targets}
    found: dict[str, Answers] = {}
    checks: list[Figure] = []
    counts: list[Rate] = []
    for source in sets:
        if source == SCREENSHOTS:
            found |= _screenshots(pipeline, targets["stress"], read_rows(data, "dreaddit", split))
        elif source in _COUNTS:
            counts += _COUNTS[source](pipeline, data, split)
        elif source == RUBRIC:
            judged = lane_checks.judge(pipeline, data, split)
            each = lane_checks.answered(pipeline.scorer.targets, judged)
            found |= {f"{RUBRIC}: {target}": given for target, given in each}
            counts += lane_checks.lane_rates(judged)
            checks += _cohorts(name, pipeline, judged)
        else:
            # The everyday posts have no test split, and none of them is trained on.
            rows = read_rows(data, source, None if source == "everyday_posts" else split)
            scores = scored(pipeline.process([Content(row["text"]) for row in rows]))
            for task in (t for t in TASKS if t.source == source and t.target in targets):
                if given := answers(targets[task.target], list(map(task.label, rows)), scores):
                    found[f"{source}: {task.target}"] = given
            for condition in CONDITIONS if source in _ORDINARY else ():
                hits = sum(flagged(each, condition) for each in scores)
                counts.append((source, f"flagged for {condition}", hits, len(scores)))
    checks += [
        Figure(question, name, total, 0, {measure: share(count, total)})
        for question, measure, count, total in counts
        if total
    ]
    return Trial(name, pipeline.version, found, checks)


def _cohorts(
    name: str, pipeline: Pipeline, judged: Sequence[lane_checks.Judged]
) -> Iterator[Figure]:
    """Everyday passages without a condition, among which some people have passages with it."""
    for condition in ("depression", "anxiety", "stress"):
        truth = [row.labels.get(condition) for row in judged]
        labels = [
            1 if label else 0 if label == 0 and row.ordinary else None
            for label, row in zip(truth, judged, strict=True)
        ]
        if {0, 1} <= set(labels):
            scores, usual = [row.scores for row in judged], pipeline.scorer.base_rates
            rates = cohort.simulate(condition, labels, scores, usual)
            yield Figure(f"ordinary lane: {condition}", name, cohort.PEOPLE, 0, rates)


def _screenshots(pipeline: Pipeline, stress: Target, rows: list[Row]) -> dict[str, Answers]:
    scores = []
    for start in range(0, len(rows), BATCH_IMAGES):
        batch = enumerate(rows[start : start + BATCH_IMAGES])
        drawn = [media_checks.as_screenshot(row["text"], dark=n % 2 == 1) for n, row in batch]
        scores += scored(pipeline.process(drawn))
    found = answers(stress, [row["stress"] for row in rows], scores)
    return {"dreaddit as screenshots: stress": found} if found else {}
