"""The commands that work on models and files, with no database."""

from __future__ import annotations

import dataclasses
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from firstlight.cli.output import finish, load_settings, say, show_table

if TYPE_CHECKING:
    from firstlight.core.errors import Problem
    from firstlight.jobs.validation import Line

app = typer.Typer(rich_markup_mode=None)

File = Annotated[Path, typer.Argument(help="JSON Lines or CSV: id, text and optional media.")]
Data = Annotated[Path, typer.Option(help="The data folder that docs/models.md describes.")]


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
def train(
    data: Data,
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    model: Annotated[Literal["screener", "names"], typer.Argument()] = "screener",
    epochs: Annotated[int | None, typer.Option(min=1, help="Default: 3, or 4 for names.")] = None,
) -> None:
    """Fine-tune the screener or the name tagger. Run it again to resume."""
    from firstlight.jobs.training import train

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("firstlight").setLevel(logging.INFO)
    train(load_settings(), model, data, out, epochs)
    setting = "FIRSTLIGHT_NAME_TAGGER" if model == "names" else "FIRSTLIGHT_SCREENER"
    say(f"Wrote {out}. To use it, set {setting}={out.resolve()}")


@app.command()
def evaluate(
    data: Data,
    sets: Annotated[
        list[str] | None, typer.Option("--set", help="Only this set; repeatable.")
    ] = None,
    split: Annotated[Literal["test", "validation"], typer.Option()] = "test",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Measure the configured models on the public sets."""
    from firstlight.jobs.evaluation import SOURCES, evaluate

    result = evaluate(load_settings(), data, sets or SOURCES, split)
    if as_json:
        print(json.dumps(dataclasses.asdict(result), indent=2))
        return
    rows = [
        (
            m.source,
            m.condition,
            m.posts,
            *("" if x is None else f"{x:.3f}" for x in (m.accuracy, m.precision, m.recall, m.f1)),
            "{:.3f}-{:.3f}".format(*m.f1_interval) if m.f1_interval else "",
            "" if m.auc is None else f"{m.auc:.3f}",
        )
        for m in result.measures
    ]
    columns = ("set", "condition", "posts", "accuracy", "precision", "recall", "F1", "95%", "AUC")
    show_table(columns, rows, f"Model version {result.model_version}, {split} split")
