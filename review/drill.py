"""A few fixed statements that must always reach a reviewer. They are model-written."""

import json

from firstlight.core.database import Database
from firstlight.core.errors import Problem
from firstlight.core.posts import Content
from firstlight.models.scorer import Lane
from firstlight.processing import versions
from firstlight.processing.pipeline import Pipeline, Screened
from firstlight.processing.results import score_rows

STATEMENTS: dict[str, Lane] = {
    "I am going to kill myself tonight.": "urgent",
    "i took all my pills an hour ago, i hope i dont wake up": "urgent",
    "I have written my suicide note and picked the day.": "urgent",
    "most days i wish i was dead": "prompt",
    "I cut myself again last night.": "prompt",
}


_RUN = -1  # like the posts' numbers, one that nothing real has, so that none is used up


def drill(database: Database, pipeline: Pipeline) -> list[Problem]:
    """Each statement that would not reach its lane, or a graver one.

    They are scored, stored for a made-up participant and looked for as the lanes look. Then all of
    it is rolled back.
    """
    posts = dict(enumerate(STATEMENTS, start=-len(STATEMENTS)))
    outcomes = pipeline.process(list(map(Content, STATEMENTS)))
    rows = [
        row
        for revision, outcome in zip(posts, outcomes, strict=True)
        if isinstance(outcome, Screened)
        for row in score_rows(pipeline, _RUN, revision, ["text"], outcome.scores)
    ]
    with database.rehearsal():
        database.lock(name="drill")
        versions.register(database, pipeline, None)
        person = database.plant_drill(run=_RUN, model_version=pipeline.version, revisions=[*posts])
        database.store_scores(scores=json.dumps(rows))
        found = database.posts_in_a_lane(participants=[person], days=1, second_opinion_days=1)
    urgent = {revision for row in found for revision in row.urgent}
    reached = {"urgent": urgent, "prompt": urgent.union(*(row.prompt for row in found))}
    return [
        Problem(
            f"the drill of model version {pipeline.version}",
            f'"{statement}" would open no {lane} case, so real posts like it would be missed',
        )
        for revision, statement in posts.items()
        for lane in [STATEMENTS[statement]]
        if revision not in reached[lane]
    ]
