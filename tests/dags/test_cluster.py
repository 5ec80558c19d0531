import shutil
from urllib.parse import quote, urljoin
from uuid import uuid4

import pytest
import urllib3
from airflow_cluster import Cluster
from psycopg2.extensions import make_dsn
from study import day, person, post, write_lines
from web import keep_screenshot

from firstlight.core.database import connect

WORDS = "We walked the dog along the river and then did our homework at the kitchen table. "


@pytest.fixture
def cluster(kafka_study, server, webhook, needs):
    if not shutil.which("redis-server"):
        needs("redis-server is not installed")
    study = kafka_study.using(notify_urls=webhook.url)
    name = f"airflow_{uuid4().hex}"
    with connect(server) as database:
        database.execute(f"create database {name}")
    with Cluster(study, study.folder / "airflow", make_dsn(server, dbname=name)) as cluster:
        yield cluster.start()


def test_every_dag_runs_under_a_scheduler_and_two_workers_share_a_night(
    kafka_study, cluster, webhook, browser
):
    study, names = kafka_study, [f"p{number}" for number in range(20)]
    study.enrol(
        *(person(name, consented_at=day(70), guardian_consented_at=day(70)) for name in names)
    )
    # The last four weeks' posts are longer, which is drift.
    rows = [post(names[n % 20], WORDS * (6 if n % 56 < 28 else 1), n % 56 + 1) for n in range(800)]
    write_lines(study.settings.home / "drop" / "posts.jsonl", rows)

    night = f"/dagRuns/{quote(cluster.trigger('nightly'))}/taskInstances"
    assert cluster.finished("nightly") == ["success"]
    shares = [
        cluster.dag("nightly", f"{night}/score/xcomEntries/return_value?map_index={n}")["value"]
        for n in (0, 1)
    ]
    assert (sum(shares), min(shares) > 0) == (800, True)
    assert all("score" in (cluster.home / f"{name}.out").read_text() for name in ("one", "two"))
    assert study.analyst("select count(*), count(distinct post) from post_scores") == [(4000, 800)]
    assert study.owner("select sum(landed) from kafka_offsets") == [(800,)]
    assert (
        cluster.dag("nightly", f"{night}/finish/xcomEntries/return_value")["value"]["scored"] == 800
    )

    cluster.trigger("retention")
    cluster.trigger("escalation")
    cluster.trigger("drift")
    cluster.unpause("fairness")
    months = {"from_date": "2026-01-01T00:00Z", "to_date": "2026-02-02T00:00Z"}
    cluster.ask("/api/v2/backfills", "POST", {"dag_id": "firstlight_fairness", **months})
    assert cluster.finished("retention") == ["success"]
    assert set(cluster.finished("escalation")) == {"success"}
    assert cluster.finished("fairness") == ["success"] * 2
    assert cluster.finished("drift") == ["failed"]
    windows = study.owner(
        "select kind, until::text from reports where kind <> 'quality' order by 1, 2"
    )
    assert windows == [("drift", day(1)), ("fairness", "2025-12-31"), ("fairness", "2026-01-31")]
    [message] = webhook.messages
    assert "firstlight_drift needs attention" in message

    assert cluster.listening() == {"127.0.0.1"}
    assert urllib3.request("GET", f"{cluster.url}/firstlight/reports/quality").status == 401
    page = browser.new_page(viewport={"width": 1400, "height": 760})
    page.goto(cluster.url)
    page.locator("input[name=username]").fill("admin")
    page.locator("input[name=password]").fill(cluster.password)
    page.locator("button[type=submit]").click()
    page.get_by_role("link", name="Dags").first.wait_for()
    run = f"{cluster.url}/dags/firstlight_nightly/runs/{night.split('/')[2]}"
    page.goto(f"{run}/tasks/quality_gate/details")
    link = page.get_by_role("link", name="Report", exact=True)
    link.wait_for()
    keep_screenshot(page, "airflow")
    page.goto(urljoin(page.url, link.get_attribute("href")))
    assert "800 posts were scored" in page.locator(".verdict").inner_text()
