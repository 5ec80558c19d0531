"""Builds Mixtral in 4 bits, experts included, one matrix at a time.

Transformers fuses a layer's experts into 3-D parameters and quantizes only `Linear` layers, which
would leave nine tenths of the model in 16 bits. Here each expert is three 4-bit layers.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from bitsandbytes.nn import Linear4bit, Params4bit
from safetensors import safe_open
from transformers import MixtralConfig, MixtralForCausalLM
from transformers.activations import ACT2FN

from firstlight.core.errors import FirstlightError

# Gives the tensor of a name in the published checkpoint, which must have the given shape.
Weights = Callable[[str, torch.Size], torch.Tensor]


class Expert(torch.nn.Module):
    def __init__(self, config: MixtralConfig) -> None:
        super().__init__()
        self.w1 = torch.nn.Linear(config.hidden_size, config.intermediate_size, bias=False)
        self.w3 = torch.nn.Linear(config.hidden_size, config.intermediate_size, bias=False)
        self.w2 = torch.nn.Linear(config.intermediate_size, config.hidden_size, bias=False)
        self.activation = ACT2FN[config.hidden_act]

    def forward(self, states: torch.Tensor) -> Any:
        return self.w2(self.activation(self.w1(states)) * self.w3(states))


class Experts(torch.nn.ModuleList):
    def forward(
        self, states: torch.Tensor, chosen: torch.Tensor, weights: torch.Tensor
    ) -> torch.Tensor:
        """Sort the tokens by expert, so that each expert is unpacked once for the whole batch."""
        order = chosen.flatten().argsort()
        counts = chosen.flatten().bincount(minlength=len(self)).tolist()
        mixed = torch.zeros_like(states)
        for expert, picks in zip(self, order.split(counts), strict=True):
            if len(picks):
                tokens = picks // chosen.shape[1]
                output = expert(states[tokens]) * weights.flatten()[picks, None].to(states.dtype)
                mixed.index_add_(0, tokens, output)
        return mixed


def checkpoint(folder: Path) -> Weights:
    files: dict[str, Path] = {}
    for path in folder.glob("model*.safetensors"):
        with safe_open(path, "pt") as file:
            files |= dict.fromkeys(file.keys(), path)

    def read(name: str, shape: torch.Size) -> torch.Tensor:
        if name not in files:
            raise FirstlightError(f"the Mixtral checkpoint in {folder} lacks {name}")
        # Opened anew for each tensor, so that the pages of the last one leave memory.
        with safe_open(files[name], "pt") as file:
            tensor: torch.Tensor = file.get_tensor(name)
        if tensor.shape != shape:
            raise FirstlightError(f"{files[name]}: {name} is not a plain 16-bit or 32-bit weight")
        return tensor

    return read


def build_mixtral(
    config: MixtralConfig, weights: Weights, device: torch.device, dtype: torch.dtype
) -> MixtralForCausalLM:
    with init_empty_weights(include_buffers=False):
        model: Any = MixtralForCausalLM._from_config(config, dtype=dtype)
        for layer in model.model.layers:
            layer.mlp.experts = Experts(Expert(config) for _ in range(config.num_local_experts))

    for name, empty in list(model.named_parameters()):
        owner, _, leaf = name.rpartition(".")
        tensor = weights(name.replace(".mlp.", ".block_sparse_moe."), empty.shape).to(device, dtype)
        module = model.get_submodule(owner)
        if isinstance(module, torch.nn.Linear) and module is not model.lm_head:
            model.set_submodule(owner, _quantized(tensor))
        else:
            setattr(module, leaf, torch.nn.Parameter(tensor.clone(), requires_grad=False))
    model.model.rotary_emb.to(device)
    model.is_loaded_in_4bit = True  # PEFT looks for this
    built: MixtralForCausalLM = model.eval()
    return built


def _quantized(weight: torch.Tensor) -> Linear4bit:
    outputs, inputs = weight.shape
    layer = Linear4bit(inputs, outputs, False, weight.dtype, quant_type="nf4", device="meta")
    packed = Params4bit(weight, quant_type="nf4", compress_statistics=True, module=layer)
    layer.weight = packed.to(weight.device)  # moving it is what quantizes it
    return layer
