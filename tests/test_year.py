"""A year of a small study, by the documented commands, with the clock set by libfaketime."""

import csv
import io
import os
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import exports
from study import GRAVE, LOW, ROOT, write_lines
from typer.testing import CliRunner

from firstlight.cli.main import app

HEADER = "participant_id,birth_date,consented_at,guardian_consented_at,scopes\n"
ROSTER = HEADER + (
    "ana,2013-05-20,2031-01-02,2031-01-02,text review\n"  # comes of age in May
    "ben,2015-02-01,2031-01-02,2031-01-02,text\n"  # withdraws in July
    "cy,2016-09-09,2031-01-02,2031-01-02,text review\n"  # stops donating after October
)


def test_a_year_of_a_study(tmp_path, needs, webhook):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None)
    if not library:
        needs("libfaketime is not installed")
    (clock := tmp_path / "clock").write_text("@2031-01-03 09:00:00")
    environment = os.environ | {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(clock),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FIRSTLIGHT_HOME": str(tmp_path / "home"),
        "FIRSTLIGHT_ON_CALL_URLS": webhook.url,
        "PYTHONPATH": str(ROOT / "tests"),
    }
    done = subprocess.run(
        [sys.executable, __file__], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]


def firstlight(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def table(*arguments):
    return list(csv.DictReader(io.StringIO(firstlight(*arguments))))


def posts_shown():
    names = {
        row["participant"]: row["participant_id"]
        for row in table("identify", "--reason", "a check")
    }
    rows = table("sql", "select participant, count(distinct post) from post_scores group by 1")
    return {names[row["participant"]]: int(row["count"]) for row in rows}


def donate(name, month):
    """An export holds all that came before it, as real ones do."""
    rows = [
        {"id": f"{name}{n}", "date": f"2031-{n:02}-10 12:00:00 UTC", "body": f"Month {n} was fine."}
        | ({"body": GRAVE} if (name, n) == ("cy", 4) else {})
        for n in range(1, month + 1)
    ]
    files = {
        "comments.csv": exports.table("id,permalink,date,ip,subreddit,link,parent,body", *rows)
    }
    exports.zipped(Path("home/drop", name, f"{month}.zip"), files)


def live_the_year():
    Path("roster.csv").write_text(ROSTER)
    firstlight("consent", "import", "roster.csv")
    for month in range(1, 13):
        Path("clock").write_text(f"@{date(2031, month, 15)} 09:00:00")
        if month == 4:
            [due] = table("consent", "list", "--due")
            assert (due["participant_id"], due["due"]) == (
                "ana",
                "consent as an adult, from 2031-05-20",
            )
        if month == 6:
            assert posts_shown() == {"ben": 5, "cy": 5}
            Path("adult.csv").write_text(f"{HEADER}ana,2013-05-20,2031-06-14,,text review\n")
            firstlight("consent", "import", "adult.csv")
            subprocess.run(["cp", "-a", "home", "backup"], check=True)
        if month == 7:
            firstlight("consent", "withdraw", "ben", "--by", "guardian")
        if month == 9:
            rows = (
                {"text": f"{LOW if n % 2 else 'A fine day'} {n}", "label": n % 2} for n in range(60)
            )
            firstlight(
                "train", write_lines(Path("own.jsonl"), rows), "--out", "own", "--family", "svm"
            )
            firstlight("model", "promote", "own", "--yes")
            assert len(table("sql", "select distinct model_version from post_scores")) == 1
        if month == 10:  # the disk is lost, and the last backup is from June
            shutil.rmtree("home")
            subprocess.run(["cp", "-a", "backup", "home"], check=True)
            assert posts_shown() == {"ana": 5, "cy": 5}
            firstlight("consent", "import", "roster.csv")
            firstlight("model", "promote", "own", "--yes")
        for name, last in (("ana", 12), ("ben", 6), ("cy", 10)):
            if month <= last:
                donate(name, month)
        night = firstlight("run")
        assert ("1 urgent, 0 prompt and 1 new" in night) == (month == 4)

    assert (shown := posts_shown()) == {"ana": 12, "cy": 10}, shown
    assert [path for path in Path("home/drop").rglob("*") if path.is_file()] == []
    assert "cy" in firstlight("status").partition("Overdue to donate")[2]
    firstlight("consent", "complete", "--all", "--yes")
    firstlight("report", "audit", "--out", "reports")
    [report] = Path("reports").glob("*.html")
    assert all(
        part in report.read_text()
        for part in ("1 erased", "ledger applied again", "study completed")
    )


if __name__ == "__main__":
    live_the_year()
