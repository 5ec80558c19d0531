"""The narrowest float that this processor is fast in."""

import torch


def has_bfloat16() -> bool:
    """Without the instructions PyTorch emulates it, far more slowly than 32 bits."""
    return any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)


def narrow_floats() -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16())


def fast_dtype() -> torch.dtype:
    return torch.bfloat16 if has_bfloat16() else torch.float32
