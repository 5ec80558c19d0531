"""The trainable form of an encoder: a BERT base, whole or through LoRA, and its heads."""

import hashlib
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from firstlight.models.folder import WEIGHTS, EncoderSpec
from firstlight.models.precision import narrow_floats
from firstlight.models.quiet import transformers
from firstlight.models.windows import Window
from firstlight.training.loop import History, Schedule, batched, fit, save_trained, trainable


@dataclass(frozen=True)
class Example:
    """A window, with a label for each head (a screener) or each token (a tagger). NaN: unknown."""

    window: Window
    labels: list[float] | list[list[float]]
    focus: slice | None = None  # the tokens that a head whose label is yes should attend to

    def __len__(self) -> int:
        return len(self.window.ids)


class Network(torch.nn.Module):
    def __init__(
        self, spec: EncoderSpec, base: Path, dropout: float = 0.1, weights: Sequence[float] = ()
    ) -> None:
        """`weights` says how much each head counts in the loss."""
        super().__init__()
        torch.manual_seed(0)
        self.per_token = spec.kind == "names"
        self.weights = torch.tensor(weights or [1.0] * len(spec.heads))
        self.base = transformers.AutoModel.from_pretrained(
            base,
            num_hidden_layers=spec.layers,
            add_pooling_layer=False,
            hidden_dropout_prob=dropout,
            attention_probs_dropout_prob=0.0,
            attn_implementation="eager",  # on a CPU, the fused kernel's backward pass is slower
        )
        self.base.embeddings.requires_grad_(False)
        if spec.lora_rank:
            adapter = LoraConfig(
                r=spec.lora_rank,
                lora_alpha=spec.lora_alpha,
                target_modules=["query", "key", "value", "dense"],
            )
            inject_adapter_in_model(adapter, self.base)
        self.base.embeddings.token_type_embeddings.requires_grad_(self.per_token)
        # A screener's head gives each token a value, and a gate that says how much it counts.
        outputs = len(spec.heads) * (1 if self.per_token else 2)
        self.head = torch.nn.Linear(self.base.config.hidden_size, outputs)

    def forward(self, windows: Sequence[Window]) -> torch.Tensor:
        ids = self._padded([window.ids for window in windows])
        types = self._padded([window.types for window in windows])
        mask = self._padded([[1] * len(window.ids) for window in windows])
        with narrow_floats():
            states = self.base(ids, attention_mask=mask, token_type_ids=types).last_hidden_state
        logits: torch.Tensor = self.head(states.float())
        return logits

    def attend(self, batch: Sequence[Example]) -> tuple[torch.Tensor, torch.Tensor]:
        """Each word's value and attention for each head, as in `models/screener.py`."""
        values, gates = self([example.window for example in batch])[:, 1:].chunk(2, dim=-1)
        words = self._padded([[1] * max(len(example) - 2, 1) + [0] for example in batch])
        return values, gates.masked_fill(words[..., None] == 0, -torch.inf).softmax(dim=1)

    def loss(self, batch: Sequence[Example]) -> torch.Tensor:
        labels = self._padded([example.labels for example in batch], torch.nan)
        astray = torch.zeros(())
        if self.per_token:
            logits = self([example.window for example in batch])
        else:
            values, attention = self.attend(batch)
            logits = (values * attention).sum(dim=1)
            for index, example in enumerate(batch):
                if example.focus:
                    found = attention[index, example.focus][:, labels[index] == 1].sum(dim=0)
                    astray = astray - found.clamp(min=1e-6).log().sum()
        known = ~labels.isnan()
        total = binary_cross_entropy_with_logits(
            logits[known], labels[known], self.weights.expand_as(labels)[known], reduction="sum"
        )
        return (total + astray / 4) / known.sum().clamp(min=1)

    def _padded(self, rows: Sequence[Sequence[object]], padding: float = 0) -> torch.Tensor:
        tensors = [torch.tensor(row) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=padding)


def fine_tune(
    network: Network,
    draw_epoch: Callable[[random.Random], list[Example]],
    validation: list[Example],
    out: Path,
    *,
    epochs: int,
    batch_size: int,
    rate: float,
) -> History:
    """Train on a fresh draw of examples each epoch, and save what was trained in `out`."""
    rng = random.Random(0)
    batches = [batch for _ in range(epochs) for batch in batched(draw_epoch(rng), batch_size, rng)]
    seen = [(example.window.ids, example.labels) for batch in batches for example in batch]
    recipe = hashlib.sha256(repr((seen, rate)).encode()).hexdigest()
    optimizer = torch.optim.AdamW(
        [
            {"params": list(trainable(network.base).values()), "lr": rate},
            {"params": list(network.head.parameters()), "lr": max(4 * rate, 1e-3)},
        ],
        fused=True,
    )
    schedule = Schedule(recipe, validate_every=-(-len(batches) // epochs))
    held_out = batched(validation, batch_size, rng)
    history = fit(network, optimizer, network.loss, batches, held_out, schedule, out)
    save_trained(network, out / WEIGHTS)
    return history
