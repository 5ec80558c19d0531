"""Writes a batch's scores, and the evidence for them sealed."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from firstlight.core.database import Database
from firstlight.core.sealing import DataKey
from firstlight.models.scorer import NoResult, Result, Scores
from firstlight.processing.pipeline import Pipeline


@dataclass(frozen=True, repr=False)
class Answered:
    revision: int
    key: DataKey
    scopes: Sequence[str]
    scores: Scores | NoResult


def score_rows(
    pipeline: Pipeline, run: int, revision: int, scopes: Sequence[str], scores: Scores | NoResult
) -> Iterator[dict[str, object]]:
    """One post's rows of the table `scores`. They hold none of its words."""
    origin = {"revision": revision, "model_version": pipeline.version, "run": run}
    for target in pipeline.scorer.targets:
        result = scores if isinstance(scores, NoResult) else scores[target.name]
        fields = {
            n: each for n, each in vars(result).items() if each is not None and n != "evidence"
        }
        about = {"target": target.name, "experimental": target.experimental}
        yield {**origin, **about, "scopes": list(scopes), **fields}


def store_results(
    database: Database, run: int, pipeline: Pipeline, posts: Sequence[Answered]
) -> None:
    """Call it in the transaction that has checked consent."""
    rows: list[dict[str, object]] = []
    evidence = {}
    for post in posts:
        rows += score_rows(pipeline, run, post.revision, post.scopes, post.scores)
        results = {} if isinstance(post.scores, NoResult) else post.scores
        passages = {
            n: r.evidence for n, r in results.items() if isinstance(r, Result) and r.evidence
        }
        if passages:
            evidence[post.revision] = post.key.seal("evidence", json.dumps(passages).encode())
    database.store_scores(scores=json.dumps(rows))
    database.store_evidence(
        model_version=pipeline.version, revisions=list(evidence), sealed=list(evidence.values())
    )
