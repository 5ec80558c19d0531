"""The `evaluate` command, and the options and tables that it shares with `train`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from firstlight.cli.output import finish, load_settings, say, show_table, warn

if TYPE_CHECKING:
    from firstlight.reports.evaluation import Evaluation

app = typer.Typer(rich_markup_mode=None)

Sets = Annotated[list[str] | None, typer.Option("--set", help="Only this public set; repeatable.")]
TextColumn = Annotated[str, typer.Option("--text", help="The column that holds the text.")]
AuthorColumn = Annotated[
    str | None, typer.Option("--author", help="The column that says who wrote.")
]
LabelColumns = Annotated[
    list[str] | None,
    typer.Option("--label", help="A column of labels, or COLUMN=TARGET to rename it; repeatable."),
]
ValueColumns = Annotated[
    list[str] | None, typer.Option("--value", help="A column of numbers to estimate; repeatable.")
]
Prevalence = Annotated[
    float,
    typer.Option(min=0.0001, max=0.9999, help="The share of posts that you expect to be positive."),
]


def show_evaluation(evaluation: Evaluation) -> None:
    rows = [
        (
            figure.question,
            figure.model,
            figure.posts,
            f"{figure.measures['f1']:.3f}",
            *(
                f"{figure.measures[name].value:.3f}" if name in figure.measures else ""
                for name in ("accuracy", "precision", "recall", "kappa", "auc")
            ),
        )
        for figure in evaluation.figures
        if "f1" in figure.measures
    ]
    columns = ("question", "model", "posts", "F1 (95% interval)", "accuracy", "precision", "recall")
    if rows:
        show_table((*columns, "kappa", "AUC"), rows)
    for table in (evaluation.differences(), evaluation.rates()):
        if table.rows:
            show_table(table.columns, table.rows)
    for note in evaluation.notes:
        say(note)


@app.command()
def evaluate(
    file: Annotated[Path | None, typer.Argument(help="Your own labelled file.")] = None,
    data: Annotated[Path | None, typer.Option(help="Or the folder of public data.")] = None,
    outcomes: Annotated[
        bool,
        typer.Option("--outcomes", help="Or stored questionnaires; --model is then a version."),
    ] = False,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            help="'shipped', a folder from train, or a language model to ask zero-shot. "
            "Repeat it to compare. Default: the configured one.",
        ),
    ] = None,
    text: TextColumn = "text",
    author: AuthorColumn = None,
    labels: LabelColumns = None,
    values: ValueColumns = None,
    sets: Sets = None,
    split: Annotated[Literal["test", "validation"], typer.Option(help="Of public data.")] = "test",
    prevalence: Prevalence = 0.05,
    out: Annotated[Path | None, typer.Option(help="A folder for the full report.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Measure and compare models on a labelled file, on questionnaires or on public sets."""
    given = file or data
    if sum(map(bool, (file, data, outcomes))) != 1:
        raise typer.BadParameter("give one of a labelled FILE, --data and --outcomes")

    from firstlight.jobs import evaluation, workbench
    from firstlight.jobs.choosing import spec_of
    from firstlight.training.labelled import Columns

    settings, chosen = load_settings(), models or ["configured"]
    columns = Columns(text, author, labels or (), values or ())
    of_media = any((spec := spec_of(m)) and spec.kind in ("fusion", "faces") for m in chosen)
    if given is None:
        found = evaluation.evaluate_outcomes(settings, models or (), prevalence)
        findings = workbench.Findings(found, ())
    elif file and of_media:
        if len(chosen) > 1:
            raise typer.BadParameter("a model of memes, faces or voice is measured by itself")

        from firstlight.jobs.media_models import evaluate_media

        findings = evaluate_media(settings, file, chosen[0], columns)
    elif given.is_dir():
        found = evaluation.evaluate(settings, given, sets or (), split, chosen, prevalence)
        findings = workbench.Findings(found, ())
    else:
        findings = workbench.evaluate_own(settings, given, columns, chosen, prevalence)
    if as_json:
        print(json.dumps(findings.evaluation.as_json(), indent=2))
    else:
        show_evaluation(findings.evaluation)
    if out:
        warn(f"Wrote {evaluation.save_report(findings.evaluation, out)}")
    finish(findings.problems, run=None)
