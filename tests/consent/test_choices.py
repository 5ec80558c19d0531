import pytest
from study import day, outcomes, person, post

from firstlight.core.errors import FirstlightError
from firstlight.jobs import consent
from firstlight.jobs.own_page import choose_scopes, consent_of


def allowed(study):
    return consent_of(study.settings, "ana", "participant").standing.scopes


def test_a_minors_new_scope_waits_for_the_guardian_and_an_old_roster_undoes_nothing(study):
    study.enrol()
    study.ingest(post())
    study.run()
    choose_scopes(study.settings, "ana", "participant", ["text", "review"])
    assert allowed(study) == ("text",)
    assert consent_of(study.settings, "ana", "guardian").choices.granted == ("text",)
    choose_scopes(study.settings, "ana", "guardian", ["text", "review", "images"])
    study.enrol()
    assert (allowed(study), study.visible_posts()) == (("text", "review"), 1)


def test_a_participant_cannot_undo_a_guardians_withdrawal(study):
    study.enrol()
    choose_scopes(study.settings, "ana", "guardian", [])
    choose_scopes(study.settings, "ana", "participant", ["text"])
    assert allowed(study) == ()
    assert consent.list_consent(study.settings)[0].due.startswith("erasure")


def test_on_coming_of_age_the_choice_is_the_participants_alone(study):
    study.enrol(person(birth_date=day(int(18 * 365.25) + 10)))
    assert consent_of(study.settings, "ana", "participant").choices.granted == ()
    with pytest.raises(FirstlightError, match="come of age"):
        choose_scopes(study.settings, "ana", "guardian", [])
    choose_scopes(study.settings, "ana", "participant", ["text"])
    assert allowed(study) == ("text",)


def test_a_choice_does_not_reopen_a_study_or_outlast_the_form(study):
    study.enrol(person(age=20, ends_at=day(2)))
    choose_scopes(study.settings, "ana", "participant", ["text", "review"])
    assert outcomes(study.ingest(post(days_ago=0))) == {
        ("refused", "outside the consented dates"): 1
    }
    consent.stop(study.settings, None, "complete", "study")
    with pytest.raises(FirstlightError, match="has ended"):
        choose_scopes(study.settings, "ana", "participant", ["text", "training"])
    assert allowed(study) == ("text",)


def test_a_school_offers_neither_faces_nor_voice(study):
    study = study.using(setting="school")
    study.enrol(person(age=20))
    with pytest.raises(FirstlightError, match="does not offer"):
        choose_scopes(study.settings, "ana", "participant", ["text", "voice"])


def test_a_stale_page_withdraws_and_grants_nothing(study):
    study.enrol(person(age=20, scopes="text images review"))
    seen = consent_of(study.settings, "ana", "participant").choices.newest
    study.withdraw(scopes=["review"])
    with pytest.raises(FirstlightError, match="nothing was turned on"):
        choose_scopes(study.settings, "ana", "participant", ["text", "review"], seen)
    assert allowed(study) == ("text",)


def test_a_rosters_correction_still_counts_after_a_choice(study):
    study.enrol(person(age=20))
    choose_scopes(study.settings, "ana", "participant", ["text", "images", "review"])
    study.enrol(person(age=20, scopes="text", name="Ana Quill"))
    assert allowed(study) == ("text", "review")
    assert consent_of(study.settings, "ana", "participant").name == "Ana Quill"
