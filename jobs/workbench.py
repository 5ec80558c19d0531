"""Training and measuring models on a study's own labelled file."""

import gc
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from firstlight.core.errors import BadInputError, FirstlightError, Problem
from firstlight.core.media import attach, under
from firstlight.core.posts import Content
from firstlight.core.settings import Settings
from firstlight.core.tables import Row
from firstlight.jobs.choosing import CONFIGURED, choosing, spec_of
from firstlight.jobs.evaluation import save_report
from firstlight.models import ngrams, own
from firstlight.models.hub import Base
from firstlight.processing.pipeline import BATCH_IMAGES, Pipeline, Preparer
from firstlight.processing.profiles import Profile
from firstlight.reports.evaluation import Evaluation, Trial
from firstlight.training import splitting, workbench
from firstlight.training.families import Balance
from firstlight.training.labelled import Columns, LabelledFile, LabelledRow, read_labelled
from firstlight.training.workbench import Sample

log = logging.getLogger(__name__)

USUAL = Columns()


@dataclass(frozen=True)
class Findings:
    evaluation: Evaluation
    problems: tuple[Problem, ...]


def train_own(
    settings: Settings,
    path: Path,
    out: Path,
    columns: Columns = USUAL,
    *,
    families: Sequence[str] = ngrams.FAMILIES,
    balance: Balance = "weights",
    base: str | None = None,
    epochs: int = 3,
    prevalence: float = 0.05,
) -> Findings:
    """Write a model folder, with a report on the authors that were held out."""
    if not families or not set(families).issubset(own.FAMILIES):
        raise FirstlightError(f"a family must be one of {', '.join(own.FAMILIES)}")
    if (spec := spec_of(str(out))) and (
        spec.kind not in own.KINDS or (out / "report.json").exists()
    ):
        raise FirstlightError(f"{out} already holds a model. Delete it, or choose another --out.")
    file = read_labelled(path, columns)
    preparer = Profile(settings).preparer
    sides = splitting.split([row.record for row in file.rows], file.labels)
    samples = _samples(file, range(len(sides)), path, preparer)
    parts = {
        side: [sample for sample, own_side in zip(samples, sides, strict=True) if own_side == side]
        for side in splitting.SHARES
    }
    choices = workbench.Choices(
        [family for family in own.FAMILIES if family in families],
        balance,
        Base.named(base) if base else workbench.XLM_ROBERTA,
        epochs,
    )
    trials: list[Trial] = []
    for name, folder in workbench.train(
        file.targets, parts, choices, settings.base_models, out
    ).items():
        pipeline = Pipeline(preparer, own.own_scorer(folder, settings.base_models))
        trials += workbench.try_model(
            name, pipeline, parts["test"], file.targets, spec_of(str(folder))
        )
    counts = ", ".join(f"{count:,} {side}" for side, count in sorted(Counter(sides).items()))
    evaluation = Evaluation(trials, prevalence, [f"Posts: {counts}.", _about_authors(file)])
    save_report(evaluation, out)
    return Findings(evaluation, tuple(file.problems))


def evaluate_own(
    settings: Settings,
    path: Path,
    columns: Columns = USUAL,
    models: Sequence[str] = (CONFIGURED,),
    prevalence: float = 0.05,
) -> Findings:
    """Measure on the file's test rows, or all its rows, less every author that a model has seen."""
    chosen = {model: choosing(settings, model) for model in models}
    expected = [t for model, each in chosen.items() for t in _pipeline(model, each).scorer.targets]
    expected = [target for target in expected if target.kind != "multilabel"]
    file = read_labelled(path, columns, expected)
    records = [row.record for row in file.rows]
    seen = {
        n for each in chosen.values() if each.own_model for n in workbench.seen_by(each.own_model)
    }
    authors = splitting.authors(records).tolist()
    known = {
        a for a, row in zip(authors, records, strict=True) if splitting.fingerprints(row) & seen
    }
    has_tests = any(row.split == "test" for row in records)
    offered = [i for i, row in enumerate(records) if row.split == "test" or not has_tests]
    unseen = [index for index in offered if authors[index] not in known]
    if not unseen:
        raise BadInputError(
            f"{path.name}: the model was trained on every author, or author's id, in it"
        )

    trials: list[Trial] = []
    prepared: dict[str, list[Sample]] = {}
    for model, each in chosen.items():
        gc.collect()  # the last model must leave the card first
        pipeline = _pipeline(model, each)
        if (way := repr(pipeline.preparer.manifest)) not in prepared:
            prepared[way] = _samples(file, unseen, path, pipeline.preparer)
        trials += workbench.try_model(model, pipeline, prepared[way], file.targets, spec_of(model))
        if not trials[-1].answers:
            raise BadInputError(
                f"{model} answers {', '.join(t.name for t in pipeline.scorer.targets)}, and "
                f"{path.name} has labels for {', '.join(t.name for t in file.targets)}. "
                "Match them with --label COLUMN=TARGET."
            )
    note = (
        f"Posts: {len(unseen):,} measured, {len(offered) - len(unseen):,} left out as seen before."
    )
    return Findings(
        Evaluation(trials, prevalence, [note, _about_authors(file)]), tuple(file.problems)
    )


def _pipeline(model: str, settings: Settings) -> Pipeline:
    """A study's own model, when it is named, is measured without the profile's beside it."""
    profile, spec = Profile(settings), spec_of(model)
    if spec and spec.kind in own.KINDS:
        return Pipeline(profile.preparer, own.own_scorer(Path(model), settings.base_models))
    return profile.pipeline()


def _about_authors(file: LabelledFile) -> str:
    if writers := {row.record.writer for row in file.rows} - {None}:
        return f"The file names {len(writers):,} authors. None is on two sides of the split."
    return (
        "The file has no author column, so each post counts as its own author. If people wrote "
        "several, these figures are too good."
    )


def _samples(
    file: LabelledFile, rows: Sequence[int], path: Path, preparer: Preparer
) -> list[Sample]:
    """Prepared as in the nightly job. An image that cannot be read joins the file's problems."""

    def content(row: Row[LabelledRow]) -> Content:
        media = attach(under(path.parent), row.record.media, row.place)
        file.problems.extend(p for p in media.problems if p not in file.problems)
        return media.beside(row.record.text)

    return prepare_samples(file, rows, content, preparer)


def prepare_samples(
    file: LabelledFile,
    rows: Sequence[int],
    content: Callable[[Row[LabelledRow]], Content],
    preparer: Preparer,
) -> list[Sample]:
    authors = splitting.authors([row.record for row in file.rows]).tolist()
    size = BATCH_IMAGES if any(row.record.media for row in file.rows) else 2048
    samples = []
    for start in range(0, len(rows), size):
        log.info("prepared %d of %d posts", start, len(rows))
        contents = [content(file.rows[index]) for index in rows[start : start + size]]
        samples += [
            Sample(post, file.labels[i], authors[i], splitting.fingerprints(file.rows[i].record))
            for i, post in zip(rows[start : start + size], preparer.prepare(contents), strict=True)
        ]
    return samples
