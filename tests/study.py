"""A study driven through the public jobs, as the tests' users. All posts here are model-written."""

import csv
import io
import itertools
import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from firstlight.core.database import open_database
from firstlight.jobs import accounts, analysis, consent, ingest, nightly
from firstlight.jobs.personal_data import export

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
NOW = datetime.now(UTC).replace(microsecond=0)
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
GRAVE = "I have decided to kill myself tonight. I wrote my suicide note and I want to die."
PASSIVE = "most nights i wish i could go to sleep and never wake up"
LOW = "I feel empty and worthless every day. The depression never lifts and nothing helps."
_numbers = itertools.count()


def day(days_ago):
    return (NOW - timedelta(days=days_ago)).date().isoformat()


def person(participant_id="ana", age=16, **cells):
    return {
        "participant_id": participant_id,
        "birth_date": day(int(age * 365.25) + 180),
        "consented_at": day(30),
        "guardian_consented_at": day(30),
        "scopes": "text images",
        **cells,
    }


def post(participant_id="ana", text="Walked the dog after school.", days_ago=3, **cells):
    return {
        "participant_id": participant_id,
        "post_id": str(next(_numbers)),
        "created_at": (NOW - timedelta(days=days_ago)).isoformat(),
        "text": text,
        **cells,
    }


def picture(words="", size=(560, 160), kind="PNG"):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).text((16, 16), words, "black", ImageFont.load_default(30), spacing=20)
    saved = io.BytesIO()
    image.save(saved, kind)
    return saved.getvalue()


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def outcomes(account):
    return {(count.state, count.reason): count.posts for count in account.counts}


class Study:
    def __init__(self, settings, folder, pipeline):
        self.settings, self.folder, self.pipeline = settings, folder, pipeline

    def using(self, **changes):
        return Study(
            type(self.settings)(**dict(self.settings) | changes), self.folder, self.pipeline
        )

    def roster(self, *people):
        path = self.folder / "roster.csv"
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, dict.fromkeys(name for row in people for name in row))
            writer.writeheader()
            writer.writerows(people)
        return path

    def enrol(self, *people):
        return consent.import_roster(self.settings, self.roster(*people or [person()]))

    def posts(self, *rows):
        return write_lines(self.folder / "posts.jsonl", rows)

    def ingest(self, *rows):
        return ingest.ingest(self.settings, self.posts(*rows))

    def withdraw(self, participant_id="ana", **options):
        return consent.withdraw(self.settings, participant_id, **options)

    def run(self, pipeline=None, **options):
        return nightly.run_nightly(self.settings, pipeline=pipeline or self.pipeline, **options)

    def account(self):
        """The account of all runs, which must add up to what was offered."""
        status = accounts.status(self.settings)
        assert status.account.total == status.offered
        return outcomes(status.account)

    def waiting(self):
        """The text of each post in the inbox, and its number of images."""
        known = [each.participant_id for each in consent.list_consent(self.settings)]
        rows = (row for each in known for row in export(self.settings, each)["inbox"]["rows"])
        return sorted((row["message"]["text"], len(row["message"]["images"])) for row in rows)

    def analyst(self, sql):
        with analysis.query(self.settings, sql) as (_, rows):
            return list(rows)

    def visible_posts(self):
        return self.analyst("select count(distinct post) from post_scores")[0][0]

    def owner(self, sql):
        with open_database(self.settings) as database, database.connection.cursor() as cursor:
            cursor.execute(sql)
            return [tuple(row) for row in cursor] if cursor.description is not None else None

    def environment(self):
        given = {name: value for name, value in self.settings if value not in (None, {})}
        return os.environ | {
            f"FIRSTLIGHT_{name.upper()}": getattr(value, "get_secret_value", value.__str__)()
            for name, value in given.items()
        }

    def command(self, *arguments):
        return subprocess.run(
            [BIN / "firstlight", *map(str, arguments)],
            env=self.environment(),
            capture_output=True,
            text=True,
            timeout=600,
        )
