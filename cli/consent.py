"""The `consent` commands."""

from __future__ import annotations

from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from firstlight.cli.output import (
    DryRun,
    Mapping,
    Yes,
    finish,
    load_layout,
    load_settings,
    say,
    show_rows,
    show_table,
)

if TYPE_CHECKING:
    from firstlight.consent.standing import Standing

app = typer.Typer(help="Keep the consent register.", no_args_is_help=True, rich_markup_mode=None)

ParticipantId = Annotated[str, typer.Argument(metavar="ID", help="Their id in the roster.")]
By = Annotated[Literal["participant", "guardian"], typer.Option(help="Whose decision it is.")]


def _cells(standing: Standing) -> tuple[str, ...]:
    def day(moment: datetime | None, shift: timedelta = timedelta()) -> str:
        return f"{moment + shift:%F}" if moment else ""

    dates = day(standing.posts_from), day(standing.ends_at, -timedelta.resolution)
    return standing.status, " ".join(standing.scopes), *dates


def _summary(standing: Standing | None) -> str:
    if standing is None:
        return "not enrolled"
    status, scopes, first, last = _cells(standing)
    return ", ".join(
        filter(None, (status, scopes, first and f"from {first}", last and f"to {last}"))
    )


@app.command("import")
def import_(
    roster: Annotated[Path, typer.Argument(help="A roster: CSV, Excel or JSON Lines.")],
    mapping: Mapping = None,
    dry_run: DryRun = False,
) -> None:
    """Add a roster's consents to the history."""
    from firstlight.consent.gate import REMEDIES
    from firstlight.jobs.consent import import_roster

    result = import_roster(load_settings(), roster, load_layout(mapping), dry_run=dry_run)
    changes = ", ".join(f"{count} {change}" for change, count in sorted(result.changes.items()))
    say(
        f"{roster.name}: {changes or 'no rows taken'}."
        + " A dry run: nothing was stored." * dry_run
    )
    if dry_run and result.effects:
        rows = [
            (e.after.participant_id, _summary(e.before), _summary(e.after)) for e in result.effects
        ]
        show_table(("participant_id", "now", "after the import"), rows)
    if "outdated" in result.changes:
        say("An outdated row is older than the consent on record, or undoes a correction to it.")
    if "erased" in result.changes:
        say("An erased person is enrolled again only by a consent dated after the erasure.")
    for standing in result.inactive:
        remedy = REMEDIES.get(standing.status, REMEDIES["scope not granted"])
        say(f"Not screened: {standing.participant_id} ({standing.status}). Admitted by {remedy}.")
    for standing in result.barred:
        barred = " and ".join(standing.barred)
        say(f"Refused in this setting: {barred}, for {standing.participant_id}.")
    finish(result.problems, result.run)


@app.command("list")
def list_(
    due: Annotated[
        bool, typer.Option("--due", help="Only those for whom something is due.")
    ] = False,
) -> None:
    """Show what each participant allows now, and whose consent or erasure is due."""
    from firstlight.jobs.consent import list_consent

    found = [each for each in list_consent(load_settings()) if each.due or not due]
    columns = ("participant_id", "status", "scopes", "posts_from", "ends_at", "due")
    show_rows(columns, [(each.participant_id, *_cells(each), each.due) for each in found])


@app.command()
def withdraw(
    participant_id: ParticipantId,
    by: By = "participant",
    scope: Annotated[list[str] | None, typer.Option(help="Only this scope; repeatable.")] = None,
) -> None:
    """Withdraw consent at once. What was withdrawn is erased after the grace period."""
    from firstlight.consent.gate import SCOPES
    from firstlight.jobs.consent import withdraw

    result = withdraw(load_settings(), participant_id, by, scope or SCOPES)
    say(f"{participant_id} has withdrawn {' and '.join(scope) if scope else 'every scope'}.")
    say(f"Posts deleted from the inbox: {result.total}. Any still in Kafka will be refused.")
    say("Scores that used what was withdrawn have left the analysts' view.")
    say(f"That data is erased by the first nightly run after {result.grace_days} days.")


@app.command()
def stop(participant_id: ParticipantId, by: By = "participant") -> None:
    """End collection for someone who leaves the study, and keep their data."""
    from firstlight.jobs.consent import stop

    stop(load_settings(), participant_id, "stop", by)
    say(f"No more posts of {participant_id} are taken. Their data stays.")


@app.command()
def complete(
    participant_id: Annotated[str | None, typer.Argument(metavar="[ID]")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="The whole study is over.")] = False,
    yes: Yes = False,
) -> None:
    """End collection for someone who has finished the study, or for all, and keep the data."""
    from firstlight.jobs.consent import stop

    if bool(participant_id) == everyone:
        raise typer.BadParameter("give either an ID or --all")
    if everyone and not yes:
        typer.confirm("End collection for everyone? Only a new consent resumes it.", abort=True)
    count = stop(load_settings(), participant_id, "complete", "study")
    say(f"Collection has ended for {count}. Their data stays.")
