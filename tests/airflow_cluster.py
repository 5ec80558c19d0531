"""Airflow as a study runs it: a scheduler, Redis, Postgres and two Celery workers, on loopback."""

import json
import os
import time
from contextlib import ExitStack, suppress

import psutil
import urllib3
from broker import free_ports
from psycopg2.extensions import parse_dsn
from study import BIN, ROOT


def until(look, what, seconds=420):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(urllib3.exceptions.HTTPError, OSError, json.JSONDecodeError, KeyError):
            if found := look():
                return found
        time.sleep(1)
    raise TimeoutError(what)


class Cluster(ExitStack):
    def __init__(self, study, home, metadata_dsn):
        super().__init__()
        self._started = []
        self.callback(self._end)
        self.home, (self.port, self.redis) = home, free_ports(2)
        self.url, self._headers = f"http://127.0.0.1:{self.port}", {}
        database = "{user}@/{dbname}?host={host}".format(**parse_dsn(metadata_dsn))
        self.environment = study.environment() | {
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"postgresql+psycopg2://{database}",
            "AIRFLOW__CELERY__BROKER_URL": f"redis://127.0.0.1:{self.redis}/0",
            "AIRFLOW__CELERY__RESULT_BACKEND": f"redis://127.0.0.1:{self.redis}/1",
            "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
            "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false",  # only the runs that a test asks for
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
        }

    def start(self):
        self.home.mkdir()
        self._run(
            "redis", "redis-server", "--bind", "127.0.0.1", "--port", self.redis, "--save", ""
        )
        self._run("script", ROOT / "scripts" / "airflow.sh", self.home, self.port)
        until((self.home / "scheduler.log").exists, "the migration")
        for name in ("one", "two"):
            options = ["--celery-hostname", name, "--pid", self.home / f"{name}.pid", "-c", 1]
            self._run(
                name,
                BIN / "airflow",
                "celery",
                "worker",
                "--skip-serve-logs",
                "-q",
                "default,gpu",
                *options,
            )
        passwords = self.home / "simple_auth_manager_passwords.json.generated"
        self.password = until(lambda: json.loads(passwords.read_text())["admin"], "the password")
        login = {"username": "admin", "password": self.password}
        token = until(lambda: self.ask("/auth/token", "POST", login)["access_token"], "the API")
        self._headers = {"Authorization": f"Bearer {token}"}
        return self

    def _run(self, name, *command):
        log = self.enter_context((self.home / f"{name}.out").open("w"))
        options = {"env": self.environment, "cwd": self.home, "stdout": log, "stderr": log}
        self._started.append(psutil.Popen(list(map(str, command)), **options))

    def _processes(self):
        alive = [process for process in self._started if process.poll() is None]
        return [each for process in alive for each in (process, *process.children(recursive=True))]

    def _end(self):
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(self._started)

    def listening(self):
        """The addresses at which Airflow's and Redis's processes accept connections."""
        found = set()
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                found |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
        return found

    def ask(self, path, method="GET", body=None):
        return urllib3.request(
            method, self.url + path, headers=self._headers, json=body, retries=False
        ).json()

    def dag(self, name, path="", method="GET", body=None):
        return self.ask(f"/api/v2/dags/firstlight_{name}{path}", method, body)

    def unpause(self, name):
        until(lambda: self.dag(name, "", "PATCH", {"is_paused": False})["dag_id"], name)

    def trigger(self, name, **conf):
        self.unpause(name)
        return self.dag(name, "/dagRuns", "POST", {"logical_date": None, "conf": conf})[
            "dag_run_id"
        ]

    def finished(self, name):
        """The states of a DAG's runs, once it has some and all have ended."""

        def ended():
            runs = self.dag(name, "/dagRuns?order_by=run_after")["dag_runs"]
            states = [run["state"] for run in runs]
            return set(states) <= {"success", "failed"} and states

        return until(ended, name)
