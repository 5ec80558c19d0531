import pytest
from study import day, outcomes, person, picture, post

from firstlight.jobs.ingest import ingest

WAITING = {("waiting", ""): 1}
DUPLICATE = {("duplicate", ""): 1}


@pytest.fixture
def study(study):
    study.enrol(person("ana"), person("ben"))
    return study


def flagged(study):
    return study.analyst("select flagged from post_scores where condition = 'suicide_risk'")


def test_a_post_is_known_by_participant_platform_and_id(study):
    same = {"post_id": "1"}
    rows = [
        post(**same),
        post("ben", **same),
        post(platform="x", **same),
        post(platform="X", **same),
    ]
    assert outcomes(study.ingest(*rows)) == {("waiting", ""): 3} | DUPLICATE


def test_an_edit_replaces_the_score_and_the_old_file_cannot_undo_it(study):
    original = post()
    edited = original | {"text": "I want to kill myself. I have decided to end my life tonight."}
    study.ingest(original)
    study.run()
    assert flagged(study) == [(False,)]

    study.ingest(edited)
    study.run()
    assert outcomes(study.ingest(original)) == DUPLICATE
    assert flagged(study) == [(True,)]
    assert study.account() == {("scored", ""): 1, ("superseded", ""): 1} | DUPLICATE


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("order", [1, -1])
def test_the_later_edit_wins_in_any_order_of_arrival(study, order, together):
    original = post(days_ago=9)
    rows = [original, original | {"text": "Edited.", "edited_at": day(2)}][::order]
    for batch in [rows] if together else [[row] for row in rows]:
        study.ingest(*batch)

    assert study.account() == WAITING | {("superseded", ""): 1}
    assert study.owner(
        "select written_at > posted_at from revisions join inbox on id = revision"
    ) == [(True,)]


def test_a_broken_image_costs_only_itself_and_can_be_mended(study):
    image = study.folder / "a.png"
    image.write_bytes(b"not a picture")
    rows = post(media=["a.png"]), post(text="", media=["a.png"])
    account = study.ingest(*rows)
    assert outcomes(account) == WAITING | {("failed", "no usable image"): 1}
    assert [problem.place for problem in account.problems] == [
        "posts.jsonl, line 1, image 1",
        "posts.jsonl, line 2, image 1",
    ]

    image.write_bytes(picture())
    assert outcomes(study.ingest(*rows)) == {("waiting", ""): 2}
    assert study.owner("select images from inbox") == [(1,), (1,)]


def test_a_copy_that_has_lost_its_image_does_not_replace_the_whole_post(study):
    (study.folder / "a.png").write_bytes(picture())
    row = post(media=["a.png"])
    study.ingest(row)
    (study.folder / "a.png").unlink()
    assert outcomes(study.ingest(row)) == {("superseded", ""): 1}
    assert study.owner("select images from inbox") == [(1,)]


def test_a_file_can_be_one_participants_own(study):
    path = study.posts(post(None), post("ana"), post("ben"))
    account = ingest(study.settings, path, "ana")
    assert outcomes(account) == {("waiting", ""): 2, ("failed", "bad row"): 1}
    assert "someone other" in account.problems[0].cause


def test_a_file_of_many_batches_is_taken_whole(study):
    account = study.ingest(*(post() for _ in range(1201)), "{", post("nobody"))
    expected = {("waiting", ""): 1201, ("failed", "bad row"): 1, ("refused", "not enrolled"): 1}
    assert outcomes(account) == study.account() == expected


def test_an_old_file_cannot_undo_an_edit_under_a_wider_consent(study):
    (study.folder / "a.png").write_bytes(picture())
    old = post(media=["a.png"])
    new = old | {"text": "Edited."}
    study.ingest(old, new)
    study.enrol(person(scopes="text images faces"))
    assert outcomes(study.ingest(old)) == {("superseded", ""): 1}
    assert outcomes(study.ingest(new)) == WAITING


def test_a_row_whose_words_may_be_in_the_wrong_field_is_set_aside(study):
    captioned = post(media=["a.png"], caption="my words")
    del captioned["text"]
    account = study.ingest(captioned, post(platform="but not really"))
    assert [problem.cause.split(":")[0] for problem in account.problems] == ["text", "platform"]
    assert study.owner("select count(*) from revisions") == [(0,)]
