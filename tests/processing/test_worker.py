import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from uuid import uuid4

import pytest
from study import day, outcomes, person, picture, post

from firstlight.core.errors import FirstlightError
from firstlight.core.runs import Run
from firstlight.jobs import nightly
from firstlight.jobs.session import session
from firstlight.models.scorer import NoResult, Result, Target
from firstlight.processing import lease, worker

SCORED, WAITING = ("scored", ""), ("waiting", "")


@dataclass
class Interrupted:
    """The real scorer, with something that happens while it works."""

    scorer: object
    event: object

    def __getattr__(self, name):
        return getattr(self.scorer, name)

    def score(self, posts):
        self.event(posts)
        return self.scorer.score(posts)


def during(study, event):
    return replace(study.pipeline, scorer=Interrupted(study.pipeline.scorer, event))


def once(action):
    pending = [action]
    return lambda posts: pending and pending.pop()()


@pytest.fixture
def study(study):
    study.enrol(person("ana"), person("ben"))
    return study


@pytest.fixture
def doomed(study):
    """A worker that the test drives by hand, so that it can die at any step."""
    run = nightly.start(study.settings)
    with session(study.settings) as (database, keys):
        yield worker.Worker(database, keys, Run(run), study.pipeline)


def expire_leases(study):
    study.owner(
        "update inbox set available_at = now() - interval '1 second' where lease is not null"
    )


def test_scoring_keeps_only_the_anonymized_text_and_records_its_scopes(study):
    study.ingest(post(text="Write to me at kai@example.org"))
    assert outcomes(study.run()) == {SCORED: 1}

    assert study.owner("select count(*) from inbox") == [(0,)]
    assert study.owner("select distinct scopes::text[] from scores") == [(["text"],)]
    [(participant, sealed)] = study.owner(
        "select participant, sealed from prepared_posts join revisions on id = revision"
    )
    with session(study.settings) as (database, keys):
        key = keys.by_participant(database, [participant])[participant]
    assert json.loads(key.open("prepared", bytes(sealed)))["text"] == "Write to me at <EMAIL>"


def test_a_post_with_nothing_of_its_own_is_skipped_and_never_a_zero(study):
    study.ingest(post(text=""), post(text="https://example.org/a"))
    assert outcomes(study.run()) == {("skipped", "no words of the author's own"): 2}
    assert study.owner("select count(*) from scores") == [(0,)]


def test_no_score_is_written_after_a_withdrawal_that_comes_during_scoring(study):
    study.ingest(post("ana"), post("ben"))
    study.run(during(study, once(study.withdraw)))
    assert study.account() == {SCORED: 1, ("refused", "withdrawn"): 1}
    assert study.owner("select count(distinct revision) from scores") == [(1,)]


def test_a_scope_withdrawn_during_scoring_is_left_out_of_the_score(study):
    (study.folder / "a.png").write_bytes(picture("hello"))
    study.ingest(post(media=["a.png"]))
    account = study.run(during(study, once(lambda: study.withdraw(scopes=["images"]))))

    assert outcomes(account) == {SCORED: 1}
    assert [count.reason for count in account.left_out] == ["images: withdrawn"]
    assert study.owner("select distinct scopes::text[] from scores") == [(["text"],)]


def test_writing_scores_waits_for_a_withdrawal_in_progress(study, doomed):
    study.ingest(post())
    claims = doomed.claim(token := uuid4())
    results = study.pipeline.process([claim.content for claim in claims])
    participant = claims[0].participant
    with ThreadPoolExecutor(1) as pool, session(study.settings) as (other, _):
        with other.transaction():
            other.lock_participants(participants=[participant])
            other.execute(
                "insert into consent_events (participant, actor, action, scopes, occurred_at) "
                f"values ('{participant}', 'participant', 'withdraw', '{{text}}', now())"
            )
            storing = pool.submit(doomed.store, token, claims, results)
            while not (storing.done() or study.owner("select 1 from pg_locks where not granted")):
                time.sleep(0.02)
        storing.result()
    assert study.owner("select count(*) from scores") == [(0,)]


def test_a_post_edited_during_scoring_gets_only_the_edits_score(study):
    original = post()
    study.ingest(original)
    study.run(during(study, once(lambda: study.ingest(original | {"text": "Edited."}))))
    assert study.owner("select distinct state from scores join revisions on id = revision") == [
        ("scored",)
    ]
    assert study.account() == {SCORED: 1, ("superseded", ""): 1}


def test_a_post_that_breaks_the_scorer_fails_alone_and_can_be_retried(study):
    def choke(posts):
        if bad := [each.text for each in posts if "poison" in each.text]:
            raise ValueError(bad[0])

    study.ingest(post(), post(text="a poison post"), post())
    account = study.run(during(study, choke))
    assert outcomes(account) == {SCORED: 2, ("failed", "processing raised ValueError"): 1}
    assert "poison" not in str(account.problems)
    assert outcomes(study.run()) == {}
    assert outcomes(study.run(retry_failed=True)) == {SCORED: 1}


@pytest.mark.parametrize(
    ("error", "raised"), [(MemoryError, FirstlightError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_a_broken_model_or_ctrl_c_hands_the_posts_back(study, error, raised):
    def stop(posts):
        raise error

    study.ingest(post(), post())
    with pytest.raises(raised):
        study.run(during(study, stop))
    assert study.owner("select distinct attempts, lease from inbox") == [(0, None)]
    assert outcomes(study.run()) == {SCORED: 2}


def test_losing_the_database_during_scoring_names_it_and_loses_nothing(study):
    sever = (
        "select pg_terminate_backend(pid) from pg_stat_activity "
        "where datname = current_database() and pid <> pg_backend_pid()"
    )
    study.ingest(post(), post())
    with pytest.raises(FirstlightError, match="the PostgreSQL database at"):
        study.run(during(study, once(lambda: study.owner(sever))))
    assert study.account() == {WAITING: 2}
    expire_leases(study)
    assert outcomes(study.run()) == {SCORED: 2}


def test_only_the_holder_of_a_lease_may_write(study, doomed):
    study.ingest(post())
    doomed.database.hold_lease(lease=(stale := uuid4()))
    claims = doomed.claim(stale)
    assert outcomes(study.run()) == {WAITING: 1}

    expire_leases(study)
    assert doomed.claim(uuid4())
    doomed.store(stale, claims, study.pipeline.process([claims[0].content]))
    assert study.owner("select count(*) from scores") == [(0,)]


def test_a_living_worker_keeps_its_lease(study, doomed, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", 0.4)
    study.ingest(post())
    with lease.leased(doomed.database) as token:
        doomed.claim(token)
        first = study.owner("select available_at from inbox")
        for _ in range(600):
            if study.owner("select available_at from inbox") > first:
                return
            time.sleep(0.05)
    pytest.fail("the lease was never renewed")


def test_a_post_that_keeps_killing_its_worker_is_set_aside_without_its_batch_mates(study, doomed):
    study.ingest(post(), post(), post())
    sizes = []
    for _ in range(worker.MAX_ATTEMPTS):
        sizes.append(len(doomed.claim(uuid4())))
        expire_leases(study)
    assert sizes == [3, 1, 1]
    assert outcomes(study.run()) == {SCORED: 2, ("failed", "its worker died 3 times"): 1}


def test_a_huge_export_holds_up_neither_others_nor_its_own_recent_posts(study, doomed, monkeypatch):
    monkeypatch.setattr(worker, "BATCH_POSTS", 4)
    study.enrol(person("cy", posts_from=day(900)))
    study.ingest(*(post("cy", "old", 400) for _ in range(20)), post("cy", "new"))
    study.ingest(*(post("ana", "many") for _ in range(20)))
    study.ingest(post("ben", "few"))
    first = sorted(claim.content.text for claim in doomed.claim(uuid4()))
    assert first == ["few", "many", "many", "new"]


def test_workers_share_a_backlog_and_score_nothing_twice(study, monkeypatch):
    monkeypatch.setattr(worker, "BATCH_POSTS", 3)
    study.ingest(*(post(who) for who in ("ana", "ben") * 20))
    with ThreadPoolExecutor(3) as pool:
        accounts = list(pool.map(lambda _: study.run(), range(3)))
    assert sum(account.states["scored"] for account in accounts) == 40
    assert study.owner("select count(*) from scores") == [
        (40 * len(study.pipeline.scorer.targets),)
    ]


def test_every_kind_of_target_can_be_stored(study):
    class Varied:
        calibrated = False
        base_rates = property(lambda self: {})
        manifest = property(lambda self: {"name": "varied"})
        targets = (Target("level", "ordinal", ("low", "high")), Target("phq", "value"), Target("x"))

        def score(self, posts):
            level = Result(probability=0.7, label="high", evidence=("Walked the dog",))
            return [{"level": level, "phq": Result(value=0), "x": NoResult("no audio")}] * len(
                posts
            )

    study.ingest(post())
    study.run(replace(study.pipeline, scorer=Varied()))
    rows = study.owner("select label, value, reason from scores order by target")
    [(evidence,)] = study.owner("select sealed from evidence")
    assert rows == [
        ("high", None, None),
        (None, 0, None),
        (None, None, "no audio"),
    ]
    assert bytes(evidence).startswith(b"FL") and b"dog" not in bytes(evidence)


def test_a_worker_with_other_models_may_not_join_a_run(study):
    run = nightly.start(study.settings)
    with pytest.raises(FirstlightError, match="is pinned to model version"):
        nightly.score(study.using(captioner=f"another/model@{'0' * 40}").settings, run)
