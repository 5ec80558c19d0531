"""The posts that the benchmarks time."""

import json
import os
import platform
import random
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

from firstlight.core.settings import Settings
from firstlight.jobs import consent, demo
from firstlight.jobs.demo_files import read_cohort
from firstlight.models.encoder import cores

DREADDIT_POSTS, DREADDIT_WORDS, DREADDIT_SPREAD = 715, 86, 30


def add_posts_option(parser):
    data = os.environ.get("PUBLIC_DATA")
    default = Path(data, "text", "dreaddit.jsonl") if data else None
    parser.add_argument("--posts", type=Path, default=default, help="JSON Lines with `text`")


def load_posts(path):
    if path:
        with path.open(encoding="utf-8") as lines:
            rows = [json.loads(line) for line in lines]
        return [row["text"] for row in rows if row.get("split", "test") == "test"]
    rng = random.Random(0)
    sentences = [post.text for member in read_cohort() for post in member.posts]
    sentences = [text for text in sentences if text[:1].isalpha()]
    lengths = (max(10, rng.gauss(DREADDIT_WORDS, DREADDIT_SPREAD)) for _ in range(DREADDIT_POSTS))
    return [" ".join(" ".join(rng.choices(sentences, k=40)).split()[: int(n)]) for n in lengths]


def sample_by_length(texts, count):
    """One from the middle of each band of length, so the sample is about as long as the whole."""
    ordered = sorted(texts, key=len)
    count = min(count, len(texts))
    return [ordered[int((band + 0.5) * len(texts) / count)] for band in range(count)]


def write_study(folder, texts, posts=None, people=50):
    """A roster, and a posts file that goes round the texts until it has that many posts."""
    roster, path = folder / "roster.csv", folder / "posts.jsonl"
    rows = "".join(f"p{n},2000-01-01,2024-01-01,text review\n" for n in range(people))
    roster.write_text("participant_id,birth_date,consented_at,scopes\n" + rows)
    now = datetime.now(UTC).isoformat()
    with path.open("w") as file:
        for n, text in zip(range(posts or len(texts)), cycle(texts)):
            row = {"participant_id": f"p{n % people}", "post_id": n, "created_at": now}
            file.write(json.dumps(row | {"text": text}) + "\n")
    return roster, path


def new_study(folder, texts, posts=None, people=50):
    """Settings for a home of its own, with everyone enrolled, and the posts file."""
    settings = demo.demo_settings(Settings.load(), folder / "home")
    roster, path = write_study(folder, texts, posts, people)
    consent.import_roster(settings, roster)
    return settings, path


def describe_machine():
    return f"{cores()} cores, {platform.machine()}, Python {platform.python_version()}"
