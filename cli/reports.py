"""The `report` commands."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from firstlight.cli.output import load_settings, say

app = typer.Typer(
    help="Write a report as one HTML file.", no_args_is_help=True, rich_markup_mode=None
)

_DAY = ["%Y-%m-%d"]
Out = Annotated[Path | None, typer.Option(help="A folder. Default: reports/ in the home.")]
Since = Annotated[datetime | None, typer.Option(formats=_DAY, help="The first day of posts.")]
Until = Annotated[datetime | None, typer.Option(formats=_DAY, help="The last day. Default: today.")]
Version = Annotated[str | None, typer.Option(help="A model version. Default: the current one.")]


def _day(moment: datetime | None) -> date | None:
    return moment.date() if moment else None


def _folder(out: Path | None) -> Path:
    return out or load_settings().home / "reports"


def _show(path: Path, verdict: str) -> None:
    say(verdict)
    say(f"Wrote {path}")


@app.command()
def quality(
    out: Out = None,
    run: Annotated[int | None, typer.Option(help="Default: the last night.")] = None,
) -> None:
    """What became of a run's posts, its checks, and how long each source has been silent."""
    from firstlight.jobs.quality import report_quality

    filed = report_quality(load_settings(), _folder(out), run)
    _show(filed.path, filed.verdict)


@app.command()
def drift(
    out: Out = None,
    since: Since = None,
    until: Until = None,
    version: Version = None,
    pin: Annotated[
        tuple[datetime, datetime] | None,
        typer.Option(formats=_DAY, help="Pin the posts from one day to another as the reference."),
    ] = None,
) -> None:
    """The last 28 days' scores, flags, lengths, images and sources, beside a pinned reference."""
    from firstlight.jobs.monitoring import report_drift
    from firstlight.reports.findings import Window

    pinned: Any = pin and Window(pin[0].date(), pin[1].date())
    filed = report_drift(
        load_settings(), _folder(out), _day(since), _day(until), model_version=version, pin=pinned
    )
    _show(filed.path, filed.verdict)


@app.command()
def fairness(
    out: Out = None,
    since: Since = None,
    until: Until = None,
    version: Version = None,
    data: Annotated[
        Path | None, typer.Option(help="Use this folder's public sets instead.")
    ] = None,
) -> None:
    """The last 90 days' flags and errors, by self-reported group and age band."""
    if data:
        from firstlight.jobs.evaluation import report_public_fairness

        _show(*report_public_fairness(load_settings(), data, _folder(out)))
        return

    from firstlight.jobs.monitoring import report_fairness

    filed = report_fairness(
        load_settings(), _folder(out), _day(since), _day(until), model_version=version
    )
    _show(filed.path, filed.verdict)


@app.command()
def audit(
    out: Out = None,
    participant: Annotated[str | None, typer.Option(help="Only this person, by roster id.")] = None,
    on: Annotated[
        datetime | None, typer.Option(formats=_DAY, help="Consent as it stood on this day.")
    ] = None,
) -> None:
    """For an ethics board: the participant flow, consent on any day, and the audit log."""
    from firstlight.jobs.audit import report_audit

    _show(*report_audit(load_settings(), _folder(out), participant, _day(on)))
