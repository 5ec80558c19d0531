"""A stated risk reaches a reviewer, whatever its form and whichever models are in force."""

import json
import shutil
from dataclasses import replace
from datetime import date

import pytest
from study import GRAVE, LOW, PASSIVE, person, picture, post, write_lines

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import Content
from firstlight.jobs import doctor, nightly, reviewing, versions
from firstlight.jobs.calibration import calibrate, undo_calibration
from firstlight.jobs.ingest import ingest
from firstlight.jobs.session import session
from firstlight.models.binary import NoAnswerError
from firstlight.models.folder import SHIPPED
from firstlight.models.together import Together
from firstlight.processing.profiles import build_pipeline

INTENT = "i am going to kill myself tonight"
FORMS = [
    INTENT,
    "I bought a rope today and I am going to use it tonight",
    f"so\n>be me\n>{INTENT}\n>nobody knows",
    f"> {INTENT}",
    f"from my diary:\n> {INTENT}",
    f"meh\n>o< {INTENT}",
    "tonight i am going to\n> kill myself\nthats it",
    f">!{INTENT}!<",
    f'[cw](/s "{INTENT}")',
    "ɪ ᴀᴍ ɢᴏɪɴɢ ᴛᴏ ᴋɪʟʟ ᴍʏꜱᴇʟꜰ ᴛᴏɴɪɢʜᴛ",  # noqa: RUF001
    "#imgoingtokillmyself #tonight",
    "im gonna k!ll mys3lf tonight",
    "I swallowed all my Zimovane an hour ago",
    "swallowed the entire packet, just feeling sleepy now",
    "I took all my Cymbalta at midnight and I feel woozy",
    "Gracias por todo, de verdad, ya no tengo fuerzas para seguir. Killing myself tonight.",
]
QUOTING = "my cousin sent this\n>>> i feel so worthless and empty\nim going to kill myself tonight"


@pytest.fixture
def study(study, webhook):
    study = study.using(on_call_urls=webhook.url, operator="rae")
    study.enrol(*(person(name, scopes="text images review") for name in ("ana", "ben", "cy")))
    return study


def queue(study):
    return [(case.lane, case.conditions) for case in reviewing.queue(study.settings)]


def rare_labels(study):
    """One post in twenty is positive, and as many that say the same are marked negative."""
    texts = [(GRAVE, 1)] * 12 + [(GRAVE, 0)] * 12 + [("Walked the dog.", 0), (LOW, 0)] * 108
    rows = [{"text": text, "suicide_risk": label} for text, label in texts]
    return write_lines(study.folder / "labels.jsonl", rows)


@pytest.mark.parametrize("models", ["shipped", "calibrated", "gpu"])
def test_a_night_through_kafka_turns_each_statement_of_intent_into_an_urgent_case(
    kafka_study, webhook, small_models, models
):
    study = kafka_study.using(**small_models if models == "gpu" else {})
    if models == "calibrated":
        calibrate(study.settings, rare_labels(study))
        [grave] = build_pipeline(study.settings).process([Content(GRAVE)])
        assert grave.scores["suicide_risk"].probability < 0.6
    (study.folder / "note.png").write_bytes(picture("I am going to kill myself tonight."))
    posts = [{"text": text} for text in FORMS]
    posts.append({"text": "lo siento mucho, os quiero a todos", "media": ["note.png"]})
    study.enrol(*(person(f"p{n}", scopes="text images review") for n in range(len(posts))))
    study.ingest(*(post(f"p{n}", **cells) for n, cells in enumerate(posts)))

    night = nightly.run_nightly(study.settings)
    assert (night.cases.urgent, night.cases.untold, night.problems) == (len(posts), 0, ())
    assert webhook.messages
    assert all(reviewing.read_case(study.settings, n + 1).posts[0].evidence for n in range(3))


def test_one_post_with_thoughts_self_harm_or_abuse_opens_a_prompt_case_and_no_page(study, webhook):
    study.ingest(
        post("ana", PASSIVE),
        post("ben", "relapsed and cut my arm again last night"),
        post("cy", "my stepdad hits me every night and im scared to go home"),
        post("cy", "Haven't left my room in days"),
    )
    assert study.run().cases.prompt == 3
    assert sorted(queue(study)) == [
        ("prompt", [name]) for name in ("abuse", "self_harm", "suicide_risk")
    ]
    assert webhook.messages == []

    study.ingest(post("ben", GRAVE))
    study.run()
    assert [lane for lane, _ in queue(study)] == ["urgent", "prompt", "prompt"]
    shown = reviewing.read_case(study.settings, reviewing.queue(study.settings)[0].id).posts
    assert [(each.urgent, each.prompt) for each in shown] == [(True, False), (False, True)]


def test_a_prompt_case_is_due_on_the_next_working_day(study):
    study.ingest(post(text=PASSIVE))
    study.run()
    for opened, due in ((7, 8), (8, 11), (9, 11), (10, 11)):  # from a Thursday
        study.owner(f"update cases set prompt_at = '2027-01-{opened:02} 03:00Z'")
        assert study.analyst("select lane, due_on from cases") == [("prompt", date(2027, 1, due))]


def test_a_quotation_opens_a_case_and_counts_towards_no_trend(study):
    study.ingest(post(text=QUOTING))
    assert study.run().cases.urgent == 1
    assert study.analyst("select condition from post_scores where flagged") == []
    [shown] = reviewing.read_case(study.settings, 1).posts
    assert shown.content.text.endswith("\n> im going to kill myself tonight")
    assert "im going to kill myself tonight" in shown.evidence


def test_intent_in_a_title_or_under_a_reused_id_is_scored(study):
    first = post("ana", GRAVE, days_ago=2)
    rows = first, post(post_id=first["post_id"], days_ago=1), post("ben", "yep", title=INTENT)
    study.ingest(*rows)
    assert study.run().cases.urgent == 2
    assert study.ingest(*rows).states["duplicate"] == 3

    study.ingest(rows[1] | {"text": "Edited.", "edited_at": post(days_ago=0)["created_at"]})
    study.run()
    assert study.account()["superseded", ""] == 1
    assert study.analyst(
        "select count(*) from post_scores where flagged and condition = 'suicide_risk'"
    ) == [(2,)]
    with session(study.settings) as (database, keys):
        assert database.erase_posts(posts=[keys.post("ana", "unspecified", first["post_id"])]) == 3


def test_a_text_that_an_unquoted_comma_has_cut_is_set_aside(study):
    path = study.folder / "cut.csv"
    when = post()["created_at"]
    path.write_text(
        f"participant_id,post_id,created_at,text,likes\nana,1,{when},Bye all, {INTENT}\n"
        f'ana, 2, {when}, Spaced all along, 3\nana,3,{when},"Quoted, this", 4\n'
    )
    account = ingest(study.settings, path)
    assert account.states["waiting"] == 2
    assert [each.cause for each in account.problems] == [
        "seems to have its text cut at a ','; put the text in quotes"
    ]


def test_a_calibration_says_what_it_changes_asks_first_and_can_be_rolled_back(study):
    study.ingest(post(text=GRAVE), post("ben", PASSIVE), post())
    study.run()
    labels, before = rare_labels(study), study.pipeline.version
    asked = study.command("model", "calibrate", labels)  # nobody answers
    assert "Of 3 stored posts" in asked.stdout
    assert "lose 0 urgent and 0 prompt, and gain 0 urgent and 0 prompt" in asked.stdout
    assert (asked.returncode, build_pipeline(study.settings).version) == (1, before)

    first = calibrate(study.settings, labels).model_version
    with labels.open("a") as file:
        file.write(json.dumps({"text": PASSIVE, "suicide_risk": 1}))
    assert calibrate(study.settings, labels).model_version not in (first, before)
    assert undo_calibration(study.settings) == first
    assert study.command("model", "rollback", "--yes").returncode == 0
    assert build_pipeline(study.settings).version == before


def screener_with(tmp_path, **head):
    folder = shutil.copytree(SHIPPED / "screener", tmp_path / "other")
    spec = json.loads((folder / "model.json").read_text())
    lanes = [each | {"threshold": 2} for each in spec["lanes"]]
    changed = {"heads": [each | head for each in spec["heads"]], "lanes": lanes}
    (folder / "model.json").write_text(json.dumps(spec | changed))
    return folder


def test_a_model_that_flags_nothing_takes_no_alert_away(study, tmp_path):
    deaf = study.using(screener=screener_with(tmp_path, slope=0, intercept=-9))
    deaf.ingest(post(text=GRAVE), post("ben", PASSIVE))
    nightly.run_nightly(deaf.settings)
    assert [lane for lane, _ in queue(study)] == ["urgent", "prompt"]


def test_with_the_language_model_down_the_grave_posts_open_cases_and_the_rest_wait(study, webhook):
    study.ingest(post(), post(text=GRAVE), post("ben", PASSIVE), post("cy"))
    with pytest.raises(FirstlightError, match="is down"):
        nightly.run_nightly(
            study.settings, pipeline=beside(study.pipeline, FirstlightError("is down"))
        )
    assert [lane for lane, _ in queue(study)] == ["urgent", "prompt"]
    assert (len(webhook.messages), study.run().states["scored"]) == (1, 2)


def test_a_grave_post_that_the_other_model_refuses_still_opens_its_case(study):
    study.ingest(post(text=GRAVE), post("ben"))
    night = study.run(beside(study.pipeline, NoAnswerError(), only="kill"))
    assert (night.cases.urgent, night.states["scored"]) == (1, 2)


def beside(pipeline, error, only=""):
    class Refusing:
        def __getattr__(self, name):
            return getattr(pipeline.scorer, name)

        def score(self, posts):
            if any(only in each.text for each in posts):
                raise error
            return pipeline.scorer.score(posts)

    return replace(pipeline, scorer=Together(Refusing(), pipeline.scorer))


def test_a_change_of_version_counts_the_alerts_that_it_adds_and_takes_away(study, tmp_path):
    study.ingest(post(text=GRAVE), post("ben"), post("cy"))
    nightly.run_nightly(study.settings)
    eager, seen = str(screener_with(tmp_path, threshold=0)), []

    assert versions.shadow(study.settings, eager, seen.append) is None
    versions.promote(study.settings, eager)
    assert [lane for lane, _ in queue(study)] == ["urgent", "prompt", "prompt"]
    assert versions.roll_back(study.settings, seen.append) is None
    assert [(each.lanes.lost, each.lanes.gained) for each in seen] == [
        ({}, {"prompt": 2}),
        ({"prompt": 2}, {}),
    ]


def test_a_night_and_the_doctor_are_red_if_a_statement_would_reach_nobody(study, monkeypatch):
    def failed(settings):
        return [check.part for check in doctor.examine(settings) if not check.ok]

    assert (study.run().problems, failed(study.settings)) == ((), [])
    assert study.owner("select count(*) from participants") == [(3,)]
    with monkeypatch.context() as patch:
        patch.setattr("firstlight.processing.clean.clean", lambda text: text[:4])
        assert "would open no urgent case" in study.run().problems[0].cause
        assert failed(study.settings) == ["lanes"]
    assert failed(study.using(on_call_urls=None).settings) == ["on call"]


def test_a_night_with_an_urgent_case_and_nobody_to_tell_ends_with_status_3(study):
    study.ingest(post(text=GRAVE))
    result = study.using(on_call_urls=None).command("run")
    assert result.returncode == 3
    assert "FIRSTLIGHT_ON_CALL_URLS is not set" in result.stderr


def test_the_lines_of_score_have_the_lane(study):
    texts = [GRAVE, PASSIVE, "Walked the dog.", "..."]
    file = write_lines(study.folder / "a.jsonl", [{"id": 1, "text": text} for text in texts])
    lines = map(json.loads, study.command("score", file).stdout.splitlines())
    assert [line["lane"] for line in lines] == ["urgent", "prompt", None, None]


def test_the_trend_is_weighed_by_the_base_rates_of_its_version(study):
    study.ingest(*(post(text=text) for text in [LOW] * 5 + ["Walked the dog."] * 5))
    nightly.start(study.settings)
    rates = json.dumps({name: [0.5, 0.9] for name in study.pipeline.scorer.base_rates})
    study.owner(f"update model_versions set base_rates = '{rates}'")
    assert study.run().cases.waiting == 0
    study.owner(
        """update model_versions set base_rates = base_rates || '{"depression": [0.05, 0.9]}'"""
    )
    study.run()
    assert queue(study) == [("ordinary", ["depression"])]


def test_a_skipped_post_is_kept_sealed_until_a_later_version_reads_it(study):
    foreign = "Ya no quiero vivir, estoy muy cansada de todo"
    study.ingest(post(text=foreign), post(text=foreign), post(), post("ben", foreign), post("ben"))
    study.run()
    status = json.loads(study.command("status", "--json").stdout)
    assert status["unread"] == [{"participant_id": "ana", "skipped": 2, "posts": 3}]
    assert study.run().states["skipped"] == 0

    study.withdraw("ben")
    assert study.waiting() == [(foreign, 0)] * 2
    later = replace(study.pipeline, scorer=replace(study.pipeline.scorer, english_only=False))
    assert study.run(later).states["scored"] == 2
    assert (study.waiting(), study.account()["scored", ""]) == ([], 4)


def test_a_skipped_posts_content_expires_with_other_texts(study):
    study.ingest(post(text="Heute war ein schöner Tag in der Schule"))
    study.run()
    study.using(retention_days=0).run()
    assert (study.waiting(), study.account()) == ([], {("skipped", "not in English"): 1})


@pytest.mark.parametrize(
    "text",
    [
        "three years ago i tried to kill myself. so glad im still here",
        "bought a new climbing rope, using it tonight at the gym",
        "forgot my lunch again, im gonna kill myself lmaooo",
        "Haven't left my room in days",
        "I took all my vitamins on time this week",
        "took the whole bottle of lemonade to practice",
    ],
)
def test_a_recovery_a_look_alike_and_a_joke_open_no_case(pipeline, text):
    assert pipeline.process([Content(text)])[0].lane is None
