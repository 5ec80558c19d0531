"""The commands that work on models and files, with no database."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from firstlight.cli.output import finish, load_settings, say, show_table
from firstlight.cli.training import Data, Sets

if TYPE_CHECKING:
    from firstlight.core.errors import Problem
    from firstlight.jobs.validation import Line

app = typer.Typer(rich_markup_mode=None)
model_app = typer.Typer(help="Calibrate a model.", no_args_is_help=True, rich_markup_mode=None)

File = Annotated[Path, typer.Argument(help="JSON Lines or CSV: id, text and optional media.")]


def _print_lines(lines: Iterator[Line]) -> None:
    problems: list[Problem] = []
    for line in lines:
        print(json.dumps(line.fields))
        problems += line.problems
    finish(problems, run=None)


@app.command()
def score(file: File) -> None:
    """Score a file of texts to JSON Lines, in input order. Nothing is stored."""
    from firstlight.jobs.validation import score_file

    _print_lines(score_file(load_settings(), file))


@app.command()
def anonymize(file: File) -> None:
    """Show texts as the scorer sees them, as JSON Lines. Nothing is stored."""
    from firstlight.jobs.validation import anonymize_file

    _print_lines(anonymize_file(load_settings(), file))


@app.command()
def evaluate(
    data: Data,
    sets: Sets = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            help="'shipped', a folder from train, or a language model to ask zero-shot. "
            "Repeat it to compare. Default: the configured one.",
        ),
    ] = None,
    split: Annotated[Literal["test", "validation"], typer.Option()] = "test",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Measure models on the public sets, and compare them."""
    from firstlight.jobs.evaluation import CONFIGURED, SOURCES, evaluate

    results = list(evaluate(load_settings(), data, sets or SOURCES, split, models or [CONFIGURED]))
    if as_json:
        print(json.dumps([dataclasses.asdict(result) for result in results], indent=2))
        return
    rows = [
        (
            m.source,
            m.condition,
            result.model,
            m.posts,
            *("" if x is None else f"{x:.3f}" for x in (m.accuracy, m.precision, m.recall, m.f1)),
            "{:.3f}-{:.3f}".format(*m.f1_interval) if m.f1_interval else "",
            "" if m.auc is None else f"{m.auc:.3f}",
        )
        for result in results
        for m in result.measures
    ]
    measures = ("accuracy", "precision", "recall", "F1", "F1, 95%", "AUC")
    rows.sort(key=lambda row: row[:2])
    show_table(("set", "condition", "model", "posts", *measures), rows, f"On the {split} split")
    for result in results:
        say(f"{result.model}: version {result.model_version}")


@model_app.command()
def calibrate(
    data: Annotated[
        Path,
        typer.Argument(help="A file with text and a 0/1 column per condition, or the data folder."),
    ],
) -> None:
    """Fit the configured model's probabilities and thresholds to labelled posts."""
    from firstlight.jobs.calibration import calibrate

    result = calibrate(load_settings(), data)
    rows = [(head.name, head.slope, head.intercept, head.threshold) for head in result.heads]
    show_table(("condition", "slope", "intercept", "threshold"), rows)
    say(f"Wrote {result.file}. Scores are now of version {result.model_version}.")
    if result.uncalibrated:
        say(f"Still without labels, and so uncalibrated: {', '.join(result.uncalibrated)}.")
    finish(result.problems, run=None)
