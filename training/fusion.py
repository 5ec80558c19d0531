"""Fits every head at every level of fusion, and each input alone. Memes and voice both use it."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from firstlight.core.errors import FirstlightError
from firstlight.models.binary import results_of
from firstlight.models.blending import Array, best_weights
from firstlight.models.folder import WEIGHTS, FusionSpec, Head
from firstlight.models.fusion_network import NEIGHBOURS, Inputs, Memory, Network, fused
from firstlight.models.scorer import Scores, Target, outputs
from firstlight.training.calibration import fit_heads
from firstlight.training.corpus import Labelled
from firstlight.training.loop import Schedule, fit

LEVELS = ("data", "feature", "decision")
Groups = tuple[tuple[str, ...], ...]

_BATCH, _MOST_EPOCHS, _FEWEST_TO_CALIBRATE = 32, 40, 5


@dataclass(frozen=True, repr=False)
class Data:
    """`labels` has a column for each output, with NaN where it is unknown."""

    inputs: Inputs
    labels: torch.Tensor
    authors: torch.Tensor

    def rows(self, chosen: Array) -> "Data":
        inputs = {name: each[chosen] for name, each in self.inputs.items()}
        return Data(inputs, self.labels[chosen], self.authors[chosen])


@dataclass(frozen=True, repr=False)
class Fitted:
    """`loss` is on validation rows, after calibration, so that heads can be compared."""

    spec: FusionSpec
    memory: Memory
    networks: Sequence[Network]
    loss: float

    def score(self, data: Data) -> list[Scores]:
        rows = fused(self.networks, self.spec.weights, self.memory(data.inputs)).tolist()
        return [results_of(self.spec.targets, self.spec.heads, row) for row in rows]

    def save(self, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        state = torch.nn.ModuleList([self.memory, *self.networks]).state_dict()
        save_file({name: each.clone() for name, each in state.items()}, out / WEIGHTS)
        self.spec.save(out)


class _Objective:
    """Rare classes weigh as much as common ones, and values are in standard deviations."""

    def __init__(self, targets: Sequence[Target], labels: torch.Tensor) -> None:
        self.is_value = torch.tensor([t.kind == "value" for t in targets for _ in t.outputs])
        mean = labels.nanmean(dim=0).nan_to_num()
        spread = (labels - mean).square().nanmean(dim=0).sqrt().nan_to_num(1).clamp(min=1e-3)
        self.mean, self.spread = mean * self.is_value, spread.where(self.is_value, 1)
        self._share = mean.clamp(0.05, 0.95)

    def scaled(self, labels: torch.Tensor) -> torch.Tensor:
        return (labels - self.mean) / self.spread

    def __call__(self, logits: torch.Tensor, labels: torch.Tensor, head: str = "") -> torch.Tensor:
        truth = self.scaled(labels).nan_to_num()
        if head == "svm":
            wrong = (1 - logits * (2 * truth - 1)).relu().square()
        else:
            wrong = binary_cross_entropy_with_logits(logits, truth, reduction="none")
        weighted = wrong / (2 * self._share.where(truth > 0.5, 1 - self._share))
        each = smooth_l1_loss(logits, truth, reduction="none", beta=0.5).where(
            self.is_value, weighted
        )
        return each[~labels.isnan()].sum() / (~labels.isnan()).sum().clamp(min=1)


def _arrangements(names: tuple[str, ...]) -> Iterator[tuple[str, tuple[Groups, ...]]]:
    alone = tuple(((name,),) for name in names)
    yield from ((f"{name} alone", (each,)) for name, each in zip(names, alone, strict=True))
    yield "data fusion", ((names,),)
    yield "feature fusion", (tuple((name,) for name in names),)
    yield "decision fusion", alone


def fit_all(
    targets: tuple[Target, ...], train: Data, held: Data, heads: Sequence[str], *, retrieve: bool
) -> dict[str, Fitted]:
    """By names such as `mlp, feature fusion`. With `retrieve`, similar examples are an input."""
    objective = _Objective(targets, train.labels)
    widths = {name: each.shape[2] for name, each in train.inputs.items()}
    widths |= {NEIGHBOURS: train.labels.shape[1]} if retrieve else {}
    memory = Memory(widths, len(train.labels) * retrieve)
    memory.learn(train.inputs, objective.scaled(train.labels))
    own = train.authors[:, None] == train.authors if retrieve else None
    train, held = (
        replace(train, inputs=memory(train.inputs, own)),
        replace(held, inputs=memory(held.inputs)),
    )

    found: dict[str, Fitted] = {}
    for head in heads:
        trained: dict[Groups, Network] = {}
        for name, networks in _arrangements(tuple(widths)):
            for groups in (groups for groups in networks if groups not in trained):
                torch.manual_seed(0)
                trained[groups] = Network(head, groups, widths, train.labels.shape[1])
                _fit(trained[groups], partial(objective, head=head), train, held)
            members = [trained[groups] for groups in networks]
            weights = best_weights(
                [fused([member], [1], held.inputs) for member in members],
                lambda logits, head=head: float(
                    objective(torch.tensor(logits).float(), held.labels, head)
                ),  # type: ignore[misc]
            )
            logits = fused(members, weights, held.inputs)
            marked, calibrations = _calibrated(targets, logits, held.labels, objective)
            spec = FusionSpec(
                kind="fusion",
                targets=marked,
                heads=calibrations,
                head=head,
                networks=networks,
                weights=weights,
                widths=widths,
                steps=next(iter(train.inputs.values())).shape[1],
                remembered=len(memory.keys),
                training={"arrangement": name},
            )
            # A hinge's margins are flatter than logits, so each is judged at its best gain.
            gains = (torch.where(objective.is_value, 1, gain) for gain in (0.5, 1.0, 2.0, 4.0))
            loss = min(float(objective(torch.tensor(logits) * g, held.labels)) for g in gains)
            found[f"{head}, {name}"] = Fitted(spec, memory, members, loss)
    return found


def _fit(
    network: Network,
    objective: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    train: Data,
    held: Data,
) -> None:
    used = [name for group in network.groups for name in group]

    def loss(rows: list[int]) -> torch.Tensor:
        data = train if network.training else held
        inputs = {name: data.inputs[name][rows] for name in used}
        if network.training and len(used) > 1:  # so that it copes when one input is missing or weak
            inputs = {n: each * (torch.rand(len(rows), 1, 1) > 0.15) for n, each in inputs.items()}
        return objective(network(inputs), data.labels[rows])

    rng, count = random.Random(0), len(train.labels)
    epochs = (rng.sample(range(count), count) for _ in range(_MOST_EPOCHS))
    batches = [rows[start : start + _BATCH] for rows in epochs for start in range(0, count, _BATCH)]
    optimizer = torch.optim.AdamW(network.parameters(), 2e-3, weight_decay=0.1, fused=True)
    schedule = Schedule("", validate_every=len(batches) // _MOST_EPOCHS, patience=6)
    fit(network, optimizer, loss, batches, [list(range(len(held.labels)))], schedule, None)


def _calibrated(
    targets: Sequence[Target], logits: Array, labels: torch.Tensor, objective: _Objective
) -> tuple[tuple[Target, ...], tuple[Head, ...]]:
    """What is not calibrated is experimental: a class, or a label with too few validation rows."""
    names, marked = outputs(targets), []
    scales = zip(names, objective.spread.tolist(), objective.mean.tolist(), strict=True)
    heads = {name: Head(name=name, slope=slope, intercept=mean) for name, slope, mean in scales}
    for target in targets:
        if target.kind == "binary":
            column = names.index(target.name)
            truth = labels[:, column].tolist()
            rows = [Labelled("", {} if np.isnan(each) else {target.name: each}) for each in truth]
            try:
                if min(truth.count(0), truth.count(1)) < _FEWEST_TO_CALIBRATE:
                    raise FirstlightError
                [heads[target.name]] = fit_heads([target.name], logits[:, [column]], rows)
            except FirstlightError:
                target = replace(target, experimental=True)
        marked.append(replace(target, experimental=True) if target.labels else target)
    return tuple(marked), tuple(heads.values())


def best_fusion(fitted: Mapping[str, Fitted], levels: Sequence[str]) -> str:
    allowed = [name for name in fitted if name.endswith(tuple(f"{each} fusion" for each in levels))]
    return min(allowed, key=lambda name: fitted[name].loss)
