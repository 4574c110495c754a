"""Produce, with batches that are good. The bad ones are in test_bad_batches.py."""

import random
import time

import pytest
import snappy
import zstandard

from tests.e2e.wire import batches, requests
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.batches import BASE_TIME, Record
from tests.e2e.wire.client import only, produced
from tests.e2e.wire.compression import CODECS, XERIAL_HEADER, xerial_snappy
from tests.e2e.wire.errors import Error
from tests.e2e.wire.requests import Topic
from tools.process import wait_until

ONE = batches.build(b"one")
VARIED = [
    Record(b"value", b"key", ((b"name", b"first"), (b"name", None), (b"", b""))),
    Record(None, b"tombstone", timestamp=BASE_TIME + 5),
    Record(b"", b"", timestamp=BASE_TIME - 5),
    Record(random.Random(1).randbytes(100_000) + bytes(100_000)),
]


@each_version("Produce")
@pytest.mark.parametrize("acks", [1, -1])
def test_offsets_count_records(client, topic, version, acks):
    for expected_offset in (0, 2):
        result = client.produce(topic, batches.build(b"a", b"b"), version=version, acks=acks)
        assert (result.error_code, result.base_offset) == (Error.NONE, expected_offset)
        assert result.log_append_time_ms == -1
        assert version < 5 or result.log_start_offset == 0
        assert version < 8 or (result.record_errors, result.error_message) == ([], None)
    assert client.read_values(topic) == [b"a", b"b", b"a", b"b"]


@each_version("Produce")
def test_acks_0_gets_no_reply(client, topic, version):
    client.send("Produce", version, requests.produce(topic, {0: ONE}, acks=0))
    wait_until(lambda: client.end_offset(topic) == 1, "the record")


@pytest.mark.parametrize("partitions", [{7: ONE}, {0: ONE[:-1] + b"?"}], ids=["unknown", "damaged"])
def test_a_failure_under_acks_0_closes_the_connection(client, topic, partitions):
    client.send("Produce", 9, requests.produce(topic, partitions, acks=0))
    assert client.closes_without_reply()


@each_version("Produce")
def test_other_acks_are_refused(client, topic, version):
    for acks in (2, -2):
        result = client.produce(topic, ONE, version=version, acks=acks)
        assert (result.error_code, result.base_offset) == (Error.INVALID_REQUIRED_ACKS, -1)
    assert client.end_offset(topic) == 0


@each_version("Produce")
def test_an_unknown_topic_is_refused_and_not_created(client, version):
    unknown = Topic()
    expected = Error.UNKNOWN_TOPIC_ID if version >= 13 else Error.UNKNOWN_TOPIC_OR_PARTITION
    result = client.produce(unknown, ONE, version=version)
    assert (result.error_code, result.base_offset) == (expected, -1)
    client.create_topic(name=unknown.name)


@each_version("Produce")
def test_each_partition_succeeds_or_fails_alone(client, version):
    topic = client.create_topic(partitions=3)
    body = requests.produce(topic, {0: ONE, 1: ONE[:-1] + b"?", 2: ONE, 3: ONE, -1: ONE})
    results = produced(client.ask("Produce", body, version))
    assert {index: result.error_code for index, result in results.items()} == {
        0: Error.NONE,
        1: Error.CORRUPT_MESSAGE,
        2: Error.NONE,
        3: Error.UNKNOWN_TOPIC_OR_PARTITION,
        -1: Error.UNKNOWN_TOPIC_OR_PARTITION,
    }
    assert [client.end_offset(topic, partition) for partition in range(3)] == [1, 0, 1]


def test_one_request_reaches_many_topics_and_partitions(client):
    topics = [client.create_topic(partitions=20) for _ in range(3)]
    values = {(t, index): f"{t.name} {index}".encode() for t in topics for index in range(20)}
    bodies = [
        requests.produce(topic, {index: batches.build(values[topic, index]) for index in range(20)})
        for topic in topics
    ]
    merged = bodies[0] | {"topic_data": [only(body["topic_data"]) for body in bodies]}
    responses = client.ask("Produce", merged).responses
    assert [r.error_code for topic in responses for r in topic.partition_responses] == [0] * 60
    for (topic, index), value in values.items():
        assert client.read_values(topic, index) == [value]


def test_the_broker_stamps_the_offset_and_leader_epoch_and_nothing_else(client, topic):
    client.append(topic, b"first")
    sent = batches.build(*VARIED, leader_epoch=77)
    assert client.produce(topic, sent).error_code == Error.NONE
    original, stored = only(batches.parse(sent)), only(client.read_batches(topic, offset=1))
    assert stored.header == original.header._replace(base_offset=1, leader_epoch=0)
    assert stored.payload == original.payload


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("stated", [-1, BASE_TIME + 999], ids=["none", "too late"])
def test_a_wrong_max_timestamp_is_recomputed(client, topic, codec, stated):
    client.append(topic, *VARIED, codec=codec, max_timestamp=stated)
    stored = only(client.read_batches(topic))
    assert (stored.header.max_timestamp, stored.codec) == (BASE_TIME + 5, codec)
    assert stored.records == VARIED


def zstd_without_content_size(data):
    return zstandard.ZstdCompressor(write_content_size=False).compress(data)


@pytest.mark.parametrize(
    ("codec", "compress"),
    [
        ("snappy", snappy.compress),
        ("snappy", lambda data: xerial_snappy(data, block_size=7)),
        ("zstd", zstd_without_content_size),
    ],
    ids=["raw snappy", "tiny snappy blocks", "zstd as Java writes it"],
)
def test_each_framing_of_a_codec_is_accepted(client, topic, codec, compress):
    client.append(topic, *VARIED, codec=codec, compress=compress)
    assert only(client.read_batches(topic)).records == VARIED


@each_version("Produce")
def test_zstd_needs_version_7(client, topic, version):
    result = client.produce(topic, batches.build(b"value", codec="zstd"), version=version)
    assert result.error_code == (Error.NONE if version >= 7 else Error.UNSUPPORTED_COMPRESSION_TYPE)


@pytest.mark.parametrize("target", CODECS)
def test_a_topic_with_a_codec_of_its_own_recompresses(client, target):
    configs = {"compression.type": "uncompressed" if target == "none" else target}
    topic = client.create_topic(configs=configs)
    for codec in CODECS:
        client.append(topic, *VARIED, codec=codec)
    stored = client.read_batches(topic)
    assert [(batch.codec, batch.records) for batch in stored] == [(target, VARIED)] * len(CODECS)
    assert target != "snappy" or all(batch.payload.startswith(XERIAL_HEADER) for batch in stored)


@pytest.mark.parametrize("codec", ["none", "lz4"])
def test_log_append_time_is_the_broker_s_clock(client, codec):
    topic = client.create_topic(configs={"message.timestamp.type": "LogAppendTime"})
    before_ms = time.time() * 1000
    result = client.produce(topic, batches.build(b"value", codec=codec))
    # A broker may read a coarse clock, once for many requests.
    assert before_ms - 1000 <= result.log_append_time_ms <= time.time() * 1000 + 1000
    header = only(client.read_batches(topic)).header
    assert header.attributes & batches.LOG_APPEND_TIME
    assert header.max_timestamp == result.log_append_time_ms


def test_a_batch_may_be_exactly_as_large_as_the_limit(client):
    largest = batches.build(bytes(900_000))
    topic = client.create_topic(configs={"max.message.bytes": str(len(largest))})
    assert client.produce(topic, largest).error_code == Error.NONE
    too_large = client.produce(topic, batches.build(bytes(900_001)))
    assert too_large.error_code == Error.MESSAGE_TOO_LARGE
    assert client.end_offset(topic) == 1


def test_a_batch_of_many_megabytes_comes_back_whole(client):
    topic = client.create_topic(configs={"max.message.bytes": str(32 * requests.MIB)})
    value = random.Random(2).randbytes(12 * requests.MIB)
    client.append(topic, value)
    assert client.read_values(topic) == [value]
