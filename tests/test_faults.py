"""Nothing is lost when things break. `make faults` runs the first test at full length."""

import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from datetime import datetime, timedelta

import pytest
from broker import Broker
from faults import POISON, Crew, Postgres, patiently
from study import BIN, NOW, Study, outcomes, person, post

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.jobs import nightly
from firstlight.jobs.personal_data import erase
from firstlight.jobs.session import session

VICTIMS = ["worker 1", "worker 2", "lander", "source"] * 2 + ["broker", "database"]
WORDS = "We walked the dog along the river and then did our homework at the kitchen table. "


@pytest.fixture
def stack(tmp_path, broker, pipeline):
    """`broker` has fetched the jars. This one is its own, since it gets killed."""
    (tmp_path / "kafka").mkdir()
    own, postgres = Broker(tmp_path / "kafka"), Postgres(tmp_path / "postgres")
    settings = Settings(
        home=tmp_path / "home",
        database_url=postgres.url,
        kafka_servers=own.servers,
        kafka_timeout_seconds=3,
    )
    try:
        postgres.start()
        own.start()
        yield Study(settings, tmp_path, pipeline), own, postgres
    finally:
        own.stop()
        postgres.kill()


def test_sigkill_at_random_moments_loses_nothing(stack):
    study, broker, postgres = stack
    faults, rng = int(os.environ.get("FAULTS", len(VICTIMS))), random.Random(0)
    names = [f"p{number}" for number in range(12 + faults // 4)]

    def insist(action):
        return patiently(lambda: postgres.start() or action())

    def scores_of(name):
        sql = "select count(*) from scores join revisions on id = revision where participant = "
        return insist(lambda: study.owner(f"{sql}'{ids[name]}'"))

    insist(lambda: study.enrol(*map(person, names)))
    with session(study.settings) as (_, keys):
        ids = {name: keys.participant(name) for name in names}
    crew = Crew(study.settings, nightly.start(study.settings), study.folder / "offered")
    written, withdrawn, erased, stay = [], {}, set(), names[:8]
    crew.offer([poison := post(stay[0], POISON), *(post(stay[0]) for _ in range(5))])
    victims = [
        each for _ in range(faults // len(VICTIMS)) for each in rng.sample(VICTIMS, len(VICTIMS))
    ]
    try:
        for number, victim in enumerate(victims, start=1):
            crew.revive()
            edit = {
                "text": f"Edit {number}.",
                "edited_at": (NOW - timedelta(seconds=9999 - number)).isoformat(),
            }
            edits = [row | edit for row in rng.sample(written, min(len(written), 5))]
            written += (
                new := [post(rng.choice(names), WORDS * rng.randint(1, 6)) for _ in range(30)]
            )
            crew.offer(new + edits)
            time.sleep(rng.uniform(0.1, 1.5))
            if number % 10 == 3:
                name = names[8 + len(withdrawn) + len(erased)]
                insist(lambda name=name: study.withdraw(name))
                withdrawn[name] = scores_of(name)
            elif number % 10 == 7:
                erased.add(name := names[8 + len(withdrawn) + len(erased)])
                insist(lambda name=name: erase(study.settings, name))
            if victim == "broker":
                broker.kill()
                broker.start()
            elif victim == "database":
                postgres.kill()
                insist(lambda: study.owner("select"))
            else:
                crew.kill(victim)
        deadline = time.monotonic() + 600
        while any(crew.folder.glob("*.jsonl")) or any(s == "waiting" for s, _ in study.account()):
            assert time.monotonic() < deadline
            crew.revive()
            time.sleep(0.3)
    finally:
        crew.kill()

    given_up = study.owner("select post from revisions where state = 'failed'")
    assert (keys.post(stay[0], "unspecified", poison["post_id"]),) in given_up
    account = outcomes(study.run(retry_failed=True)) and study.account()
    print(f"\n{Counter(victims)}\n{account}\nset aside, and scored on a retry: {len(given_up)}")
    latest = {
        keys.post(row["participant_id"], "unspecified", row["post_id"]): row
        for row in crew.accepted()
        if row["participant_id"] not in {*withdrawn, *erased}
    }
    assert len(latest) > 10 * faults
    visible = study.owner("select post, written_at from consented_posts")
    assert sorted(visible) == sorted(
        (key, datetime.fromisoformat(row.get("edited_at", row["created_at"])))
        for key, row in latest.items()
    )
    assert study.analyst("select count(*) from post_scores") == [(5 * len(latest),)]
    assert {name: scores_of(name) for name in withdrawn} == withdrawn
    assert [scores_of(name) for name in erased] == [[(0,)]] * len(erased)
    assert not any(state in ("failed", "waiting") for state, _ in account)


def test_ctrl_c_hands_the_posts_back_and_two_runs_at_once_finish_them(study):
    study.enrol()
    study.ingest(*(post(text=WORDS * 3) for _ in range(300)))

    def start():
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([BIN / "firstlight", "run"], env=study.environment(), **piped)

    with start() as first:
        while first.poll() is None and not study.owner("select from inbox where lease is not null"):
            time.sleep(0.02)
        first.send_signal(signal.SIGINT)
        assert "Traceback" not in first.communicate()[0]
    assert first.returncode == 130
    assert study.owner("select from inbox where lease is not null or attempts > 0") == []
    with start() as one, start() as other:
        assert [each.communicate() and each.returncode for each in (one, other)] == [0, 0]
    assert study.account() == {("scored", ""): 300}
    assert study.analyst("select count(*) from post_scores") == [(1500,)]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=120m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user may not mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_is_named_and_the_same_commands_work_once_there_is_room(
    small_disk, tmp_path, pipeline
):
    study = Study(Settings(home=small_disk / "home"), tmp_path, pipeline)
    study.enrol()
    posts = study.posts(*(post(text=WORDS * 8) for _ in range(1200)))
    (filler := small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - 2**20))

    failed = study.command("ingest", posts)
    assert (failed.returncode, "Traceback" in failed.stderr) == (1, False)
    assert "No space left on device" in failed.stderr
    filler.unlink()
    assert study.command("ingest", posts).returncode == 0
    assert study.account()["waiting", ""] == 1200


def test_a_withdrawal_that_cannot_reach_the_ledger_says_so(study, small_disk):
    study = study.using(ledger_file=small_disk / "ledger.jsonl")
    study.enrol()
    (filler := small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free))
    with pytest.raises(FirstlightError, match=r"ledger .* No space left .* not recorded"):
        study.withdraw()
    filler.unlink()
    study.withdraw()
    assert outcomes(study.ingest(post())) == {("refused", "withdrawn"): 1}
