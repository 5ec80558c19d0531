"""Checks that each part a night depends on can be reached."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from firstlight.core.database import open_database
from firstlight.core.errors import FirstlightError
from firstlight.core.home import master_key_path
from firstlight.core.settings import Settings
from firstlight.ingest.topic import open_topic
from firstlight.jobs.session import session
from firstlight.processing import versions
from firstlight.processing.profiles import Profile
from firstlight.review.drill import STATEMENTS, drill


@dataclass(frozen=True)
class Check:
    part: str
    ok: bool
    finding: str


def examine(settings: Settings) -> Iterator[Check]:
    for part, check in _CHECKS.items():
        try:
            yield Check(part, True, check(settings))
        except FirstlightError as error:
            yield Check(part, False, str(error))


def _database(settings: Settings) -> str:
    with open_database(settings) as database:
        info = database.connection.info
        place = f"at {info.host}" if settings.database_url else f"embedded in {settings.home}"
        return f"PostgreSQL {info.server_version // 10_000}, {place}, migrated"


def _master_key(settings: Settings) -> str:
    with session(settings):
        return f"{master_key_path(settings)} fits the database; keep a copy elsewhere"


def _broker(settings: Settings) -> str:
    if not settings.kafka_servers:
        return "none is set: posts go straight to the inbox"
    with session(settings) as (_, keys), open_topic(settings, keys.deployment) as topic:
        return f"{settings.kafka_servers}, topic {topic.name}, {len(topic.partitions)} partitions"


def _on_call(settings: Settings) -> str:
    if settings.on_call_urls or settings.notify_urls:
        return "an urgent case is sent to " + (
            "the reviewer" if settings.on_call_urls else "operators"
        )
    unset = "nobody is told of an urgent case: set FIRSTLIGHT_ON_CALL_URLS"
    with open_database(settings) as database:
        if database.anyone_reviewed():
            raise FirstlightError(unset)
    return f"{unset} before anyone grants `review`"


def _profile(settings: Settings) -> Profile:
    """The models that the night would use. With the database down, those of the settings."""
    with ExitStack() as stack:
        try:
            database = stack.enter_context(open_database(settings))
        except FirstlightError:
            return Profile(settings)
        return versions.in_force(settings, database)


def _memory(settings: Settings) -> str:
    placement = _profile(settings).placement
    if placement is None:
        return "the cpu profile uses no GPU"

    from firstlight.models.placement import cards, check_fit

    return check_fit(placement.bases, placement.mirror, cards(placement.device))


def _models(settings: Settings) -> str:
    profile = _profile(settings)
    # A check must not start a download of 100 GB, nor take the card from a running worker.
    if profile.local_model:
        return "not loaded: `firstlight score` on a small file downloads and tries them"
    pipeline = profile.pipeline()
    pipeline.try_plain_post(with_image=profile.placement is None)
    return f"version {pipeline.version} scored a test post"


def _lanes(settings: Settings) -> str:
    profile = _profile(settings)
    pipeline = profile.screener_alone() if profile.local_model else profile.pipeline()
    with open_database(settings) as database:
        missed = drill(database, pipeline)
    if missed:
        raise FirstlightError(missed[0].cause)
    return f"each of {len(STATEMENTS)} test statements would open its case"


_CHECKS: dict[str, Callable[[Settings], str]] = {
    "database": _database,
    "master key": _master_key,
    "broker": _broker,
    "on call": _on_call,
    "GPU memory": _memory,
    "models": _models,
    "lanes": _lanes,
}
