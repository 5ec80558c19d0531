"""The commands that show what the models make of a file. They store nothing."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstlight.cli.output import finish, load_settings

if TYPE_CHECKING:
    from firstlight.core.errors import Problem
    from firstlight.jobs.validation import Line

app = typer.Typer(rich_markup_mode=None)

File = Annotated[Path, typer.Argument(help="A table with id, text and optional media.")]


def _print_lines(lines: Iterator[Line]) -> None:
    problems: list[Problem] = []
    for line in lines:
        print(json.dumps(line.fields))
        problems += line.problems
    finish(problems, run=None)


@app.command()
def score(
    file: File,
    model: Annotated[str | None, typer.Option(help="'shipped', or a folder from train.")] = None,
) -> None:
    """Score a file of texts to JSON Lines, in input order. Nothing is stored."""
    from firstlight.jobs.validation import score_file

    _print_lines(score_file(load_settings(), file, model))


@app.command()
def anonymize(file: File) -> None:
    """Show texts as the scorer sees them, as JSON Lines. Nothing is stored."""
    from firstlight.jobs.validation import anonymize_file

    _print_lines(anonymize_file(load_settings(), file))
