"""The `model` commands."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from dataclasses import astuple
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstlight.cli.output import Yes, finish, load_settings, progress_bars, say, show_table

if TYPE_CHECKING:
    from collections.abc import Callable

    from firstlight.jobs.session import Progress
    from firstlight.jobs.versions import Change, Confirm, Outlook

app = typer.Typer(
    help="List, calibrate, try, promote and roll back model versions.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_MODEL = "A folder from train, a version from `model list`, 'shipped' or 'configured'."


@app.command("list")
def list_() -> None:
    """Show every version on record, and how many posts have their current score from it."""
    from firstlight.jobs.versions import list_versions

    rows = [
        (
            each.id,
            each.role,
            each.posts,
            f"{each.first_seen:%F}",
            each.models,
            each.meaning,
            " ".join(each.targets),
        )
        for each in list_versions(load_settings())
    ]
    show_table(("version", "role", "posts", "first seen", "models", "meaning", "targets"), rows)


def _show_lanes(outlook: Outlook) -> None:
    lanes = outlook.lanes
    say(
        f"Of {lanes.compared:,} stored posts compared, version {outlook.version} would lose "
        f"{lanes.lost['urgent']:,} urgent and {lanes.lost['prompt']:,} prompt, and gain "
        f"{lanes.gained['urgent']:,} urgent and {lanes.gained['prompt']:,} prompt."
    )


def _change(job: Callable[[Confirm, Progress], Change | None], yes: bool) -> Change:
    def confirm(outlook: Outlook) -> bool:
        say(f"Version {outlook.version} will re-score {outlook.possible:,} stored posts.")
        say(
            f"{outlook.text_expired:,} posts can no longer be re-scored, since their text has "
            f"expired, and {outlook.without_consent:,} lack consent now. They keep their scores."
        )
        if outlook.dropped_targets:
            say(f"It does not score: {', '.join(outlook.dropped_targets)}.")
        if outlook.replaced_targets:
            say(
                "Your own model takes over from the profile's for: "
                f"{', '.join(outlook.replaced_targets)}."
            )
        _show_lanes(outlook)
        return yes or typer.confirm("Go on?")

    with ExitStack() as stack:
        bars = cache(lambda: stack.enter_context(progress_bars()))  # not before the question
        change = job(confirm, lambda *state: bars()(*state))
    if not change:
        raise typer.Abort
    return change


def _promoted(change: Change) -> None:
    say(f"Version {change.version} is promoted.")
    finish(change.problems, change.run)


def _confirm_calibration(yes: bool, outlook: Outlook) -> bool:
    _show_lanes(outlook)
    # With no stored post there is nothing to decide, and a script need not answer.
    unattended = not (outlook.lanes.compared or sys.stdin.isatty())
    return yes or unattended or typer.confirm("Go on?")


def _undo_calibration(yes: bool) -> None:
    from firstlight.jobs.calibration import undo_calibration

    if not (version := undo_calibration(load_settings(), partial(_confirm_calibration, yes))):
        raise typer.Abort
    say(f"The last calibration is undone. The configured model is now version {version}.")


@app.command()
def promote(model: Annotated[str, typer.Argument(help=_MODEL)], yes: Yes = False) -> None:
    """Make a version the current one, and re-score stored posts with it."""
    from firstlight.jobs import versions

    _promoted(_change(partial(versions.promote, load_settings(), model), yes))


@app.command()
def rollback(yes: Yes = False) -> None:
    """Go back to the version before the last promotion or, with none promoted, calibration."""
    from firstlight.jobs import versions

    if versions.is_promoted(settings := load_settings()):
        _promoted(_change(partial(versions.roll_back, settings), yes))
    else:
        _undo_calibration(yes)


@app.command()
def shadow(
    model: Annotated[str | None, typer.Argument(help=_MODEL)] = None,
    stop: Annotated[bool, typer.Option("--stop", help="End the shadow scoring.")] = False,
    yes: Yes = False,
) -> None:
    """Score stored posts with a candidate, now and each night, and compare it with the current."""
    from firstlight.jobs import versions

    if bool(model) == stop:
        raise typer.BadParameter("give either a MODEL or --stop")
    if not model:
        versions.stop_shadow(load_settings())
        say("No version scores in the shadow.")
        return
    change = _change(partial(versions.shadow, load_settings(), model), yes)
    columns = ("target", "posts", "flagged now", "flagged by the candidate", "verdicts changed")
    show_table(columns, map(astuple, change.agreement), f"Version {change.version}, in the shadow")
    finish(change.problems, change.run)


@app.command()
def calibrate(
    data: Annotated[
        Path | None,
        typer.Argument(help="A file with text and a 0/1 column per condition, or the data folder."),
    ] = None,
    outcomes: Annotated[
        bool,
        typer.Option("--outcomes", help="Or the questionnaires of those who granted training."),
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Or take back the last one.")] = False,
    yes: Yes = False,
) -> None:
    """Fit the configured model's probabilities and thresholds to labelled posts."""
    from firstlight.jobs.calibration import calibrate, calibrate_on_outcomes

    if sum(map(bool, (data, outcomes, undo))) != 1:
        raise typer.BadParameter("give one of DATA, --outcomes and --undo")
    if undo:
        _undo_calibration(yes)
        return
    settings, confirm = load_settings(), partial(_confirm_calibration, yes)
    result = (
        calibrate(settings, data, confirm) if data else calibrate_on_outcomes(settings, confirm)
    )
    if not result:
        raise typer.Abort
    rows = [(head.name, head.slope, head.intercept, head.threshold) for head in result.heads]
    show_table(("condition", "slope", "intercept", "threshold"), rows)
    say(f"Wrote {result.file}. The configured model is now version {result.model_version}.")
    say("If another version is promoted, follow with: firstlight model promote configured")
    if result.uncalibrated:
        say(f"Still without labels, and so uncalibrated: {', '.join(result.uncalibrated)}.")
    finish(result.problems, run=None)
