"""The `report` commands."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from firstlight.cli.output import load_settings, say

app = typer.Typer(
    help="Write a report as one HTML file.", no_args_is_help=True, rich_markup_mode=None
)

Out = Annotated[Path | None, typer.Option(help="A folder. Default: reports/ in the home.")]


@app.command()
def audit(
    out: Out = None,
    participant: Annotated[str | None, typer.Option(help="Only this person, by roster id.")] = None,
    on: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Consent as it stood on this day.")
    ] = None,
) -> None:
    """For an ethics board: the participant flow, consent on any day, and the audit log."""
    from firstlight.jobs.audit import report_audit

    settings = load_settings()
    folder = out or settings.home / "reports"
    path, verdict = report_audit(settings, folder, participant, on.date() if on else None)
    say(verdict)
    say(f"Wrote {path}")
