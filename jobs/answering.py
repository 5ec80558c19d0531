"""Results while someone waits: a participant's check-in, and a prediction that is not stored."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from uuid import UUID, uuid5

from firstlight.consent import gate
from firstlight.core import media
from firstlight.core.database import Database
from firstlight.core.errors import BadInputError, FirstlightError, Problem
from firstlight.core.posts import Content
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.core.tables import validated
from firstlight.ingest.posts_file import Post
from firstlight.jobs.choosing import SHIPPED, choosing
from firstlight.jobs.ingest import direct_intake
from firstlight.jobs.session import session
from firstlight.jobs.validation import as_fields
from firstlight.models.own import family_scorers
from firstlight.models.scorer import Scorer
from firstlight.processing import lease, versions
from firstlight.processing.pipeline import Pipeline, Screened
from firstlight.processing.profiles import Profile
from firstlight.processing.worker import Worker
from firstlight.review.opening import open_for_posts

CHECK_IN = "check-in"


@dataclass(frozen=True)
class Loaded:
    """`as_nightly`: these are the night's own models, so their scores are kept."""

    pipeline: Pipeline
    families: dict[str, Scorer]
    as_nightly: bool


@dataclass
class Models:
    """Keeps the models in memory between requests, and follows a promotion.

    It never loads a GPU's model. Under the `gpu` profile it answers with the `cpu` profile's, or
    with the served model, and the post waits for the night unless it is urgent or prompt.
    """

    settings: Settings
    _loaded: Loaded | None = None
    _loading: threading.Lock = field(default_factory=threading.Lock)
    _describing: threading.Lock = field(default_factory=threading.Lock)

    def current(self, database: Database) -> Loaded:
        promoted = versions.find(database, "promoted")
        profile = (
            versions.as_chosen(self.settings, promoted) if promoted else Profile(self.settings)
        )
        settings = profile.settings
        if settings.profile == "gpu" and settings.endpoint_url:
            profile = Profile(settings.model_copy(update={"profile": "cpu", "captioner": None}))
        elif settings.profile == "gpu":
            profile = Profile(choosing(settings, SHIPPED))
        pipeline = profile.pipeline()
        as_nightly = settings.profile == "cpu" and (not promoted or promoted.id == pipeline.version)
        with self._loading:
            if not self._loaded or self._loaded.pipeline.version != pipeline.version:
                pipeline.try_plain_post(with_image=False)
                versions.register(database, pipeline, profile)
                own = profile.settings.own_model
                families = family_scorers(own, settings.base_models) if own else {}
                self._loaded = Loaded(pipeline, families, as_nightly)
            return Loaded(self._loaded.pipeline, self._loaded.families, as_nightly)

    def ready(self) -> Loaded:
        with session(self.settings) as (database, _):
            return self.current(database)

    def turn(self, with_media: bool) -> AbstractContextManager[object]:
        """Media take seconds and much memory, so they go one post at a time. Text never waits."""
        return self._describing if with_media else nullcontext()


def check_in(
    models: Models, participant_id: str, post_id: UUID, text: str, photos: Sequence[bytes] = ()
) -> Screened | None:
    """Keep a post like any other, and score it now. None: it is kept, and has no result yet.

    An urgent or prompt case is opened at once. `cases.escalate` then tells the reviewer.
    """
    names, load = media.in_memory(photos)
    if not text.strip() and not photos:
        raise BadInputError("write something, or add a photo")
    # The writer is here to mend it, so a bad photo stops the post and is not set aside.
    if faults := media.attach(load, names, "your check-in", ["images"]).problems:
        raise BadInputError(f"the photo {faults[0].cause}")
    post_id = uuid5(post_id, text)  # other words from the same form are another check-in
    cells = {"participant_id": participant_id, "post_id": post_id.hex, "platform": CHECK_IN}
    now = datetime.now(UTC).isoformat()
    row = validated(Post, CHECK_IN, {**cells, "created_at": now, "text": text, "media": names})
    if isinstance(row, Problem):
        raise BadInputError(row.cause)
    with session(models.settings) as (database, keys):
        loaded = models.current(database)
        person = keys.participant(participant_id)
        run = Run(database.check_in_run(model_version=loaded.pipeline.version), person)
        intake = direct_intake(database, keys, None, run)
        sum(intake.offer([row], load, donation=False))
        if not intake.delivered:
            raise FirstlightError("your choices do not allow this")
        worker = Worker(database, keys, run, loaded.pipeline)
        with lease.leased(database) as held, models.turn(bool(photos)):
            claims = worker.claim(held, keys.post(participant_id, CHECK_IN, post_id.hex)) or []
            outcomes = worker.screen(claims)
            at_risk = any(isinstance(each, Screened) and each.lane for each in outcomes)
            if loaded.as_nightly or at_risk:  # such a post must not wait for the night
                worker.store(held, claims, outcomes)
        if at_risk:
            open_for_posts(database, models.settings, [person])
        if not claims:  # sent twice, or a worker was quicker
            [verdict] = gate.check(database, [gate.Dated(person, *[row.record.created_at] * 2)])
            if verdict.allows("text"):
                outcomes = loaded.pipeline.process([Content(text)])
    return next((each for each in outcomes if isinstance(each, Screened)), None)


def predict(models: Models, text: str, images: Sequence[bytes] = ()) -> dict[str, Any]:
    """A line as `firstlight score` gives it, with each family's own answer if there are several."""
    names, load = media.in_memory(images)
    attached = media.attach(load, names, "media")
    if attached.problems:
        raise BadInputError(str(attached.problems[0]))
    loaded = models.ready()
    with models.turn(bool(images)):
        [outcome] = loaded.pipeline.process([attached.beside(text)])
    line = as_fields(loaded.pipeline, outcome)
    if loaded.families and line["scores"] and isinstance(outcome, Screened):
        line["families"] = {}
        for family, scorer in loaded.families.items():
            alone = Pipeline(loaded.pipeline.preparer, scorer)
            line["families"][family] = as_fields(alone, alone.rescreen([outcome.post])[0])["scores"]
    return line
