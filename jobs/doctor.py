"""Checks that each part a night depends on can be reached."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from firstlight.core.database import open_database
from firstlight.core.errors import FirstlightError
from firstlight.core.home import master_key_path
from firstlight.core.settings import Settings
from firstlight.ingest.topic import open_topic
from firstlight.jobs.session import session
from firstlight.processing.profiles import build_pipeline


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


def _models(settings: Settings) -> str:
    pipeline = build_pipeline(settings)
    pipeline.try_plain_post(with_image=True)
    return f"{settings.profile} profile, version {pipeline.version}, scored a test post and image"


_CHECKS: dict[str, Callable[[Settings], str]] = {
    "database": _database,
    "master key": _master_key,
    "broker": _broker,
    "models": _models,
}
