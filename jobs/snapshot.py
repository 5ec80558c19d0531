"""What a data manager hands to analysts: a dated copy of the views, and the link to roster ids."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from uuid import UUID

from psycopg2.extensions import cursor as Cursor
from psycopg2.sql import SQL, Identifier

from firstlight.consent.policy import RULES
from firstlight.consent.standing import standings
from firstlight.core.csv_writing import write_csv
from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.jobs.session import session
from firstlight.models.hub import file_digest


def take_snapshot(settings: Settings, out: Path) -> Path:
    """Every view as CSV, all from one instant, in a new folder with a manifest of the methods."""
    now = datetime.now(UTC)
    folder = out / f"snapshot-{now:%Y-%m-%dT%H%M%SZ}"
    draft = folder.with_suffix(".partial")
    draft.mkdir(parents=True)
    with session(settings) as (database, _):
        database.audit(
            action="snapshot", participant=None, detail=json.dumps({"name": folder.name})
        )
        with database.transaction():
            database.execute("set transaction isolation level repeatable read, read only")
            manifest = {
                "taken_at": now.isoformat(timespec="seconds"),
                "firstlight": version("firstlight"),
                "schema": max(row.name for row in database.applied_migrations()),
                "rules": {name: getattr(database.deployment(), name) for name in RULES},
                "held_runs": [row.id for row in database.held_runs()],
                "model_versions": dict(database.manifests()),
                "files": {
                    f"{view}.csv": _copy(database, view, draft)
                    for (view,) in database.analytics_views()
                },
            }
    (draft / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    return draft.rename(folder)


def _copy(database: Database, view: str, folder: Path) -> dict[str, object]:
    """Sorted, so that the same data gives the same file."""
    path, columns = folder / f"{view}.csv", dict(database.described_columns(view=view))
    query = SQL("select * from analytics.{} order by {}").format(
        Identifier(view), SQL(", ").join(map(Identifier, columns))
    )
    with (
        path.open("w", encoding="utf-8", newline="") as file,
        database.connection.cursor(view, cursor_factory=Cursor, withhold=True) as rows,
    ):
        rows.execute(query)
        count = write_csv(file, list(columns), rows)
    return {"rows": count, "sha256": file_digest(path), "columns": columns}


def identify(
    settings: Settings, reason: str, pseudonyms: Sequence[UUID] = ()
) -> list[tuple[UUID, str]]:
    """The roster id behind each pseudonym, or behind all. Each one is logged, with the reason."""
    if not reason.strip():
        raise FirstlightError("give a reason: it goes into the audit log")
    with session(settings) as (database, keys), database.transaction():
        known = {
            each.pseudonym: each.participant_id for each in standings(database, keys) if each.scopes
        }
        if unknown := [each for each in pseudonyms if each not in known]:
            raise FirstlightError(f"{unknown[0]} is the pseudonym of nobody who consents now")
        links = [(each, known[each]) for each in pseudonyms or known]
        for pseudonym, _ in links:
            database.audit(
                action="identify", participant=pseudonym, detail=json.dumps({"reason": reason})
            )
    return links
