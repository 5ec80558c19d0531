"""Model versions on record: what built each, which is promoted, and which runs in its shadow."""

import json
from dataclasses import asdict
from typing import Any

from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.processing.pipeline import Pipeline
from firstlight.processing.profiles import HEADS, Profile

# The settings that say which models score. The rest, such as the device, are each worker's own.
CHOSEN = {
    "profile",
    "screener",
    "own_model",
    "name_tagger",
    "captioner",
    "transcriber",
    "face_model",
    "symptom_tags",
    "language_model",
    "adapter",
    "endpoint_url",
}


def register(database: Database, pipeline: Pipeline, profile: Profile | None) -> None:
    """With its profile, the version can be built again, whatever the settings then say."""
    choice = profile and {
        "settings": profile.settings.model_dump(mode="json", include=CHOSEN),
        "heads": HEADS.dump_python(list(profile.scorer().recalibrated)),
    }
    database.register_model(
        id=pipeline.version,
        manifest=json.dumps(pipeline.manifest),
        targets=json.dumps([asdict(target) for target in pipeline.scorer.targets]),
        calibrated=pipeline.scorer.calibrated,
        choice=json.dumps(choice) if choice else None,
    )


def find(database: Database, role: str) -> Any:
    """The version that is `promoted`, `current` or the `shadow`, if there is one."""
    return next((row for row in database.model_versions() if getattr(row, role)), None)


def as_chosen(settings: Settings, version: Any) -> Profile:
    if not version.choice:
        raise FirstlightError(f"version {version.id} was built by a program, and not from settings")
    heads = HEADS.validate_python(version.choice["heads"])
    return Profile(Settings(**dict(settings) | version.choice["settings"]), heads)


def rebuild(settings: Settings, version: Any) -> Profile:
    try:
        profile = as_chosen(settings, version)
        if profile.pipeline().version == version.id:
            return profile
        cause = (
            "its models or Firstlight itself have changed. `firstlight model promote "
            f"{version.id}` goes on with them as they now are"
        )
    except FirstlightError as error:
        cause = f"{error}. Put it back, or promote another"
    raise FirstlightError(f"model version {version.id} can no longer be built: {cause}.")


def in_force(settings: Settings, database: Database) -> Profile:
    """The promoted version's. Until there is one, the settings choose."""
    promoted = find(database, "promoted")
    return rebuild(settings, promoted) if promoted else Profile(settings)
