"""Writes a batch's scores, and the evidence for them sealed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from firstlight.core.database import Database
from firstlight.core.sealing import DataKey
from firstlight.models import intent
from firstlight.models.scorer import NoResult, Result, Scores
from firstlight.processing.pipeline import Pipeline


@dataclass(frozen=True, repr=False)
class Answered:
    revision: int
    key: DataKey
    scopes: Sequence[str]
    scores: Scores | NoResult


def store_results(
    database: Database, run: int, pipeline: Pipeline, posts: Sequence[Answered]
) -> None:
    """Call it in the transaction that has checked consent."""
    rows, evidence = [], {}
    for post in posts:
        origin = {"revision": post.revision, "model_version": pipeline.version, "run": run}
        passages = {}
        for target in pipeline.scorer.targets:
            result = post.scores if isinstance(post.scores, NoResult) else post.scores[target.name]
            fields = dict(vars(result))
            if found := fields.pop("evidence", ()):
                passages[target.name] = found
                if target.name == "suicide_risk" and isinstance(result, Result):
                    fields["intent"] = intent.is_stated(result)
            about = {"target": target.name, "experimental": target.experimental}
            rows.append({**origin, **about, "scopes": list(post.scopes), **fields})
        if passages:
            evidence[post.revision] = post.key.seal("evidence", json.dumps(passages).encode())
    database.store_scores(scores=json.dumps(rows))
    database.store_evidence(
        model_version=pipeline.version, revisions=list(evidence), sealed=list(evidence.values())
    )
