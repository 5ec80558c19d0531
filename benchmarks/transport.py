"""From a posts file to the inbox through Kafka, beside the client library alone."""

from uuid import uuid4

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from workload import new_study

from firstlight.core.settings import Settings
from firstlight.jobs import ingest, nightly
from firstlight.jobs.accounts import status
from firstlight.jobs.session import session


def sealed(texts, folder, options):
    """Read, check consent, seal, produce, consume, open and store."""
    settings, posts = new_study(folder, texts)
    options.cleanup.enter_context(session(settings))
    run = nightly.start(settings)

    def job():
        ingest.ingest(settings, posts)
        nightly.land(settings, run)
        return status(settings, run).account.states["waiting"]

    return job


def bare_client(texts, folder, options):
    """The same texts, produced with the same settings, and then consumed."""
    servers, topic = {"bootstrap_servers": Settings.load().kafka_servers}, f"bench.{uuid4().hex}"
    with KafkaAdminClient(**servers) as admin:
        admin.create_topics({topic: {"num_partitions": 6, "replication_factor": 1}})
        admin.wait_for_topics([topic])

    def job():
        with KafkaProducer(**servers, acks="all", batch_size=2**18, linger_ms=20) as producer:
            for number, text in enumerate(texts):
                producer.send(topic, text.encode(), b"%d" % (number % 50))
            producer.flush()
        with KafkaConsumer(**servers, auto_offset_reset="earliest") as consumer:
            consumer.assign([TopicPartition(topic, number) for number in range(6)])
            count = 0
            while count < len(texts):
                count += sum(map(len, consumer.poll(200).values()))
        return count

    return job
