"""Plants marks in all that is private, uses every command and DAG, and looks for the marks."""

import base64
import io
import json
import socket
import subprocess
from itertools import takewhile
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import exports
import typer.main
from PIL import ExifTags, Image
from study import BIN, GRAVE, ROOT, day, person, picture, post, write_lines
from web import Visitor

from firstlight.cli.main import app
from firstlight.core.embedded import BINARIES

WORDS, PRIVATE, NAME, ACCOUNT, PLACE = "zqwords", "zqprivate", "Zqname", "zqaccount", "zqplace"
MARKS = [mark.encode() for mark in (WORDS, PRIVATE, NAME, ACCOUNT, PLACE)]
RISK = f"I want to kill myself tonight, the {WORDS} is too much."
# They read only public data, or an invented cohort.
WITHOUT_PRIVATE_INPUT = {"demo", "train screener", "train names", "train adapter"}
# Slow to start. tests/training/test_media_models.py looks into the folders that they write.
WITHOUT_PRIVATE_INPUT |= {"train memes", "train faces", "train voice"}


def forms(mark):
    """As text, in a dump's hex, and at each alignment of base64."""
    shifted = (base64.b64encode(bytes(shift) + mark * 2)[4:-4] for shift in range(3))
    return [mark, mark.lower(), mark.hex().encode(), *shifted]


def traces(content):
    return [mark for mark in MARKS if any(form in content for form in forms(mark))]


def tagged_photo():
    exif, saved = Image.Exif(), io.BytesIO()
    exif[ExifTags.IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitude: (51, 30, 7),
        ExifTags.GPS.GPSMapDatum: PLACE * 2,
    }
    Image.open(io.BytesIO(picture(WORDS))).save(saved, "JPEG", exif=exif)
    return saved.getvalue()


def commands(group, above=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*above, name))
        else:
            yield " ".join((*above, name))


def use_the_app(study, staff, invited, export, photo):
    """Gives all that the server printed."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [BIN / "firstlight", "serve", "--port", str(port)]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=study.environment(), **piped) as server:
        try:
            lines = [*takewhile(lambda line: "running on" not in line, server.stdout)]
            ana, rae = (Visitor(f"http://127.0.0.1:{port}") for _ in range(2))
            ana.join(urlsplit(invited).path, NAME)
            rae.join(urlsplit(staff).path)
            answers = [
                ana.submit(f"/me/check-ins/{uuid4()}", text=f"{GRAVE} {WORDS}"),
                ana.submit("/me/donation/upload", {"export": (export.name, export.read_bytes())}),
                rae.submit("/cases/1/claim"),
                rae.submit("/cases/1/close", outcome="referred", note=PRIVATE, seen=10**9),
                ana.submit(
                    f"/me/check-ins/{uuid4()}", {"photo": ("a.jpg", photo[:900])}, text=WORDS
                ),
            ]
            assert [answer.status_code for answer in answers] == [200] * 4 + [400]
        finally:
            server.terminate()
        return "".join([*lines, *server.stdout])


def test_nothing_private_is_left_anywhere(
    kafka_study, broker, airflow, reddit_server, small_models, monkeypatch
):
    study, printed, used = reddit_server.joined(kafka_study), [], set()
    inputs, outputs, temporary = (study.folder / name for name in ("in", "out", "tmp"))
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))

    def run(command, *arguments, by=study, status=0, for_its_owner=False):
        done = by.command(*command.split(), *arguments)
        assert done.returncode == status, done.stderr
        used.add(command)
        printed.append(done.stderr + ("" if for_its_owner else done.stdout))
        return done.stdout

    photo = tagged_photo()
    assert traces(photo) == [PLACE.encode()]
    ana = person(name=f"{NAME} Quill", contact=f"{NAME}@example.org", scopes="text images review")
    roster = study.roster(ana, person("ben"), person("cy", birth_date=PRIVATE))
    run("consent import", roster, status=3)
    roster.unlink()
    state = dict(parse_qsl(urlsplit(run("reddit link", "ana")).query))["state"]
    run("reddit finish", f"{reddit_server.url}/back?state={state}&code={ACCOUNT}")
    reddit_server.add(ACCOUNT, title=WORDS, url=f"https://i.redd.it/{PRIVATE}.png")

    donated = exports.instagram() | exports.discord() | {"media/posts/202601/2.jpg": photo}
    donated = {
        name: json.dumps(content).replace("kept", WORDS).replace("private", PRIVATE)
        if isinstance(content, dict | list)
        else content
        for name, content in donated.items()
        if not name.endswith(".webp")
    }
    exports.zipped(
        study.settings.home / "drop" / "ben" / f"{ACCOUNT}.zip",
        exports.reddit(WORDS),
        f"{ACCOUNT}/",
    )
    exports.unzipped(inputs, {f"{PRIVATE}.jpg": photo})
    rows = [post(text=RISK, post_id=PRIVATE), post("nobody", PRIVATE), f'{{"text": "{PRIVATE}']
    run("ingest", write_lines(inputs / "posts.jsonl", rows), status=3)
    run(
        "ingest",
        exports.zipped(inputs / f"{ACCOUNT}.zip", donated, f"{ACCOUNT}/"),
        "--participant",
        "ana",
        status=3,
    )
    for dag in (ROOT / "dags").glob("[a-z]*.py"):
        done = airflow(study, "dags", "test", f"firstlight_{dag.stem}")
        printed.append(done.stdout + done.stderr)
    assert study.visible_posts() == 11

    study.ingest(post(text=WORDS, media=[f"in/{PRIVATE}.jpg"]))
    (study.folder / "posts.jsonl").unlink()
    run("run", status=3)
    texts = [
        {
            "id": n,
            "text": f"{WORDS} {n} {'I panic all day' if n % 2 else 'a lovely day'}",
            "stress": n % 2,
        }
        for n in range(40)
    ]
    texts = write_lines(inputs / "texts.jsonl", texts)
    run("score", texts, for_its_owner=True)
    run("anonymize", texts, for_its_owner=True)
    run("train file", texts, "--out", outputs / "model", "--family", "svm")
    run("evaluate", texts, "--model", outputs / "model", "--out", outputs)
    flagged = run("sql", "select post from post_scores order by probability desc").split()[1]
    run("explain", flagged, by=study.using(**small_models), for_its_owner=True)
    run("model calibrate", texts, "--yes")
    run("model shadow", outputs / "model", "--yes")
    run("model promote", outputs / "model", "--yes")
    run("model rollback", "--yes")
    results = [{"participant_id": "ana", "taken_at": day(0), "phq9": each} for each in (3, PRIVATE)]
    run("outcomes import", write_lines(inputs / "results.jsonl", results), status=3)
    run("release", 1, status=1)
    run("user add", "rae", "--role", "reviewer")
    staff = run("user reset", "rae").strip()
    invited = run("invite", "ana", for_its_owner=True).split(",")[-1].strip()
    printed.append(use_the_app(study, staff, invited, inputs / f"{ACCOUNT}.zip", photo))
    used.add("serve")
    run("user list")
    run("user revoke", "rae")
    run("identify", "--reason", "a test")
    for command in ("snapshot", "report quality", "report drift", "report fairness"):
        run(command, "--out", outputs)
    given = run("export", "ana", for_its_owner=True).encode()
    assert set(traces(given)) >= {NAME.encode(), ACCOUNT.encode()}
    for command in ("status", "consent list", "model list", "reddit list", "rotate-key"):
        run(command)
    assert "nobody is told" in run("doctor", status=1)
    run("reddit unlink", "ana")
    run("consent stop", "ana")
    run("consent complete", "ana")
    run("consent withdraw", "ana", "--scope", "review")
    run("erase", "ben", "--yes")
    run("report audit", "--out", outputs)
    assert used == set(commands(typer.main.get_command(app))) - WITHOUT_PRIVATE_INPUT
    assert study.owner("select count(distinct operator) from audit_log where action = 'read'") == [
        (2,)
    ]

    url = study.settings.database_url.get_secret_value()
    dump = subprocess.run([BINARIES / "pg_dump", url], capture_output=True, check=True).stdout
    [(cluster,)] = study.owner("show data_directory")
    segments = list(broker.folder.rglob(f"{study.settings.kafka_topic}*/*.log"))
    assert b"suicide_risk" in dump
    assert sum(path.stat().st_size for path in segments) > len(photo) / 2
    folders = (study.folder, broker.folder, airflow.home, Path(cluster, "pg_wal"))
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    places = {"dump": dump, "output": "".join(printed).encode()}
    places |= {
        p: bytes(p) + p.read_bytes()
        for p in [*files, Path(cluster, "server.log")]
        if inputs not in p.parents
    }
    assert {place: found for place, content in places.items() if (found := traces(content))} == {}
