"""Where the `gpu` profile's models go: a card of the worker's own, if they fit on it."""

import fcntl
import importlib.util
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import torch

from firstlight.core.errors import FirstlightError
from firstlight.models.catalogue import MISTRAL, MIXTRAL
from firstlight.models.footprint import WORKING_BYTES, architecture, expected_bytes
from firstlight.models.hub import Base


@dataclass(frozen=True)
class Card:
    """A GPU, or the host's memory where the settings ask for the CPU."""

    device: torch.device
    name: str
    memory: float
    id: str = ""

    @property
    def dtype(self) -> torch.dtype:
        if self.device.type == "cpu":
            return torch.float32  # bfloat16 is slow on processors that lack it
        modern = torch.cuda.get_device_capability(self.device)[0] >= 8
        return torch.bfloat16 if modern else torch.float16


def cards(device: str) -> list[Card]:
    if device == "cpu":
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return [Card(torch.device("cpu"), "this machine", memory)]
    found = [torch.cuda.get_device_properties(index) for index in range(torch.cuda.device_count())]
    return [
        Card(torch.device("cuda", index), card.name, card.total_memory, str(card.uuid))
        for index, card in enumerate(found)
    ]


def check_fit(bases: Sequence[Base], mirror: Path | None, available: Sequence[Card]) -> str:
    """Say how the models fit the largest card, or raise. No weights are downloaded."""
    if not importlib.util.find_spec("bitsandbytes"):
        raise FirstlightError('the gpu profile needs its extra: pip install ".[gpu]"')
    card = max(available, key=lambda each: each.memory, default=None)
    dtype = torch.float32 if card and card.device.type == "cpu" else torch.bfloat16

    def size(base: Base) -> float:
        return expected_bytes(architecture(base, mirror), dtype)

    sizes = {base.name: size(base) for base in bases}
    needed = sum(sizes.values()) + WORKING_BYTES
    parts = ", ".join(f"{name} {each / 1e9:.1f} GB" for name, each in sizes.items())
    finding = f"the models need {needed / 1e9:.1f} GB in 4 bits ({parts}, and room to work)"
    if card and needed <= card.memory:
        return f"{finding}; {card.name} has {card.memory / 1e9:.1f} GB"

    if card:
        finding += f", and {card.name} has only {card.memory / 1e9:.1f} GB."
    else:
        finding += (
            ", and there is no CUDA GPU. FIRSTLIGHT_DEVICE=cpu runs small models without one."
        )
    if MIXTRAL.name in sizes:
        smaller = needed - sizes[MIXTRAL.name] + size(MISTRAL)
        finding += (
            f" FIRSTLIGHT_LANGUAGE_MODEL={MISTRAL.name} needs {smaller / 1e9:.1f} GB in all, "
            "which fits a 16 GB card."
        )
    raise FirstlightError(finding)


def take(available: Sequence[Card], locks: Path) -> Card:
    """The largest card that no other worker holds. It is held until this process ends."""
    for card in sorted(available, key=lambda each: -each.memory):
        if card.device.type == "cpu":
            return card
        path = locks / f"firstlight-card-{card.id}.lock"
        if not path.exists():
            path.touch()
            path.chmod(0o644)  # other users' workers lock it too
        lock = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return card
        except BlockingIOError:
            os.close(lock)
    raise FirstlightError(
        "every GPU here has a Firstlight worker already, and one is all that fits"
    )


@cache
def _own_card(device: str) -> Card:
    card = take(cards(device), Path(tempfile.gettempdir()))
    if card.device.type == "cpu":
        return card
    torch.cuda.set_device(card.device)
    return replace(card, memory=torch.cuda.mem_get_info()[0])  # other programs may hold some


def place(bases: Sequence[Base], mirror: Path | None, device: str) -> Card:
    """This process's card, which must have room for all of `bases`."""
    own = [_own_card(device)] if cards(device) else []
    check_fit(bases, mirror, own)
    return own[0]
