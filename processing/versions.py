"""Model versions on record: what built each, which is promoted, and which runs in its shadow."""

import json
import logging
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from typing import Any

from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.models import prompt
from firstlight.models.scorer import Manifest
from firstlight.processing.pipeline import Pipeline
from firstlight.processing.profiles import HEADS, Profile

log = logging.getLogger(__name__)

# The settings that say which models score. The rest, such as the device, are each worker's own.
CHOSEN = {
    "profile",
    "screener",
    "own_model",
    "name_tagger",
    "captioner",
    "transcriber",
    "face_model",
    "language_model",
    "adapter",
    "endpoint_url",
}


def register(database: Database, pipeline: Pipeline, profile: Profile | None) -> None:
    """With its profile, the version can be built again, whatever the settings then say."""
    choice = profile and {
        "settings": profile.settings.model_dump(mode="json", include=CHOSEN),
        "heads": HEADS.dump_python(list(profile.scorer().recalibrated), mode="json"),
        "release": _release(),
    }
    database.register_model(
        id=pipeline.version,
        manifest=json.dumps(pipeline.manifest),
        targets=json.dumps([asdict(target) for target in pipeline.scorer.targets]),
        calibrated=pipeline.scorer.calibrated,
        base_rates=json.dumps(pipeline.scorer.base_rates),
        meaning=profile.meaning if profile else "content",
        choice=json.dumps(choice) if choice else None,
    )


@cache
def _release() -> str:
    """Changes with any upgrade, of Firstlight or of a library, that changes a version's hash."""
    return f"{Profile(Settings.model_construct()).pipeline().version}.{prompt.VERSION}"


def find(database: Database, role: str) -> Any:
    """The version that is `promoted`, `current` or the `shadow`, if there is one."""
    return next((row for row in database.model_versions() if getattr(row, role)), None)


def as_chosen(settings: Settings, version: Any) -> Profile:
    if not version.choice:
        raise FirstlightError(f"version {version.id} was built by a program, and not from settings")
    chosen = {name: value for name, value in version.choice["settings"].items() if name in CHOSEN}
    settings = Settings(**dict(settings) | chosen)
    profile = Profile(settings, HEADS.validate_python(version.choice["heads"]))
    # A calibration fits only the weights and the prompt that it was made for.
    if version.choice["heads"] and not _describes(version.manifest, profile.model.manifest):
        return Profile(settings, ())
    return profile


def _describes(manifest: Manifest, model: Manifest) -> bool:
    parts = (part for part in manifest.values() if isinstance(part, dict))
    return model.items() <= manifest.items() or any(_describes(part, model) for part in parts)


def rebuild(settings: Settings, version: Any) -> Profile:
    """The version as it was. After an upgrade, the same models as this release runs them."""
    try:
        profile = as_chosen(settings, version)
        if profile.pipeline().version == version.id or _upgraded_since(version):
            return profile
        cause = (
            f"its models have changed. `firstlight model promote {version.id}` goes on with them "
            "as they now are"
        )
    except FirstlightError as error:
        cause = f"{error}. Put it back, or promote another"
    raise FirstlightError(f"model version {version.id} can no longer be built: {cause}.")


def _upgraded_since(version: Any) -> bool:
    return bool(version.choice and version.choice.get("release") != _release())


def follow_upgrade(settings: Settings, database: Database) -> None:
    """Give the promoted and the shadow version's roles to what an upgrade has made of them."""
    for role in ("promoted", "shadow"):
        # One that cannot be built is reported when it is needed, after the posts have landed.
        with suppress(FirstlightError), database.transaction():
            database.lock(name="promotions")
            if (version := find(database, role)) and _upgraded_since(version):
                profile = rebuild(settings, version)
                register(database, pipeline := profile.pipeline(), profile)
                if version.choice["heads"] and not profile.scorer().recalibrated:
                    log.warning(
                        "The %s version's calibration does not fit this release's model, and is "
                        "dropped. Run `firstlight model calibrate` again.",
                        role,
                    )
                if role == "shadow":
                    promoted = find(database, "promoted")
                    same = promoted and promoted.id == pipeline.version
                    database.set_shadow(model_version=None if same else pipeline.version)
                elif pipeline.version != version.id:
                    database.roll_back(promotion=database.promotions()[0].id)
                    database.promote(model_version=pipeline.version)


def in_force(settings: Settings, database: Database) -> Profile:
    """The promoted version's. Until there is one, the settings choose."""
    promoted = find(database, "promoted")
    return rebuild(settings, promoted) if promoted else Profile(settings)
