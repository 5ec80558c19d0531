"""The same two people, as spreadsheets and survey tools save them."""

from datetime import date, datetime

import openpyxl
import pytest
from exports import table

from firstlight.consent.roster import read_roster
from firstlight.core.errors import BadInputError
from firstlight.core.layout import Layout
from firstlight.jobs.consent import import_roster, list_consent

CLEAN = """participant_id,birth_date,consented_at,guardian_consented_at,scopes
007,2011-04-03,2026-03-04T10:30Z,2026-03-05,text images
12,2001-01-20,2026-03-04T10:30Z,,text
"""
QUALTRICS = """StartDate,EndDate,Status,Finished,RecordedDate,ResponseId,\
ExternalReference,Q1,Q2,Q3,Q4
Start Date,End Date,Response Type,Finished,Recorded Date,Response ID,External,"Do you
agree?",Born,Guardian signed,What may we use?
"{""ImportId"":""startDate"",""timeZone"":""Z""}",x,x,x,x,x,x,x,x,x,x
2026-03-04 11:00:00,2026-03-04 11:30:00,IP Address,True,2026-03-04 11:30:00,R_1,007,I agree,\
03/04/2011,05/03/2026 01:00,"Text,Images"
2026-03-04 11:00:00,2026-03-04 11:30:00,0,1,2026-03-04 11:30:00,R_2,12,I agree,20/01/2001,,Text
"""
QUALTRICS_MAPPING = """
time_zone = "Europe/Berlin"
dates = "day-first"
yes = ["I agree"]
no = ["I do not agree"]
[columns]
participant_id = "ExternalReference"
consented_at = "RecordedDate"
agreed = "Q1"
birth_date = "Q2"
guardian_consented_at = "Q3"
scopes = "Q4"
"""
REDCAP_COLUMNS = {
    "participant_id": "record_id",
    "birth_date": "dob",
    "consented_at": "assent_timestamp",
    "agreed": "assent",
    "guardian_consented_at": "parent_date",
    "scope_text": "share___1",
    "scope_images": "share___2",
}
SIGNED = {"assent_timestamp": "2026-03-04 10:30:00", "assent": 1, "share___1": 1, "share___2": 0}


def redcap(*rows):
    return "\ufeff" + table(
        f"redcap_event_name,{','.join(REDCAP_COLUMNS.values())},assent_complete", *rows
    )


def read(tmp_path, content, layout=None, name="roster.csv"):
    if content:
        (tmp_path / name).write_text(content)
    rows, problems = read_roster(tmp_path / name, layout or Layout())
    return [row.record.model_dump(exclude={"unzoned"}) for row in rows], [p.cause for p in problems]


def mapping(tmp_path):
    (tmp_path / "mapping.toml").write_text(QUALTRICS_MAPPING)
    return Layout.read(tmp_path / "mapping.toml")


def test_an_excel_workbook_reads_as_the_clean_file(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet, signed = book.create_sheet(), datetime(2026, 3, 4, 10, 30)  # noqa: DTZ001
    for row in (
        ["Spring cohort"],
        [],
        [None, "Participant ID", "Birth Date", "Consented at", "Guardian consented at", "SCOPES"],
        [None, 7, date(2011, 4, 3), signed, "5 March 2026", "Text; Images"],
        [],
        [None, 12, date(2001, 1, 20), signed, None, "text"],
    ):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    book.save(tmp_path / "roster.xlsx")
    assert read(tmp_path, "", name="roster.xlsx") == read(tmp_path, CLEAN)

    book.copy_worksheet(sheet)
    book.save(tmp_path / "roster.xlsx")
    with pytest.raises(BadInputError, match="several sheets"):
        read(tmp_path, "", name="roster.xlsx")


@pytest.mark.parametrize("header_rows", [2, 3])
def test_a_qualtrics_export_reads_as_the_clean_file(tmp_path, header_rows):
    lines = [line for line in QUALTRICS.splitlines() if header_rows == 3 or "ImportId" not in line]
    assert read(tmp_path, "\n".join(lines), mapping(tmp_path)) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("IP Address", "Survey Preview", "is a preview"),
        ("True", "False", "was not finished"),
        ("007,I agree", "007,Maybe", "agreed is neither yes nor no"),
    ],
)
def test_a_doubtful_response_grants_nothing(tmp_path, old, new, cause):
    entries, [found] = read(tmp_path, QUALTRICS.replace(old, new), mapping(tmp_path))
    assert ([entry["participant_id"] for entry in entries], cause in found) == (["12"], True)


@pytest.mark.parametrize("answer", ["I do not agree", ""])
def test_someone_who_did_not_agree_is_not_enrolled(study, answer):
    (study.folder / "a.csv").write_text(QUALTRICS.replace("007,I agree", f"007,{answer}"))
    result = import_roster(study.settings, study.folder / "a.csv", mapping(study.folder))
    assert result.changes == {"declined": 1, "enrolled": 1}
    assert [each.participant_id for each in list_consent(study.settings)] == ["12"]

    (study.folder / "older.csv").write_text(CLEAN.replace("2026-03", "2026-02"))
    assert (
        import_roster(study.settings, study.folder / "older.csv").inactive[0].status == "withdrawn"
    )


def test_a_redcap_export_with_events_reads_as_the_clean_file(tmp_path):
    content = redcap(
        {"record_id": "007", "dob": "2011-04-03"},
        {"record_id": "007", **SIGNED, "share___2": "Checked"},
        {"record_id": "007", "parent_date": "2026-03-05"},
        {"record_id": "12", "dob": "2001-01-20", **SIGNED},
    )
    assert read(tmp_path, content, Layout(columns=REDCAP_COLUMNS)) == read(tmp_path, CLEAN)


def test_a_guardian_who_said_no_gives_no_consent(study):
    header = "participant_id,birth_date,consented_at,guardian_consented_at,guardian_agreed,scopes"
    (study.folder / "a.csv").write_text(f"{header}\nana,2012-01-01,2026-03-04,2026-03-04,No,text")
    assert (
        import_roster(study.settings, study.folder / "a.csv").inactive[0].status
        == "no guardian consent"
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"agreed": None}, "not what the answer was"),
        ({"ends": "dob"}, "ends, which is no column of a roster"),
        ({"name": "full_name"}, "lacks the column full_name"),
    ],
)
def test_a_mapping_that_could_mislead_is_refused(tmp_path, change, cause):
    columns = {ours: theirs for ours, theirs in (REDCAP_COLUMNS | change).items() if theirs}
    with pytest.raises(BadInputError, match=cause):
        read(tmp_path, redcap({"record_id": "1", **SIGNED}), Layout(columns=columns))


def test_a_dry_run_shows_what_would_change_and_stores_nothing(study):
    (study.folder / "a.csv").write_text(CLEAN)
    shown = study.command("consent", "import", study.folder / "a.csv", "--dry-run").stdout
    assert "2 enrolled" in shown
    assert "active, text images, from 2026-03-05" in shown
    assert list_consent(study.settings) == []
    assert study.owner("select from audit_log union all select from runs") == []


def test_a_withdrawal_on_another_events_row_is_not_overlooked(tmp_path):
    header = "participant_id,redcap_event_name,birth_date,consented_at,scopes,withdrawn"
    entries, [cause] = read(tmp_path, f"{header}\n1,start,2001-01-20,2026-03-04,text,\n1,exit,,,,1")
    assert (entries, "seems to end this consent" in cause) == ([], True)
