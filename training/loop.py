"""The training loop that every model shares: linear schedule, early stopping, resumable."""

import json
import logging
import math
import random
import time
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeVar

import safetensors.numpy
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from firstlight.core.errors import FirstlightError
from firstlight.models.quantization import pack, unpack

log = logging.getLogger(__name__)
Batch = TypeVar("Batch")
Example = TypeVar("Example", bound=Sized)

CHECKPOINT = "checkpoint.safetensors"


@dataclass(frozen=True)
class Schedule:
    """`recipe` names the data and settings, so that only the same run resumes from a checkpoint."""

    recipe: str
    validate_every: int
    patience: int = 3
    save_every: int = 50


@dataclass
class History:
    step: int = 0
    validation_losses: list[float] = field(default_factory=list)

    @property
    def stale_rounds(self) -> int:
        losses = self.validation_losses
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0


def batched(examples: Sequence[Example], size: int, rng: random.Random) -> list[list[Example]]:
    """Shuffled batches of similar length, so that little is padding."""
    ordered = sorted(examples, key=lambda example: len(example) * rng.uniform(0.93, 1.07))
    batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    rng.shuffle(batches)
    return batches


def trainable(network: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    return {name: p for name, p in network.named_parameters() if p.requires_grad}


def fit(
    network: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    loss: Callable[[Batch], torch.Tensor],
    batches: Sequence[Batch],
    validation: Sequence[Batch],
    schedule: Schedule,
    out: Path | None,
) -> History:
    """Take one step for each batch, and leave the network as it was at its best validation.

    A run of seconds has no `out`: it keeps no checkpoint, and logs nothing.
    """
    parameters = trainable(network)
    best = {name: p.detach().clone() for name, p in parameters.items()}
    peaks = [group["lr"] for group in optimizer.param_groups]
    checkpoint = out and _Checkpoint(out / CHECKPOINT, schedule.recipe, parameters, best, optimizer)
    history = checkpoint.restore() if checkpoint else History()
    warmup = math.ceil(0.05 * len(batches))
    recent, started = [], time.monotonic()

    while history.step < len(batches) and history.stale_rounds < schedule.patience:
        torch.manual_seed(history.step)  # dropout is then the same after a resume
        share = min((history.step + 1) / warmup, 1) * (1 - history.step / len(batches))
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["lr"] = peak * share
        network.train()
        value = loss(batches[history.step])
        value.backward()
        if torch.nn.utils.clip_grad_norm_(parameters.values(), 1.0).isfinite():
            optimizer.step()  # one overflow in 16 bits must not reach the weights
        optimizer.zero_grad()
        history.step += 1
        recent.append(value.item())

        if history.step % schedule.validate_every == 0 or history.step == len(batches):
            network.eval()
            with torch.no_grad():
                mean = sum(loss(batch).item() for batch in validation) / len(validation)
            if not math.isfinite(mean):
                raise FirstlightError(f"training diverged by step {history.step}: lower the rate")
            history.validation_losses.append(mean)
            if checkpoint:
                log.info("step %d: validation loss %.4f", history.step, mean)
            if history.stale_rounds == 0:
                _copy(parameters, into=best)
        if checkpoint and history.step % schedule.save_every == 0:
            checkpoint.save(history)
            minutes = (time.monotonic() - started) / 60
            mean = sum(recent) / len(recent)
            log.info(
                "step %d of %d: loss %.4f, %.1f min", history.step, len(batches), mean, minutes
            )
            recent.clear()

    if checkpoint:
        checkpoint.save(history)
    _copy(best, into=parameters)
    network.eval()
    return history


def _as_saved(network: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    """What is trained, under the base model's own names."""
    found = trainable(network).items()
    return {name.removeprefix("base.").replace(".default.", "."): p for name, p in found}


def save_trained(network: torch.nn.Module, path: Path) -> None:
    arrays = {name: p.detach().float().cpu().numpy() for name, p in _as_saved(network).items()}
    safetensors.numpy.save_file(pack(arrays), path)


def restore_trained(network: torch.nn.Module, path: Path) -> None:
    arrays, wanted = unpack(safetensors.numpy.load_file(path)), _as_saved(network)
    saved = {name: torch.from_numpy(array) for name, array in arrays.items()}
    if {n: t.shape for n, t in saved.items()} != {n: p.shape for n, p in wanted.items()}:
        raise FirstlightError(f"{path} holds other layers or heads than the ones to be trained")
    _copy(saved, into=wanted)


@torch.no_grad()
def _copy(source: Mapping[str, torch.Tensor], into: Mapping[str, torch.Tensor]) -> None:
    for name, tensor in into.items():
        tensor.copy_(source[name])


@dataclass(frozen=True)
class _Checkpoint:
    """Weights, best weights and optimizer state in one safetensors file: nothing is unpickled."""

    path: Path
    recipe: str
    parameters: Mapping[str, torch.nn.Parameter]
    best: Mapping[str, torch.Tensor]
    optimizer: torch.optim.Optimizer

    def save(self, history: History) -> None:
        tensors, numbers = {}, {}
        for name, parameter in self.parameters.items():
            state = {"now": parameter, "best": self.best[name], **self.optimizer.state[parameter]}
            for key, value in state.items():
                if torch.is_tensor(value):
                    tensors[f"{name}/{key}"] = value.detach().cpu().clone()
                else:
                    numbers[f"{name}/{key}"] = value
        notes = {"recipe": self.recipe, "history": asdict(history), "numbers": numbers}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_suffix(".partial")
        save_file(tensors, partial, {"notes": json.dumps(notes)})
        partial.replace(self.path)

    @torch.no_grad()
    def restore(self) -> History:
        if not self.path.exists():
            return History()
        with safe_open(self.path, "pt") as file:
            notes = json.loads(file.metadata()["notes"])
        if notes["recipe"] != self.recipe:
            raise FirstlightError(
                f"{self.path} is from a run with other data or settings. "
                "Delete it, or choose another --out."
            )
        for path, value in (load_file(self.path) | notes["numbers"]).items():
            name, key = path.split("/")
            parameter = self.parameters[name]
            if key == "now":
                parameter.copy_(value)
            elif key == "best":
                self.best[name].copy_(value)
            else:
                on_device = torch.is_tensor(value) and value.dim() > 0
                self.optimizer.state[parameter][key] = (
                    value.to(parameter.device) if on_device else value
                )
        log.info("resuming at step %d", notes["history"]["step"])
        return History(**notes["history"])
