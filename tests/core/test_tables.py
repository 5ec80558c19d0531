import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.core.errors import BadInputError, Problem
from firstlight.core.fields import Identifier, Moment, Paths, Record, Text
from firstlight.core.tables import read_table
from firstlight.core.text_rows import MAX_LINE


class Note(Record):
    note_id: Identifier
    text: Text
    at: Moment | None = None
    media: Paths = ()


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [
        str(row) if isinstance(row, Problem) else (row.record.note_id, row.record.text)
        for row in read_table(folder / name, Note)
    ]


@pytest.mark.parametrize(
    "content",
    [
        'note_id,text\n1,"a, b"\n2,café\n',
        '\ufeffnote_id,text\r\n1,"a, b"\r\n2,café',
        "Note ID;TEXT\n1;a, b\n\n;\n2;café\n",
        "text\tnote_id\na, b\t1\ncafé\t2\n",
        'Our study,\n,\nnote_id,text,,\n1,"a, b",,\nnote_id,text,,\n2,café\n',
        'note_id, text\r1, "a, b"\r2, café\r',
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, "n.csv", content) == [("1", "a, b"), ("2", "café")]


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\0\r")), min_size=1, max_size=4
    )
)
def test_any_text_survives_both_formats(tmp_path_factory, texts):
    folder = tmp_path_factory.getbasetemp()
    rows = [(str(number), text) for number, text in enumerate(texts)]
    with (folder / "n.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("note_id", "text"), *rows])
    lines = "\n".join(json.dumps({"note_id": n, "text": t}, ensure_ascii=False) for n, t in rows)

    assert read(folder, "n.csv", (folder / "n.csv").read_bytes()) == rows
    assert read(folder, "n.jsonl", lines) == rows


def test_an_open_quotation_mark_does_not_swallow_the_rows_below(tmp_path):
    rows = read(tmp_path, "n.csv", 'note_id,text\n1,"oops\n2,fine\n3,"two\nlines"\n4,a,b\n5,z')
    assert rows[0].startswith("n.csv, line 2: has a quotation mark out of place")
    assert rows[1:3] == [("2", "fine"), ("3", "two\nlines")]
    assert rows[3].startswith("n.csv, line 6: has more cells than the header")
    assert rows[4:] == [("5", "z")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"note_id": 1, "text": "SECRET', "is not one JSON object"),
        (b'["SECRET"]', "is not one JSON object"),
        (b'{"note_id": 1, "body": "SECRET"}', "text: is missing"),
        (b'{"note_id": 1, "text": ["SECRET"]}', "text: must be text"),
        (b'{"note_id": 1.5e18, "text": "SECRET"}', "note_id: is a rounded number"),
        (b'{"note_id": 1, "text": "SECRET caf\xe9"}', "is not UTF-8"),
        (b'{"note_id": 1, "text": "", "at": "SECRET"}', "at: is not a date"),
        (b'{"note_id": 1, "text": "' + b"SECRET" * 20_000 + b'"}', "text: is longer than"),
        (b"[" * 100_000, "is nested too deeply"),
        (b"x" * 3 * MAX_LINE, "is longer than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_without_its_content(tmp_path, line, cause):
    bad, good = read(tmp_path, "n.jsonl", line + b'\n{"note_id": 2, "text": "cut \\ud83d"}')
    assert bad.startswith(f"n.jsonl, line 1: {cause}")
    assert "SECRET" not in bad
    assert good == ("2", "cut \ufffd")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("n.csv", "note_id,body\n1,a\n", "lacks the column text"),
        ("n.csv", "", "lacks the column note_id, text"),
        ("n.csv", "note_id,text,Text\n", "the column text appears twice"),
        ("n.csv", "note_id,text\n".encode("utf-16"), "is not UTF-8"),
        ("n.jsonl", "\n", "the file is empty"),
        ("n.jsonl", '[\n{"note_id": 1, "text": ""}\n]', "is a JSON array"),
        ("n.xls", b"PK", "save it as CSV, Excel or JSON Lines"),
    ],
)
def test_an_unfit_file_is_refused_whole(tmp_path, name, content, cause):
    with pytest.raises(BadInputError, match=cause):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-24T18:30:00Z",
        "2026-03-24 19:30:00+01:00",
        "2026-03-24 18:30:00 UTC",
        "24/03/2026 18:30",
        "3/24/2026 6:30 PM",
        "Tue Mar 24 18:30:00 +0000 2026",
        1774377000,
    ],
)
def test_a_time_is_read_in_any_spelling_that_has_one_meaning(written):
    assert Note(note_id=1, text="", at=written).at.timestamp() == 1774377000


@pytest.mark.parametrize(
    "written", ["03/04/2011", "24/03/11", "March 2026", "2026", "2026-03-24 18:30 EST", "45000"]
)
def test_a_doubtful_time_is_refused(written):
    with pytest.raises(ValueError, match="write it like"):
        Note(note_id=1, text="", at=written)


@pytest.mark.parametrize("cell", ["a b.png; x\\c.jpg", "a b.png|x/c.jpg", '["a b.png", "x/c.jpg"]'])
def test_a_cell_can_list_several_media(cell):
    assert Note(note_id=1, text="", media=cell).media == ("a b.png", "x/c.jpg")


def test_words_that_spill_into_an_unnamed_column_are_not_dropped(tmp_path):
    [row] = read(tmp_path, "n.csv", "note_id,text,\n1,I am fine, but not really")
    assert "has more cells than the header" in row


def test_rows_inside_a_quoted_cell_go_to_nobody(tmp_path):
    content = 'note_id,at,text\n1,2026-09-10,"so done\n2,2026-09-10,I am 5 foot 9"\n3,,fine'
    doubtful, fine = read(tmp_path, "n.csv", content)
    assert doubtful.startswith("n.csv, line 2: runs to line 3")
    assert fine == ("3", "fine")


@pytest.mark.parametrize(("one", "other"), [(12, "12.0"), ("12", 12.0), (" Zo\u00eb", "Zoe\u0308")])
def test_an_id_is_the_same_however_a_tool_wrote_it(one, other):
    assert Note(note_id=one, text="") == Note(note_id=other, text="")
