import json
import subprocess
import sys

from broker import free_ports
from study import person, post, write_lines


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_night_by_command(study):
    imported = study.command(
        "consent", "import", study.roster(person(), person("=[red]x", scopes=""))
    )
    assert imported.returncode == 0
    assert "Not screened: =[red]x" in imported.stdout
    assert "'=[red]x,no scope granted" in study.command("consent", "list").stdout

    ingested = study.command("ingest", study.posts(post(), "{broken", post("nobody")))
    assert ingested.returncode == 3
    assert "Set aside: posts.jsonl, line 2: is not one JSON object" in ingested.stderr
    assert "not enrolled" in ingested.stdout
    assert study.command("run").returncode == 0

    status = json.loads(study.command("status", "--json").stdout)
    assert status["offered"] == sum(status["states"].values()) == 3
    assert "posts.jsonl, line 2" in study.command("status", "--run", 2).stdout
    query = "select count(*) as scores, -1 as n from analytics.post_scores where condition like '%'"
    assert study.command("sql", query).stdout == "scores,n\n5,-1\n"

    assert study.command("consent", "withdraw", "ana").returncode == 0
    assert study.command("sql", query).stdout == "scores,n\n0,-1\n"


def test_every_command_copes_with_an_empty_home(study):
    for arguments in (["status"], ["run"], ["status"], ["status", "--run", 1], ["consent", "list"]):
        result = study.command(*arguments)
        assert (result.returncode, result.stderr) == (0, ""), arguments


def test_score_and_anonymize_give_a_line_for_each_row_and_store_nothing(study):
    rows = [{"id": 7, "text": "Mail kai@example.org"}, "oops", {"id": "b", "text": " "}]
    path = write_lines(study.folder / "texts.jsonl", rows)

    scored = study.command("score", path)
    first, bad, empty = lines(scored)
    assert scored.returncode == 3
    assert (first["id"], first["model"]) == (7, study.pipeline.version)
    assert list(first["scores"]) == ["depression", "stress", "anxiety", "suicide_risk", "self_harm"]
    assert list(first["scores"]["stress"]) == ["probability", "flagged"]
    assert bad["scores"] is None and "line 2" in bad["reason"]
    assert empty["scores"] is None and empty["reason"]

    first, bad, empty = lines(study.command("anonymize", path))
    assert (first, empty) == ({"id": 7, "text": "Mail <EMAIL>"}, {"id": "b", "text": ""})
    assert bad["text"] is None
    assert not study.settings.home.exists()


def test_errors_are_one_plain_message(study):
    down = study.using(database_url=f"postgresql://127.0.0.1:{free_ports(1)[0]}/db")
    for result, words in [
        (down.command("run"), "the PostgreSQL database at 127.0.0.1"),
        (study.command("ingest", "missing.csv"), "missing.csv: No such file"),
        (study.command("sql", "select nonsense"), "the query failed"),
    ]:
        assert result.returncode == 1
        assert result.stderr.startswith(f"Error: {words}")


def test_doctor_fails_only_the_part_at_fault(study):
    result = study.using(screener=study.folder).command("doctor")
    verdicts = {
        line.split()[0]: "FAILED" in line for line in result.stdout.splitlines() if line.strip()
    }
    assert result.returncode == 1
    assert [part for part, failed in verdicts.items() if failed] == ["models", "lanes"]


def test_help_imports_nothing_heavy():
    code = "import sys, firstlight.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True)
    assert "typer" in loaded.stdout.split()
    assert not {"numpy", "pydantic", "psycopg2", "kafka", "torch"} & set(loaded.stdout.split())


def test_the_demo_keeps_to_its_own_home(study):
    result = study.command("demo", "--home", study.folder / "demo")
    assert result.returncode == 0, result.stderr
    for words in (
        "model-written",
        "no guardian consent",
        "withdrawn",
        "damaged",
        "Drift in",
        "Next, try",
    ):
        assert words in result.stdout

    demo = study.using(home=study.folder / "demo", database_url=None)
    assert demo.account()["scored", ""] == demo.visible_posts() == 13 + 52 * 8
    reports = (study.folder / "demo" / "reports").glob("*.html")
    assert [path.read_text().count("<img") > 0 for path in reports] == [True] * 3
    assert study.owner("select count(*) from participants") == [(0,)]
    assert "is not empty" in study.command("demo", "--home", study.folder / "demo").stderr
