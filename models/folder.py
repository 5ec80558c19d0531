"""A model folder: `model.json`, and the adapter and heads in `weights.safetensors`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError
from scipy.special import expit

from firstlight.core.errors import FirstlightError, explain
from firstlight.models.hub import Base, file_digest
from firstlight.models.scorer import Manifest, Result

SHIPPED = Path(__file__).parent / "weights"
WEIGHTS = "weights.safetensors"

Kind = Literal["screener", "names"]


class Head(BaseModel):
    """One yes-or-no output, with the calibration that turns its logit into a verdict."""

    model_config = ConfigDict(frozen=True)

    name: str
    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5

    def result(self, logit: float) -> Result:
        probability = round(float(expit(self.slope * logit + self.intercept)), 6)
        return Result(probability=probability, flagged=probability >= self.threshold)


class Spec(BaseModel):
    """The content of `model.json`."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    kind: Kind
    base: Base
    base_sha256: str
    layers: int
    window: int
    lora_rank: int
    lora_alpha: int
    heads: tuple[Head, ...]
    training: dict[str, JsonValue] = {}

    def save(self, folder: Path) -> None:
        (folder / "model.json").write_text(self.model_dump_json(indent=2) + "\n")


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    spec: Spec

    @classmethod
    def open(cls, path: Path, *kinds: Kind) -> Self:
        try:
            spec = Spec.model_validate_json((path / "model.json").read_bytes())
        except OSError as error:
            raise FirstlightError(f"{path} is not a model folder: {error.strerror}") from None
        except ValidationError as error:
            raise FirstlightError(f"{path / 'model.json'}: {explain(error)}") from None
        if spec.kind not in kinds:
            raise FirstlightError(f"{path} holds a {spec.kind} model, not a {kinds[0]} model")
        return cls(path, spec)

    @property
    def weights(self) -> Path:
        return self.path / WEIGHTS

    @cached_property
    def manifest(self) -> Manifest:
        described = self.spec.model_dump(mode="json", exclude={"training"})
        return {**described, "weights_sha256": file_digest(self.weights)}
