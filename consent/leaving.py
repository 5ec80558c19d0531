"""The ways out of a study: withdrawing, stopping, and erasure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from firstlight.consent import catalogue, gate
from firstlight.consent.ledger import Actor, Entry, Ledger
from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.runs import Run


@dataclass(frozen=True)
class Receipt:
    """`removed` counts rows by table. `kept` counts those of the minimal record."""

    id: UUID
    erased_at: datetime
    removed: Mapping[str, int]
    kept: Mapping[str, int]
    left: Sequence[Problem] = ()  # what someone must still delete by hand


def end(
    ledger: Ledger,
    run: Run,
    participants: Sequence[UUID],
    kind: Literal["withdraw", "stop", "complete"],
    by: Actor,
    scopes: Sequence[str] = (),
) -> None:
    """A withdrawal also deletes the queued posts that it leaves without consent."""
    if kind == "withdraw" and not (scopes and set(scopes).issubset(gate.SCOPES)):
        raise FirstlightError(f"a scope must be one of {', '.join(gate.SCOPES)}")
    database = ledger.database
    with database.transaction():
        database.lock(name="ledger")
        database.lock_participants(participants=list(participants))
        entries = [
            Entry(
                at=database.next_moment(participant=each),
                kind=kind,
                participant=each,
                actor=by,
                scopes=scopes,
            )
            for each in participants
        ]
        ledger.record(run, entries)


def erase(ledger: Ledger, run: Run, participant: UUID, *, if_due: bool = False) -> Receipt | None:
    """Destroy their key and rows, then look for any that remain. None: there was nothing to do."""
    database = ledger.database
    with database.transaction():
        database.lock(name="ledger")
        database.lock_participants(participants=[participant])
        found = database.participant_keys(participants=[participant], key_ids=[])
        # They may have consented anew since the list of those who are due was read.
        if not found or (if_due and (participant,) not in database.due_for_erasure()):
            return None
        person = catalogue.Person(participant, database.revision_ids(participant=participant))
        before = catalogue.count_rows(database, person)
        moment = database.next_moment(participant=participant)
        entry = Entry(at=moment, kind="erase", participant=participant, key_id=found[0].key_id)
        ledger.record(run, [entry])
    after = catalogue.count_rows(database, person)
    kept = {name: count for name, count in after.items() if catalogue.TABLES[name].survives}
    if left := after.keys() - kept.keys():
        raise FirstlightError(f"the key is destroyed, but rows remain in {', '.join(sorted(left))}")
    return Receipt(entry.id, moment, {n: c for n, c in before.items() if n not in kept}, kept)
