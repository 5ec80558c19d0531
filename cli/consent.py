"""The `consent` commands."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

import typer

from firstlight.cli.output import finish, load_settings, say, show_rows

app = typer.Typer(help="Keep the consent register.", no_args_is_help=True, rich_markup_mode=None)


@app.command("import")
def import_(roster: Annotated[Path, typer.Argument(help="A roster: CSV or JSON Lines.")]) -> None:
    """Add a roster's consents to the history."""
    from firstlight.consent.gate import REMEDIES
    from firstlight.jobs.consent import import_roster

    result = import_roster(load_settings(), roster)
    changes = ", ".join(f"{count} {change}" for change, count in sorted(result.changes.items()))
    say(f"{roster.name}: {changes or 'no rows taken'}.")
    if "outdated" in result.changes:
        say("An outdated row is older than the consent on record, or undoes a correction to it.")
    for standing in result.inactive:
        remedy = REMEDIES.get(standing.status, REMEDIES["scope not granted"])
        say(f"Not screened: {standing.participant_id} ({standing.status}). Admitted by {remedy}.")
    finish(result.problems, result.run)


@app.command("list")
def list_() -> None:
    """Show what each participant allows now."""
    from firstlight.jobs.consent import list_consent

    def day(moment: datetime | None, shift: timedelta = timedelta()) -> str:
        return f"{moment + shift:%F}" if moment else ""

    rows = [
        (
            standing.participant_id,
            standing.status,
            " ".join(standing.scopes),
            day(standing.posts_from),
            day(standing.ends_at, -timedelta.resolution),
        )
        for standing in list_consent(load_settings())
    ]
    show_rows(("participant_id", "status", "scopes", "posts_from", "ends_at"), rows)


@app.command()
def withdraw(
    participant_id: Annotated[str, typer.Argument(metavar="ID", help="Their id in the roster.")],
    by: Annotated[
        Literal["participant", "guardian"], typer.Option(help="Who withdraws.")
    ] = "participant",
    scope: Annotated[list[str] | None, typer.Option(help="Only this scope; repeatable.")] = None,
) -> None:
    """Withdraw consent at once, for queued posts and stored scores too."""
    from firstlight.consent.gate import SCOPES
    from firstlight.jobs.consent import withdraw

    account = withdraw(load_settings(), participant_id, by, scope or SCOPES)
    say(f"{participant_id} has withdrawn {' and '.join(scope) if scope else 'every scope'}.")
    say(f"Posts deleted from the inbox: {account.total}. Any still in Kafka will be refused.")
    say("Scores that used what was withdrawn have left the analysts' view.")
