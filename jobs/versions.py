"""Listing, trying, promoting and rolling back model versions."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.home import ensure_home
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.jobs.accounts import close_run
from firstlight.jobs.cases import raise_alarms
from firstlight.jobs.choosing import CONFIGURED, PROMOTED, choosing
from firstlight.jobs.quality import pass_gate
from firstlight.jobs.session import Progress, follow, session, silent, tidy
from firstlight.processing import rescoring, versions
from firstlight.processing.lane_changes import LaneChanges, compare_lanes
from firstlight.processing.pipeline import Pipeline
from firstlight.processing.profiles import Profile
from firstlight.review.drill import drill


@dataclass(frozen=True)
class Version:
    id: str
    role: str
    models: str
    meaning: str
    targets: tuple[str, ...]
    posts: int
    first_seen: datetime


@dataclass(frozen=True)
class Outlook:
    """What a change of version would do. Posts that cannot be re-scored keep their scores."""

    version: str
    possible: int
    text_expired: int
    without_consent: int
    dropped_targets: tuple[str, ...]
    replaced_targets: tuple[str, ...]
    lanes: LaneChanges


@dataclass(frozen=True)
class Agreement:
    target: str
    posts: int
    flagged_now: int
    flagged_by_candidate: int
    changed: int


@dataclass(frozen=True)
class Change:
    version: str
    run: int
    problems: tuple[Problem, ...]
    agreement: tuple[Agreement, ...] = ()


Confirm = Callable[[Outlook], bool]


def list_versions(settings: Settings) -> list[Version]:
    with session(settings) as (database, _):
        posts = dict(database.posts_by_version())
        return [
            Version(
                row.id,
                next(
                    (role for role in ("promoted", "current", "shadow") if getattr(row, role)), ""
                ),
                ", ".join(
                    name if value is True else value
                    for name, value in (row.choice or {}).get("settings", {}).items()
                    if value
                ),
                row.meaning,
                tuple(target["name"] for target in row.targets),
                posts.get(row.id, 0),
                row.created_at,
            )
            for row in database.model_versions()
        ]


def promote(
    settings: Settings, model: str, confirm: Confirm = lambda _: True, progress: Progress = silent
) -> Change | None:
    """From now on this version scores, whatever the settings say. None: it was not confirmed."""
    with session(settings) as (database, keys):
        profile = _candidate(settings, database, model)
        pipeline = profile.pipeline()
        if not confirm(outlook(database, keys, profile)):
            return None
        versions.register(database, pipeline, profile)
        (ensure_home(settings) / PROMOTED).touch()
        with database.transaction():
            database.lock(name="promotions")
            before = versions.find(database, "current")
            if before and not before.promoted and before.id != pipeline.version:
                database.promote(model_version=before.id)  # so that there is a way back to it
            if not (before and before.promoted and before.id == pipeline.version):
                database.promote(model_version=pipeline.version)
        return _take_over(settings, database, keys, pipeline, progress)


def roll_back(
    settings: Settings, confirm: Confirm = lambda _: True, progress: Progress = silent
) -> Change | None:
    """Undo the last promotion."""
    with session(settings) as (database, keys):
        promotions = database.promotions()
        if len(promotions) < 2:
            raise FirstlightError(
                "there is no earlier version to go back to. To take back a calibration: "
                "firstlight model calibrate --undo"
            )
        [earlier] = (v for v in database.model_versions() if v.id == promotions[1].model_version)
        profile = versions.rebuild(settings, earlier)
        if not confirm(outlook(database, keys, profile)):
            return None
        database.roll_back(promotion=promotions[0].id)
        versions.follow_upgrade(settings, database)
        return _take_over(settings, database, keys, profile.pipeline(), progress)


def is_promoted(settings: Settings) -> bool:
    with session(settings) as (database, _):
        return bool(database.promotions())


def shadow(
    settings: Settings, model: str, confirm: Confirm = lambda _: True, progress: Progress = silent
) -> Change | None:
    """Score stored posts with a candidate, now and each night, unseen by analysts."""
    with session(settings) as (database, keys):
        profile = _candidate(settings, database, model)
        pipeline = profile.pipeline()
        if (current := versions.find(database, "current")) and current.id == pipeline.version:
            raise FirstlightError(f"version {current.id} is the current one")
        if not confirm(outlook(database, keys, profile)):
            return None
        versions.register(database, pipeline, profile)
        database.set_shadow(model_version=pipeline.version)
        change = _catch_up(database, keys, pipeline, progress)
        rows = database.compare_versions(candidate=pipeline.version)
    return Change(change.version, change.run, change.problems, tuple(Agreement(*r) for r in rows))


def stop_shadow(settings: Settings) -> None:
    with session(settings) as (database, _):
        database.set_shadow(model_version=None)


def _candidate(settings: Settings, database: Database, model: str) -> Profile:
    """A version that an upgrade has changed is built from its settings, and gets a new id."""
    known = {row.id: row for row in database.model_versions()}
    if model in known and not Path(model).exists():
        profile = versions.as_chosen(settings, known[model])
    else:
        promoted = versions.find(database, "promoted")
        if promoted and model != CONFIGURED:
            settings = versions.as_chosen(settings, promoted).settings
        profile = Profile(choosing(settings, model))
    profile.pipeline().try_plain_post(with_image=False)  # or it could not be left in charge
    if missed := drill(database, profile.pipeline()):
        raise FirstlightError(f"with {model}, {missed[0].cause}")
    return profile


def outlook(database: Database, keys: Keyring, profile: Profile) -> Outlook:
    pipeline = profile.pipeline()
    current, kept = versions.find(database, "current"), {t.name for t in pipeline.scorer.targets}
    dropped = tuple(
        t["name"] for t in (current.targets if current else ()) if t["name"] not in kept
    )
    counts = database.rescoring_outlook(model_version=pipeline.version)
    own = {target.name for target in profile.own_scorer.targets} if profile.own_scorer else ()
    usual = (*profile.model.targets, *profile.screener_alone().scorer.targets)
    replaced = (*dict.fromkeys(target.name for target in usual if target.name in own),)
    return Outlook(
        pipeline.version,
        counts.possible,
        counts.text_expired,
        counts.without_consent,
        dropped,
        replaced,
        compare_lanes(database, keys, pipeline),
    )


def _take_over(
    settings: Settings, database: Database, keys: Keyring, pipeline: Pipeline, progress: Progress
) -> Change:
    change = _catch_up(database, keys, pipeline, progress)
    raise_alarms(settings, database)
    return change


def _catch_up(database: Database, keys: Keyring, pipeline: Pipeline, progress: Progress) -> Change:
    run = Run.start(database, "rescoring", pipeline.version)
    total = database.rescoring_outlook(model_version=pipeline.version).possible
    follow(progress, "Re-scoring", rescoring.rescore(database, keys, run, pipeline), total)
    pass_gate(database, run.id)
    tidy(database)
    return Change(pipeline.version, run.id, close_run(database, keys, run.id).problems)
