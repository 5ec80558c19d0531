"""The batch worker: claim, open, prepare and screen, store. Any number can run at once."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from firstlight.consent import gate
from firstlight.consent.keys import Keyring
from firstlight.core.clips import Clip
from firstlight.core.database import Database
from firstlight.core.errors import BadInputError, Problem
from firstlight.core.messages import Message
from firstlight.core.posts import NOT_IN_ENGLISH, Content
from firstlight.core.runs import Run
from firstlight.core.sealing import DataKey
from firstlight.models.scorer import NoResult
from firstlight.processing import lease as leases
from firstlight.processing.pipeline import BATCH_IMAGES, BATCH_POSTS, Failure, Pipeline, Screened
from firstlight.processing.results import Answered, store_results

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
    """After each batch, `on_risk` is given those who have an urgent or prompt post."""

    database: Database
    keys: Keyring
    run: Run
    pipeline: Pipeline
    on_risk: Callable[[set[UUID]], None] = lambda participants: None

    def work(self) -> Generator[int, None, None]:
        """Score until nothing is left to claim, yielding the size of each batch."""
        with leases.leased(self.database) as lease:
            while (claims := self.claim(lease)) is not None:
                self.store(lease, claims, self.screen(claims))
                yield len(claims)

    def work_for_lanes(self) -> None:
        """Store only the urgent and prompt posts. The rest are held until the end, and wait on."""
        with leases.leased(self.database) as lease:
            while (claims := self.claim(lease)) is not None:
                both = zip(claims, self.screen(claims), strict=True)
                grave = [(c, each) for c, each in both if isinstance(each, Screened) and each.lane]
                self.store(lease, [c for c, _ in grave], [each for _, each in grave], release=False)

    def screen(self, claims: list[Claim]) -> list[Screened | Failure]:
        contents = [claim.content for claim in claims if isinstance(claim.content, Content)]
        screened = iter(self.pipeline.process(contents))
        return [
            next(screened) if isinstance(claim.content, Content) else claim.content
            for claim in claims
        ]

    def claim(self, lease: UUID, only: UUID | None = None) -> list[Claim] | None:
        """Take a batch and open what consent still allows of it. None: the inbox is empty."""
        rows = self.database.claim(
            lease=lease, seconds=leases.SECONDS, posts=BATCH_POSTS, images=BATCH_IMAGES, only=only
        )
        if not rows:
            return None
        with self.database.transaction():
            verdicts = gate.recheck(self.database, self.run, rows)
            people = self.database.participant_keys(
                participants=list({row.participant for row in rows}), key_ids=[]
            )
        keys = {person.id: self.keys.unwrap(person) for person in people}
        identities = {person.id: self.keys.identity(person) for person in people}
        claims = []
        for row in (row for row in rows if row.id in verdicts):
            verdict, key = verdicts[row.id], keys[row.participant]
            used = [scope for scope in row.scopes if verdict.allows(scope)]
            if "images" in used and verdict.allows("faces"):
                used.append("faces")
            content = (
                _open(key, bytes(row.message), used, identities[row.participant].known)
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

    def store(
        self,
        lease: UUID,
        claims: list[Claim],
        outcomes: Sequence[Screened | Failure],
        *,
        release: bool = True,
    ) -> None:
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
            if release:
                database.release_lease(lease=lease)
        self.on_risk(
            {c.participant for c, each in done if isinstance(each, Screened) and each.lane}
        )

    def _write(self, done: list[tuple[Claim, Screened | Failure]]) -> None:
        states, reasons, prepared = [], [], {}
        answered = []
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
                answered.append(Answered(claim.id, claim.key, claim.used, outcome.scores))
            if state != "failed":
                for scope in set(claim.scopes) - set(claim.used):
                    self.run.count("left out", f"{scope}: withdrawn")
            states.append(state)
            reasons.append(reason)
        self.database.store_prepared(revisions=list(prepared), sealed=list(prepared.values()))
        store_results(self.database, self.run.id, self.pipeline, answered)
        self.database.settle(
            run=self.run.id,
            model_version=self.pipeline.version,
            revisions=[claim.id for claim, _ in done],
            states=states,
            reasons=reasons,
            readable_later=NOT_IN_ENGLISH,
            used=[" ".join(claim.used) for claim, _ in done],
        )


def _open(
    key: DataKey, sealed: bytes, scopes: list[str], known: tuple[str, ...]
) -> Content | Failure:
    try:
        message = Message.open(key, sealed)
    except BadInputError as error:
        return Failure(str(error))
    clips = message.clips if "voice" in scopes else ()
    return Content.of(
        message.text if "text" in scopes else "",
        message.images if "images" in scopes else (),
        clips if "images" in scopes else [Clip(clip.sound) for clip in clips],
        faces="faces" in scopes,
        known=known,
    )
