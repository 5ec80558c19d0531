"""The commands. Each imports its job only when it runs, so that `--help` answers at once."""

import dataclasses
import io
import json
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from firstlight.cli import (
    analysis,
    consent,
    evaluation,
    modelling,
    personal_data,
    reddit,
    reports,
    training,
    versions,
    web,
)
from firstlight.cli.output import (
    DryRun,
    Mapping,
    finish,
    load_layout,
    load_settings,
    progress_bars,
    say,
    show_account,
    show_cases,
    show_table,
    warn,
)
from firstlight.core.errors import FirstlightError

app = typer.Typer(
    help="Nightly, consent-based screening of posts for signs of depression, stress, anxiety and "
    "suicide risk. A screening aid: it does not diagnose.",
    epilog="Exit status: 0 done; 1 stopped by an error; 2 bad usage; 3 done, but something was "
    "set aside.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # it can print local variables, and those hold posts
)


@app.command()
def demo(
    home: Annotated[Path | None, typer.Option(help="A new or empty folder to use.")] = None,
) -> None:
    """Screen a bundled cohort of invented participants, in a home of its own."""
    from firstlight.cli.demo import show_demo

    show_demo(load_settings(), home)


@app.command()
def ingest(
    path: Annotated[Path, typer.Argument(help="A posts file, or an export as a ZIP or a folder.")],
    participant: Annotated[str | None, typer.Option(help="Whose posts they all are.")] = None,
    mapping: Mapping = None,
    dry_run: DryRun = False,
) -> None:
    """Take consented posts from a file or an export, into Kafka or the inbox."""
    from firstlight.jobs.ingest import ingest

    settings, layout = load_settings(), load_layout(mapping)
    with progress_bars() as progress:
        account = ingest(settings, path, participant, progress, layout=layout, dry_run=dry_run)
    title = "A dry run, which stored nothing" if dry_run else f"Run {account.run}"
    show_account(account, title)
    finish(account.problems, None if dry_run else account.run)


@app.command()
def run(
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Try failed posts in the inbox again.")
    ] = False,
) -> None:
    """Run the nightly job once: apply retention, collect, land, score, check, open cases."""
    from firstlight.jobs.nightly import run_nightly

    with progress_bars() as progress:
        account = run_nightly(load_settings(), progress, retry_failed=retry_failed)
    show_account(account, f"Run {account.run}")
    show_cases(account.cases)
    finish(account.problems, account.run)


@app.command()
def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    run: Annotated[int | None, typer.Option(help="One run, with all that it set aside.")] = None,
) -> None:
    """Count posts by state and reason, and list who is overdue to donate or cannot be read."""
    from firstlight.jobs.accounts import status

    found = status(load_settings(), run)
    account = found.account
    if as_json:
        totals = {"offered": found.offered, "states": account.states}
        details = dataclasses.asdict(account) | {"run": found.run and dataclasses.asdict(found.run)}
        details["overdue"] = [dataclasses.asdict(each) for each in found.overdue]
        details["unread"] = [dataclasses.asdict(each) for each in found.unread]
        details["held_runs"] = found.held_runs
        print(json.dumps(totals | details, indent=2, default=str))
        return
    show_account(account, f"Run {run}" if run else f"All runs: {found.offered:,} posts offered")
    for problem in account.problems:
        say(f"Set aside: {problem}")
    for held in found.held_runs:
        say(
            f"Run {held} is held by the quality gate: see `firstlight report quality --run {held}`."
        )
    if found.overdue:
        rows = [
            (o.participant_id, f"{o.last_donated_at:%F}" if o.last_donated_at else "never")
            for o in found.overdue
        ]
        show_table(("participant_id", "last donated"), rows, "Overdue to donate")
    if found.unread:
        title = "Mostly not in English, so a risk that they state may reach nobody"
        show_table(
            ("participant_id", "skipped", "of"), map(dataclasses.astuple, found.unread), title
        )
    if (last := found.run) and last.kind == "nightly":
        end = f"finished {last.finished_at:%F %R} UTC" if last.finished_at else "has not finished"
        say(f"Nightly run {last.id}, with model version {last.model_version}, {end}.")


@app.command()
def doctor() -> None:
    """Check the database, the master key, the broker, alerts, GPU memory, models and lanes."""
    from firstlight.jobs.doctor import examine

    checks = list(examine(load_settings()))
    rows = [(check.part, "ok" if check.ok else "FAILED", check.finding) for check in checks]
    show_table(("part", "result", "finding"), rows)
    raise typer.Exit(0 if all(check.ok for check in checks) else 1)


@app.command()
def release(run: Annotated[int, typer.Argument(help="A run that the quality gate holds.")]) -> None:
    """Show a held run's scores to analysts."""
    from firstlight.jobs.quality import release

    release(load_settings(), run)
    say(f"Run {run} is released.")


@app.command()
def explain(post: Annotated[UUID, typer.Argument(help="The `post` of a flagged score.")]) -> None:
    """Have the language model say why a post may have been flagged."""
    from firstlight.jobs.explanations import explain

    found = explain(load_settings(), post)
    say(f"Flagged for: {', '.join(found.conditions)}")
    say(f"Model-written by version {found.written_by}. It may be wrong, and is no diagnosis.\n")
    say(found.text)


app.add_typer(consent.app, name="consent")
app.add_typer(analysis.app)
app.add_typer(analysis.outcomes_app, name="outcomes")
app.add_typer(personal_data.app)
app.add_typer(reddit.app, name="reddit")
app.add_typer(reports.app, name="report")
app.add_typer(web.app)
app.add_typer(web.user_app, name="user")
app.add_typer(modelling.app)
app.add_typer(training.app, name="train")
app.add_typer(evaluation.app)
app.add_typer(versions.app, name="model")


def main() -> None:
    # What Firstlight writes is for its owner alone, and a stop by signal still cleans up.
    os.umask(0o077)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    # These libraries log each retry; the error that ends the command names the cause once.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot show
    try:
        app()
    except (FirstlightError, OSError) as error:
        warn(f"Error: {error}")
        sys.exit(1)
