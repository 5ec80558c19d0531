"""Errors whose messages are safe to show and to log: none of them quotes a post."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class FirstlightError(Exception):
    """A failure that stops a job, worded for the person who has to mend it."""


class BadInputError(FirstlightError):
    """A file, row, image or message that cannot be used. The rest can go on."""


class OutageError(FirstlightError):
    """The database or the broker is out of reach. Trying again later may work."""


class NotFoundError(FirstlightError):
    """What was asked for does not exist, or may no longer be seen."""


@dataclass(frozen=True)
class Problem:
    """Something that was set aside: where it lies, and why."""

    place: str
    cause: str

    def __post_init__(self) -> None:
        for name in ("place", "cause"):  # a file's name need not be UTF-8
            object.__setattr__(self, name, getattr(self, name).encode(errors="replace").decode())

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


def require_extra(extra: str, module: str) -> None:
    if not find_spec(module):
        raise FirstlightError(f'this needs the extra {extra}: pip install ".[{extra}]"')


def explain(error: ValidationError) -> str:
    """Name the fields at fault. Pydantic's own message would repeat their values."""
    faults = []
    for fault in error.errors(include_input=False):
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "missing":
            cause = "is missing"
        faults.append(f"{fault['loc'][0]}: {cause}" if fault["loc"] else cause)
    return "; ".join(faults)
