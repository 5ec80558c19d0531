import csv
import json
from datetime import date, timedelta

import cookbook
import pytest
from study import NOW, day, person, post, write_lines

from firstlight.jobs import monitoring
from firstlight.jobs.outcomes import import_outcomes
from firstlight.jobs.snapshot import identify, take_snapshot
from firstlight.reports.findings import Window

RISK = "I want to kill myself tonight."
LONG_AGO = {"consented_at": day(70), "guardian_consented_at": day(70)}


def days(first, last):
    return date.fromisoformat(day(first)), date.fromisoformat(day(last))


def summed(study):
    """The totals, which must be what summing the scores gives."""
    totals = study.analyst(
        "select participant, week, condition, posts, flagged_posts from participant_weeks"
    )
    assert sorted(totals) == sorted(
        study.analyst(
            "select participant, date_trunc('week', posted_on)::date, condition, count(*), "
            "sum(flagged::int) from post_scores group by 1, 2, 3"
        )
    )
    return sum(row[3] for row in totals if row[2] == "stress")


def test_the_weekly_totals_follow_every_change_at_once(study):
    study.enrol(person("ana"), person("ben"), person("cy", age=17))
    edited = post("ana", RISK)
    study.ingest(
        edited, post("ana", days_ago=12), post("ana", days_ago=20), post("ben"), post("cy")
    )
    study.run()
    assert (summed(study), study.owner("select from stale_totals")) == (5, [])
    study.ingest(edited | {"text": "Edited.", "edited_at": day(0)})
    assert summed(study) == 4
    study.run()
    study.withdraw("ben")
    assert summed(study) == 4
    study.enrol(person("ana", posts_from=day(15)))
    assert summed(study) == 3
    study.run()
    assert summed(study.using(minimum_age=17)) == 1


def test_stored_totals_lapse_on_the_day_of_coming_of_age(study):
    study.enrol(person(birth_date=f"{NOW.year - 15}-05-06"))
    study.ingest(post())
    study.run()
    lapses = study.owner(
        "select lapses_at::date from stored_weeks union select lapses_at::date from stored_coverage"
    )
    assert lapses == [(date(NOW.year + 3, 5, 6),)]
    study.owner(
        "update stored_weeks set lapses_at = now(); update stored_coverage set lapses_at = now()"
    )
    assert study.analyst("select week from participant_weeks union select week from coverage") == []


def test_coverage_tells_apart_every_way_that_a_week_can_lack_a_flag(study):
    study.enrol(person(**LONG_AGO))
    study.ingest(post(text=RISK, days_ago=63), post(days_ago=56), post(text="...", days_ago=49))
    study.run()
    study.ingest(post(days_ago=42), post(days_ago=35))
    study.owner("update revisions set state = 'failed' where id = 4")
    study.owner("update donations set donated_at = now() - interval '21 days'")
    assert [status for (status,) in study.analyst("select status from coverage order by week")] == [
        *("no posts", "flagged", "negative", "unreadable", "failed", "waiting", "no posts"),
        *["not collected"] * 4,
    ]


@pytest.fixture
def cohort(study):
    names = [f"p{number}" for number in range(13)]
    study.enrol(*(person(name, scopes="text", group_school="=north", **LONG_AGO) for name in names))
    study.ingest(
        *(post(name, RISK if w < 4 else "Fine.", 7 * w + 1) for name in names for w in range(8))
    )
    study.run()
    rows = [{"participant_id": name, "taken_at": day(0), "phq9": n} for n, name in enumerate(names)]
    import_outcomes(study.settings, write_lines(study.folder / "results.jsonl", rows))
    return study


def test_drift_is_against_a_reference_that_stays_as_it_was_pinned(cohort):
    found = monitoring.report_drift(cohort.settings, cohort.folder)
    assert (found.alarm, "suicide_risk flags" in found.verdict) == (True, True)
    cohort.ingest(*(post(f"p{n % 13}", RISK, 40) for n in range(60)))
    cohort.run()
    assert (
        "52 posts by 13 people</td></tr>\n<tr><td>window"
        in monitoring.report_drift(cohort.settings, cohort.folder).path.read_text()
    )

    early = monitoring.report_drift(cohort.settings, cohort.folder, *days(70, 60))
    assert (early.alarm, early.verdict.startswith("Cannot tell")) == (False, True)
    again = monitoring.report_drift(
        cohort.settings, cohort.folder, *days(60, 28), pin=Window(*days(27, 0))
    )
    assert again.alarm
    assert (
        days(0, 0)[0] - timedelta(days=27)
        == cohort.owner("select since from drift_references")[0][0]
    )


def test_every_query_of_the_cookbook_gives_rows(cohort):
    monitoring.report_drift(cohort.settings, cohort.folder)
    [(participant,)] = cohort.analyst("select participant from post_scores limit 1")
    found = {title: cohort.analyst(sql) for title, sql in cookbook.queries(participant).items()}
    assert [bool(rows) for rows in found.values()] == [True] * 10
    assert found["6. Who is flagged in most weeks"][0][1:] == (8, 4)


def test_a_snapshot_repeats_and_describes_itself(cohort):
    monitoring.report_fairness(cohort.settings, cohort.folder)
    first, second = (take_snapshot(cohort.settings, cohort.folder / name) for name in "ab")
    manifest, again = (json.loads((each / "manifest.json").read_text()) for each in (first, second))

    assert manifest["files"] == again["files"]
    assert manifest["model_versions"] == {cohort.pipeline.version: cohort.pipeline.manifest}
    with (first / "post_scores.csv").open() as file:
        assert (
            len(list(csv.DictReader(file))) == manifest["files"]["post_scores.csv"]["rows"] == 520
        )
    assert "stress, by school: =north" in (first / "report_results.csv").read_text()


def test_the_link_to_roster_ids_is_audited_and_leaves_out_the_withdrawn(study):
    study.enrol(person("ana"), person("ben"))
    study.ingest(post())
    study.run()
    study.withdraw("ben")
    [(pseudonym,)] = study.analyst("select distinct participant from post_scores")
    assert identify(study.settings, "to merge clinic data") == [(pseudonym, "ana")]
    assert study.owner("select participant, detail from audit_log where action = 'identify'") == [
        (pseudonym, {"reason": "to merge clinic data"})
    ]
