"""Withdrawals, erasures and deletions, in a file outside the database.

An entry is written there first and applied second. So one that a crash or a restored backup has
taken from the database is applied again, by the next command.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self
from uuid import UUID, uuid4

import platformdirs
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from firstlight.consent import gate
from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError
from firstlight.core.runs import Run
from firstlight.core.settings import Settings

Actor = Literal["participant", "guardian", "study"]


class Entry(BaseModel):
    """It holds keyed hashes, and nothing that names anyone."""

    id: UUID = Field(default_factory=uuid4)
    at: AwareDatetime
    kind: Literal["withdraw", "stop", "complete", "erase", "delete"]
    participant: UUID | None = None
    actor: Actor | None = None
    scopes: Sequence[str] = ()
    key_id: UUID | None = None
    post: UUID | None = None


@dataclass(frozen=True)
class Ledger:
    database: Database
    file: Path
    spare: Path | None

    @classmethod
    def open(cls, settings: Settings, database: Database, deployment: UUID) -> Self:
        if settings.ledger_file:
            return cls(database, settings.ledger_file, None)
        # A backup of the whole home would bring back an old ledger too, so there is a second copy.
        spare = platformdirs.user_state_path("firstlight") / f"ledger-{deployment.hex}.jsonl"
        return cls(database, settings.home / "ledger.jsonl", spare)

    @property
    def _files(self) -> list[Path]:
        return [self.file, *filter(None, [self.spare])]

    def record(self, run: Run, entries: Sequence[Entry]) -> None:
        """Write and apply. Call it in a transaction, before any participant is locked."""
        self.database.lock(name="ledger")
        try:
            _append(self.file, entries)
        except OSError as error:
            raise FirstlightError(
                f"cannot write to the ledger {self.file}: {error.strerror}. The change is not "
                "recorded: mend that, and make it again."
            ) from None
        if self.spare:
            with suppress(OSError):  # a container may have no folder of its user's own
                _append(self.spare, entries)
        self._apply(run)

    def catch_up(self) -> None:
        if self._unapplied():
            with self.database.transaction():
                self.database.lock(name="ledger")
                self._apply(None)

    def copy_from_database(self) -> None:
        """Add what was recorded on other machines, or before this file was lost."""
        with self.database.transaction():
            self.database.lock(name="ledger")
            rows = self.database.ledger_entries(known=[entry.id for entry in _read(self.file)])
            _append(self.file, [Entry(**row._asdict()) for row in rows])

    def _unapplied(self) -> dict[Path, str]:
        marks = {file: _mark(file) for file in self._files if os.access(file, os.F_OK)}
        return {
            f: mark for f, mark in marks.items() if not self.database.ledger_is_applied(mark=mark)
        }

    def _apply(self, run: Run | None) -> None:
        database, unapplied = self.database, self._unapplied()
        entries = [entry.model_dump(mode="json") for file in unapplied for entry in _read(file)]
        for mark in unapplied.values():
            database.mark_ledger(mark=mark)
        if not (new := database.note_ledger(entries=json.dumps(entries))):
            return
        replay, run = run is None, run or Run.start(database, "ledger")
        database.lock_participants(participants=[e.participant for e in new if e.participant])
        for entry in new:
            if entry.kind == "erase":
                posts = database.erase_participant(participant=entry.participant, at=entry.at)
                detail = json.dumps({"receipt": str(entry.id), "posts": posts or 0})
                database.audit(action="erase", participant=entry.participant, detail=detail)
                run.count("erased", "with their author", posts or 0)
            elif entry.participant:
                database.apply_ledger_to_consent(participant=entry.participant)
                database.drop_previews(participant=entry.participant, ids=None)
                gate.recheck(database, run, database.queued_posts(participant=entry.participant))
                database.drop_unread(participant=entry.participant)
        deleted = database.erase_posts(posts=[entry.post for entry in new if entry.post])
        run.count("erased", "deleted by their author", deleted)
        run.save(database)
        if replay:
            database.audit(
                action="replay", participant=None, detail=json.dumps({"entries": len(new)})
            )
            database.finish_run(run=run.id)


def _mark(file: Path) -> str:
    """The file only grows, so its size and its end tell one state of it from another."""
    with file.open("rb") as opened:
        size = opened.seek(0, os.SEEK_END)
        opened.seek(max(size - 1024, 0))
        return f"{size} {hashlib.sha256(opened.read(min(size, 1024))).hexdigest()}"


def _read(file: Path) -> list[Entry]:
    entries = []
    for number, line in enumerate(file.read_bytes().splitlines() if file.exists() else (), start=1):
        try:
            if line.rstrip().endswith(b"}"):  # one that a crash cut short was never confirmed
                entries.append(Entry.model_validate_json(line))
        except ValidationError:
            raise FirstlightError(
                f"line {number} of the ledger {file} is damaged, and may hold a withdrawal. "
                "Mend it from a copy before going on."
            ) from None
    return entries


def _append(file: Path, entries: Sequence[Entry]) -> None:
    if not entries:
        return
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Each line starts with the break, so that one which was cut short cannot spoil the next.
    lines = "".join(f"\n{entry.model_dump_json(exclude_none=True)}" for entry in entries)
    with open(file, "a", opener=lambda name, flags: os.open(name, flags, 0o600)) as opened:
        opened.write(lines)
        opened.flush()
        os.fsync(opened.fileno())
