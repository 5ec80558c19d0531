from dataclasses import dataclass, replace

import pytest
from study import person, post

from firstlight.core.errors import FirstlightError
from firstlight.jobs import accounts, consent, nightly
from firstlight.jobs.quality import release, report_quality


@dataclass
class Faulty:
    scorer: object
    fault: object

    def __getattr__(self, name):
        return getattr(self.scorer, name)

    def score(self, posts):
        return [self.fault(self.scorer, each) for each in posts]


def stuck(scorer, post):
    return scorer.score([post.model_copy(update={"text": "Hello."})])[0]


def crashing(scorer, post):
    return 1 / 0 if len(post.text) > 60 else scorer.score([post])[0]


@pytest.fixture
def study(study):
    study.enrol()
    study.ingest(*(post(text="very " * count + "nice") for count in range(24)))
    return study


@pytest.mark.parametrize(
    ("fault", "check"), [(stuck, "different scores"), (crashing, "broke a model")]
)
def test_a_run_that_fails_its_suites_is_hidden_until_it_is_released(study, fault, check):
    account = study.run(replace(study.pipeline, scorer=Faulty(study.pipeline.scorer, fault)))
    assert check in account.problems[-1].cause
    assert accounts.status(study.settings).held_runs == (account.run,)
    assert "is held" in report_quality(study.settings, study.folder).verdict

    study.ingest(post())
    study.run()
    assert study.visible_posts() == 1
    assert study.analyst("select count(distinct post) from score_history") == [(1,)]
    assert study.analyst("select sum(posts) from cohort_trends where condition = 'stress'") == [
        (1,)
    ]

    release(study.settings, account.run)
    shown = account.states["scored"] + 1
    assert study.analyst("select sum(posts) from cohort_trends where condition = 'stress'") == [
        (shown,)
    ]
    with pytest.raises(FirstlightError, match="is not held"):
        release(study.settings, account.run)


def test_a_run_cut_short_before_its_gate_is_checked_by_the_next(study):
    nightly.score(study.settings, nightly.start(study.settings))
    assert study.visible_posts() == 0
    study.run()
    assert study.visible_posts() == 24


def test_a_missing_score_holds_the_run(study):
    nightly.score(study.settings, nightly.start(study.settings))
    study.owner(
        "set session_replication_role = replica; delete from scores where revision = 1 and "
        "target = 'stress'"
    )
    assert "a result for every target" in study.run().problems[0].cause
    assert study.visible_posts() == 0


def test_a_night_of_troubled_posts_is_not_held(study):
    study.enrol(person("ben"))
    study.ingest(*(post("ben", "I want to die" + " so much" * count) for count in range(30)))
    assert study.run().problems == ()


def test_a_source_that_is_silent_for_too_long_is_a_problem(study):
    study.ingest(post(platform="reddit"))
    study.owner(
        "update revisions set landed_at = now() - interval '3 days' where platform = 'reddit'"
    )
    assert study.run().problems == ()
    expecting = study.using(expected_sources="reddit=2 unspecified=2")
    assert [problem.place for problem in expecting.run().problems] == ["source: reddit"]
    consent.stop(study.settings, "ana")
    assert expecting.run().problems == ()
