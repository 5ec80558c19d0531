"""A study whose parts are real processes, any of which can be ended with SIGKILL."""

import json
import multiprocessing
import os
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

import psutil
from psycopg2.extensions import make_dsn
from study import write_lines

from firstlight.core import embedded
from firstlight.core.errors import OutageError
from firstlight.jobs import ingest, nightly
from firstlight.processing.profiles import build_pipeline

POISON = "This post crashes whoever reads it."


def patiently(action):
    """As the error says to: run it again when the service is back."""
    for _ in range(1200):
        with suppress(OutageError):
            return action()
        time.sleep(0.1)
    return action()


class Postgres:
    def __init__(self, folder):
        self.data, self.sockets = folder / "data", tempfile.mkdtemp()
        folder.mkdir(exist_ok=True)
        embedded._run(folder, "initdb", "-D", self.data, "--username=firstlight", "--encoding=UTF8")
        self.url = make_dsn(host=self.sockets, user="firstlight", dbname="postgres")
        self.process = None

    def start(self):
        """Unless it runs. After a crash it may refuse until its last child has gone."""
        if self.process is None or self.process.poll() is not None:
            command = [
                embedded.BINARIES / "postgres",
                "-D",
                self.data,
                "-h",
                "",
                "-k",
                self.sockets,
            ]
            unprivileged = embedded._WITHOUT_ROOT if os.geteuid() == 0 else []
            self.process = subprocess.Popen([*unprivileged, *command], stderr=subprocess.DEVNULL)

    def kill(self):
        family = []
        with suppress(psutil.NoSuchProcess):
            self.process.send_signal(signal.SIGSTOP)
            family = psutil.Process(self.process.pid).children()
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        self.process.kill()
        self.process.wait()


@dataclass
class Fragile:
    """The real scorer, in a process that one post brings down."""

    scorer: object

    def __getattr__(self, name):
        return getattr(self.scorer, name)

    def score(self, posts):
        if any(post.text == POISON for post in posts):
            os.kill(os.getpid(), signal.SIGKILL)
        return self.scorer.score(posts)


def fragile_pipeline(settings):
    pipeline = build_pipeline(settings)
    return replace(pipeline, scorer=Fragile(pipeline.scorer))


def _worker(settings, run, folder):
    pipeline = fragile_pipeline(settings)
    while True:
        patiently(lambda: nightly.score(settings, run, pipeline=pipeline))
        time.sleep(0.2)


def _lander(settings, run, folder):
    while True:
        patiently(lambda: nightly.land(settings, run))
        time.sleep(0.2)


def _source(settings, run, folder):
    """A file counts as accepted once `ingest` has returned, and is offered again until then."""
    while True:
        for path in sorted(folder.glob("*.jsonl")):
            patiently(lambda path=path: ingest.ingest(settings, path))
            path.rename(path.with_suffix(".accepted"))
        time.sleep(0.1)


class Crew:
    ROLES = (("worker 1", _worker), ("worker 2", _worker), ("lander", _lander), ("source", _source))

    def __init__(self, settings, run, folder):
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(
            [__name__, "firstlight.ingest.lander", "firstlight.ingest.publisher"]
        )
        self.arguments, self.folder, self.members = (settings, run, folder), folder, {}
        self.files = count()

    def offer(self, rows):
        name = f"{next(self.files):05}"
        write_lines(self.folder / f"{name}.part", rows).rename(self.folder / f"{name}.jsonl")

    def accepted(self):
        files = sorted(self.folder.glob("*.accepted"))
        return [json.loads(line) for path in files for line in path.read_text().splitlines()]

    def revive(self):
        for name, role in self.ROLES:
            if name in self.members and self.members[name].is_alive():
                continue
            assert name not in self.members or self.members[name].exitcode == -signal.SIGKILL, name
            self.members[name] = self.context.Process(target=role, args=self.arguments, daemon=True)
            self.members[name].start()

    def kill(self, *names):
        for member in (self.members[name] for name in names or self.members):
            member.kill()
            member.join()
