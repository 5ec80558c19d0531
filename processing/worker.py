"""The batch worker: claim, open, prepare and screen, store. Any number can run at once."""

import json
from collections.abc import Generator, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from uuid import UUID

from firstlight.consent import gate
from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.errors import BadInputError, Problem
from firstlight.core.messages import Message
from firstlight.core.posts import Content
from firstlight.core.runs import Run
from firstlight.core.sealing import DataKey
from firstlight.models.scorer import NoResult, Result
from firstlight.processing import lease as leases
from firstlight.processing.pipeline import BATCH_IMAGES, BATCH_POSTS, Failure, Pipeline, Screened

MAX_ATTEMPTS = 3


@dataclass(repr=False)
class Claim:
    """A claimed post. `used` is the scopes that its score will rest on."""

    id: int
    participant: UUID
    posted_at: datetime
    written_at: datetime
    scopes: list[str]
    used: list[str]
    key: DataKey
    content: Content | Failure


@dataclass(frozen=True)
class Worker:
    database: Database
    keys: Keyring
    run: Run
    pipeline: Pipeline

    def work(self) -> Generator[int, None, None]:
        """Score until nothing is left to claim, yielding the size of each batch."""
        with leases.leased(self.database) as lease:
            while (claims := self.claim(lease)) is not None:
                contents = [claim.content for claim in claims if isinstance(claim.content, Content)]
                screened = iter(self.pipeline.process(contents))
                outcomes = [
                    next(screened) if isinstance(claim.content, Content) else claim.content
                    for claim in claims
                ]
                self.store(lease, claims, outcomes)
                yield len(claims)

    def claim(self, lease: UUID) -> list[Claim] | None:
        """Take a batch and open what consent still allows of it. None: the inbox is empty."""
        rows = self.database.claim(
            lease=lease, seconds=leases.SECONDS, posts=BATCH_POSTS, images=BATCH_IMAGES
        )
        if not rows:
            return None
        with self.database.transaction():
            verdicts = gate.recheck(self.database, self.run, rows)
            keys = self.keys.by_participant(self.database, (row.participant for row in rows))
        claims = []
        for row in (row for row in rows if row.id in verdicts):
            verdict, key = verdicts[row.id], keys[row.participant]
            used = [scope for scope in row.scopes if verdict.allows(scope)]
            if "images" in used and verdict.allows("faces"):
                used.append("faces")
            content = (
                _open(key, bytes(row.message), used)
                if row.attempts <= MAX_ATTEMPTS
                else Failure(f"its worker died {MAX_ATTEMPTS} times")
            )
            claims.append(
                Claim(
                    row.id,
                    row.participant,
                    row.posted_at,
                    row.written_at,
                    row.scopes,
                    used,
                    key,
                    content,
                )
            )
        return claims

    def store(self, lease: UUID, claims: list[Claim], outcomes: list[Screened | Failure]) -> None:
        """Write the results that the lease still holds and consent still allows."""
        database = self.database
        with database.transaction():
            verdicts = gate.recheck(database, self.run, claims)
            held = {row.revision for row in database.lock_held(lease=lease)} & verdicts.keys()
            done = [
                (claim, outcome)
                for claim, outcome in zip(claims, outcomes, strict=True)
                if claim.id in held and all(map(verdicts[claim.id].allows, claim.used))
            ]
            self._write(done)
            self.run.save(database)
            # What is left used a scope that has just been withdrawn: it is claimed again without.
            database.release_lease(lease=lease)

    def _write(self, done: list[tuple[Claim, Screened | Failure]]) -> None:
        states, reasons, prepared = [], [], {}
        scores: list[Mapping[str, object]] = []
        for claim, outcome in done:
            if isinstance(outcome, Failure):
                state, reason = "failed", outcome.reason
                self.run.set_aside(Problem(f"inbox, revision {claim.id}", reason))
            elif isinstance(outcome.scores, NoResult):
                state, reason = "skipped", outcome.scores.reason
            else:
                state, reason = "scored", ""
                plain = outcome.post.model_dump_json().encode()
                prepared[claim.id] = claim.key.seal("prepared", plain)
                scores += [self._score(claim, *each) for each in outcome.scores.items()]
            if state != "failed":
                for scope in set(claim.scopes) - set(claim.used):
                    self.run.count("left out", f"{scope}: withdrawn")
            states.append(state)
            reasons.append(reason)
        self.database.store_prepared(revisions=list(prepared), sealed=list(prepared.values()))
        self.database.store_scores(scores=json.dumps(scores))
        self.database.settle(
            run=self.run.id,
            model_version=self.pipeline.version,
            revisions=[claim.id for claim, _ in done],
            states=states,
            reasons=reasons,
        )

    def _score(self, claim: Claim, target: str, result: Result | NoResult) -> Mapping[str, object]:
        fields = asdict(result)
        if evidence := fields.pop("evidence", ()):
            sealed = claim.key.seal("evidence", json.dumps(evidence).encode())
            fields["evidence"] = rf"\x{sealed.hex()}"
        origin = {"model_version": self.pipeline.version, "run": self.run.id, "scopes": claim.used}
        return {"revision": claim.id, "target": target, **origin, **fields}


def _open(key: DataKey, sealed: bytes, scopes: list[str]) -> Content | Failure:
    try:
        message = Message.open(key, sealed)
    except BadInputError as error:
        return Failure(str(error))
    return Content(
        text=message.text if "text" in scopes else "",
        images=message.images if "images" in scopes else (),
        faces="faces" in scopes,
    )
