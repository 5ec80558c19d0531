"""How a command names a model: `configured`, `shipped`, a folder from `train`, or a hub name."""

from pathlib import Path

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.models import own
from firstlight.models.folder import SPEC, Spec, read_spec
from firstlight.processing.profiles import Profile

CONFIGURED, SHIPPED = "configured", "shipped"
PROMOTED = "promoted"  # a file in the home: without it, `score` has no need to start a database
_JOINING = dict.fromkeys((*own.KINDS, "fusion"), "own_model") | {
    "names": "name_tagger",
    "faces": "face_model",
}


def spec_of(model: str) -> Spec | None:
    return read_spec(Path(model), Spec) if (Path(model) / SPEC).exists() else None


def choosing(settings: Settings, model: str) -> Settings:
    """The settings that select it. An own model, tagger or face model joins the configured one."""
    if model == CONFIGURED:
        return settings
    spec, folder = spec_of(model), Path(model).resolve()
    if spec and spec.kind in _JOINING:
        return settings.model_copy(update={_JOINING[spec.kind]: folder})
    choice: dict[str, object] = dict.fromkeys(
        ["screener", "own_model", "adapter", "language_model", "endpoint_url", "captioner"]
    )
    if model == SHIPPED:
        choice |= {"profile": "cpu"}
    elif spec and spec.kind == "adapter":
        choice |= {"profile": "gpu", "adapter": folder}
    elif spec:
        choice |= {"profile": "cpu", "screener": folder}
    elif (folder / "config.json").exists() or (
        model.count("/") == 1 and not folder.parent.exists()
    ):
        choice |= {"profile": "gpu", "language_model": model}
    else:
        raise FirstlightError(
            f"{model} is not a model: give {CONFIGURED}, {SHIPPED}, a folder from `train`, or a "
            "language model's owner/name"
        )
    return settings.model_copy(update=choice)


def current_profile(settings: Settings, model: str | None = None) -> Profile:
    """The named model's, or else what the night uses."""
    if model or not (settings.home / PROMOTED).exists():
        return Profile(choosing(settings, model or CONFIGURED))

    from firstlight.core.database import open_database
    from firstlight.processing.versions import in_force

    with open_database(settings) as database:
        return in_force(settings, database)
