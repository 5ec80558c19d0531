"""Asks the database what consent allows for a post. The rule itself is the view `permissions`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol
from uuid import UUID

from firstlight.core.database import Database
from firstlight.core.runs import Run

SCOPES = ("text", "images", "faces", "voice", "review", "training")

# What would admit a post that was refused for each reason.
REMEDIES = {
    "not enrolled": "a roster that has this participant_id",
    "withdrawn": "a new consent, dated after the withdrawal",
    "scope not granted": "a consent that lists the scope: text, images or voice",
    "no guardian consent": "guardian_consented_at in the roster, for the same scopes",
    "came of age": "the participant's own consent, given as an adult",
    "under the minimum age": "a consent given at the minimum age or later",
    "not allowed in this setting": "nothing: a school or workplace may not use faces or voice",
    "stopped": "a new consent, dated after they stopped",
    "completed": "a new consent, dated after they completed the study",
    "outside the consented dates": "a consent whose posts_from and ends_at cover the post",
}


@dataclass(frozen=True)
class Verdict:
    """For one post, what stands against each scope, if anything."""

    refusals: Mapping[str, str | None]

    def allows(self, scope: str) -> bool:
        return self.refusals[scope] is None

    def refusal(self, scopes: Collection[str]) -> str | None:
        """Why none of these scopes may be used. None if at least one may."""
        reasons = [self.refusals[scope] for scope in scopes]
        if None in reasons:
            return None
        return min(reasons, key=lambda reason: reason == "scope not granted")


_NOT_ENROLLED = Verdict(dict.fromkeys(SCOPES, "not enrolled"))


class Dated(NamedTuple):
    """Whose post it is, when it was posted, and when it was last edited."""

    participant: UUID
    posted_at: datetime
    written_at: datetime


def check(
    database: Database, posts: Sequence["Dated | Queued"], *, collecting: bool = False
) -> list[Verdict]:
    """`collecting` is for posts that are not yet taken: to stop ends that, and nothing else."""
    rows = database.gate(
        collecting=collecting,
        participants=[post.participant for post in posts],
        posted=[post.posted_at for post in posts],
        written=[post.written_at for post in posts],
    )
    verdicts = {row.position: Verdict(row.refusals) for row in rows}
    return [verdicts.get(position, _NOT_ENROLLED) for position in range(len(posts))]


class Queued(Protocol):
    id: int
    participant: UUID
    posted_at: datetime
    written_at: datetime
    scopes: list[str]


def recheck(database: Database, run: Run, queued: Sequence[Queued]) -> dict[int, Verdict]:
    """Delete the queued posts that have lost their consent, and give verdicts for the others.

    Call it in a transaction: it locks the participants, so no withdrawal can come between.
    """
    database.lock_participants(participants=list({post.participant for post in queued}))
    verdicts = check(database, queued)
    kept, refused = {}, {}
    for post, verdict in zip(queued, verdicts, strict=True):
        if reason := verdict.refusal(post.scopes):
            refused[post.id] = reason
        else:
            kept[post.id] = verdict
    for row in database.forget_revisions(revisions=list(refused)):
        run.count("refused", refused[row.id])
    run.save(database)
    return kept
