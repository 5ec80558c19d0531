"""How the commands show tables, progress and problems. What users wrote stays plain text."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstlight.core.csv_writing import write_csv

if TYPE_CHECKING:
    from firstlight.core.errors import Problem
    from firstlight.core.layout import Layout
    from firstlight.core.settings import Settings
    from firstlight.jobs.accounts import Account
    from firstlight.jobs.cases import Caseload
    from firstlight.jobs.session import Progress

Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change; store nothing.")]
Mapping = Annotated[Path | None, typer.Option(help="A TOML file that names the file's columns.")]

SET_ASIDE = 3  # the exit status
_PROBLEMS_SHOWN = 20
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def load_settings() -> Settings:
    from firstlight.core.settings import Settings

    for name in ("FIRSTLIGHT_URGENT_PROBABILITY", "FIRSTLIGHT_SYMPTOM_TAGS"):
        if os.environ.get(name):
            warn(f"{name} is no longer read: see the changelog, and unset it.")
    return Settings.load()


def load_layout(mapping: Path | None) -> Layout:
    from firstlight.core.layout import PLAIN, Layout

    return Layout.read(mapping) if mapping else PLAIN


def _plain(cell: object) -> str:
    return "" if cell is None else _CONTROL.sub(" ", str(cell))


def say(line: str = "") -> None:
    print(_plain(line), flush=True)


def warn(line: str) -> None:
    print(_plain(line), file=sys.stderr)


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD)
    listed = list(rows)
    for index, column in enumerate(columns):
        numeric = all(isinstance(row[index], int | float) for row in listed)
        table.add_column(_plain(column), justify="right" if numeric else "left", overflow="fold")
    for row in listed:
        table.add_row(*map(_plain, row))
    if title:
        say(title)
    width = None if sys.stdout.isatty() else 200
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    with console.capture() as drawn:
        console.print(table)
    print(*map(str.rstrip, drawn.get().splitlines()), sep="\n", flush=True)


def show_rows(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table on a terminal; CSV when piped, with no cell that a spreadsheet would run."""
    if sys.stdout.isatty():
        show_table(columns, rows)
        return
    write_csv(sys.stdout, columns, rows)


def show_account(account: Account, title: str) -> None:
    rows = [(c.state, c.posts, c.reason, c.advice) for c in account.counts]
    show_table(
        ("state", "posts", "reason", "note"), [*rows, ("total", account.total, "", "")], title
    )
    for count in account.left_out:
        say(f"Left out ({count.reason}): {count.posts}")


def show_cases(cases: Caseload) -> None:
    if cases.waiting:
        say(
            f"Open cases: {cases.waiting}, of which {cases.urgent} urgent, {cases.prompt} prompt "
            f"and {cases.opened} new."
        )
    if cases.untold:
        warn(f"Nobody has been told of {cases.untold} urgent: see FIRSTLIGHT_ON_CALL_URLS.")
    if not cases.calibrated:
        warn(
            "Cases come from the screener alone until the other model is calibrated: see "
            "`firstlight model calibrate`."
        )


def finish(problems: Sequence[Problem], run: int | None) -> None:
    """List what was set aside, and let the exit status show it."""
    shown = problems[:_PROBLEMS_SHOWN] if run else problems
    for problem in shown:
        warn(f"Set aside: {problem}")
    if len(problems) > len(shown):
        warn(f"... and {len(problems) - len(shown)} more: firstlight status --run {run}")
    if problems:
        raise typer.Exit(SET_ASIDE)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars on a terminal. In a log, one line for each batch."""
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description:<10}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    display = bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
    tasks: dict[str, bars.TaskID] = {}
    logged: dict[str, int] = {}

    def draw(step: str, done: int, total: int | None) -> None:
        if step not in tasks:
            tasks[step] = display.add_task(step, total=total)
        display.update(tasks[step], completed=done, total=total, visible=total != 0)

    def log(step: str, done: int, total: int | None) -> None:
        if (done or total) and logged.get(step) != done:
            logged[step] = done
            warn(f"{step}: {done:,}" + (f" of {total:,}" if total else ""))

    if sys.stderr.isatty():
        with display:
            yield draw
    else:
        yield log
