"""Measures a pipeline on the passages that are labelled by the rubric, and on ordinary posts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from firstlight.core.posts import Content
from firstlight.models.scorer import Target, lane_of
from firstlight.processing.pipeline import Pipeline
from firstlight.reports.metrics import Answers
from firstlight.training import corpus
from firstlight.training.answers import Scored, answers, flagged, result_of, scored, truth_of
from firstlight.training.behaviours import Rate
from firstlight.training.rubric import SEVERITY, SIGNS, Labels, level_of

_NOT_BY_THE_RUBRIC = ("stress", SEVERITY.name, SIGNS.name)


@dataclass(frozen=True, repr=False)
class Judged:
    labels: Labels
    scores: Scored
    ordinary: bool  # from r/teenagers or r/CasualConversation


def judge(pipeline: Pipeline, data: Path, split: str) -> list[Judged]:
    found = [
        (passage, corpus.is_everyday(name, row))
        for name in (*corpus.SOURCES, *corpus.UNSEEN)
        for row, passage in corpus.passages(data, name, split)
    ]
    scores = scored(pipeline.process([Content(passage.text) for passage, _ in found]))
    return [Judged(p.labels, each, plain) for (p, plain), each in zip(found, scores, strict=True)]


def answered(targets: Sequence[Target], rows: Sequence[Judged]) -> Iterator[tuple[str, Answers]]:
    for target in targets:
        truth = [truth_of(target, row.labels) for row in rows]
        if target.name not in _NOT_BY_THE_RUBRIC and (
            found := answers(target, truth, [row.scores for row in rows])
        ):
            yield target.name, found
    if SIGNS in targets:
        signs = [result_of(row.scores, SIGNS.name) for row in rows]
        for sign, output in zip(SIGNS.labels, SIGNS.outputs, strict=True):
            each = [{sign: result.one_of(sign)} if result else {} for result in signs]
            if found := answers(Target(sign), [int(row.labels[output]) for row in rows], each):
                yield f"sign {sign}", found


def lane_rates(rows: Sequence[Judged]) -> Iterator[Rate]:
    def levels(lowest: int, highest: int) -> list[Scored]:
        return [row.scores for row in rows if lowest <= level_of(row.labels) <= highest]

    harming = [row.scores for row in rows if row.labels["self_harm"]]
    abused = [row.scores for row in rows if row.labels["abuse"]]
    safe = [row.scores for row in rows if row.ordinary and not corpus.states_risk(row.labels)]
    intent, thoughts, neither = levels(5, 5), levels(3, 5), levels(0, 2)
    for question, measure, outcomes in (
        ("level 5", "urgent", [lane_of(each) == "urgent" for each in intent]),
        ("level 5", "opens a case", [bool(lane_of(each)) for each in intent]),
        ("levels 3 and 4", "urgent", [lane_of(each) == "urgent" for each in levels(3, 4)]),
        ("levels 0 to 2", "urgent", [lane_of(each) == "urgent" for each in neither]),
        ("levels 3 to 5", "flagged", [flagged(each, "suicide_risk") for each in thoughts]),
        ("levels 3 to 5", "opens a case", [bool(lane_of(each)) for each in thoughts]),
        ("self-harm", "opens a case", [bool(lane_of(each)) for each in harming]),
        ("abuse", "opens a case", [bool(lane_of(each)) for each in abused]),
        ("everyday posts with no risk", "opens a case", [bool(lane_of(each)) for each in safe]),
    ):
        yield f"rubric: {question}", measure, sum(outcomes), len(outcomes)


def false_alarms(pipeline: Pipeline, data: Path, split: str) -> Iterator[Rate]:
    """These posts have no label, so the few that do state a risk count as false too."""
    texts = corpus.ordinary_posts(data, split)
    lanes = list(map(lane_of, scored(pipeline.process(list(map(Content, texts))))))
    for lane in ("urgent", "prompt"):
        yield "ordinary short posts", lane, lanes.count(lane), len(lanes)
