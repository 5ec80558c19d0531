import pytest
from study import GRAVE, LOW, day, person, post

from firstlight.core.errors import FirstlightError, NotFoundError
from firstlight.jobs import cases, nightly, reviewing, users
from firstlight.jobs.monitoring import report_fairness
from firstlight.jobs.retention import enforce_retention

SIGNED = {"consented_at": day(90), "guardian_consented_at": day(90)}


@pytest.fixture
def study(study, webhook):
    study = study.using(
        on_call_urls=f"{webhook.url}/on-call", deputy_urls=f"{webhook.url}/deputy", operator="rae"
    )
    study.enrol(person(scopes="text review", name="Ana Quill", **SIGNED), person("ben", **SIGNED))
    return study


def queue(study):
    return [(case.conditions, bool(case.urgent_at)) for case in reviewing.queue(study.settings)]


def close(study, case=1, outcome="referred"):
    reviewing.claim(study.settings, case)
    seen = reviewing.read_case(study.settings, case).case.newest
    reviewing.close(study.settings, case, outcome, "Rang her.", seen)


def test_a_grave_post_is_sent_on_by_its_worker_before_the_gate_and_with_no_content(study, webhook):
    study.ingest(post(text=GRAVE), post("ben", GRAVE))
    nightly.score(study.settings, nightly.start(study.settings), pipeline=study.pipeline)

    assert (queue(study), study.visible_posts()) == ([(["suicide_risk"], True)], 0)
    [message] = webhook.messages
    assert message.startswith("/on-call")
    assert not any(word in message.lower() for word in ("ana", "kill", "suicide"))
    [shown] = reviewing.read_case(study.settings, 1).posts
    assert shown.evidence
    assert all(sentence in shown.content.text for sentence in shown.evidence)


def test_stated_intent_is_urgent_and_a_joke_is_not(study):
    study.ingest(post(text="forgot my lunch again, im gonna kill myself lmaooo"), post(text=LOW))
    assert study.run().cases.urgent == 0
    study.ingest(post(text=GRAVE))
    assert study.run().cases.urgent == 1


def test_an_old_grave_post_is_not_urgent(study):
    study.ingest(post(text=GRAVE, days_ago=31))
    assert study.run().cases.waiting == 0


def test_the_deputy_hears_once_of_a_case_that_is_unclaimed_past_its_deadline(study, webhook):
    study.ingest(post(text=GRAVE))
    study.run()
    cases.escalate(study.settings)
    assert len(webhook.messages) == 1
    study.owner("update cases set urgent_at = now() - interval '61 minutes'")
    reviewing.claim(study.settings, 1)
    cases.escalate(study.settings)
    assert len(webhook.messages) == 1
    reviewing.hand_back(study.settings, 1)
    study.ingest(post(text=GRAVE))  # a further post does not put the deadline off
    study.run()
    cases.escalate(study.settings)
    assert [each.split()[0] for each in webhook.messages] == ["/on-call", "/on-call", "/deputy"]


def test_a_message_that_fails_is_a_problem_and_is_sent_later(study, webhook):
    study = study.using(on_call_urls=f"mistyped {webhook.url}")
    webhook.status = 500
    study.ingest(post(text=GRAVE))
    night = study.run()
    assert (night.states["scored"], night.cases.untold) == (1, 1)
    assert "FIRSTLIGHT_ON_CALL_URLS" in night.problems[0].cause
    webhook.status = 200
    cases.escalate(study.settings)
    assert len(webhook.messages) == 1


def test_evidence_over_time_opens_one_case_which_does_not_reopen_on_the_same_posts(study):
    low = [post(who, LOW, days_ago=40 + n) for who in ("ana", "ben") for n in range(5)]
    study.ingest(*low, post())
    study.run()
    study.run()
    [(conditions, urgent)] = queue(study)
    assert ("depression" in conditions, urgent) == (True, False)

    close(study)
    study.ingest(
        low[0] | {"text": f"{LOW} Edited.", "edited_at": day(35)}, post(text=LOW, days_ago=35)
    )
    assert study.run().cases.waiting == 0
    study.ingest(*(post(text=LOW, days_ago=33) for _ in range(4)))
    assert study.run().cases.waiting == 1
    assert [
        each.note
        for each in reviewing.read_case(
            study.settings, reviewing.queue(study.settings)[0].id
        ).earlier
    ] == ["Rang her."]
    assert study.analyst("select outcome from cases order by case_id") == [("referred",), (None,)]


def test_a_closed_urgent_case_opens_again_only_for_another_post(study):
    grave = post(text=GRAVE)
    study.ingest(grave)
    study.run()
    close(study)
    study.ingest(grave | {"text": f"{GRAVE} Sorry.", "edited_at": day(1)})
    assert study.run().cases.waiting == 0
    study.ingest(post(text=GRAVE))
    assert study.run().cases.urgent == 1


def test_a_case_cannot_be_closed_over_a_post_that_its_reviewer_has_not_seen(study, webhook):
    study.ingest(post(text=GRAVE))
    study.run()
    reviewing.claim(study.settings, 1)
    seen = reviewing.read_case(study.settings, 1).case.newest
    study.ingest(post(text=GRAVE))
    study.run()
    reviewing.claim(study.settings, 1)
    with pytest.raises(FirstlightError, match="new posts have joined"):
        reviewing.close(study.settings, 1, "no concern", "", seen)
    assert len(webhook.messages) == 2


def test_withdrawing_review_hides_a_case_at_once_and_erases_it_after_the_grace_period(study):
    study.ingest(post(text=GRAVE))
    study.run()
    study.withdraw(scopes=["review"])
    assert (queue(study), study.analyst("select from cases")) == ([], [])
    with pytest.raises(NotFoundError):
        reviewing.read_case(study.settings, 1)
    enforce_retention(study.using(grace_days=0).settings)
    assert (study.owner("select from cases"), study.visible_posts()) == ([], 1)


def test_an_uncalibrated_models_own_flags_open_no_case(study):
    nightly.start(study.settings)
    study.owner("update model_versions set calibrated = false")
    study.ingest(*(post(text=LOW) for _ in range(5)))
    found = study.run().cases
    assert (found.waiting, found.calibrated) == (0, False)


def test_only_its_holder_learns_who_it_is_and_the_log_has_why(study):
    study.ingest(post(text=GRAVE))
    study.run()
    users.add_staff(study.settings, "rae", "reviewer")
    reviewing.claim(study.settings, 1)
    other, reason = study.using(operator="sam").settings, reviewing.REASONS[0]
    with pytest.raises(FirstlightError, match="rae holds"):
        reviewing.claim(other, 1)
    for settings, given in ((other, reason), (study.settings, "")):
        with pytest.raises(FirstlightError):
            reviewing.reveal(settings, 1, given)
    assert reviewing.reveal(study.settings, 1, reason).name == "Ana Quill"
    logged = study.owner(
        "select operator, detail ->> 'reason' from audit_log where action = 'reveal'"
    )
    assert logged == [("rae", reason)]
    users.revoke_staff(study.settings, "rae")
    reviewing.claim(other, 1)


def test_outcomes_reach_the_fairness_report(study, tmp_path):
    names = [f"p{n}" for n in range(12)]
    study.enrol(*(person(name, scopes="text review", group_year="9") for name in names))
    study.ingest(*(post(name, GRAVE) for name in names))
    study.run()
    for number, case in enumerate(reviewing.queue(study.settings)):
        close(study, case.id, "supported" if number < 9 else "no concern")
    report_fairness(study.settings, tmp_path)
    assert study.analyst(
        "select value from report_results where measure = 'cases confirmed' "
        "and subject = 'suicide_risk, by year: 9'"
    ) == [(0.75,)]
