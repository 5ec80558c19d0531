"""How long a user waits at each door: the command, Python and HTTP."""

import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path
from uuid import uuid4

import httpx
from workload import new_study

from firstlight.jobs import users
from firstlight.jobs.accounts import status

PROGRAM = Path(sys.executable).with_name("firstlight")


def median_seconds(action, times):
    found = []
    for number in range(times):
        started = time.perf_counter()
        action(number)
        found.append(time.perf_counter() - started)
    return statistics.median(found)


def waits(texts, folder):
    """Each thing that a user does, with its median time. No database runs between commands."""
    settings, posts = new_study(folder, texts)
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("FIRSTLIGHT_")
    }
    environment = inherited | {"FIRSTLIGHT_HOME": str(settings.home)}
    (one := folder / "one.jsonl").write_text(json.dumps({"id": 1, "text": texts[0]}))

    def command(*arguments, times=5):
        options = {"env": environment, "check": True, "capture_output": True}
        return median_seconds(lambda _: subprocess.run([PROGRAM, *arguments], **options), times)

    yield "firstlight --help", command("--help")
    yield "firstlight score, one post", command("score", one)
    yield f"firstlight ingest, {len(texts)} posts", command("ingest", posts, times=1)
    yield f"firstlight run, {len(texts)} posts", command("run", times=1)
    yield "firstlight run, nothing waiting", command("run", times=3)
    yield "firstlight status", command("status")
    yield "firstlight sql, one row", command("sql", "select count(*) from post_scores")

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = [PROGRAM, "serve", "--port", str(port)]
    piped = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(serve, env=environment, **piped) as server:
        try:
            next(line for line in server.stderr if "running on" in line)
            yield "status() in Python, database up", median_seconds(lambda _: status(settings), 9)
            yield from _requests(settings, f"http://127.0.0.1:{port}", texts)
        finally:
            server.terminate()


def _requests(settings, url, texts):
    def joined(link, name):
        client = httpx.Client(base_url=url, follow_redirects=True, trust_env=False)

        def submit(path, **fields):
            return client.post(path, data={"form": token(), **fields}).raise_for_status()

        def token():
            return re.search(r'name="form" value="(.+?)"', client.get("/sign-in").text)[1]

        submit(httpx.URL(link).path, name=name, password=uuid4().hex)
        return client, submit

    participant, submit = joined(users.invite(settings, ["p0"])[0].link, "someone")
    reviewer, _ = joined(users.add_staff(settings, "reviewer", "reviewer"), "")
    bearer = {"authorization": f"Bearer {users.add_staff(settings, 'program', 'api')}"}
    program = httpx.Client(base_url=url, headers=bearer, trust_env=False)
    sent = {"participant_id": "p1", "created_at": int(time.time())}
    actions = {
        "a check-in": lambda n: submit(f"/me/check-ins/{uuid4()}", text=texts[n]),
        "a participant's page": lambda n: participant.get("/me"),
        "the queue of cases": lambda n: reviewer.get("/cases"),
        "POST /predict": lambda n: program.post("/predict", json={"text": texts[n]}),
        "POST /posts, 500 posts": lambda n: program.post(
            "/posts", json=[sent | {"post_id": uuid4().hex, "text": text} for text in texts[:500]]
        ),
    }
    for name, action in actions.items():
        yield name, median_seconds(lambda n, action=action: action(n).raise_for_status(), 15)
