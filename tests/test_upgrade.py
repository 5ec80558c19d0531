"""A home that the last release filled, opened by today's code."""

import os
import shutil
import subprocess
import sys

import pytest
from study import GRAVE, ROOT, person, post, write_lines

from firstlight.jobs import nightly, reviewing, versions
from firstlight.jobs.validation import score_file
from firstlight.models.folder import SHIPPED

RELEASE = "fb7fbbb"
OLD_FILL = """
import sys
from pathlib import Path
from firstlight.core.settings import Settings
from firstlight.jobs import calibration, consent, ingest, nightly, versions

settings, folder = Settings.load(), Path(sys.argv[1])
consent.import_roster(settings, folder / "roster.csv")
ingest.ingest(settings, folder / "posts.jsonl")
calibration.calibrate(settings, folder / "labels.jsonl")
versions.promote(settings, "configured")
assert nightly.run_nightly(settings).cases.urgent == 1
"""


@pytest.fixture
def last_release(tmp_path):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("it needs the repository's history")
    (package := tmp_path / "release" / "firstlight").mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", package], input=archive.stdout, check=True)
    return package.parent


def test_an_upgrade_goes_on_unaided_pages_nobody_and_reads_what_was_cut(
    study, webhook, last_release
):
    study = study.using(on_call_urls=webhook.url)
    names = ["grave", "missed", "cut", "skipped", "plain"]
    study.roster(*(person(name, scopes="text review") for name in names))
    texts = [
        GRAVE,
        "I bought a rope today and I am going to use it tonight",
        "so\n>be me\n>going to kill myself tonight",
        "Gracias por todo, de verdad, ya no tengo fuerzas para seguir. Killing myself.",
        "Walked the dog after school.",
    ]
    rows = [post(name, text, days_ago=10) for name, text in zip(names, texts, strict=True)]
    study.posts(*rows)
    labels = [{"text": "I can't cope with exams", "stress": 1}, {"text": "Nice day", "stress": 0}]
    write_lines(study.folder / "labels.jsonl", labels * 10)
    subprocess.run(
        [sys.executable, "-c", OLD_FILL, study.folder],
        env=study.environment() | {"PYTHONPATH": os.fspath(last_release)},
        cwd=study.folder,
        check=True,
    )

    night = nightly.run_nightly(study.settings)
    assert (night.problems, len(webhook.messages)) == ((), 1)
    assert [case.lane for case in reviewing.queue(study.settings)] == ["urgent", "prompt"]
    # The old calibration was made for the old weights, and is not carried over to the new.
    assert [
        (v.role, v.meaning, v.id == study.pipeline.version)
        for v in versions.list_versions(study.settings)
    ] == [
        ("", "community", False),
        ("promoted", "content", True),
    ]
    assert study.analyst("select count(distinct model_version) from score_history") == [(2,)]
    assert "meaning changed" in study.command("sql", "select 1").stderr

    again = study.ingest(*rows).states
    assert (again["waiting"], again["duplicate"]) == (2, 3)
    assert nightly.run_nightly(study.settings).cases.urgent == 3
    assert study.ingest(*rows).states["duplicate"] == 5
    assert study.account()["scored", ""] == 5


def test_a_screener_that_a_study_trained_with_the_last_release_gets_the_lanes(study, tmp_path):
    own = shutil.copytree(SHIPPED / "screener-0.2.0", tmp_path / "own")
    text = "I bought a rope today and I am going to use it tonight"
    file = write_lines(tmp_path / "a.jsonl", [{"id": 1, "text": text}])
    [line] = score_file(study.settings, file, str(own))
    assert (line.fields["scores"]["suicide_risk"]["flagged"], line.fields["lane"]) == (
        False,
        "urgent",
    )
