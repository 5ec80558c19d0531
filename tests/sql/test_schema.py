import psycopg2
import pytest
from study import NOW, post

from firstlight.core.errors import FirstlightError


@pytest.fixture
def scored(study):
    study.enrol()
    study.ingest(post(days_ago=0))
    study.run()
    return study


def test_the_view_has_one_row_for_each_post_and_condition(scored):
    rows = scored.analyst("select condition, posted_on, model_version from analytics.post_scores")
    assert sorted(rows) == [
        (condition, NOW.date(), scored.pipeline.version)
        for condition in ("anxiety", "depression", "self_harm", "stress", "suicide_risk")
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "select * from firstlight.participants",
        "select * from firstlight.scores",
        "reset role; reset session authorization; select * from firstlight.prepared_posts",
        "set role firstlight",
        "set transaction read write; drop view post_scores",
    ],
)
def test_the_analyst_reaches_only_the_views(scored, sql):
    with pytest.raises(FirstlightError, match=r"permission denied|must be owner"):
        scored.analyst(sql)


@pytest.mark.parametrize("table", ["consent_events", "scores"])
def test_history_is_append_only(scored, table):
    for sql in (f"update {table} set scopes = '{{}}'", f"delete from {table}"):
        with pytest.raises(psycopg2.Error, match="append-only"):
            scored.owner(sql)


def test_every_column_that_analysts_see_is_described(scored):
    described = scored.owner(
        "select col_description(attrelid, attnum) is not null from pg_attribute "
        "join pg_class on oid = attrelid where relnamespace = 'analytics'::regnamespace"
    )
    assert set(described) == {(True,)}
