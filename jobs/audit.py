"""The audit report."""

from datetime import UTC, date, datetime, time
from pathlib import Path

from firstlight.consent.policy import RULES
from firstlight.consent.standing import standings
from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.jobs.session import enrolled, session
from firstlight.reports.audit import Audit, page


def report_audit(
    settings: Settings, out: Path, participant_id: str | None = None, on: date | None = None
) -> tuple[Path, str]:
    """Write `audit.html` into a folder. Gives its path and its verdict."""
    if on and on > datetime.now(UTC).date():
        raise FirstlightError(f"{on} has not come yet")
    with session(settings) as (database, keys):
        participant = keys.participant(participant_id.strip()) if participant_id else None
        log = database.audit_entries(participant=participant)
        if participant_id and not log:
            enrolled(database, keys, participant_id)
        with database.rehearsal():
            if on:
                database.look_back(moment=datetime.combine(on, time.max, UTC))
            found = standings(database, keys, participant)
        rules = {name: getattr(database.deployment(), name) for name in RULES}
        erased = sum(e.action == "erase" for e in log) if participant else database.erased_count()
    made = page(Audit(rules, found, erased, log, on, one_person=participant is not None))
    return made.save(out / "audit.html"), made.verdict
