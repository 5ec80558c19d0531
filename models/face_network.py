"""The ensemble that names an expression: a CNN and a vision transformer, on small grey faces."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn.functional import interpolate

from firstlight.models.blending import Array
from firstlight.models.folder import FacesSpec, ModelFolder
from firstlight.models.precision import narrow_floats
from firstlight.models.quiet import transformers

SIDE = 48
_SEEN_AT = 112
_BATCH = 64


class Member(torch.nn.Module):
    def __init__(self, base: torch.nn.Module, expressions: int) -> None:
        super().__init__()
        self.base = base
        self.is_cnn = hasattr(config := base.config, "hidden_sizes")
        width = config.hidden_sizes[-1] if self.is_cnn else config.hidden_size  # type: ignore[union-attr,index]
        self.head = torch.nn.Linear(width, expressions)  # type: ignore[arg-type]

    def grid(self, faces: torch.Tensor) -> torch.Tensor:
        """From faces of 0 to 1, to what the last layer sees at each place: faces, places, width."""
        pixels = interpolate(faces[:, None], _SEEN_AT, mode="bilinear").expand(-1, 3, -1, -1)
        pixels = ((pixels - 0.45) / 0.225).contiguous(memory_format=torch.channels_last)
        with narrow_floats():
            states: torch.Tensor = self.base(pixels).last_hidden_state.float()
        return states.flatten(2).mT if self.is_cnn else states[:, 1:]

    def forward(self, faces: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.head(self.grid(faces).mean(dim=1))
        return logits

    @torch.no_grad()
    def chances(self, faces: Array) -> Array:
        """For faces of 0 to 255: the mean of each face and its mirror image."""
        batches = (torch.tensor(faces) / 255).split(_BATCH)
        both = [(self(each).softmax(1) + self(each.flip(2)).softmax(1)) / 2 for each in batches]
        return np.concatenate(both)


def load_members(folder: ModelFolder[FacesSpec], mirror: Path | None) -> Mapping[str, Member]:
    members = torch.nn.ModuleDict()
    for name, base in folder.spec.bases.items():
        config = transformers.AutoConfig.from_pretrained(base.fetch(mirror, weights=False))
        network = transformers.AutoModel.from_config(config)
        members[name] = Member(network, len(folder.spec.targets[0].labels))
    members.load_state_dict(load_file(folder.weights))
    return dict(members.eval().items())  # type: ignore[arg-type]
