"""Training and measuring the models of memes, faces and voice."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from safetensors.numpy import save_file

from firstlight.core.errors import BadInputError, FirstlightError
from firstlight.core.settings import Settings
from firstlight.jobs.choosing import choosing, spec_of
from firstlight.jobs.evaluation import save_report
from firstlight.jobs.workbench import USUAL, Findings, prepare_samples
from firstlight.models import english
from firstlight.models.binary import digest
from firstlight.models.blending import Array
from firstlight.models.folder import FacesSpec, FusionSpec, open_folder
from firstlight.models.fusion import InputReader, aligned, applies
from firstlight.models.fusion_network import HEADS
from firstlight.models.scorer import Result, Target, outputs
from firstlight.processing.profiles import Profile
from firstlight.reports.evaluation import Evaluation, Trial
from firstlight.training import faces, fusion, splitting, workbench
from firstlight.training.answers import Scored, answers, truth_of
from firstlight.training.face_data import read_faces
from firstlight.training.fusion_figures import figures
from firstlight.training.labelled import Columns
from firstlight.training.media_sets import read_set
from firstlight.training.workbench import Sample

log = logging.getLogger(__name__)

System = Literal["memes", "voice"]
_INPUTS = {"memes": ("ocr", "reading", "image"), "voice": ("text", "audio", "image", "score")}
_FOLDS, _MOST_STEPS = 5, 32
_KEPT, _GUESS = "the one kept", "always the mean"


def train_faces(settings: Settings, data: Path, out: Path, epochs: int = 6) -> Findings:
    _check_unused(out)
    faces.train_faces(read_faces(data)["train"], out, settings.base_models, epochs)
    findings = evaluate_media(settings, data, str(out))
    save_report(findings.evaluation, out)
    return findings


def train_fusion(
    settings: Settings,
    system: System,
    path: Path,
    out: Path,
    columns: Columns = USUAL,
    heads: Sequence[str] = HEADS,
    levels: Sequence[str] = fusion.LEVELS,
) -> Findings:
    """Keep the fusion that is best on validation rows, and report every one beside each input."""
    for given, known in ((heads, HEADS), (levels, fusion.LEVELS)):
        if not given or not set(given) <= set(known):
            raise FirstlightError(f"choose among {', '.join(known)}")
    _check_unused(out)
    source, profile = read_set(path, columns), Profile(settings)
    rows, targets = source.file.rows, source.file.targets
    for target in targets:
        # It answers only posts with media, and would hide the profile's score of the typed words.
        if target.name in {each.name for each in profile.model.targets}:
            raise BadInputError(
                f"name that target anew: --label {target.name}={target.name}_{system}"
            )
        if len(target.labels) == 1:
            raise BadInputError(f"{target.name} has only one class")
    names: Sequence[str] = _INPUTS[system]
    if system == "voice" and not any(row.record.media for row in rows):
        names = ("text", "score")
    everything = prepare_samples(
        source.file, range(len(rows)), source.content, profile.preparer_for(names)
    )
    usable = [n for n, sample in enumerate(everything) if applies(names, sample.post)]
    samples, records = [everything[n] for n in usable], [rows[n].record for n in usable]
    if len({sample.author for sample in samples}) < _FOLDS:
        cause = "".join(f" {problem}" for problem in source.file.problems[:1])
        raise BadInputError(f"{path.name}: fewer than {_FOLDS} authors have a usable row.{cause}")
    data = _data(samples, names, targets, InputReader(profile.model, settings.base_models))

    tested: list[Sample] = []
    scores: dict[str, list[Scored]] = defaultdict(list)
    for sides in _splits(records, samples):
        train, held, test = (data.rows(sides == side) for side in splitting.SHARES)
        if not (len(train.labels) and len(held.labels)):
            raise BadInputError(f"{path.name} has too few authors to hold some out")
        log.info("fitting on %d rows", len(train.labels))
        fitted = fusion.fit_all(targets, train, held, heads, retrieve=system == "memes")
        kept = fusion.best_fusion(fitted, levels)
        tested += [sample for sample, side in zip(samples, sides, strict=True) if side == "test"]
        for name, model in ({_KEPT: fitted[kept]} | fitted).items() if len(test.labels) else ():
            scores[name] += model.score(test)
        means = dict(zip(outputs(targets), train.labels.nanmean(dim=0).tolist(), strict=True))
        scores[_GUESS] += [{n: Result(value=mean) for n, mean in means.items()}] * len(test.labels)

    facts = {
        "english_only": 5 * sum(english.foreign(sample.post) for sample in samples) < len(samples),
        "scores_of": digest(profile.model.manifest) if "score" in data.inputs else None,
    }
    replace(fitted[kept], spec=fitted[kept].spec.model_copy(update=facts)).save(out)
    seen = {
        f for s, side in zip(samples, sides, strict=True) if side != "test" for f in s.fingerprints
    }
    save_file({"seen": np.array(sorted(seen), np.int64)}, out / workbench.SEEN)
    notes = [f"Kept: {kept}. Rows: {len(samples)} usable of {len(rows)}, and {len(tested)} tested."]
    if len(tested) == len(samples):
        notes.append(f"With no test split, each of {_FOLDS} folds of authors was held out in turn.")
    trials = [_trial(name, targets, tested, each) for name, each in scores.items()]
    evaluation = Evaluation(trials, notes=notes)
    save_report(evaluation, out)
    return Findings(evaluation, tuple(source.file.problems))


def evaluate_media(
    settings: Settings, path: Path, model: str, columns: Columns = USUAL
) -> Findings:
    """On the test rows, or on all rows, less every author that the model has seen."""
    if (spec := spec_of(model)) and spec.kind == "faces":
        folder = open_folder(Path(model), "faces", FacesSpec)
        return Findings(
            faces.evaluate_faces(folder, read_faces(path)["test"], settings.base_models), ()
        )
    targets = open_folder(Path(model), "fusion", FusionSpec).spec.targets
    profile, source = Profile(choosing(settings, model)), read_set(path, columns, targets)
    records, seen = [row.record for row in source.file.rows], workbench.seen_by(Path(model))
    offered = [n for n, row in enumerate(records) if row.split == "test"] or range(len(records))
    unseen = [n for n in offered if not splitting.fingerprints(records[n]) & seen]
    asked = [t for t in targets if t.name in {each.name for each in source.file.targets}]
    if not (unseen and asked and profile.own_scorer):
        raise BadInputError(
            f"{path.name} has no author that is new to the model, or none of its labels"
        )
    samples = prepare_samples(source.file, unseen, source.content, profile.preparer)
    trial = _trial(_KEPT, asked, samples, profile.own_scorer.score([s.post for s in samples]))
    note = f"Rows: {len(unseen)} measured, {len(offered) - len(unseen)} left out as seen before."
    return Findings(Evaluation([trial], notes=[note]), tuple(source.file.problems))


def _check_unused(out: Path) -> None:
    if spec_of(str(out)):
        raise FirstlightError(f"{out} already holds a model. Delete it, or choose another --out.")


def _data(
    samples: Sequence[Sample], names: Sequence[str], targets: Sequence[Target], reader: InputReader
) -> fusion.Data:
    """An input that no row has is left out."""
    read = {name: reader.read([sample.post for sample in samples], name) for name in names}
    widths = {name: row.shape[1] for name, rows in read.items() for row in rows if len(row)}
    longest = max(np.quantile([len(row) for row in rows], 0.9) for rows in read.values())
    steps = int(np.clip(longest, 1, _MOST_STEPS))
    labels = [[sample.labels.get(name, np.nan) for name in outputs(targets)] for sample in samples]
    return fusion.Data(
        {name: aligned(read[name], steps, width) for name, width in widths.items()},
        torch.tensor(labels, dtype=torch.float32),
        torch.tensor([sample.author for sample in samples]),
    )


def _splits(records: list[Any], samples: Sequence[Sample]) -> Iterator[Array]:
    """Each row's side, for each fitting. The last is the one that is saved."""
    named = {record.split for record in records}
    if "test" in named:
        if "train" not in named:
            records = [
                r.model_copy(update={"split": "test" if r.split == "test" else "train"})
                for r in records
            ]
        kinds = [
            {n: v for n, v in sample.labels.items() if v in (0, 1)} | {"": 1} for sample in samples
        ]
        yield np.array(splitting.split(records, kinds))
        return
    people = np.unique([sample.author for sample in samples], return_inverse=True)[1]
    turn = np.random.default_rng(0).permutation(people.max() + 1)[people] % _FOLDS
    for fold in range(_FOLDS):
        yield np.select(
            [turn == fold, turn == (fold + 1) % _FOLDS], ["test", "validation"], "train"
        )
    yield np.where(turn == 0, "validation", "train")


def _trial(
    name: str, targets: Sequence[Target], samples: Sequence[Sample], scores: Sequence[Scored]
) -> Trial:
    """Only the model that is kept gets a full account of each question."""
    labels, authors = [each.labels for each in samples], [each.author for each in samples]
    asked = [target for target in targets if name != _GUESS or target.kind == "value"]
    trial = Trial(name, "", {}, list(figures(name, asked, labels, scores, authors)))
    full = {
        target.name: answers(target, [truth_of(target, each) for each in labels], scores, authors)
        for target in targets
        if name == _KEPT and target.kind != "value"
    }
    return replace(trial, answers={question: each for question, each in full.items() if each})
