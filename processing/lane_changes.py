"""Which urgent and prompt posts another model version would lose, and which it would gain."""

from collections import Counter
from dataclasses import dataclass

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.posts import PreparedPost
from firstlight.models.scorer import Lane, gravest
from firstlight.processing.pipeline import BATCH_POSTS, Pipeline, Screened

NEWEST = 2000  # enough to show the rate of gains. Every post that could be lost is compared


@dataclass(frozen=True)
class LaneChanges:
    """A post that moves from one lane to the other counts only under `urgent`."""

    compared: int
    lost: Counter[Lane]
    gained: Counter[Lane]


def compare_lanes(database: Database, keys: Keyring, candidate: Pipeline) -> LaneChanges:
    """Nothing is stored."""
    rows = database.lanes_to_compare(newest=NEWEST)
    data_keys = keys.by_participant(database, (row.participant for row in rows))
    rows = [row for row in rows if row.participant in data_keys]
    changes = LaneChanges(len(rows), Counter(), Counter())
    for start in range(0, len(rows), BATCH_POSTS):
        batch = rows[start : start + BATCH_POSTS]
        opened = (data_keys[row.participant].open("prepared", bytes(row.sealed)) for row in batch)
        outcomes = candidate.rescreen(list(map(PreparedPost.model_validate_json, opened)))
        for row, outcome in zip(batch, outcomes, strict=True):
            new = outcome.lane if isinstance(outcome, Screened) else None
            if new != row.lane and (graver := gravest([new, row.lane])):
                (changes.gained if graver == new else changes.lost)[graver] += 1
    return changes
