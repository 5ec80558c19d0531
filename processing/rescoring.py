"""Scores stored, anonymized posts with a version that has not scored them yet."""

from collections.abc import Iterator, Sequence
from typing import Any

from firstlight.consent import gate
from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.errors import Problem
from firstlight.core.posts import PreparedPost
from firstlight.core.runs import Run
from firstlight.processing.pipeline import BATCH_POSTS, Failure, Pipeline
from firstlight.processing.results import Answered, store_results


def rescore(database: Database, keys: Keyring, run: Run, pipeline: Pipeline) -> Iterator[int]:
    """Yield the size of each batch. It may stop at any point, and goes on from there next time."""
    after = 0
    while batch := database.not_scored_by(
        model_version=pipeline.version, after=after, posts=BATCH_POSTS
    ):
        after = batch[-1].id
        data_keys = keys.by_participant(database, (row.participant for row in batch))
        rows = _consented(database, [row for row in batch if row.participant in data_keys])
        opened = (data_keys[row.participant].open("prepared", bytes(row.sealed)) for row in rows)
        outcomes = pipeline.rescreen(list(map(PreparedPost.model_validate_json, opened)))
        with database.transaction():
            database.lock_participants(participants=list({row.participant for row in rows}))
            allowed = [row.id for row in _consented(database, rows)]
            kept = {row.revision for row in database.still_prepared(revisions=allowed)}
            answered = []
            for row, outcome in zip(rows, outcomes, strict=True):
                if isinstance(outcome, Failure):
                    run.set_aside(Problem(f"re-scoring, revision {row.id}", outcome.reason))
                elif row.id in kept:
                    key = data_keys[row.participant]
                    answered.append(Answered(row.id, key, row.scopes, outcome.scores))
            store_results(database, run.id, pipeline, answered)
            run.save(database)
        yield len(rows)


def _consented(database: Database, rows: Sequence[Any]) -> list[Any]:
    verdicts = gate.check(database, rows)
    return [
        row for row, each in zip(rows, verdicts, strict=True) if all(map(each.allows, row.scopes))
    ]
