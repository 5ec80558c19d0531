import time

import numpy as np
import pytest
from broker import self_signed
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from PIL import Image
from study import outcomes, person, post

from firstlight.core.errors import FirstlightError
from firstlight.ingest import lander
from firstlight.jobs import nightly
from firstlight.jobs.ingest import ingest

IN_KAFKA, SCORED = ("waiting", "in Kafka"), ("scored", "")


@pytest.fixture
def study(study):
    study.enrol(person("ana"), person("ben"))
    return study


@pytest.fixture
def admin(broker):
    with KafkaAdminClient(bootstrap_servers=broker.servers) as admin:
        yield admin


def records(study, count):
    settings = study.settings
    with KafkaConsumer(bootstrap_servers=settings.kafka_servers, consumer_timeout_ms=20_000) as c:
        c.assign(
            [TopicPartition(settings.kafka_topic, n) for n in range(settings.kafka_partitions)]
        )
        c.seek_to_beginning()
        return [next(c) for _ in range(count)]


def test_posts_cross_the_broker_sealed_and_are_scored_once(kafka_study, broker):
    study = kafka_study
    rows = [post(who, "a MARKER word") for who in ("ana", "ana", "ben", "nobody")]
    refused = {("refused", "not enrolled"): 1}
    assert outcomes(study.ingest(*rows)) == study.account() == {IN_KAFKA: 3} | refused
    assert len({record.key for record in records(study, 3)}) == 2
    segments = [
        path.read_bytes()
        for path in broker.folder.glob(f"data/{study.settings.kafka_topic}-*/*.log")
    ]
    assert sum(segment.count(b"FL\x01") for segment in segments) >= 3
    assert not any(b"MARKER" in segment for segment in segments)

    assert outcomes(study.run()) == {SCORED: 3}
    assert outcomes(study.run()) == {}
    study.ingest(*rows[:3])
    assert outcomes(study.run()) == {("duplicate", ""): 3}
    assert study.account() == {SCORED: 3, ("duplicate", ""): 3} | refused


def test_a_withdrawal_stops_a_post_that_is_in_the_topic(kafka_study):
    kafka_study.ingest(post("ana"), post("ben"))
    kafka_study.withdraw("ana")
    assert outcomes(kafka_study.run()) == {SCORED: 1, ("refused", "withdrawn"): 1}
    assert kafka_study.owner("select count(*) from revisions") == [(1,)]


def test_a_post_of_several_megabytes_gets_through(kafka_study):
    study = kafka_study
    noise = np.random.default_rng(0).integers(0, 256, (1200, 1200, 3), np.uint8)
    Image.fromarray(noise).save(study.folder / "noise.bmp")
    study.ingest(post(media=["noise.bmp"] * 8))
    nightly.land(study.settings, nightly.start(study.settings))
    assert study.owner("select length(message) > 6e6 from inbox") == [(True,)]


def test_a_bad_message_is_set_aside_with_its_offset(kafka_study, broker):
    study = kafka_study.using(kafka_partitions=1)
    study.ingest(post())
    [good] = records(study, 1)
    with KafkaProducer(bootstrap_servers=broker.servers) as producer:
        for value in (
            b"plain words",
            None,
            good.value[:-1],
            b"FL\x01" + bytes(60),
            b"FL\x09" + bytes(60),
        ):
            producer.send(good.topic, value, b"key").get()
    study.ingest(post())

    account = study.run()
    assert outcomes(account) == study.account() == {SCORED: 2, ("failed", "bad message"): 5}
    assert account.problems[0].place == f"Kafka topic {good.topic}, partition 0, offset 1"
    causes = ["not a sealed", "not a sealed", "altered", "does not hold", "format 9"]
    assert all(cause in p.cause for cause, p in zip(causes, account.problems, strict=True))
    assert not study.run().problems


def test_a_crash_while_landing_loses_and_repeats_nothing(kafka_study, monkeypatch):
    def land_then_crash(*arguments):
        land(*arguments)
        raise KeyboardInterrupt

    kafka_study.ingest(post(), post("ben"))
    land = lander.land
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(lander, "land", land_then_crash)
        kafka_study.run()
    assert kafka_study.account() == {IN_KAFKA: 2}
    kafka_study.run()
    assert kafka_study.account() == {SCORED: 2}


def test_messages_that_expired_unread_are_a_loud_failure(kafka_study, admin):
    study = kafka_study.using(kafka_partitions=1)
    study.ingest(post(), post(), post())
    admin.delete_records({TopicPartition(study.settings.kafka_topic, 0): 2})

    account = study.run()
    assert outcomes(account) == study.account() == {SCORED: 1, ("failed", "lost in Kafka"): 2}
    assert "2 messages expired" in account.problems[0].cause


def test_a_topic_made_anew_is_read_from_its_start(kafka_study, admin):
    study = kafka_study.using(kafka_partitions=1)
    study.ingest(post())
    study.run()
    study.ingest(post())
    admin.delete_topics([study.settings.kafka_topic])
    while study.settings.kafka_topic in admin.list_topics():
        time.sleep(0.1)
    study.ingest(post(), post(), post())

    assert "1 messages were deleted with the topic" in study.run().problems[0].cause
    assert study.account() == {SCORED: 4, ("failed", "lost in Kafka"): 1}


def test_a_log_that_was_cut_back_is_replayed_and_the_loss_is_counted(kafka_study):
    study = kafka_study.using(kafka_partitions=1)
    study.ingest(post(), post())
    study.owner("update kafka_offsets set published = 5")
    assert outcomes(study.run()) == {SCORED: 2, ("failed", "lost in Kafka"): 3}


def test_a_compacted_topic_is_refused(kafka_study, admin):
    name = kafka_study.settings.kafka_topic
    admin.create_topics({name: {"configs": {"cleanup.policy": "compact"}}}, wait_for_metadata=True)
    with pytest.raises(FirstlightError, match=r"cleanup\.policy=compact"):
        kafka_study.ingest(post())


def test_tls_and_sasl_need_the_right_certificate_and_password(kafka_study, broker):
    secure = kafka_study.using(
        kafka_servers=broker.secure_servers,
        kafka_security_protocol="SASL_SSL",
        kafka_sasl_mechanism="PLAIN",
        kafka_ca_file=broker.ca_file,
        kafka_username=broker.username,
        kafka_password=broker.password,
    )
    secure.ingest(post())
    assert outcomes(secure.run()) == {SCORED: 1}

    self_signed(secure.folder / "other.pem")
    for wrong in ({"kafka_password": "guess"}, {"kafka_ca_file": secure.folder / "other.pem"}):
        with pytest.raises(FirstlightError, match=f"Kafka broker at {broker.secure_servers}"):
            secure.using(kafka_timeout_seconds=2, **wrong).ingest(post())


def test_with_the_broker_down_the_error_names_it_and_nothing_is_lost(kafka_study, broker):
    study, impatient = kafka_study, kafka_study.using(kafka_timeout_seconds=2)
    study.ingest(post())
    later = study.posts(post(), post())
    broker.stop()
    try:
        for result in (impatient.command("ingest", later), impatient.command("run")):
            assert result.returncode == 1
            assert result.stderr.startswith(f"Error: the Kafka broker at {broker.servers}")
    finally:
        broker.start()
    assert study.command("ingest", later).returncode == 0
    study.run()
    assert study.account() == {SCORED: 3}


def test_a_broker_that_stops_during_a_file_loses_nothing(kafka_study, broker, monkeypatch):
    monkeypatch.setattr("firstlight.ingest.intake.BATCH_ROWS", 500)

    def stop_after_a_batch(step, done, total):
        if done:
            broker.stop()

    study = kafka_study
    path = study.posts(*(post() for _ in range(600)))
    try:
        with pytest.raises(FirstlightError, match="the Kafka broker"):
            ingest(study.using(kafka_timeout_seconds=3).settings, path, progress=stop_after_a_batch)
    finally:
        broker.start()
    assert study.account() == {IN_KAFKA: 500}
    ingest(study.settings, path)
    nightly.land(study.settings, nightly.start(study.settings))
    assert study.account() == {("waiting", ""): 600, ("duplicate", ""): 500}
