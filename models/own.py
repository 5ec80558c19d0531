"""Opens a model that a study trained on its own labelled file."""

from pathlib import Path

from firstlight.core.errors import FirstlightError
from firstlight.models import ngrams
from firstlight.models.binary import BinaryScorer, Pointing
from firstlight.models.folder import EncoderSpec, ModelFolder, Spec, VoteSpec, read_spec
from firstlight.models.scorer import Scorer
from firstlight.models.screener import Screener
from firstlight.models.vote import Vote

TRANSFORMER = "xlm-roberta"
FAMILIES = (*ngrams.FAMILIES, TRANSFORMER)
KINDS = (*FAMILIES, "vote")


def open_own(path: Path, mirror: Path | None) -> Pointing:
    spec = read_spec(path, Spec)
    if spec.kind in ngrams.FAMILIES:
        return ngrams.NgramModel(ModelFolder(path, spec))
    if spec.kind == TRANSFORMER:
        return Screener(ModelFolder(path, read_spec(path, EncoderSpec)), mirror, apart=False)
    if spec.kind == "vote":
        members = read_spec(path, VoteSpec).members
        return Vote([open_own(path / member, mirror) for member in members], spec.heads)
    raise FirstlightError(
        f"{path} holds a model of kind {spec.kind}, where one from `train FILE` is needed"
    )


def own_scorer(path: Path, mirror: Path | None) -> BinaryScorer:
    return BinaryScorer(open_own(path, mirror), english_only=read_spec(path, Spec).english_only)


def family_scorers(path: Path, mirror: Path | None) -> dict[str, Scorer]:
    """A vote's members, each by itself. Any other model has none."""
    if read_spec(path, Spec).kind != "vote":
        return {}
    return {name: own_scorer(path / name, mirror) for name in read_spec(path, VoteSpec).members}
