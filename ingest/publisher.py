"""Writes sealed messages to Kafka, keyed by participant."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kafka import KafkaProducer

from firstlight.core.database import Database
from firstlight.core.runs import Run
from firstlight.ingest.intake import Deliver, Sealed
from firstlight.ingest.topic import MAX_RECORD_BYTES, Topic


@contextmanager
def open_publisher(topic: Topic, database: Database, run: Run) -> Iterator[Deliver]:
    def publish(batch: Sequence[Sealed]) -> None:
        """Return once every replica has the batch. Its offsets let the lander notice a loss."""
        sent = [producer.send(topic.name, each.message, each.participant.bytes) for each in batch]
        producer.flush()
        ends = {record.partition: record.offset + 1 for record in (each.get() for each in sent)}
        offsets = [
            {"topic_id": topic.id, "topic": topic.name, "partition": partition, "published": end}
            for partition, end in sorted(ends.items())
        ]
        with database.transaction():
            database.note_published(offsets)
            run.save(database)

    with KafkaProducer(
        **topic.client,
        acks="all",
        enable_idempotence=True,
        allow_auto_create_topics=False,
        max_request_size=MAX_RECORD_BYTES,
        batch_size=2**18,
        linger_ms=20,
        max_block_ms=topic.timeout_ms,
        delivery_timeout_ms=2 * topic.timeout_ms,
    ) as producer:
        yield publish
