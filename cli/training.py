"""The `train` commands."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from firstlight.cli.output import load_settings, say

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)

Data = Annotated[Path, typer.Option(help="The data folder that docs/models.md describes.")]
Out = Annotated[Path, typer.Option(help="The model folder to write.")]
Sets = Annotated[list[str] | None, typer.Option("--set", help="Only this set; repeatable.")]
Epochs = Annotated[int, typer.Option(min=1)]


@app.callback()
def train() -> None:
    """Fine-tune a model. Run the same command again to resume."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("firstlight").setLevel(logging.INFO)


def _wrote(out: Path, setting: str) -> None:
    say(f"Wrote {out}. To use it, set FIRSTLIGHT_{setting}={out.resolve()}")


@app.command()
def screener(data: Data, out: Out, epochs: Epochs = 3) -> None:
    """The cpu profile's encoder, for all four conditions."""
    from firstlight.jobs.training import train_screener

    train_screener(load_settings(), data, out, epochs)
    _wrote(out, "SCREENER")


@app.command()
def names(data: Data, out: Out, epochs: Epochs = 4) -> None:
    """The anonymizer's name tagger."""
    from firstlight.jobs.training import train_names

    train_names(load_settings(), data, out, epochs)
    _wrote(out, "NAME_TAGGER")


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
    _wrote(out, "ADAPTER")
