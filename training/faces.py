"""Trains the expression ensemble, and shows where each member looks."""

import hashlib
import random
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn.functional import affine_grid, cross_entropy, grid_sample, interpolate

from firstlight.core.errors import BadInputError
from firstlight.models.blending import Array, best_weights, blend
from firstlight.models.catalogue import FACE_CNN, FACE_VIT
from firstlight.models.face_network import SIDE, Member, load_members
from firstlight.models.folder import WEIGHTS, FacesSpec, ModelFolder
from firstlight.models.hub import Base
from firstlight.models.quiet import transformers
from firstlight.models.scorer import Target
from firstlight.reports import charts
from firstlight.reports.evaluation import Evaluation, Trial
from firstlight.reports.metrics import Answers
from firstlight.training.face_data import Faces
from firstlight.training.loop import CHECKPOINT, Schedule, fit

_BATCH = 32
_HELD_OUT = 0.07
_FROZEN_BLOCKS = 3


@dataclass(frozen=True)
class Recipe:
    base: Base
    rate: float
    passes: int  # for each epoch asked for: the CNN is cheap, and learns more slowly


RECIPES = {"cnn": Recipe(FACE_CNN, 6e-4, 2), "vit": Recipe(FACE_VIT, 1.5e-4, 1)}


def _augmented(faces: torch.Tensor) -> torch.Tensor:
    """Mirrored, turned, zoomed and shifted, since a detector never crops as the data set did."""

    def spread(reach: float) -> torch.Tensor:
        return (2 * torch.rand(len(faces)) - 1) * reach

    angle, zoom, mirror = spread(0.2), 0.95 + spread(0.12), spread(1).sign()
    cos, sin = angle.cos() * zoom, angle.sin() * zoom
    moves = torch.stack([cos * mirror, -sin, spread(0.12), sin * mirror, cos, spread(0.12)], dim=1)
    grid = affine_grid(
        moves.view(-1, 2, 3), [len(faces), 1, 2 * SIDE, 2 * SIDE], align_corners=False
    )
    moved = grid_sample(faces[:, None], grid, padding_mode="border", align_corners=False)[:, 0]
    return (moved - 0.5) * (1 + spread(0.25))[:, None, None] + 0.5 + spread(0.1)[:, None, None]


def _optimizer(member: Member, rate: float) -> torch.optim.Optimizer:
    """A transformer's lower blocks learn more slowly, and the lowest not at all."""
    parts = [(member.base, rate)]
    if not member.is_cnn:
        blocks = list(member.base.get_submodule("encoder.layer").children())[_FROZEN_BLOCKS:]
        member.base.requires_grad_(False)
        parts = [(b.requires_grad_(), rate * 0.85**depth) for depth, b in enumerate(blocks[::-1])]
    groups = [{"params": p.parameters(), "lr": lr} for p, lr in (*parts, (member.head, 1e-3))]
    return torch.optim.AdamW(groups, weight_decay=0.05, fused=True)


def _fit_member(
    member: Member, recipe: Recipe, faces: Array, labels: Array, held: int, epochs: int, out: Path
) -> None:
    """The first `held` faces are for validation."""
    pixels, truth = torch.tensor(faces) / 255, torch.tensor(labels)
    counts = truth.bincount(minlength=member.head.out_features).clamp(min=1)
    balance = (counts.float().mean() / counts).sqrt()

    def loss(rows: list[int]) -> torch.Tensor:
        seen = _augmented(pixels[rows]) if member.training else pixels[rows]
        return cross_entropy(member(seen), truth[rows], balance, label_smoothing=0.1)

    def in_batches(rows: list[int]) -> list[list[int]]:
        return [rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)]

    rng, rows, passes = random.Random(0), range(held, len(faces)), epochs * recipe.passes
    batches = [batch for _ in range(passes) for batch in in_batches(rng.sample(rows, len(rows)))]
    name = hashlib.sha256(repr((recipe, epochs)).encode() + faces.tobytes()).hexdigest()
    schedule = Schedule(name, len(batches) // passes, patience=passes, save_every=200)
    optimizer, validation = _optimizer(member, recipe.rate), in_batches(list(range(held)))
    fit(member, optimizer, loss, batches, validation, schedule, out)
    # The running means of batch normalization are no parameters, so no checkpoint holds them.
    torch.optim.swa_utils.update_bn((pixels[batch] for batch in batches[:40]), member)


def train_faces(faces: Faces, out: Path, mirror: Path | None, epochs: int) -> None:
    order = np.random.default_rng(0).permutation(len(faces.labels))
    names, labels = np.unique(faces.labels[order], return_inverse=True)
    pictures, held = faces.images[order], max(int(_HELD_OUT * len(order)), len(names))
    if len(names) < 2 or len(order) < 4 * held:
        raise BadInputError("training needs two expressions or more, and four faces for each")
    members = torch.nn.ModuleDict()
    chances = []
    for name, recipe in RECIPES.items():
        torch.manual_seed(0)
        base = transformers.AutoModel.from_pretrained(recipe.base.fetch(mirror))
        members[name] = member = Member(base, len(names))
        _fit_member(member, recipe, pictures, labels, held, epochs, out / name)
        chances.append(member.chances(pictures[:held]))
    weights = best_weights(chances, lambda p: -np.log(p[range(held), labels[:held]]).mean())
    state = {name: each.contiguous() for name, each in members.state_dict().items()}
    save_file(state, out / WEIGHTS)
    FacesSpec(
        kind="faces",
        targets=(Target("expression", "class", tuple(names.tolist())),),
        heads=(),
        bases={name: recipe.base for name, recipe in RECIPES.items()},
        weights=dict(zip(RECIPES, weights, strict=True)),
    ).save(out)
    for name in RECIPES:
        (out / name / CHECKPOINT).unlink()
        (out / name).rmdir()


def evaluate_faces(folder: ModelFolder[FacesSpec], faces: Faces, mirror: Path | None) -> Evaluation:
    members, names = load_members(folder, mirror), folder.spec.targets[0].labels
    if strange := set(faces.labels.tolist()) - set(names):
        raise BadInputError(f"the model does not know the expression {min(strange)}")
    truth = np.array([names.index(label) for label in faces.labels])
    chances = {name: member.chances(faces.images) for name, member in members.items()}
    chances["ensemble"] = blend(list(chances.values()), list(folder.spec.weights.values()))
    everyone, version = np.arange(len(truth)), str(folder.manifest["weights_sha256"])[:12]
    trials = [
        Trial(
            name,
            version,
            {"expression": Answers(names, truth, p.argmax(1), p, everyone >= 0, everyone)},
        )
        for name, p in chances.items()
    ]
    examples = np.unique(truth, return_index=True)[1]
    rows = _attributions(members, faces.images[examples], truth[examples])
    picture = charts.overlays(
        "Where each member looks, for the first test face of each expression",
        faces.images[examples],
        faces.labels[examples].tolist(),
        rows,
    )
    weights = ", ".join(f"{name} {weight}" for name, weight in folder.spec.weights.items())
    return Evaluation(trials, notes=[f"The members' weights: {weights}."], pictures=[picture])


def _attributions(members: Mapping[str, Member], faces: Array, truth: Array) -> dict[str, Array]:
    """Grad-CAM weighs the last layer by its gradients. Saliency is the gradient at each pixel."""
    found = {}
    for name, member in members.items():
        pixels = (torch.tensor(faces) / 255).requires_grad_()
        grid = member.grid(pixels)
        logits = member.head(grid.mean(dim=1))[range(len(truth)), truth.tolist()]
        at_grid, at_pixels = torch.autograd.grad(logits.sum(), [grid, pixels])
        heat = (grid.detach() * at_grid.mean(dim=1, keepdim=True)).sum(dim=2).relu()
        square = heat.unflatten(1, (int(heat.shape[1] ** 0.5), -1))[:, None]
        found[f"{name}: Grad-CAM"] = interpolate(square, SIDE, mode="bilinear")[:, 0].numpy()
        found[f"{name}: saliency"] = at_pixels.abs().numpy()
    return found
