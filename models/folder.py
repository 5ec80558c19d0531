"""A model folder: `model.json`, and what was trained in `weights.safetensors`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from firstlight.core.errors import FirstlightError, explain
from firstlight.models.hub import Base, file_digest
from firstlight.models.scorer import Lane, Manifest, Rates, Result, Target

SHIPPED = Path(__file__).parent / "weights"
SPEC = "model.json"
WEIGHTS = "weights.safetensors"


class Head(BaseModel):
    """One yes-or-no output, with the calibration that turns its logit into a verdict."""

    model_config = ConfigDict(frozen=True)

    name: str
    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5
    rates: Rates | None = None

    def probability(self, logit: float) -> float:
        return round((1 + math.tanh((self.slope * logit + self.intercept) / 2)) / 2, 6)

    def result(self, logit: float) -> Result:
        probability = self.probability(logit)
        return Result(probability=probability, flagged=probability >= self.threshold)


class LaneRule(BaseModel):
    """A post opens a case for `target` when the chance that all `outputs` hold reaches `threshold`.

    It rests on the model's raw logits, so that no later calibration can move the lane.
    """

    model_config = ConfigDict(frozen=True)

    lane: Lane
    target: str
    outputs: tuple[str, ...]
    threshold: float

    @staticmethod
    def chance(logits: Iterable[float]) -> float:
        return math.prod((1 + math.tanh(logit / 2)) / 2 for logit in logits)


class Spec(BaseModel):
    """What every `model.json` holds."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    kind: str
    targets: tuple[Target, ...] = ()
    heads: tuple[Head, ...]
    lanes: tuple[LaneRule, ...] = ()
    english_only: bool = True
    training: dict[str, JsonValue] = {}

    def save(self, folder: Path) -> None:
        (folder / SPEC).write_text(self.model_dump_json(indent=2) + "\n")


class VoteSpec(Spec):
    """Of kind `vote`. Each member is a model folder inside its own."""

    members: tuple[Literal["logistic", "svm", "xgboost", "xlm-roberta"], ...]


class LoraSpec(Spec):
    base: Base
    lora_rank: int
    lora_alpha: int


class EncoderSpec(LoraSpec):
    """Of kind `screener`, `names` or `xlm-roberta`. With rank 0, whole layers were trained."""

    base_sha256: str
    layers: int
    window: int


class AdapterSpec(LoraSpec):
    """Of kind `adapter`, for a language model."""

    prompt_version: int
    # Asked about any other condition, an adapter repeats its answer for these.
    conditions: tuple[str, ...]


class FacesSpec(Spec):
    """Of kind `faces`. Its one target lists the expressions."""

    bases: dict[str, Base]
    weights: dict[str, float]


class FusionSpec(Spec):
    """Of kind `fusion`. `networks` lists, for each network, the inputs of each of its encoders."""

    head: Literal["svm", "mlp", "cnn-bilstm"]
    networks: tuple[tuple[tuple[str, ...], ...], ...]
    weights: tuple[float, ...]
    widths: dict[str, int]
    steps: int
    scores_of: str | None = None  # the model that gave the input `score`
    remembered: int = 0  # training examples, for the input `neighbours`


SpecT = TypeVar("SpecT", bound=Spec)


@dataclass(frozen=True)
class ModelFolder(Generic[SpecT]):
    path: Path
    spec: SpecT

    @property
    def weights(self) -> Path:
        return self.path / WEIGHTS

    @cached_property
    def manifest(self) -> Manifest:
        described = self.spec.model_dump(mode="json", exclude={"training", "heads", "lanes"})
        try:
            return {**described, "weights_sha256": file_digest(self.weights)}
        except OSError as error:
            raise FirstlightError(f"{self.weights}: {error.strerror}") from None


def read_spec(path: Path, shape: type[SpecT]) -> SpecT:
    try:
        return shape.model_validate_json((path / SPEC).read_bytes())
    except OSError as error:
        raise FirstlightError(f"{path} is not a model folder: {error.strerror}") from None
    except ValidationError as error:
        raise FirstlightError(f"{path / SPEC}: {explain(error)}") from None


def open_folder(path: Path, kind: str, shape: type[SpecT]) -> ModelFolder[SpecT]:
    if (found := read_spec(path, Spec).kind) != kind:
        raise FirstlightError(f"{path} holds a model of kind {found}, where {kind} is needed")
    return ModelFolder(path, read_spec(path, shape))
