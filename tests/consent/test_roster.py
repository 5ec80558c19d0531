import pytest
from study import day, person

from firstlight.jobs.consent import list_consent


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"birth_date": ""}, "birth_date: is empty"),
        ({"birth_date": "03/04/2011"}, "birth_date: is ambiguous"),
        ({"birth_date": day(1)}, "birth_date is not before consented_at"),
        ({"consented_at": day(-9)}, "consented_at: lies in the future"),
        ({"guardian_consented_at": "yes"}, "guardian_consented_at: is not a date"),
        ({"scopes": "text everything"}, "scopes: has a word that is not one of"),
        ({"End date": day(2)}, "the column end_date seems to end this consent"),
        ({"withdrawn": "yes"}, "the column withdrawn seems to end this consent"),
        ({"Consent": "No"}, "the column consent seems to deny this consent"),
        ({"status": "Withdrawn"}, "the column status seems to deny this consent"),
        ({"ends_at": day(60)}, "ends_at is before the consent begins"),
    ],
)
def test_a_doubtful_row_grants_nothing_and_the_rest_go_on(study, cells, cause):
    result = study.enrol(person("ana", **cells), person("ben"))

    [problem] = result.problems
    assert problem.place == "roster.csv, line 2"
    assert problem.cause.startswith(cause)
    assert [standing.participant_id for standing in list_consent(study.settings)] == ["ben"]


def test_rows_that_contradict_each_other_are_both_set_aside(study):
    result = study.enrol(person(scopes="text"), person(scopes="faces"), person("b"), person("b"))
    assert len(result.problems) == 2
    assert result.changes == {"enrolled": 1}


def test_groups_are_kept_and_a_roster_without_them_blanks_nothing(study):
    study.enrol(person(group_gender="girl", group_school=""))
    study.enrol(person())
    assert study.owner("select groups from participants") == [({"gender": "girl"},)]
