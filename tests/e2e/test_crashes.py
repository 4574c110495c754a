"""Whatever ends the broker, every acknowledged record is there afterwards, once."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import confluent_kafka
import pytest

from tests.e2e.harness.load import Load
from tests.e2e.harness.scale import scaled
from tests.e2e.wire import batches
from tests.e2e.wire.errors import Error
from tools.process import wait_until

# Small enough that some kills land on a roll.
SMALL_SEGMENTS = {"segment.bytes": "1048576"}


@pytest.mark.timeout(scaled(300, 3600))
def test_kill_9_under_load(new_broker):
    broker = new_broker().start()
    load = Load(broker, configs=SMALL_SEGMENTS)
    source = random.Random(1)
    for _ in range(scaled(4, 200)):
        with load.running(records=source.randint(1, 4000)):
            broker.kill()
        broker.start()
    load.check()


@pytest.mark.millrace_only
@pytest.mark.layouts("tap4", "sockets4")
def test_a_crash_is_recovered_with_another_number_of_shards(new_broker):
    broker = new_broker().start()
    load = Load(broker, configs=SMALL_SEGMENTS)
    for shards in (1, 4, 2):
        with load.running(records=2000):
            broker.kill()
        broker.node.runtime |= {"shards": shards}
        assert len(broker.start().status()["shards"]) == shards
    load.check()


def test_sigterm_under_load_leaves_whole_segments(new_broker):
    broker = new_broker().start()
    load = Load(broker, configs=SMALL_SEGMENTS)
    with load.running(records=3000):
        broker.stop()

    stored = {
        (partition, record.offset, record.value)
        for partition in range(load.partitions)
        for batch in batches.read_segments(broker.data_folder, load.topic.name, partition)
        for record in batch.records
    }
    assert all(stored.issuperset(producer.acknowledged) for producer in load.producers)
    broker.start()
    load.check()


def test_topics_made_and_deleted_just_before_a_crash_stay_so(new_broker):
    broker = new_broker().start()
    client = broker.connect()
    deleted, replaced = client.create_topic(), client.create_topic()
    for topic in (deleted, replaced):
        client.append(topic, b"old", b"older")
        client.delete_topic(topic)
    replacement = client.create_topic(name=replaced.name)
    client.append(replacement, b"new")
    broker.kill()

    client = broker.start().connect()
    client.await_leadership(replacement)
    assert client.read_values(replacement) == [b"new"]
    assert client.describe(deleted.name).error_code == Error.UNKNOWN_TOPIC_OR_PARTITION


def send_until(stopping, bootstrap, topic, reports):
    """Returns how many numbered records it sent."""
    patience = {"reconnect.backoff.max.ms": 200, "socket.connection.setup.timeout.ms": 1000}
    # A killed DPDK port sends no reset, so only this timeout tells the client that it has gone.
    patience |= {"socket.timeout.ms": 2000, "request.timeout.ms": 2000}
    settings = {"bootstrap.servers": bootstrap, "enable.idempotence": True, "log_level": 0}
    settings["on_delivery"] = lambda error, _: reports.append(error)
    producer = confluent_kafka.Producer(settings | patience)
    count = 0
    while not stopping.is_set():
        if len(producer) < 1000:
            producer.produce(topic.name, b"%d" % count, partition=0)
            count += 1
        producer.poll(0 if len(producer) < 1000 else 0.01)
    assert producer.flush(120) == 0
    return count


@pytest.mark.layouts("tap2", "sockets1")
def test_a_stock_producer_carries_on_through_crashes(new_broker):
    broker = new_broker().start()
    topic = broker.connect().create_topic()
    stopping, reports = threading.Event(), []
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(send_until, stopping, broker.bootstrap, topic, reports)
        try:
            for _ in range(2):
                goal = len(reports) + 3000
                wait_until(lambda goal=goal: len(reports) >= goal, "deliveries")
                broker.kill()
                broker.start()
        finally:
            stopping.set()
    assert reports == [None] * sent.result()
    client = broker.connect()
    client.await_leadership(topic)
    assert client.read_values(topic) == [b"%d" % number for number in range(sent.result())]
