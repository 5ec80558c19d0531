"""The commands for analysts and data managers."""

from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from firstlight.cli.output import (
    DryRun,
    Mapping,
    finish,
    load_layout,
    load_settings,
    say,
    show_rows,
    warn,
)

app = typer.Typer(rich_markup_mode=None)
outcomes_app = typer.Typer(
    help="Keep questionnaire results.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def sql(query: Annotated[str, typer.Argument(help="Such as: select * from post_scores")]) -> None:
    """Run a query as the analyst role: a table on a terminal, CSV when piped."""
    from firstlight.jobs import analysis

    with analysis.query(settings := load_settings(), query) as (columns, rows):
        show_rows(columns, rows)
        if analysis.mixes_meanings(settings):
            warn(
                "Note: the conditions' meaning changed between this study's model versions. Do not "
                "pool scores whose `meaning` differs in model_versions."
            )


@app.command()
def snapshot(out: Annotated[Path, typer.Option(help="Where to make its folder.")] = Path()) -> None:
    """Copy the analysts' views to dated CSV files, with a manifest of the methods."""
    from firstlight.jobs.snapshot import take_snapshot

    say(f"Wrote {take_snapshot(load_settings(), out)}")
    say("A later withdrawal or erasure does not reach this copy.")


@app.command()
def identify(
    reason: Annotated[
        str, typer.Option(help="Why. It goes into the audit log: name nobody in it.")
    ],
    pseudonyms: Annotated[list[UUID] | None, typer.Argument(help="Default: everyone.")] = None,
) -> None:
    """Link analysts' pseudonyms to roster ids."""
    from firstlight.jobs.snapshot import identify

    show_rows(
        ("participant", "participant_id"), identify(load_settings(), reason, pseudonyms or ())
    )


@outcomes_app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="PHQ-8, PHQ-9, PHQ-A, GAD-7, PSS or PCL-C results.")],
    mapping: Mapping = None,
    dry_run: DryRun = False,
) -> None:
    """Add questionnaire results, for the fairness report, `evaluate` and `model calibrate`."""
    from firstlight.jobs.outcomes import import_outcomes

    result = import_outcomes(load_settings(), file, load_layout(mapping), dry_run=dry_run)
    changes = ", ".join(f"{count} {change}" for change, count in sorted(result.changes.items()))
    say(f"Results: {changes or 'none taken'}." + " A dry run: nothing was stored." * dry_run)
    finish(result.problems, run=None)
