"""Records leave by age, by size, by request and with their topic, and the disk gets the space."""

import os
import time

import pytest

from tests.e2e.wire import requests
from tests.e2e.wire.batches import Record
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tests.e2e.wire.requests import MIB
from tools.process import wait_until

HOUR_MS = 3_600_000
SETTINGS = {"log.retention.check.interval.ms": 50, "log.segment.delete.delay.ms": 0}


@pytest.fixture
def broker(new_broker):
    return new_broker(SETTINGS).start()


def segments(broker, topic):
    return sorted(int(path.stem) for path in broker.data_folder.glob(f"{topic.name}-0/*.log"))


def await_start(client, topic, offset):
    wait_until(lambda: client.list_offset(topic, requests.EARLIEST).offset == offset, "the start")
    assert client.fetch(topic, offset - 1).error_code == Error.OFFSET_OUT_OF_RANGE


def fill(client, topic, segment_count):
    """Two of these batches fit in a segment of 1 MiB."""
    for _ in range(2 * segment_count):
        client.append(topic, os.urandom(400_000))


def test_by_age(broker, client):
    topic = client.create_topic(configs={"retention.ms": str(HOUR_MS), "segment.ms": "1000"})
    now = int(time.time() * 1000)
    for age in 3 * HOUR_MS, 2 * HOUR_MS, 60_000, 0:
        client.append(topic, Record(b"value", timestamp=now - age))

    await_start(client, topic, 2)
    wait_until(lambda: segments(broker, topic) == [2, 3], "the old segments to go")


def test_an_expired_log_becomes_empty_and_keeps_its_offsets(broker, client):
    topic = client.create_topic(configs={"retention.ms": "1000"})
    client.append(topic, b"a", b"b")
    await_start(client, topic, 2)

    broker.restart()
    client = broker.connect()
    client.await_leadership(topic)
    assert client.append(topic, Record(b"c", timestamp=int(time.time() * 1000))) == 2


def test_by_size(broker, client):
    topic = client.create_topic(configs={"retention.bytes": "1500000", "segment.bytes": str(MIB)})
    fill(client, topic, 5)

    await_start(client, topic, 6)
    wait_until(lambda: segments(broker, topic) == [6, 8], "the old segments to go")


def test_deleted_records_stay_deleted_after_a_kill(broker, client):
    topic = client.create_topic(configs={"segment.bytes": str(MIB)})
    fill(client, topic, 3)
    wanted = {"name": topic.name, "partitions": [{"partition_index": 0, "offset": 3}]}
    response = client.ask("DeleteRecords", {"topics": [wanted], "timeout_ms": 60_000})
    assert only(only(response.topics).partitions).low_watermark == 3

    broker.kill()
    client = broker.start().connect()
    client.await_leadership(topic)
    assert client.list_offset(topic, requests.EARLIEST).offset == 3
    wait_until(lambda: segments(broker, topic) == [2, 4], "the first segment to go")


@pytest.mark.millrace_only
@pytest.mark.parametrize("killed", [False, True])
def test_a_deleted_topic_leaves_no_file(broker, client, killed):
    topic = client.create_topic(20, {"segment.bytes": str(MIB)})
    fill(client, topic, 2)
    client.ask("DeleteTopics", requests.delete_topics(topic.name))
    if killed:
        broker.kill()
        broker.start()

    wait_until(lambda: broker.status()["cluster"]["topics_being_deleted"] == 0, "the deletion")
    wait_until(
        lambda: (
            not any(name.endswith(".log") for *_, n in os.walk(broker.data_folder) for name in n)
        ),
        "the segments to go",
    )


@pytest.mark.millrace_only
def test_a_folder_that_is_not_recognised_is_left_alone(broker, client):
    topic = client.create_topic()
    stray = broker.data_folder / "stray-0" / f"{0:020}.log"
    stray.parent.mkdir()
    stray.write_bytes(b"somebody's")
    client.delete_topic(topic)
    broker.restart()

    wait_until(lambda: broker.status()["cluster"]["topics_being_deleted"] == 0, "the deletion")
    assert stray.read_bytes() == b"somebody's"
