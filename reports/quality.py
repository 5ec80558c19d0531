"""The quality gate's Great Expectations suites, run in the database on one run's rows.

They ask whether the run is sound, and not whether its scores are usual: a night of troubled posts
must not be kept from anyone. That is the drift report's question.
"""

import logging
from collections.abc import Iterator
from typing import Any

import psycopg2

from firstlight.core.database import Database
from firstlight.reports.findings import Finding

_ENOUGH_FOR_A_RATE = 20
_MOST_FAILED = 0.2


def _suites(posts: int) -> dict[str, dict[str, Any]]:
    """For each query in `sql/queries/reports.sql`, its expectations, by what they mean."""
    import great_expectations.expectations as gx

    def always(column: str, value: object = True) -> Any:
        return gx.ExpectColumnValuesToBeInSet(column=column, value_set=[value])

    failures = gx.ExpectColumnMeanToBeBetween(column="failed", max_value=_MOST_FAILED)
    return {
        "posts": {
            "a scored post has a result for every target": always("missing_scores", 0),
            "a scored post names the scopes that it used": always("names_its_scopes"),
            "no post is dated after its arrival": always("in_the_past"),
            **(
                {"at most a fifth of posts broke a model": failures}
                if posts >= _ENOUGH_FOR_A_RATE
                else {}
            ),
        },
        "scores": {
            "a yes-or-no score has a probability and a verdict": always("complete"),
            "probabilities lie between 0 and 1": gx.ExpectColumnValuesToBeBetween(
                column="probability", min_value=0, max_value=1
            ),
        },
        "spread": {
            "different posts get different scores": gx.ExpectColumnValuesToBeBetween(
                column="distinct_scores", min_value=2
            ),
        },
    }


def check_run(database: Database, run: int) -> list[Finding]:
    size = database.size_of_run(run=run)
    return list(_validate(database, run, size.posts)) if size.posts or size.has_scores else []


def _validate(database: Database, run: int, posts: int) -> Iterator[Finding]:
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    logging.getLogger("great_expectations").setLevel(logging.ERROR)
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    connections = []

    def connect() -> Any:
        connections.append(connection := psycopg2.connect(database.dsn))
        with connection, connection.cursor() as cursor:
            cursor.execute("set search_path = firstlight; set jit = off")
        return connection

    try:
        source = context.data_sources.add_postgres(
            "firstlight",
            connection_string="postgresql+psycopg2://unused@unused",
            kwargs={"creator": connect},
        )
        for table, expectations in _suites(posts).items():
            asset = source.add_query_asset(
                table, query=database.text_of(f"{table}_of_run", run=run)
            )
            for meaning, expectation in expectations.items():
                expectation.description = meaning
            suite = gx.ExpectationSuite(table, expectations=list(expectations.values()))
            batch = asset.add_batch_definition_whole_table("whole").get_batch()
            for each in batch.validate(suite, result_format="BASIC").results:
                seen = each.result.get("unexpected_count", each.result.get("observed_value"))
                verdict = "passed" if each.success else "failed"
                meaning = each.expectation_config.description
                yield Finding(table, meaning, verdict, None if seen is None else float(seen))
    finally:
        for connection in connections:
            connection.close()
