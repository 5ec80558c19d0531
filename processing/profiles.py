"""Chooses the pipeline's models from the settings. Each loads when it is first needed."""

from firstlight.core.settings import Settings
from firstlight.models.captioner import SMOLVLM, Captioner
from firstlight.models.folder import SHIPPED, ModelFolder
from firstlight.models.hub import Base
from firstlight.models.names import NameTagger
from firstlight.models.ocr import WordReader
from firstlight.models.scorer import Scorer
from firstlight.models.screener import EncoderScorer
from firstlight.processing.pipeline import Pipeline, Preparer


def build_preparer(settings: Settings) -> Preparer:
    names = ModelFolder.open(settings.name_tagger or SHIPPED / "names", "names")
    captioner = Base(name=settings.captioner) if settings.captioner else SMOLVLM
    return Preparer(
        NameTagger(names, settings.base_models),
        Captioner(captioner, settings.base_models),
        WordReader(),
    )


def build_scorer(settings: Settings) -> Scorer:
    folder = ModelFolder.open(settings.screener or SHIPPED / "screener", "screener")
    return EncoderScorer(folder, settings.base_models)


def build_pipeline(settings: Settings) -> Pipeline:
    return Pipeline(build_preparer(settings), build_scorer(settings))
