"""How often the drift verdict is wrong, on real posts that the shipped model scores.

Participants are made up, and unlike each other: each has a favourite community and a posting rate.
The report is not told where a post came from, so only scores and lengths can show a new source.
"""

import argparse
import os
from pathlib import Path

import numpy as np

from firstlight.core.posts import CONDITIONS, Content
from firstlight.core.settings import Settings
from firstlight.processing.profiles import build_pipeline
from firstlight.reports import drift
from firstlight.training.answers import result_of, scored
from firstlight.training.corpus import read_rows

USUAL = "dreaddit"
OTHERS = (
    "suicide_watch",
    "pirina_depression",
    "low_communities",
    "sdcnl",
    "everyday_posts",
    "happy_moments",
)
WINDOWS, POSTS_EACH, FAVOURITE_SHARE = 100, 10, 0.5


def features(pipeline, rows):
    scores = scored(pipeline.process([Content(row["text"]) for row in rows]))
    kept = [n for n, each in enumerate(scores) if result_of(each, "stress")]
    found = {"length": np.array([len(rows[n]["text"].split()) for n in kept], float)}
    for name in CONDITIONS:
        found[f"{name} score"] = np.array([scores[n][name].probability for n in kept])
        found[f"{name} flags"] = np.array([scores[n][name].flagged for n in kept])
    return found, np.array([rows[n].get("community", "") for n in kept])


def window(rng, pool, communities, size, cohort, other=None):
    """The window's own people, who are not those of the reference: that is the harder case."""
    people = size // POSTS_EACH
    rates = rng.lognormal(sigma=0.8, size=people)
    authors = rng.choice(people, size, p=rates / rates.sum())
    favourites = communities[rng.integers(len(communities), size=people)][authors]
    picks, loyal = rng.integers(len(communities), size=size), rng.random(size) < FAVOURITE_SHARE
    for name in np.unique(communities):
        theirs = loyal & (favourites == name)
        picks[theirs] = rng.choice(np.flatnonzero(communities == name), theirs.sum())
    found = {name: values[picks] for name, values in pool.items()}
    if other:
        foreign = rng.integers(len(other["length"]), size=size // 5)
        for name, values in other.items():
            found[name][: size // 5] = values[foreign]
    return drift.Posts([(cohort, author) for author in authors.tolist()], found)


def alarms(pool, communities, size, other=None):
    rng = np.random.default_rng(size)
    pairs = (
        (window(rng, pool, communities, size, 0), window(rng, pool, communities, size, 1, other))
        for _ in range(WINDOWS)
    )
    return sum(any(shift.drifted for shift in drift.compare(*pair)) for pair in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("PUBLIC_DATA"))
    data = parser.parse_args().data or parser.error("give --data, or set PUBLIC_DATA")
    pipeline = build_pipeline(Settings())
    pool, communities = features(pipeline, read_rows(data, USUAL, "test"))
    for size in (200, 20_000):
        print(f"No change, {size:,} posts: {alarms(pool, communities, size)} alarms in {WINDOWS}")
    for name in OTHERS:
        other, _ = features(pipeline, read_rows(data, name, "validation")[:200])
        print(
            f"A fifth of 2,000 from {name}: {alarms(pool, communities, 2000, other)} alarms in "
            f"{WINDOWS}",
            flush=True,
        )


if __name__ == "__main__":
    main()
