"""The deployment's Kafka topic: how to reach it, and making it with the right settings."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource
from kafka.errors import KafkaError, TopicAlreadyExistsError

from firstlight.core import messages
from firstlight.core.errors import FirstlightError, OutageError
from firstlight.core.settings import Settings

MAX_RECORD_BYTES = messages.MAX_BYTES + 2**16
_DAY_MS = 86_400_000
# Messages are keyed by participant: compaction would keep one post of each person.
_EXPIRY_BY_TIME = {"cleanup.policy": "delete", "retention.bytes": "-1"}


@dataclass(frozen=True)
class Topic:
    name: str
    id: UUID
    partitions: tuple[int, ...]
    timeout_ms: int
    client: dict[str, Any] = field(repr=False)  # what every Kafka client is given


@contextmanager
def open_topic(settings: Settings, deployment: UUID) -> Iterator[Topic]:
    """The topic, made if it is missing. Whenever the broker fails, the error names it."""
    # By default each deployment has its own topic, so two studies can share a broker.
    name = settings.kafka_topic or f"firstlight.posts.{deployment.hex[:8]}"
    client = _client(settings)
    try:
        with KafkaAdminClient(**client) as admin:
            if name not in admin.list_topics():
                _create(admin, name, settings)
            admin.wait_for_topics([name], client["request_timeout_ms"])
            _check_expiry(admin, name)
            [found] = admin.describe_topics([name])
        partitions = tuple(sorted(each["partition_index"] for each in found["partitions"]))
        yield Topic(
            name, UUID(str(found["topic_id"])), partitions, client["request_timeout_ms"], client
        )
    except KafkaError as error:
        raise OutageError(
            f"the Kafka broker at {settings.kafka_servers} failed, or cannot be reached with "
            f"{settings.kafka_security_protocol}: {error}\n"
            "Nothing is lost: run the same command again when it is back."
        ) from None


def _client(settings: Settings) -> dict[str, Any]:
    timeout_ms = int(settings.kafka_timeout_seconds * 1000)
    client: dict[str, Any] = {
        "bootstrap_servers": (settings.kafka_servers or "").replace(",", " ").split(),
        "client_id": "firstlight",
        "request_timeout_ms": timeout_ms,
        "bootstrap_timeout_ms": timeout_ms,
        "security_protocol": settings.kafka_security_protocol,
    }
    if settings.kafka_security_protocol.endswith("SSL"):
        try:
            client["ssl_context"] = ssl.create_default_context(cafile=settings.kafka_ca_file)
            if settings.kafka_cert_file:
                client["ssl_context"].load_cert_chain(
                    settings.kafka_cert_file, settings.kafka_key_file
                )
        except OSError as error:
            raise FirstlightError(
                f"cannot load FIRSTLIGHT_KAFKA_CA_FILE, _CERT_FILE or _KEY_FILE: {error}"
            ) from None
    if settings.kafka_password:
        client["sasl_mechanism"] = settings.kafka_sasl_mechanism
        client["sasl_plain_username"] = settings.kafka_username
        client["sasl_plain_password"] = settings.kafka_password.get_secret_value()
    return client


def _create(admin: KafkaAdminClient, name: str, settings: Settings) -> None:
    replicas = settings.kafka_replicas or min(3, len(admin.describe_cluster()["brokers"]))
    configs = {
        **_EXPIRY_BY_TIME,
        "retention.ms": str(7 * _DAY_MS),
        "segment.ms": str(_DAY_MS),  # only whole segments expire
        "max.message.bytes": str(MAX_RECORD_BYTES),
        "min.insync.replicas": str(min(2, replicas)),
    }
    options = {"num_partitions": settings.kafka_partitions, "replication_factor": replicas}
    with suppress(TopicAlreadyExistsError):
        admin.create_topics({name: {**options, "configs": configs}})


def _check_expiry(admin: KafkaAdminClient, name: str) -> None:
    described = admin.describe_configs([ConfigResource("topic", name)], config_filter="all")
    for key, wanted in _EXPIRY_BY_TIME.items():
        if (value := described["topic"][name][key]["value"]) != wanted:
            raise FirstlightError(
                f"the Kafka topic {name} has {key}={value}, which would discard posts before they "
                f"are landed. Set it to {wanted}."
            )
