"""How much memory a model takes in 4 bits: reckoned before any download, and checked after."""

from pathlib import Path
from typing import Any

import torch

from firstlight.core.errors import FirstlightError
from firstlight.models.catalogue import LLAVA, MISTRAL, MIXTRAL
from firstlight.models.hub import Base
from firstlight.models.quiet import transformers

# Four bits a weight, eight for the scale of each 64 weights, and 32 for each 256 scales.
NF4_BYTES = (4 + 8 / 64 + 32 / (64 * 256)) / 8
WORKING_BYTES = 4e9  # activations and CUDA's own context; batches shrink if that is too little


def architecture(base: Base, mirror: Path | None) -> Any:
    """The model's configuration. For the profile's own models that needs no network."""
    if base.name == MIXTRAL.name:
        return transformers.MixtralConfig()
    if base.name == MISTRAL.name:
        return transformers.MistralConfig(sliding_window=None)
    if base.name == LLAVA.name:
        return transformers.LlavaConfig(text_config={"model_type": "llama", "vocab_size": 32064})
    return transformers.AutoConfig.from_pretrained(base.fetch(mirror, weights=False))


def expected_bytes(config: Any, dtype: torch.dtype) -> float:
    """Every large matrix in NF4, and embeddings, output layer and the rest in `dtype`."""
    sees = hasattr(config, "vision_config")
    auto: Any = (
        transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    )
    with torch.device("meta"):
        model = auto.from_config(config)
    whole = (torch.nn.Embedding, torch.nn.Conv1d, torch.nn.Conv2d)
    kept = {id(module.weight) for module in model.modules() if isinstance(module, whole)}
    kept.add(id(model.get_output_embeddings().weight))
    return float(
        sum(
            p.numel() * (dtype.itemsize if id(p) in kept or p.dim() < 2 else NF4_BYTES)
            for p in model.parameters()
        )
    )


def loaded_bytes(model: torch.nn.Module) -> int:
    total = 0
    for parameter in model.parameters():
        total += parameter.nbytes
        if state := getattr(parameter, "quant_state", None):
            total += state.absmax.nbytes + state.state2.absmax.nbytes
    return total


def check_footprint(model: Any, dtype: torch.dtype) -> None:
    expected, loaded = expected_bytes(model.config, dtype), loaded_bytes(model)
    if loaded > 1.1 * expected:
        raise FirstlightError(
            f"the {model.config.model_type} model takes {loaded / 1e6:,.0f} MB, where it should "
            f"take {expected / 1e6:,.0f} MB: some of its weights were not quantized. Of models "
            "with experts only Mixtral is loaded here; serve others (FIRSTLIGHT_ENDPOINT_URL)."
        )
