"""The nightly job. `run_nightly` calls the steps in a row; the DAG gives each its own task."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database, open_database
from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.jobs import cases, drop_folder
from firstlight.jobs.accounts import Account, close_run
from firstlight.jobs.cases import Caseload
from firstlight.jobs.choosing import SHIPPED, choosing
from firstlight.jobs.ingest import open_intake
from firstlight.jobs.quality import check_night
from firstlight.jobs.retention import enforce_retention
from firstlight.jobs.session import Progress, follow, session, silent, tidy
from firstlight.processing import rescoring, versions
from firstlight.processing.pipeline import BATCH_POSTS, Pipeline
from firstlight.processing.profiles import Profile
from firstlight.processing.worker import Worker
from firstlight.review.drill import drill

_NO_OWN_MODELS = {"name_tagger": None, "face_model": None, "transcriber": None}


@dataclass(frozen=True)
class Night(Account):
    cases: Caseload


def run_nightly(
    settings: Settings,
    progress: Progress = silent,
    *,
    retry_failed: bool = False,
    pipeline: Pipeline | None = None,
) -> Night:
    """Collect, land, score, check, open cases. Pass a `pipeline` to keep its models loaded."""
    with open_database(settings):  # keeps an embedded server up between the steps
        run = start(settings, retry_failed=retry_failed, pipeline=pipeline)
        enforce_retention(settings, run)  # first, so that no other step's failure can put it off
        collect(settings, run, progress)
        land(settings, run, progress)
        score(settings, run, progress, pipeline=pipeline)
        rescore(settings, run, progress)
        check_night(settings, run)
        caseload = cases.open_cases(settings, run)
        return Night(**vars(finish(settings, run)), cases=caseload)


def start(
    settings: Settings, *, retry_failed: bool = False, pipeline: Pipeline | None = None
) -> int:
    """Open a run, pinned to the promoted version or else the configured one. Give its number."""
    with session(settings) as (database, _):
        versions.follow_upgrade(settings, database)
        # A promoted version is not built yet: should that fail, posts are still landed first.
        if promoted := versions.find(database, "promoted"):
            version = promoted.id
        else:
            profile = Profile(settings)
            chosen = pipeline or profile.pipeline()
            versions.register(database, chosen, None if pipeline else profile)
            version = chosen.version
        if retry_failed:
            database.retry_failed()
        database.retry_skipped(model_version=version)
        return Run.start(database, "nightly", version).id


def collect(settings: Settings, run: int, progress: Progress = silent) -> None:
    with (
        session(settings) as (database, keys),
        open_intake(settings, database, keys, Run(run)) as intake,
    ):
        follow(progress, "Collecting", drop_folder.collect(settings, intake))
        if not database.reddit_accounts():
            return

        from firstlight.ingest.reddit_source import collect_reddit

        follow(progress, "Reddit", collect_reddit(settings, intake))


def land(settings: Settings, run: int, progress: Progress = silent) -> None:
    """Move the topic into the inbox. Only then are the drop folder's files safe to delete."""
    with session(settings) as (database, keys):
        if settings.kafka_servers:
            from firstlight.ingest.lander import drain
            from firstlight.ingest.topic import open_topic

            with open_topic(settings, keys.deployment) as topic:
                follow(progress, "Landing", drain(topic, database, keys, Run(run)))
        drop_folder.drain(settings, database, keys, Run(run))


def workers_needed(settings: Settings) -> int:
    """One for each full batch in the inbox, up to the most that the settings allow."""
    with open_database(settings) as database:
        return int(min(max(database.backlog() // BATCH_POSTS, 1), settings.max_workers))


def score(
    settings: Settings, run: int, progress: Progress = silent, *, pipeline: Pipeline | None = None
) -> int:
    """Work until the inbox is empty, and give this worker's number of posts.

    Several workers may do so for one run, on any machines. Each ends with the drill.
    """
    with session(settings) as (database, keys), _screener_standing_by(settings, database, keys):
        pipeline = pipeline or versions.in_force(settings, database).pipeline()
        pinned = database.find_run(run=run).model_version
        if pinned != pipeline.version:
            raise FirstlightError(
                f"run {run} is pinned to model version {pinned}, but this worker has "
                f"{pipeline.version}. Give every worker the same release and model settings."
            )
        on_risk = partial(cases.raise_alarms, settings, database)
        worker = Worker(database, keys, Run(run), pipeline, on_risk)
        with closing(worker.work()) as batches:  # so that Ctrl-C hands the lease back
            scored = follow(progress, "Scoring", batches, database.backlog())
        for problem in drill(database, pipeline):
            worker.run.set_aside(problem)
        worker.run.save(database)
        return scored


@contextmanager
def _screener_standing_by(settings: Settings, database: Database, keys: Keyring) -> Iterator[None]:
    """If the night's models cannot run, the shipped ones still find the urgent and prompt posts."""
    try:
        yield
    except FirstlightError:
        with suppress(FirstlightError):  # the first error names the cause
            shipped = Profile(choosing(settings, SHIPPED).model_copy(update=_NO_OWN_MODELS))
            versions.register(database, pipeline := shipped.pipeline(), shipped)
            run = Run(database.check_in_run(model_version=pipeline.version))
            on_risk = partial(cases.raise_alarms, settings, database)
            Worker(database, keys, run, pipeline, on_risk).work_for_lanes()
        raise


def rescore(settings: Settings, run: int, progress: Progress = silent) -> None:
    """Let the promoted and the shadow version catch up with posts that another one scored."""
    with session(settings) as (database, keys):
        for role in ("promoted", "shadow"):
            version = versions.find(database, role)
            if not (version and database.not_scored_by(model_version=version.id, after=0, posts=1)):
                continue
            notes = Run(run)
            try:
                pipeline = versions.rebuild(settings, version).pipeline()
                follow(progress, "Re-scoring", rescoring.rescore(database, keys, notes, pipeline))
            except FirstlightError as error:  # tonight's own scores must still reach the gate
                notes.set_aside(Problem(f"the {role} version", str(error)))
                notes.save(database)


def finish(settings: Settings, run: int) -> Account:
    with session(settings) as (database, keys):
        tidy(database)
        return close_run(database, keys, run, backlog=True)
