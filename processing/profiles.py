"""Chooses the pipeline's models from the settings. Each loads when it is first needed."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from firstlight.core.errors import FirstlightError, explain
from firstlight.core.posts import CONDITIONS
from firstlight.core.settings import Settings
from firstlight.models import catalogue, prompt
from firstlight.models.binary import BinaryScorer, LogitModel, digest
from firstlight.models.captioner import Captioner
from firstlight.models.embedding import PictureEmbedder
from firstlight.models.faces import FaceReader
from firstlight.models.folder import (
    SHIPPED,
    AdapterSpec,
    EncoderSpec,
    FacesSpec,
    FusionSpec,
    Head,
    ModelFolder,
    Spec,
    open_folder,
    read_spec,
)
from firstlight.models.fusion import FusionScorer, InputReader
from firstlight.models.hub import Base
from firstlight.models.language import LanguageModel
from firstlight.models.local import LocalModel, Placement
from firstlight.models.names import NameTagger
from firstlight.models.ocr import WordReader
from firstlight.models.own import own_scorer
from firstlight.models.scorer import Scorer
from firstlight.models.screener import Screener
from firstlight.models.speech import Listener
from firstlight.models.together import Together
from firstlight.processing.describing import Describer, Pictures, Speech
from firstlight.processing.memes import Looks, Readings
from firstlight.processing.pipeline import Pipeline, Preparer

HEADS = TypeAdapter(list[Head])


def build_pipeline(settings: Settings) -> Pipeline:
    return Profile(settings).pipeline()


class Profile:
    def __init__(self, settings: Settings, recalibrated: Sequence[Head] | None = None) -> None:
        """`recalibrated` stands in for the home's calibration of the model."""
        self._recalibrated = recalibrated
        self.settings = settings
        self._mirror = settings.base_models

    def recalibrated(self, heads: Sequence[Head]) -> "Profile":
        """The same models, loaded once, with another calibration."""
        other = copy(self)
        other._recalibrated = heads
        return other

    def pipeline(self) -> Pipeline:
        scorer: Scorer = self.scorer()
        if self.model is not self._shipped:
            scorer = Together(scorer, self.screener_alone().scorer)
        if own := self.own_scorer:
            scorer = Together(own, scorer)
        return Pipeline(self.preparer, scorer)

    def screener_alone(self) -> Pipeline:
        """The shipped screener alone. It runs beside any other model, which can only add alerts."""
        return Pipeline(self.preparer, BinaryScorer(self._shipped, lanes=self._shipped.lanes))

    @property
    def meaning(self) -> str:
        """Whether the model learned what a post says, or, as in 0.2.0, where it was found."""
        if self._adapter:
            return "content" if self._adapter.spec.prompt_version > 1 else "community"
        return "community" if self.settings.screener and not self._screener.lanes else "content"

    @cached_property
    def own_scorer(self) -> Scorer | None:
        if self._fusion:
            return FusionScorer(self._fusion, InputReader(self._fusions_input, self._mirror))
        return own_scorer(own, self._mirror) if (own := self.settings.own_model) else None

    @cached_property
    def _fusion(self) -> ModelFolder[FusionSpec] | None:
        own = self.settings.own_model
        is_fusion = own and read_spec(own, Spec).kind == "fusion"
        return open_folder(own, "fusion", FusionSpec) if own and is_fusion else None

    @property
    def _fusions_input(self) -> LogitModel:
        """A fusion model goes on reading the scores of the release that it was trained with."""
        if isinstance(self.model, LanguageModel):
            earlier: LogitModel = replace(self.model, conditions=CONDITIONS[:4], prompt_version=1)
        else:
            earlier = self._open_screener(SHIPPED / "screener-0.2.0")
        wanted = self._fusion and self._fusion.spec.scores_of
        is_earlier = wanted != digest(self.model.manifest) and wanted == digest(earlier.manifest)
        return earlier if is_earlier else self.model

    @property
    def _inputs(self) -> Collection[str]:
        return self._fusion.spec.widths if self._fusion else ()

    @cached_property
    def preparer(self) -> Preparer:
        return self.preparer_for(self._inputs)

    def preparer_for(self, inputs: Collection[str]) -> Preparer:
        """What only a fusion model reads is made only if it is among that model's `inputs`."""
        settings, mirror = self.settings, self._mirror
        names = open_folder(settings.name_tagger or SHIPPED / "names", "names", EncoderSpec)
        faces = settings.face_model and open_folder(settings.face_model, "faces", FacesSpec)
        captioner = Captioner(self._captioner, mirror, self.placement)
        whisper = Base.named(settings.transcriber) if settings.transcriber else catalogue.WHISPER
        describers: list[Describer] = [
            Pictures(captioner, WordReader(), FaceReader(faces, mirror) if faces else None),
            Speech(Listener(whisper, mirror), with_features="audio" in inputs),
        ]
        if "reading" in inputs:
            describers.append(Readings(captioner))
        if "image" in inputs:
            describers.append(Looks(PictureEmbedder(catalogue.PICTURES, mirror)))
        return Preparer(NameTagger(names, mirror), describers)

    @cached_property
    def model(self) -> LogitModel:
        settings = self.settings
        if settings.endpoint_url and settings.language_model:
            from firstlight.models.served import ServedModel

            key = (
                settings.endpoint_api_key.get_secret_value() if settings.endpoint_api_key else None
            )
            url, name = str(settings.endpoint_url), settings.language_model
            return LanguageModel(ServedModel(url, name, key, settings.endpoint_concurrency))
        if self.local_model and self._adapter:
            spec = self._adapter.spec
            return LanguageModel(self.local_model, spec.heads, spec.conditions, spec.prompt_version)
        if self.local_model:
            return LanguageModel(self.local_model)
        return self._screener

    @cached_property
    def _screener(self) -> Screener:
        own = self.settings.screener
        return self._open_screener(own) if own else self._shipped

    @cached_property
    def _shipped(self) -> Screener:
        return self._open_screener(SHIPPED / "screener")

    def _open_screener(self, path: Path) -> Screener:
        return Screener(open_folder(path, "screener", EncoderSpec), self._mirror)

    def scorer(self) -> BinaryScorer:
        """The model, with what `model calibrate` has found for exactly this model."""
        lanes = self._screener.lanes if self.model is self._screener else ()
        heads = self._from_the_home() if self._recalibrated is None else self._recalibrated
        return BinaryScorer(self.model, heads, lanes=lanes, alerts=self.meaning == "content")

    def _from_the_home(self) -> Sequence[Head]:
        try:
            return HEADS.validate_json(self.calibration_file.read_bytes())
        except FileNotFoundError:
            return ()
        except ValidationError as error:
            raise FirstlightError(f"{self.calibration_file}: {explain(error)}") from None

    @property
    def calibration_file(self) -> Path:
        return self.settings.home / "calibrations" / f"{digest(self.model.manifest)}.json"

    @cached_property
    def placement(self) -> Placement | None:
        if self.settings.profile == "cpu":
            return None
        served = self.settings.endpoint_url is not None
        bases = (self._captioner,) if served else (self._language_model, self._captioner)
        return Placement(self.settings.device, bases, self._mirror)

    @cached_property
    def local_model(self) -> LocalModel | None:
        if not self.placement or self.settings.endpoint_url:
            return None
        tokens = self.settings.batch_tokens
        return LocalModel(self._language_model, self.placement, self._adapter, tokens)

    @property
    def _captioner(self) -> Base:
        if self.settings.captioner:
            return Base.named(self.settings.captioner)
        return catalogue.LLAVA if self.settings.profile == "gpu" else catalogue.SMOLVLM

    @property
    def _language_model(self) -> Base:
        named = self.settings.language_model
        if not self._adapter:
            return Base.named(named) if named else catalogue.MIXTRAL
        base = self._adapter.spec.base
        if named and Base.named(named).name != base.name:
            raise FirstlightError(f"the adapter was trained on {base.name}, not on {named}")
        return base

    @cached_property
    def _adapter(self) -> ModelFolder[AdapterSpec] | None:
        if not self.settings.adapter:
            return None
        folder = open_folder(self.settings.adapter, "adapter", AdapterSpec)
        if folder.spec.prompt_version > prompt.VERSION:
            raise FirstlightError(
                f"{folder.path} was trained with a prompt that this release lacks"
            )
        return folder
