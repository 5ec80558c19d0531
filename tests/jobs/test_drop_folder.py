import exports
import pytest
from exports import unzipped, zipped
from study import day, outcomes, person, picture, post, write_lines

from firstlight.core.errors import FirstlightError
from firstlight.jobs import accounts, consent, nightly


@pytest.fixture
def drop(study):
    study.enrol(person("ana", scopes="text"), person("ben"))
    return study.settings.home / "drop"


def left(drop):
    return sorted(str(path.relative_to(drop)) for path in drop.rglob("*") if path.is_file())


def test_subfolders_and_posts_files_are_scored_and_then_deleted(study, drop):
    zipped(drop / "ana" / "reddit.zip", exports.reddit())
    unzipped(drop / "ana" / "package", exports.discord())
    write_lines(drop / "ben" / "diary.jsonl", [post("ben")])
    write_lines(drop / "march" / "posts.jsonl", [post(media=["photos/a.png"])])
    unzipped(
        drop, {"march/photos/a.png": picture(), "march/.hidden.jsonl": "", "notes.md": "Hello"}
    )

    account = study.run()
    assert (outcomes(account), account.problems) == ({("scored", ""): 7}, ())
    assert left(drop) == ["march/.hidden.jsonl", "notes.md"]
    assert list((drop / "ana").iterdir()) == []
    assert outcomes(study.run()) == {}


def test_a_file_that_was_not_taken_whole_stays_and_is_read_again_when_it_changes(study, drop):
    first = post()
    path = write_lines(drop / "posts.jsonl", [first, "{"])
    write_lines(drop / "early.jsonl", [post("not yet enrolled")])
    assert len(study.run().problems) == 1
    assert outcomes(study.run()) == {}

    write_lines(path, [first, post()])
    assert outcomes(study.run()) == {("scored", ""): 1, ("duplicate", ""): 1}
    assert left(drop) == ["early.jsonl"]

    study.enrol(person("not yet enrolled"))
    assert (outcomes(study.run()), left(drop)) == ({("scored", ""): 1}, [])


def test_what_is_unfit_is_reported_every_night_stays_and_stops_nothing_else(study, drop):
    write_lines(drop / "a.csv", ["who,what"])
    zipped(drop / "ana" / "a.zip", {"your_instagram_activity/media/posts_1.html": ""})
    zipped(drop / "benn" / "a.zip", exports.tiktok())
    zipped(drop / "stray.zip", exports.tiktok())
    write_lines(drop / "z.jsonl", [post()])
    assert outcomes(study.run()) == {("scored", ""): 1}

    problems = list(map(str, study.run().problems))
    causes = [
        "lacks the column",
        "ana: the drop folder: this instagram",
        "starts with 'b' holds",
        "move it into",
    ]
    assert all(cause in problem for cause, problem in zip(causes, problems, strict=True))
    assert len(left(drop)) == 4


@pytest.mark.parametrize(
    "name", ["your_instagram_activity/media/posts_1.html", "mine.csv", "a.docx"]
)
@pytest.mark.parametrize("pack", [zipped, unzipped])
def test_what_was_not_read_is_not_deleted_with_a_good_export(study, drop, pack, name):
    unzipped(drop / "ana", exports.tiktok())
    pack(drop / "ana" / "other", {name: ""})
    assert len(study.run().problems) == 1
    assert len(left(drop)) == 2


def test_an_export_that_was_unpacked_into_the_subfolder_is_drained_whole(study, drop):
    unzipped(drop / "ana", exports.reddit())
    assert (study.run().problems, left(drop)) == ((), [])


def test_a_donation_from_before_the_consent_is_kept_for_a_corrected_roster(study, drop):
    today = {"consented_at": day(1), "guardian_consented_at": day(1)}
    study.enrol(person("cy", **today))
    zipped(drop / "cy" / "a.zip", exports.tiktok())
    assert "check their posts_from" in study.run().problems[0].cause
    study.enrol(person("cy", posts_from=day(30), **today))
    assert (outcomes(study.run()), left(drop)) == ({("scored", ""): 3}, [])


def test_a_row_cannot_have_anothers_file_deleted_or_stop_the_night(study, drop):
    zipped(drop / "ben" / "a.zip", {"a.txt": ""})
    write_lines(drop / "posts.jsonl", [post(media=["ben/a.zip", "x" * 300])])
    assert (outcomes(study.run()), left(drop)) == ({("scored", ""): 1}, ["ben/a.zip"])


def test_a_donation_waits_for_a_guardians_consent(study, drop):
    study.enrol(person("cy", guardian_consented_at=""))
    zipped(drop / "cy" / "a.zip", exports.tiktok())
    assert "waits for their consent" in study.run().problems[0].cause
    study.enrol(person("cy"))
    assert (outcomes(study.run()), left(drop)) == ({("scored", ""): 3}, [])


def test_a_file_is_kept_until_its_posts_have_come_out_of_kafka(kafka_study, drop):
    from kafka import KafkaAdminClient

    settings = kafka_study.settings
    zipped(drop / "ana" / "a.zip", exports.tiktok())
    nightly.collect(settings, run := nightly.start(settings))
    with KafkaAdminClient(bootstrap_servers=settings.kafka_servers) as admin:
        admin.delete_topics([settings.kafka_topic])
    nightly.land(settings, run)
    assert left(drop) == ["ana/a.zip"]
    assert (outcomes(kafka_study.run()), left(drop)) == ({("scored", ""): 3}, [])


def test_status_lists_who_is_overdue_to_donate(study, drop):
    long_ago = {"consented_at": day(90), "guardian_consented_at": day(90)}
    study.enrol(*(person(name, **long_ago) for name in ("cy", "di", "ed", "flo")))
    study.ingest(post("di"), post("ed"))
    study.owner("update donations set donated_at = now() - interval '50 days'")
    study.ingest(post("ed"))
    consent.stop(study.settings, "flo")

    overdue = accounts.status(study.settings).overdue
    assert [(each.participant_id, bool(each.last_donated_at)) for each in overdue] == [
        ("cy", False),
        ("di", True),
    ]
    assert "Overdue to donate" in study.command("status").stdout


def test_a_drop_folder_that_is_not_there_is_an_error(study):
    with pytest.raises(FirstlightError, match="FIRSTLIGHT_DROP_FOLDER"):
        study.using(drop_folder=study.folder / "unmounted").run()
