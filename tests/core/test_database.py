import os
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from broker import free_ports

from firstlight import sql
from firstlight.core.database import open_database
from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.jobs.accounts import status


def test_processes_that_start_together_migrate_once(study):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(status, [study.settings] * 4))
    assert study.owner("select name from migrations order by 1") == [
        (path.stem,) for path in sql.MIGRATIONS
    ]


def test_a_failed_migration_changes_nothing(study, monkeypatch):
    study.enrol()
    broken = study.folder / "9999_broken.sql"
    broken.write_text("create table half (x int); select no_such_function();")
    with monkeypatch.context() as patch, pytest.raises(FirstlightError, match="cannot migrate"):
        patch.setattr(sql, "MIGRATIONS", [*sql.MIGRATIONS, broken])
        status(study.settings)
    assert study.owner("select to_regclass('half')") == [(None,)]


def test_a_database_from_a_later_release_is_refused(study):
    study.owner("insert into migrations values ('9999_future')")
    with pytest.raises(FirstlightError, match="9999_future, from a later release"):
        status(study.settings)


def test_an_absent_server_is_named_and_its_password_is_not(tmp_path):
    [port] = free_ports(1)
    settings = Settings(home=tmp_path, database_url=f"postgresql://me:hunter2@127.0.0.1:{port}/db")
    with pytest.raises(FirstlightError, match=f"PostgreSQL database at 127.0.0.1:{port}") as raised:
        status(settings)
    assert "hunter2" not in str(raised.value)


def test_the_embedded_server_is_private_and_stops_with_its_last_user(tmp_path):
    private = tmp_path / ("a long folder's name " * 6)
    private.mkdir(mode=0o700)
    settings = Settings(home=private / "home")
    pid_file = settings.home / "postgres" / "postmaster.pid"

    with open_database(settings) as database, database.connection.cursor() as cursor:
        status(settings)
        cursor.execute("show listen_addresses")
        assert cursor.fetchone() == ("",)
        for folder in (private, settings.home, database.connection.info.host):
            assert stat.S_IMODE(os.stat(folder).st_mode) == 0o700  # noqa: PTH116
    assert not pid_file.exists()


def test_the_embedded_server_recovers_from_a_crash(tmp_path):
    settings = Settings(home=tmp_path)
    with pytest.raises(FirstlightError, match="PostgreSQL"), open_database(settings) as database:
        database.start_run(kind="nightly", model_version=None)
        pid = int((tmp_path / "postgres" / "postmaster.pid").read_text().split()[0])
        os.kill(pid, signal.SIGQUIT)
        for _ in range(600):
            database.backlog()
            time.sleep(0.05)
    assert status(settings).run.id == 1


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("PROFILE", "tpu", "FIRSTLIGHT_PROFILE"),
        ("KAFKA_PASSWORD", "hunter2", "go together"),
        ("KAFKA_CA_FILE", "ca.pem", "certificates need"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value, message):
    monkeypatch.setenv(f"FIRSTLIGHT_{name}", value)
    with pytest.raises(FirstlightError, match=message):
        Settings.load()
