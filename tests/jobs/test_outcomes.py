import pytest
from study import day, person, post, write_lines

from firstlight.core.errors import FirstlightError
from firstlight.core.tables import read_table
from firstlight.ingest.questionnaires import Questionnaire
from firstlight.jobs.calibration import calibrate_on_outcomes
from firstlight.jobs.evaluation import evaluate_outcomes
from firstlight.jobs.outcomes import import_outcomes

LOW, FINE = "I feel empty and worthless every day. Nothing brings me joy.", "We baked cookies."


def read(tmp_path, columns, cells):
    path = write_lines(
        tmp_path / "a.csv", [f"participant_id,taken_at,{columns}", f"a,2026-03-04,{cells}"]
    )
    [row] = read_table(path, Questionnaire)
    return getattr(row, "cause", None) or [
        tuple(vars(each).values()) for each in row.record.outcomes()
    ]


def items(prefix, count):
    return ",".join(f"{prefix}{number}" for number in range(1, count + 1))


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        ("instrument,total", "phq 8,10", [("PHQ-8", "depression", 10, True)]),
        ("Instrument,Score", "PSS-10,26.0", [("PSS", "stress", 26, False)]),
        (
            "PHQ-A,GAD-7 total,pcl_c",
            "10,15,NA",
            [("PHQ-A", "depression", 10, False), ("GAD-7", "anxiety", 15, True)],
        ),
        (f"instrument,{items('Q', 17)}", "PCL-C" + ",3" * 17, [("PCL-C", "ptsd", 51, True)]),
        (
            items("phq9_", 9),
            "0," * 8 + "Several days",
            [("PHQ-9", "depression", 1, False), ("PHQ-9", "suicide_risk", 1, True)],
        ),
    ],
)
def test_totals_and_items_are_read_in_long_and_wide_files(tmp_path, columns, cells, expected):
    assert read(tmp_path, columns, cells) == expected


@pytest.mark.parametrize(
    ("columns", "cells", "cause"),
    [
        ("gad7", "22", "from 0 to 21"),
        (items("gad7_", 7), "1,2,3,4,1,1,1", "item 4 of the GAD-7"),
        (items("gad7_", 7), "1,2,3,,1,1,1", "or all its items"),
        (f"gad7,{items('gad7_', 7)}", "9" + ",1" * 7, "not the sum"),
        (items("pss_", 10), ",".join("2" * 10), "the PSS needs its total"),
        ("instrument,total", "BDI,3", "is not one of"),
        ("mood", "3", "has no result"),
    ],
)
def test_a_doubtful_result_gets_its_cause(tmp_path, columns, cells, cause):
    assert cause in read(tmp_path, columns, cells)


def results(study, *rows):
    lines = [{"participant_id": who, "taken_at": day(0), "phq9": total} for who, total in rows]
    return import_outcomes(study.settings, write_lines(study.folder / "results.jsonl", lines))


def test_results_need_consent_can_be_corrected_and_leave_with_it(study):
    study.enrol(person("ana"), person("ben"), person("cy", guardian_consented_at=""))
    first = results(study, ("ana", 4), ("ben", 4), ("ben", 5), ("cy", 4), ("nobody", 4))
    assert (first.changes, len(first.problems)) == ({"added": 1}, 4)
    assert [results(study, ("ana", 14)).changes for _ in "12"] == [
        {"corrected": 1},
        {"unchanged": 1},
    ]
    assert study.analyst("select score, positive from outcomes") == [(14, True)]
    study.withdraw()
    assert study.analyst("select * from outcomes") == []


def test_evaluation_counts_people_and_calibration_only_those_who_granted_training(study):
    names = [f"p{number}" for number in range(24)]
    study.enrol(*(person(name, scopes="text training") for name in names))
    study.ingest(*(post(name, LOW if n % 2 else FINE) for n, name in enumerate(names)))
    study.ingest(*(post("p0", FINE) for _ in range(30)), post("p0", LOW))
    study.run()
    results(study, *((name, 15 if n % 2 else 2) for n, name in enumerate(names)))

    [figure] = evaluate_outcomes(study.settings).figures
    assert (figure.posts, figure.measures["accuracy"].value) == (24, 1)
    assert [head.name for head in calibrate_on_outcomes(study.settings).heads] == ["depression"]
    for name in names[1:7:2]:
        study.withdraw(name, scopes=["training"])
    with pytest.raises(FirstlightError, match="there are 9 and 12"):
        calibrate_on_outcomes(study.settings)
