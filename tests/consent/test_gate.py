import pytest
from study import day, outcomes, person, picture, post

from firstlight.consent.gate import REMEDIES
from firstlight.core.errors import FirstlightError
from firstlight.jobs.consent import list_consent

WAITING = {("waiting", ""): 1}
OUTSIDE = "outside the consented dates"


def refused(reason):
    return {("refused", reason): 1}


@pytest.mark.parametrize(
    ("entry", "days_ago", "reason"),
    [
        (person(), 3, None),
        (person(), 30, None),
        (person(), 31, OUTSIDE),
        (person(posts_from=day(100)), 90, None),
        (person(posts_from=day(10)), 20, OUTSIDE),
        (person(ends_at=day(5)), 5, None),
        (person(ends_at=day(5)), 4, OUTSIDE),
        (person(guardian_consented_at=day(10)), 20, OUTSIDE),
        (person(guardian_consented_at=""), 3, "no guardian consent"),
        (person(age=19, guardian_consented_at=""), 3, None),
        (person(age=18, consented_at=day(400), guardian_consented_at=day(400)), 3, "came of age"),
        (person(scopes="images review"), 3, "scope not granted"),
        (person(scopes=""), 3, "scope not granted"),
        (person("someone else"), 3, "not enrolled"),
    ],
)
def test_a_post_is_taken_only_with_consent(study, entry, days_ago, reason):
    study.enrol(entry)
    account = study.ingest(post(days_ago=days_ago))

    assert outcomes(account) == (refused(reason) if reason else WAITING)
    assert study.owner("select count(*) from revisions") == [(0 if reason else 1,)]
    if reason:
        assert REMEDIES[reason] in account.counts[0].advice


def test_images_without_their_scope_are_never_opened(study):
    study.enrol(person(scopes="text"))
    account = study.ingest(post(media=["missing.png"]), post(text="", media=["missing.png"]))

    assert outcomes(account) == WAITING | refused("scope not granted")
    assert not account.problems
    assert [(c.reason, c.posts) for c in account.left_out] == [("images: scope not granted", 1)]


def test_text_without_its_scope_is_not_sealed(study):
    (study.folder / "a.png").write_bytes(picture())
    study.enrol(person(scopes="images"))
    study.ingest(post(text="x" * 50_000, media=["a.png"]))

    assert study.owner("select scopes::text[] from revisions") == [(["images"],)]
    assert study.owner("select length(message) < 50000 from inbox") == [(True,)]


@pytest.mark.parametrize("by", ["participant", "guardian"])
def test_a_withdrawal_deletes_queued_posts_and_hides_scores(study, by):
    study.enrol(person("ana"), person("ben"))
    study.ingest(post("ana"), post("ben"))
    study.run()
    study.ingest(post("ana"))

    assert outcomes(study.withdraw("ana", by=by)) == refused("withdrawn")
    assert study.owner("select count(*) from inbox") == [(0,)]
    assert study.visible_posts() == 1
    assert outcomes(study.ingest(post("ana"))) == refused("withdrawn")
    assert study.account() == {("scored", ""): 2, ("refused", "withdrawn"): 2}


def test_an_old_or_corrected_roster_does_not_undo_a_withdrawal(study):
    study.enrol()
    study.withdraw()
    for entry in (person(), person(scopes="text images faces"), person(consented_at=day(1))):
        assert study.enrol(entry).inactive[0].status == "withdrawn"
    assert outcomes(study.ingest(post())) == refused("withdrawn")


def test_a_consent_dated_tomorrow_can_be_withdrawn_today(study):
    study.enrol(person(age=20, consented_at=day(-1), posts_from=day(30)))
    study.withdraw()
    assert outcomes(study.ingest(post())) == refused("withdrawn")


def test_after_a_withdrawal_a_minor_needs_both_consents_anew(study):
    study.enrol()
    study.withdraw()
    tomorrow = f"{day(-1)}T00:00Z"
    again = person(consented_at=tomorrow, posts_from=day(5))
    study.enrol(again)
    assert outcomes(study.ingest(post())) == refused("no guardian consent")
    study.enrol(again | {"guardian_consented_at": tomorrow})
    assert outcomes(study.ingest(post(), post(days_ago=10))) == WAITING | refused(OUTSIDE)


def test_a_corrected_roster_admits_what_was_refused(study):
    offered = post(days_ago=60)
    study.enrol(person(guardian_consented_at=""))
    assert outcomes(study.ingest(offered)) == refused("no guardian consent")
    assert study.enrol(person(posts_from=day(90))).changes == {"updated": 1}
    assert outcomes(study.ingest(offered)) == WAITING
    assert study.enrol(person(posts_from=day(90))).changes == {"unchanged": 1}


def test_going_back_to_an_earlier_roster_can_narrow_but_never_widen(study):
    narrow, wide = person(scopes="text"), person(scopes="text faces")
    changes = [study.enrol(entry).changes for entry in (narrow, wide, narrow, wide)]

    assert changes == [{"enrolled": 1}, {"updated": 1}, {"updated": 1}, {"outdated": 1}]
    assert list_consent(study.settings)[0].scopes == ("text",)


def test_a_guardians_old_signature_does_not_cover_a_new_scope(study):
    study.enrol(person(scopes="text"))
    study.enrol(person(scopes="text images", consented_at=day(5)))
    assert list_consent(study.settings)[0].scopes == ("text",)
    study.enrol(person(scopes="text images", consented_at=day(5), guardian_consented_at=day(5)))
    assert list_consent(study.settings)[0].scopes == ("text", "images")


def test_a_renewal_keeps_earlier_dates_but_not_the_gap_between(study):
    study.enrol(person(ends_at=day(20)), person(consented_at=day(9), guardian_consented_at=day(9)))
    account = study.ingest(post(days_ago=25), post(days_ago=15), post(days_ago=5))
    assert outcomes(account) == {("waiting", ""): 2} | refused(OUTSIDE)


def test_a_narrowed_roster_stops_a_queued_post_at_the_claim(study):
    study.enrol()
    study.ingest(post())
    study.enrol(person(scopes="images"))
    assert outcomes(study.run()) == refused("scope not granted")
    assert study.owner("select count(*) from revisions") == [(0,)]


def test_withdrawing_an_unknown_id_or_scope_is_an_error(study):
    study.enrol()
    with pytest.raises(FirstlightError, match="no participant has that id"):
        study.withdraw("Ana")
    with pytest.raises(FirstlightError, match="a scope must be one of"):
        study.withdraw(scopes=["pictures"])


@pytest.mark.parametrize("first_signature", ["", day(30), f"{day(30)} 10:15"])
def test_a_signature_from_the_old_forms_day_covers_only_the_old_form(study, first_signature):
    study.enrol(person(scopes="text", guardian_consented_at=first_signature))
    study.enrol(person(consented_at=day(5), guardian_consented_at=f"{day(30)} 10:15:30"))
    assert list_consent(study.settings)[0].scopes == ("text",)


def test_a_roster_of_several_forms_can_be_imported_again(study):
    signed = {"guardian_consented_at": day(10)}
    forms = person(scopes="text", **signed), person(consented_at=day(20), **signed)
    for _ in range(2):
        study.enrol(*forms)
        assert list_consent(study.settings)[0].scopes == ("text", "images")


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        (person(), OUTSIDE),
        (person(age=25, consented_at=day(9), guardian_consented_at=""), OUTSIDE),
        (person(consented_at=day(1), posts_from=day(30), ends_at=day(25)), OUTSIDE),
    ],
    ids=["no end column", "another birth date", "an earlier end"],
)
def test_a_later_roster_does_not_reopen_an_ended_consent(study, later, reason):
    study.enrol(person(ends_at=day(20)))
    study.enrol(later)
    assert outcomes(study.ingest(post(), post(days_ago=22, edited_at=day(2)))) == {
        ("refused", reason): 2
    }


def test_the_form_in_force_ends_the_earlier_ones_too(study):
    ended = person(age=20, consented_at=day(1), posts_from=day(30), ends_at=day(25))
    study.enrol(person(age=20), ended)
    assert outcomes(study.ingest(post(days_ago=10))) == refused(OUTSIDE)
