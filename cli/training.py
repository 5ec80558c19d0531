"""The `train` commands."""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from firstlight.cli import media_training
from firstlight.cli.evaluation import (
    AuthorColumn,
    LabelColumns,
    Prevalence,
    Sets,
    TextColumn,
)
from firstlight.cli.media_training import Out
from firstlight.cli.output import load_settings, say


class _FileByDefault(TyperGroup):
    """`train posts.csv` stands for `train file posts.csv`."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        return super().resolve_command(ctx, ["file", *args] if Path(args[0]).suffix else args)


app = typer.Typer(cls=_FileByDefault, no_args_is_help=True, rich_markup_mode=None)

Data = Annotated[Path, typer.Option(help="The data folder that docs/data.md describes.")]
Epochs = Annotated[int, typer.Option(min=1)]


@app.callback()
def train() -> None:
    """Train on your own labelled file, or on public data. The same command resumes a run."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("firstlight").setLevel(logging.INFO)


def _wrote(out: Path) -> None:
    say(f"Wrote {out}. To use it: firstlight model promote {out}")


@app.command()
def file(
    path: Annotated[Path, typer.Argument(help="A table with text, labels and authors.")],
    out: Out,
    text: TextColumn = "text",
    author: AuthorColumn = None,
    labels: LabelColumns = None,
    families: Annotated[
        list[str] | None,
        typer.Option(
            "--family",
            help="logistic, svm, xgboost or xlm-roberta. Several make a vote. "
            "Default: the first three.",
        ),
    ] = None,
    balance: Annotated[
        Literal["weights", "smote"], typer.Option(help="How the first three treat rare classes.")
    ] = "weights",
    base: Annotated[str | None, typer.Option(help="Another base for xlm-roberta.")] = None,
    epochs: Epochs = 3,
    prevalence: Prevalence = 0.05,
) -> None:
    """Your own labelled file, split by author. The word `file` may be left out."""
    from firstlight.jobs.workbench import train_own
    from firstlight.models.ngrams import FAMILIES
    from firstlight.training.labelled import Columns

    findings = train_own(
        load_settings(),
        path,
        out,
        Columns(text, author, labels or ()),
        families=families or FAMILIES,
        balance=balance,
        base=base,
        epochs=epochs,
        prevalence=prevalence,
    )
    media_training.show_training(findings, out)


@app.command()
def screener(
    data: Data,
    out: Out,
    epochs: Epochs = 4,
    distil: Annotated[bool, typer.Option(help="Soften the labels with a larger teacher.")] = True,
    start: Annotated[Path | None, typer.Option(help="A screener's folder to go on from.")] = None,
) -> None:
    """The cpu profile's encoder, on the public data."""
    from firstlight.jobs.training import train_screener

    train_screener(load_settings(), data, out, epochs, distil=distil, start=start)
    _wrote(out)


@app.command()
def names(data: Data, out: Out, epochs: Epochs = 4) -> None:
    """The anonymizer's name tagger."""
    from firstlight.jobs.training import train_names

    train_names(load_settings(), data, out, epochs)
    _wrote(out)


@app.command()
def adapter(
    data: Data,
    out: Out,
    sets: Sets = None,
    conditions: Annotated[
        list[str] | None, typer.Option("--condition", help="Only this condition; repeatable.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="At most. Default: 4000.")] = None,
    batch: Annotated[int | None, typer.Option(help="Default: 4.")] = None,
    rank: Annotated[int | None, typer.Option(help="Default: 16.")] = None,
    alpha: Annotated[int | None, typer.Option(help="Default: 16.")] = None,
    dropout: Annotated[float | None, typer.Option(help="Default: 0.05.")] = None,
    rate: Annotated[float | None, typer.Option(help="Default: 0.0004.")] = None,
    weight_decay: Annotated[float | None, typer.Option(help="Default: 0.001.")] = None,
    trials: Annotated[int | None, typer.Option(help="Random search: runs in all.")] = None,
) -> None:
    """QLoRA on the gpu profile's language model."""
    choices = {name: value for name, value in locals().items() if value is not None}

    from firstlight.jobs.training import train_adapter

    train_adapter(load_settings(), **choices)
    _wrote(out)


app.add_typer(media_training.app)
