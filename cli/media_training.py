"""The `train` commands for memes, faces and voice."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from firstlight.cli.evaluation import AuthorColumn, LabelColumns, ValueColumns, show_evaluation
from firstlight.cli.output import finish, load_settings, say

if TYPE_CHECKING:
    from firstlight.jobs.workbench import Findings

app = typer.Typer(rich_markup_mode=None)

Source = Annotated[Path, typer.Argument(help="A table, or a folder as docs/media.md describes.")]
Out = Annotated[Path, typer.Option(help="The model folder to write.")]
Heads = Annotated[
    list[str] | None, typer.Option("--head", help="svm, mlp or cnn-bilstm; repeatable.")
]
Levels = Annotated[
    list[str] | None, typer.Option("--fusion", help="Keep only data, feature or decision.")
]


def show_training(findings: Findings, out: Path) -> None:
    show_evaluation(findings.evaluation)
    say(f"Wrote {out}, with report.html. To use it: firstlight model promote {out}")
    finish(findings.problems, run=None)


@app.command()
def faces(data: Source, out: Out, epochs: Annotated[int, typer.Option(min=1)] = 6) -> None:
    """The ensemble that puts an expression into a caption, from labelled faces."""
    from firstlight.jobs.media_models import train_faces

    show_training(train_faces(load_settings(), data, out, epochs), out)


def _add(system: Literal["memes", "voice"], about: str, usual_heads: list[str]) -> None:
    @app.command(system, help=about)
    def train(
        data: Source,
        out: Out,
        labels: LabelColumns = None,
        values: ValueColumns = None,
        author: AuthorColumn = None,
        heads: Heads = None,
        levels: Levels = None,
    ) -> None:
        from firstlight.jobs.media_models import train_fusion
        from firstlight.training.fusion import LEVELS
        from firstlight.training.labelled import Columns

        columns = Columns("text", author, labels or (), values or ())
        choices = heads or usual_heads, levels or LEVELS
        show_training(train_fusion(load_settings(), system, data, out, columns, *choices), out)


_add("memes", "Symptom heads on a meme's words, reading, look and neighbours.", ["svm", "mlp"])
_add("voice", "Heads on a recording's words, sound and frames.", ["svm", "mlp", "cnn-bilstm"])
