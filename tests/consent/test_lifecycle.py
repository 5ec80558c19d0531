import json
import shutil
import subprocess
from datetime import date, timedelta

import exports
import psycopg2
import pytest
from study import GRAVE, NOW, day, outcomes, person, picture, post, write_lines

from firstlight.consent import catalogue, rotation
from firstlight.core.embedded import BINARIES
from firstlight.core.errors import FirstlightError
from firstlight.jobs import consent, previews, reddit, users
from firstlight.jobs.audit import report_audit
from firstlight.jobs.outcomes import import_outcomes
from firstlight.jobs.personal_data import erase, export
from firstlight.jobs.retention import enforce_retention, rotate_master_key
from firstlight.jobs.session import session

RISK = "I want to kill myself tonight."
ANEW = {"consented_at": f"{day(-1)}T00:00Z", "guardian_consented_at": f"{day(-1)}T00:00Z"}


def standing(study, participant_id="ana"):
    return next(
        s for s in consent.list_consent(study.settings) if s.participant_id == participant_id
    )


def backup(study):
    url = study.settings.database_url.get_secret_value()
    dump = subprocess.run([BINARIES / "pg_dump", url], capture_output=True, check=True).stdout

    def restore():
        study.owner("drop schema firstlight, analytics cascade")
        psql = [BINARIES / "psql", "--quiet", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(psql, input=dump, capture_output=True, check=True)

    return restore


@pytest.fixture
def scored(study):
    study.enrol(person("ana", name="Ana Quill"), person("ben"))
    study.ingest(post(text=RISK), post("ben"))
    study.run()
    return study


@pytest.fixture
def everywhere(study, reddit_server, webhook):
    """Ana has a row in every table of personal data."""
    study = reddit_server.joined(study).using(on_call_urls=webhook.url)
    study.enrol(person("ana", name="Ana Quill", scopes="text images voice review"), person("ben"))
    reddit_server.link(study, "ana", "mossy")
    reddit_server.add("mossy", title=RISK, selftext=GRAVE)
    reddit_server.add("mossy", "t1", url="https://i.redd.it/missing.png")
    study.ingest(post("ben"))
    study.run()
    write_lines(
        study.folder / "o.jsonl", [{"participant_id": "ana", "taken_at": day(1), "phq9": 3}]
    )
    import_outcomes(study.settings, study.folder / "o.jsonl")
    (study.folder / "a.png").write_bytes(picture())
    study.ingest(post(text="Still waiting.", media=["a.png"]))
    reddit.invite(study.settings, "ana")
    users.invite(study.settings, ["ana"])
    study.withdraw(scopes=["voice"])
    previews.stage(study.settings, "ana", exports.zipped(study.folder / "r.zip", exports.reddit()))
    with session(study.settings) as (database, keys):
        [key] = keys.by_participant(database, [keys.participant("ana")]).values()
        database.store_explanation(
            revision=2, written_by="x", sealed=key.seal("explanation", b"Why.")
        )
    return study


def test_every_table_is_in_the_catalogue(study):
    tables = study.owner(
        "select tablename from pg_tables where schemaname in ('firstlight', 'analytics')"
    )
    assert {name for (name,) in tables} == catalogue.TABLES.keys() | catalogue.IMPERSONAL
    pointing = study.owner(
        "select table_name from information_schema.columns where table_schema = 'firstlight' "
        "and column_name in ('participant', 'revision', 'post')"
    )
    assert catalogue.IMPERSONAL.isdisjoint(name for (name,) in pointing)


def test_an_export_has_all_of_one_persons_data_opened_and_no_secret(everywhere):
    data = export(everywhere.settings, "ana")
    text = json.dumps(data)

    assert [name for name in catalogue.TABLES if not data[name]["rows"]] == []
    assert all(
        part in text
        for part in ("Ana Quill", RISK, "Still waiting.", "image/jpeg", "mossy", "Why.")
    )
    assert not any(part in text for part in ("Walked the dog", "token-", "\\\\x"))
    assert len(data["scores"]["rows"]) == 2 * len(everywhere.pipeline.scorer.targets)


def test_erasure_empties_every_table_but_the_minimal_record_and_spares_others(everywhere):
    study = everywhere
    donated = study.settings.home / "drop" / "ana"
    donated.mkdir(parents=True)
    (donated / "unread.zip").write_bytes(b"")
    bens = export(study.settings, "ben")["scores"]
    receipt = erase(study.settings, "ana")

    assert receipt.kept.keys() == {"audit_log", "ledger"}
    assert receipt.removed.keys() == catalogue.TABLES.keys() - receipt.kept.keys()
    assert not donated.exists()
    assert export(study.settings, "ben")["scores"] == bens
    assert study.account() == {("scored", ""): 1, ("erased", "with their author"): 3}
    with pytest.raises(FirstlightError, match="was erased on"):
        export(study.settings, "ana")

    erase(study.settings, "ben")
    assert {
        name for name in catalogue.TABLES if study.owner(f"select from {name}")
    } == receipt.kept.keys()


def test_an_erasure_that_leaves_rows_says_so(scored):
    scored.owner("alter table donations drop constraint donations_participant_fkey")
    with pytest.raises(FirstlightError, match="rows remain in donations"):
        erase(scored.settings, "ana")


def test_no_replay_old_roster_or_old_file_brings_back_an_erased_person(kafka_study):
    study, old = kafka_study, post()
    study.enrol()
    study.ingest(old)
    study.run()
    erase(study.settings, "ana")
    study.owner("update kafka_offsets set landed = 0")

    assert study.enrol().changes == {"erased": 1}
    assert outcomes(study.ingest(old)) == {("refused", "not enrolled"): 1}
    assert study.enrol(person(**ANEW)).changes == {"enrolled": 1}
    assert outcomes(study.ingest(old)) == {("refused", "outside the consented dates"): 1}
    night = study.run()
    assert (outcomes(night), night.problems) == ({("erased", "with their author"): 1}, ())


@pytest.mark.parametrize("home_too", [False, True])
def test_a_restored_backup_undoes_no_erasure_or_withdrawal(scored, home_too):
    home, restore = scored.settings.home, backup(scored)
    shutil.copytree(home, home.with_name("copy"))
    scored.enrol(person("cy"))
    erase(scored.settings, "ana")
    scored.withdraw("ben")
    scored.withdraw("cy")
    restore()
    if home_too:
        shutil.rmtree(home)
        home.with_name("copy").rename(home)

    assert scored.visible_posts() == 0
    scored.enrol(person("ana"), person("ben"), person("cy"))
    found = {each.participant_id: each.status for each in consent.list_consent(scored.settings)}
    assert found == {"ben": "withdrawn", "cy": "withdrawn"}
    assert scored.account() == {("scored", ""): 1, ("erased", "with their author"): 1}


def test_a_line_cut_short_spoils_no_other_and_a_damaged_one_stops_the_work(scored):
    ledger = scored.settings.home / "ledger.jsonl"
    ledger.write_text('{"id": "12')
    scored.withdraw("ben")
    assert standing(scored, "ben").status == "withdrawn"
    ledger.write_text(ledger.read_text().replace("withdraw", "with-draw"))
    with pytest.raises(FirstlightError, match="line 2 of the ledger"):
        scored.run()


def test_a_withdrawal_is_erased_only_after_its_grace_period(scored):
    scored.withdraw("ana", by="guardian")
    assert standing(scored).due == f"erasure on {day(-30)}"
    assert enforce_retention(scored.settings).people == 0

    assert outcomes(scored.using(grace_days=0).run()) == {("erased", "with their author"): 1}
    assert [each.participant_id for each in consent.list_consent(scored.settings)] == ["ben"]


def test_withdrawing_one_scope_erases_only_what_used_it(scored):
    scored.ingest(post(), post(), post("ben"))
    scored.run()
    scored.owner("update revisions set used = '{text,images}' where id in (3, 5)")
    scored.withdraw(scopes=["images"])
    assert enforce_retention(scored.using(grace_days=0).settings).withdrawn_posts == 1
    assert scored.account() == {("scored", ""): 4, ("erased", "withdrawn"): 1}


def test_a_new_consent_in_the_grace_period_keeps_only_what_it_covers(scored):
    for name in ("ana", "ben"):
        scored.withdraw(name)
    scored.enrol(person("ana", **ANEW), person("ben", posts_from=day(30), **ANEW))
    removed = enforce_retention(scored.using(grace_days=0).settings)
    assert (removed.people, removed.withdrawn_posts, scored.visible_posts()) == (0, 1, 1)


def test_a_consent_that_may_be_from_before_a_withdrawal_grants_nothing(scored):
    scored.withdraw()
    local = f"{NOW + timedelta(hours=9):%F %R}"
    [problem] = scored.enrol(person(consented_at=local, guardian_consented_at=local)).problems
    assert "without its time zone" in problem.cause
    assert standing(scored).status == "withdrawn"


@pytest.mark.parametrize(
    ("who", "kind", "status"), [("ana", "stop", "stopped"), (None, "complete", "completed")]
)
def test_stopping_ends_collection_keeps_the_data_and_outlasts_an_old_roster(
    scored, who, kind, status
):
    scored.ingest(post())
    consent.stop(scored.settings, who, kind)
    scored.enrol(person("ana", name="Ana Quill"))
    assert outcomes(scored.ingest(post())) == {("refused", status): 1}
    scored.using(grace_days=0).run()
    assert (standing(scored).status, scored.visible_posts()) == (status, 3)

    scored.enrol(person(**ANEW))
    assert standing(scored).status == "active"


def test_the_ages_are_settings_that_the_database_remembers(study):
    soon = (NOW.date() + timedelta(days=20)).replace(
        year=(NOW + timedelta(days=20)).year - 18, day=1
    )
    born = (soon + timedelta(days=31)).isoformat()
    study.enrol(person("young", age=12), person("ana", age=16), person("nearly", birth_date=born))
    assert standing(study, "young").status == "under the minimum age"
    assert standing(study, "nearly").due.startswith("consent as an adult, from")

    study.enrol(person("early", age=16, consented_at=day(400), guardian_consented_at=day(400)))
    consent.list_consent(study.using(age_of_majority=16, minimum_age=12).settings)
    assert standing(study, "young").status == "active"
    assert standing(study, "early").status == "came of age"
    assert "early,came of age" in study.command("consent", "list", "--due").stdout


def test_posts_from_before_the_minimum_age_are_not_covered(study):
    study.enrol(person(age=13, posts_from=day(900)))
    account = study.ingest(post(days_ago=100), post(days_ago=300))
    assert outcomes(account) == {("waiting", ""): 1, ("refused", "outside the consented dates"): 1}


@pytest.mark.parametrize("setting", ["school", "workplace"])
def test_a_school_or_workplace_may_not_read_faces_or_voices(study, setting):
    result = study.using(setting=setting).enrol(person(scopes="text images faces voice"))
    assert result.barred[0].barred == ("faces", "voice")
    assert standing(study).scopes == ("text", "images")


def test_retention_expires_texts_evidence_and_failed_posts_and_keeps_scores(scored):
    scored.ingest(failing := post())
    scored.owner("update revisions set state = 'failed' where state = 'waiting'")
    assert enforce_retention(scored.settings).expired_texts == 0
    scored.owner(
        "update prepared_posts set prepared_at = now() - interval '366 days' where revision = 1"
    )
    scored.owner("update runs set started_at = now() - interval '31 days'")
    enforce_retention(scored.settings)

    assert scored.owner(
        "select revision from prepared_posts union select revision from evidence"
    ) == [(2,)]
    assert (scored.visible_posts(), scored.owner("select from inbox")) == (2, [])
    assert outcomes(scored.ingest(failing)) == {("waiting", ""): 1}


@pytest.mark.parametrize("cut_short", [False, True])
def test_after_a_rotation_all_still_opens_and_the_old_key_does_not(scored, monkeypatch, cut_short):
    scored.ingest(post())
    before, old = export(scored.settings, "ana")["prepared_posts"], scored.folder / "old.key"
    shutil.copy(scored.settings.home / "master.key", old)
    if cut_short:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(rotation, "_put_in_place", lambda path: 1 / 0)
            rotate_master_key(scored.settings)
        assert export(scored.settings, "ana")["prepared_posts"] == before
    rotate_master_key(scored.settings)

    assert export(scored.settings, "ana")["prepared_posts"] == before
    assert outcomes(scored.run()) == {("scored", ""): 1}
    with pytest.raises(FirstlightError, match="is not the one"):
        scored.using(master_key_file=old).run()


def test_nobody_is_enrolled_under_a_key_that_has_been_replaced(scored):
    with session(scored.settings) as (database, keys):
        rotate_master_key(scored.settings)
        with pytest.raises(FirstlightError, match="was rotated"):
            keys.check_current(database)


def test_the_audit_log_records_and_cannot_be_changed(scored):
    export(scored.settings, "ana")
    scored.withdraw()
    erase(scored.settings, "ana")
    actions = [action for (action,) in scored.owner("select action from audit_log order by id")]
    assert actions == ["grant"] * 4 + ["export", "withdraw", "erase"]
    for sql in ("delete from audit_log", "update audit_log set action = ''", "truncate audit_log"):
        with pytest.raises(psycopg2.Error, match="append-only"):
            scored.owner(sql)


def test_the_audit_report_gives_the_flow_and_anyones_consent_on_a_day(scored):
    later = {"consented_at": day(10), "guardian_consented_at": day(10), "form_version": "<i>2</i>"}
    scored.enrol(person(scopes="text", **later))
    scored.withdraw()
    erase(scored.settings, "ben")

    def verdict(days_ago):
        return report_audit(
            scored.settings, scored.folder, "ana", date.fromisoformat(day(days_ago))
        )[1]

    assert "had not consented" in verdict(40)
    assert verdict(20).endswith("active. Allowed: text, images.")
    assert verdict(5).endswith("active. Allowed: text.")
    assert verdict(0).endswith("withdrawn. Allowed: nothing.")
    assert standing(scored).status == "withdrawn"

    page = report_audit(scored.settings, scored.folder)[0].read_text()
    assert all(
        part in page
        for part in ("<td>ever enrolled</td><td>2", "<td>erased</td><td>1", "&lt;i&gt;2")
    )
    assert "Quill" not in page


def test_a_guardians_signature_from_before_an_erasure_does_not_count(scored):
    erase(scored.settings, "ana")
    assert (
        scored.enrol(person(consented_at=ANEW["consented_at"])).inactive[0].status
        == "no guardian consent"
    )


def test_a_minor_who_signs_again_alone_does_not_cancel_the_erasure(scored):
    scored.withdraw(by="guardian")
    scored.enrol(person(consented_at=ANEW["consented_at"]))
    assert enforce_retention(scored.using(grace_days=0).settings).people == 1


def test_the_receipt_names_a_shared_file_that_still_has_their_posts(scored):
    path = write_lines(scored.settings.home / "drop" / "all.jsonl", [post(), post("ben")])
    assert [each.place for each in erase(scored.settings, "ana").left] == [str(path)]
