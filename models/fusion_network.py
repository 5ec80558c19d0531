"""The heads that join several inputs. Each input is a tensor of posts, steps and width.

How inputs are grouped is the level of fusion. Joined before one encoder: data level. An encoder for
each, in one network: feature level. A network for each, with their answers blended: decision level.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import nn

from firstlight.models.blending import Array, blend

HEADS = ("svm", "mlp", "cnn-bilstm")
NEIGHBOURS = "neighbours"
Inputs = Mapping[str, torch.Tensor]  # NaN where a post lacks that input

_HIDDEN, _NEAREST = 64, 10


class _Encoder(nn.Module):
    def __init__(self, head: str, width: int) -> None:
        super().__init__()
        self.head, self.width = head, width if head == "svm" else _HIDDEN
        self.dropout = nn.Dropout(0.3)
        if head != "svm":
            self.local = nn.Conv1d(width, _HIDDEN, 1 if head == "mlp" else 3, padding="same")
        if head == "cnn-bilstm":
            self.whole = nn.LSTM(_HIDDEN, _HIDDEN // 2, batch_first=True, bidirectional=True)

    def forward(self, steps: torch.Tensor) -> torch.Tensor:
        pooled = steps if self.head == "cnn-bilstm" else steps.mean(dim=1, keepdim=True)
        states: torch.Tensor = self.dropout(pooled)
        if self.head != "svm":
            states = self.local(states.mT).mT.relu()
        if self.head == "cnn-bilstm":
            states = self.whole(states)[0]
        return states.mean(dim=1)


class Network(nn.Module):
    def __init__(
        self, head: str, groups: Sequence[Sequence[str]], widths: Mapping[str, int], outputs: int
    ) -> None:
        super().__init__()
        self.groups = groups
        encoders = [_Encoder(head, sum(widths[name] for name in group)) for group in groups]
        self.encoders = nn.ModuleList(encoders)
        self.output = nn.Linear(sum(each.width for each in encoders), outputs)
        nn.init.zeros_(self.output.weight)

    def forward(self, inputs: Inputs) -> torch.Tensor:
        encoded = [
            encoder(torch.cat([inputs[name] for name in group], dim=2))
            for encoder, group in zip(self.encoders, self.groups, strict=True)
        ]
        logits: torch.Tensor = self.output(torch.cat(encoded, dim=1))
        return logits


class Memory(nn.Module):
    """What training leaves besides the networks: each input's scale, and examples to retrieve."""

    keys: torch.Tensor
    labels: torch.Tensor

    def __init__(self, widths: Mapping[str, int], remembered: int) -> None:
        super().__init__()
        self.names = [name for name in widths if name != NEIGHBOURS]
        for name in self.names:
            self.register_buffer(f"{name}_scale", torch.zeros(2, widths[name]))
        self.register_buffer("keys", torch.zeros(remembered, sum(widths[n] for n in self.names)))
        self.register_buffer("labels", torch.zeros(remembered, widths.get(NEIGHBOURS, 0)))

    def learn(self, inputs: Inputs, labels: torch.Tensor) -> None:
        for name in self.names:
            mean = inputs[name].nanmean(dim=(0, 1))
            spread = (inputs[name] - mean).square().nanmean(dim=(0, 1)).sqrt()
            # A dimension that is nearly constant in training must not blow up later.
            scale = torch.stack([mean, spread + spread.mean() / 10]).nan_to_num()
            self.get_buffer(f"{name}_scale").copy_(scale)
        if len(self.keys):
            self.keys.copy_(self._keys(self._scaled(inputs)))
            self.labels.copy_((labels - labels.nanmean(dim=0)).nan_to_num())

    def _scaled(self, inputs: Inputs) -> dict[str, torch.Tensor]:
        scales = {name: self.get_buffer(f"{name}_scale") for name in self.names}
        return {n: ((inputs[n] - s[0]) / s[1]).nan_to_num(0, 0, 0) for n, s in scales.items()}

    def _keys(self, scaled: Inputs) -> torch.Tensor:
        each = [nn.functional.normalize(scaled[name].mean(dim=1)) for name in self.names]
        return nn.functional.normalize(torch.cat(each, dim=1))

    def forward(self, inputs: Inputs, barred: torch.Tensor | None = None) -> Inputs:
        """Scaled, with the labels of similar examples. `barred` hides a post's own in training."""
        scaled = self._scaled(inputs)
        if len(self.keys):
            likeness = self._keys(scaled) @ self.keys.T
            if barred is not None:
                likeness = likeness.masked_fill(barred, -9)
            nearest = likeness.topk(min(_NEAREST, len(self.keys)))
            votes = (10 * nearest.values).softmax(dim=1)[:, None] @ self.labels[nearest.indices]
            scaled[NEIGHBOURS] = 4 * votes.expand(-1, scaled[self.names[0]].shape[1], -1)
        return scaled


@torch.no_grad()
def fused(networks: Sequence[nn.Module], weights: Sequence[float], inputs: Inputs) -> Array:
    return blend([network(inputs).numpy() for network in networks], weights)
