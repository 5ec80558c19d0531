"""The settings of a QLoRA run, and the random search over them."""

import random
from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict, Field, field_validator

from firstlight.core.posts import CONDITIONS
from firstlight.training.corpus import SOURCES


class Recipe(BaseModel):
    """The defaults are those of the published system that the `gpu` profile follows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    rank: int = Field(16, ge=1)
    alpha: int = Field(16, ge=1)
    dropout: float = Field(0.05, ge=0, lt=1)
    rate: float = Field(4e-4, gt=0)
    weight_decay: float = Field(0.001, ge=0)
    batch: int = Field(4, ge=1)
    steps: int = Field(4000, ge=1)
    trials: int = Field(1, ge=1)
    sets: tuple[str, ...] = SOURCES
    conditions: tuple[str, ...] = CONDITIONS

    @field_validator("sets")
    @classmethod
    def _known_sets(cls, sets: tuple[str, ...]) -> tuple[str, ...]:
        return _among(sets, SOURCES)

    @field_validator("conditions")
    @classmethod
    def _known_conditions(cls, conditions: tuple[str, ...]) -> tuple[str, ...]:
        return _among(conditions, CONDITIONS)

    def search(self) -> Iterator["Recipe"]:
        """This recipe, then seeded random variations of it. More trials extend the same list."""
        rng = random.Random(0)
        single = self.model_copy(update={"trials": 1})
        yield single
        for _ in range(self.trials - 1):
            varied = {
                "rank": rng.choice([8, 16, 32, 64]),
                "alpha": rng.choice([8, 16, 32, 64]),
                "dropout": rng.choice([0.0, 0.05, 0.1]),
                "rate": float(f"{10 ** rng.uniform(-4.3, -3):.1e}"),
                "weight_decay": rng.choice([0.0, 0.001, 0.01]),
            }
            yield single.model_copy(update=varied)


def _among(chosen: tuple[str, ...], known: tuple[str, ...]) -> tuple[str, ...]:
    if not chosen or not set(chosen).issubset(known):
        raise ValueError(f"must be among {', '.join(known)}")
    return tuple(name for name in known if name in chosen)
