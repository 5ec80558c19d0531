import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from uuid import uuid4

import hypothesis
import pytest
from broker import SCRIPT, Broker
from psycopg2.extensions import make_dsn
from reddit_server import Reddit
from study import BIN, ROOT, Study

from firstlight.core.database import connect
from firstlight.core.embedded import embedded_postgres
from firstlight.core.settings import Settings
from firstlight.processing.profiles import build_pipeline

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# The tests must never reach a study that the shell happens to be set up for.
for name in [name for name in os.environ if name.startswith("FIRSTLIGHT_")]:
    if name != "FIRSTLIGHT_BASE_MODELS":
        del os.environ[name]


@pytest.fixture(autouse=True)
def _own_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with embedded_postgres(tmp_path_factory.mktemp("server")) as dsn:
        yield dsn


@pytest.fixture
def settings(server, tmp_path):
    """A new home, and a new database on a server that is reached by URL."""
    name = f"study_{uuid4().hex}"
    with connect(server) as database:
        database.execute(f"create database {name}")
        yield Settings(home=tmp_path / "home", database_url=make_dsn(server, dbname=name))
        database.execute(f"drop database {name} with (force)")


@pytest.fixture(scope="session")
def pipeline():
    return build_pipeline(Settings())


@pytest.fixture
def study(settings, tmp_path, pipeline):
    return Study(settings, tmp_path, pipeline)


@pytest.fixture(scope="session")
def needs():
    """Skip a test whose program is missing, unless REQUIRE_SERVICES makes that a failure."""
    return pytest.fail if os.environ.get("REQUIRE_SERVICES") else pytest.skip


@pytest.fixture(scope="session")
def broker(tmp_path_factory, needs):
    fetched = subprocess.run([SCRIPT, "fetch"], capture_output=True, text=True)
    if fetched.returncode:
        needs(fetched.stderr.strip().splitlines()[-1])
    broker = Broker(tmp_path_factory.mktemp("kafka"))
    try:
        broker.start()
        yield broker
    finally:
        broker.stop()


@pytest.fixture
def kafka_study(study, broker):
    return study.using(kafka_servers=broker.servers, kafka_topic=f"posts.{uuid4().hex}")


@pytest.fixture(scope="session")
def airflow(tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")

    def run(study, *arguments):
        environment = study.environment() | {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        }
        options = {"env": environment, "cwd": home, "capture_output": True, "text": True}
        if not (home / "airflow.db").exists():
            subprocess.run([BIN / "airflow", "db", "migrate"], check=True, **options)
        return subprocess.run([BIN / "airflow", *arguments], timeout=900, **options)

    run.home = home
    return run


@pytest.fixture
def reddit_server():
    with Reddit() as server:
        yield server
        server.shutdown()


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"])).decode()
            server.messages += [f"{self.path} {body}"] * (server.status == 200)
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.status = [], 200
        server.url = f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def browser(needs):
    from playwright.sync_api import sync_playwright

    if not shutil.which("chromium"):
        needs("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def site(study, reddit_server):
    from web import Site

    with Site(reddit_server.joined(study)) as site:
        yield site


@pytest.fixture(scope="session")
def small_models(tmp_path_factory):
    """Settings for the gpu profile, with a small Mixtral and LLaVA of the true architectures."""
    import random_models

    folder = tmp_path_factory.mktemp("small_models")
    tokenizer = random_models.train_tokenizer([])
    random_models.save_mixtral(
        folder / "mixtral", random_models.small_mixtral(tokenizer), tokenizer
    )
    random_models.save_llava(folder / "llava", random_models.small_llava(tokenizer), tokenizer)
    return {
        "profile": "gpu",
        "device": "cpu",
        "language_model": str(folder / "mixtral"),
        "captioner": str(folder / "llava"),
    }


@pytest.fixture(scope="session")
def public_data():
    if not os.environ.get("PUBLIC_DATA"):
        pytest.skip("set PUBLIC_DATA to the data folder that docs/data.md describes")
    return Path(os.environ["PUBLIC_DATA"]).resolve()
