"""Reads the topic into the inbox. Messages and their offsets are stored in one transaction."""

import time
from collections.abc import Iterator
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaTimeoutError

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.errors import Problem
from firstlight.core.runs import Run
from firstlight.ingest.landing import land
from firstlight.ingest.topic import Topic


def drain(topic: Topic, database: Database, keys: Keyring, run: Run) -> Iterator[int]:
    """Land all that the topic holds now, yielding the size of each batch.

    There is no consumer group: the offsets in Postgres are the only ones.
    """
    database.become_lander()
    with KafkaConsumer(
        **topic.client,
        enable_auto_commit=False,
        auto_offset_reset="none",
        allow_auto_create_topics=False,
        fetch_max_wait_ms=100,
        max_poll_records=2000,
    ) as consumer:
        ends = _seek(consumer, topic, database, run)
        heard = time.monotonic()
        while ends:
            polled = consumer.poll(timeout_ms=200)
            if not polled:
                if time.monotonic() - heard > topic.timeout_ms / 1000:
                    raise KafkaTimeoutError("it stopped sending messages")
                continue
            reached = {partition: records[-1].offset + 1 for partition, records in polled.items()}
            messages = [
                (f"{_place(topic, record.partition)}, offset {record.offset}", record.value or b"")
                for records in polled.values()
                for record in records
            ]
            with database.transaction():
                land(database, keys, run, messages)
                database.note_landed(
                    [
                        {"topic_id": topic.id, "partition": partition.partition, "landed": offset}
                        for partition, offset in sorted(reached.items())
                    ]
                )
            ends = {
                partition: end for partition, end in ends.items() if reached.get(partition, 0) < end
            }
            heard = time.monotonic()
            yield len(messages)


def _place(topic: Topic, partition: int) -> str:
    return f"Kafka topic {topic.name}, partition {partition}"


def _seek(consumer: KafkaConsumer, topic: Topic, database: Database, run: Run) -> dict[Any, int]:
    """Go to the stored offsets, account for any gap, and give the end of each unread partition."""
    database.note_published(
        [
            {"topic_id": topic.id, "topic": topic.name, "partition": number, "published": 0}
            for number in topic.partitions
        ]
    )
    stored = database.offsets(topic=topic.name)  # before the broker's, which can only be later
    partitions = [TopicPartition(topic.name, number) for number in topic.partitions]
    consumer.assign(partitions)
    firsts = consumer.beginning_offsets(partitions, topic.timeout_ms)
    ends = consumer.end_offsets(partitions, topic.timeout_ms)
    unread = {}
    for row in stored:
        if row.topic_id != topic.id:
            lost = row.published - row.landed
            _record_gap(
                database, run, topic, row, lost, "were deleted with the topic", row.published
            )
            continue
        partition = TopicPartition(topic.name, row.partition)
        first, end, start = firsts[partition], ends[partition], row.landed
        if end < row.published:
            # The log was cut back, so its offsets may have been used twice. A replay is harmless.
            lost, start = row.published - max(end, row.landed), first
            _record_gap(database, run, topic, row, lost, "were lost by the broker", start, end)
        elif start < first:
            lost, start = first - start, first
            _record_gap(database, run, topic, row, lost, "expired or were deleted", start, end)
        consumer.seek(partition, start)
        if start < end:
            unread[partition] = end
    return unread


def _record_gap(
    database: Database,
    run: Run,
    topic: Topic,
    row: Any,
    lost: int,
    fate: str,
    start: int,
    end: int = 0,
) -> None:
    if lost:
        run.turn_away("failed", "lost in Kafka", lost)
        cause = f"{lost} messages {fate} before they were landed; ingest their files again"
        run.set_aside(Problem(f"{_place(topic, row.partition)}, from offset {row.landed}", cause))
    with database.transaction():
        if lost:  # so that the drop folder's files are offered again, and not deleted
            database.forget_collected(fingerprint=None)
        database.reset_offsets(
            topic_id=row.topic_id, partition=row.partition, landed=start, published=max(start, end)
        )
        run.save(database)
