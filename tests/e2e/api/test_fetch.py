"""Fetch: what it returns, its limits, and long polls."""

import time

import pytest

from tests.e2e.wire import batches, requests
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.client import fetched, values_in
from tests.e2e.wire.errors import Error
from tests.e2e.wire.requests import Topic

READ_COMMITTED = 1
# Longer than a connection's patience, so a test that passes was woken and did not time out.
FOREVER_MS = 600_000


def assert_failed(result, error):
    """Several clients break on null records, although the schema allows them."""
    assert (Error(result.error_code), result.records) == (error, b"")
    assert (result.high_watermark, result.last_stable_offset) == (-1, -1)


@each_version("Fetch")
def test_returns_the_records_and_the_log_s_bounds(client, topic, version):
    client.append(topic, b"a", b"b")
    client.append(topic, b"c")
    result = client.fetch(topic, version=version)
    assert values_in(result) == [b"a", b"b", b"c"]
    assert [batch.header.leader_epoch for batch in batches.parse(result.records)] == [0, 0]
    assert (result.high_watermark, result.last_stable_offset) == (3, 3)
    assert result.aborted_transactions is None
    assert version < 5 or result.log_start_offset == 0
    assert version < 11 or result.preferred_read_replica == -1


@each_version("Fetch")
def test_read_committed_has_an_empty_list_of_aborted_transactions(client, topic, version):
    client.append(topic, b"a")
    result = client.fetch(topic, version=version, isolation_level=READ_COMMITTED)
    assert (values_in(result), result.aborted_transactions) == ([b"a"], [])


@each_version("Fetch")
def test_an_empty_partition_has_empty_records(client, topic, version):
    result = client.fetch(topic, version=version)
    assert (result.error_code, result.records, result.high_watermark) == (Error.NONE, b"", 0)


@each_version("Fetch")
def test_errors_are_answered_without_waiting(client, topic, version):
    def fetch(topic, **options):
        return client.fetch(topic, version=version, max_wait_ms=FOREVER_MS, **options)

    client.append(topic, b"a")
    unknown_topic = Error.UNKNOWN_TOPIC_ID if version >= 13 else Error.UNKNOWN_TOPIC_OR_PARTITION
    assert_failed(fetch(Topic()), unknown_topic)
    assert_failed(fetch(topic, partition=1), Error.UNKNOWN_TOPIC_OR_PARTITION)
    assert_failed(fetch(topic, partition=-1), Error.UNKNOWN_TOPIC_OR_PARTITION)
    assert_failed(fetch(topic, offset=2), Error.OFFSET_OUT_OF_RANGE)
    assert_failed(fetch(topic, offset=-1), Error.OFFSET_OUT_OF_RANGE)


@each_version("Fetch")
def test_an_offset_inside_a_batch_returns_the_whole_batch(client, topic, version):
    client.append(topic, b"a", b"b")
    client.append(topic, b"c", b"d")
    assert values_in(client.fetch(topic, 1, version=version)) == [b"a", b"b", b"c", b"d"]
    assert values_in(client.fetch(topic, 3, version=version)) == [b"c", b"d"]


@each_version("Fetch")
def test_the_first_batch_is_returned_whatever_the_limits(client, version):
    topic = client.create_topic(partitions=4)
    for partition in (1, 2, 3):
        client.append(topic, b"first", partition=partition)
        client.append(topic, b"second", partition=partition)
    body = requests.fetch(topic, {0: 0, 2: 0, 1: 0, 3: 0}, partition_max_bytes=1, max_bytes=1)
    results = fetched(client.ask("Fetch", body, version))
    values = [(index, values_in(result)) for index, result in results.items()]
    assert values == [(0, []), (2, [b"first"]), (1, []), (3, [])]
    assert [results[index].high_watermark for index in range(4)] == [0, 2, 2, 2]


def test_byte_limits_hold_for_each_partition_and_in_total(client):
    topic = client.create_topic(partitions=4)
    batch = batches.build(bytes(1000))
    for _ in range(5):
        client.ask("Produce", requests.produce(topic, dict.fromkeys(range(4), batch)))
    limits = {"partition_max_bytes": 3 * len(batch), "max_bytes": 7 * len(batch)}
    body = requests.fetch(topic, dict.fromkeys(range(4), 0), **limits)
    results = fetched(client.ask("Fetch", body))
    assert [len(result.records) / len(batch) for result in results.values()] == [3, 3, 1, 0]


@pytest.mark.millrace_only
def test_a_reply_that_is_nearly_full_does_not_try_every_partition(broker, client):
    topic = client.create_topic(partitions=40)
    batch = batches.build(bytes(1000))
    client.ask("Produce", requests.produce(topic, dict.fromkeys(range(40), batch)))
    before = broker.counter("storage", "tail_reads")
    body = requests.fetch(topic, dict.fromkeys(range(40), 0), max_bytes=2 * len(batch) + 500)
    results = fetched(client.ask("Fetch", body))
    assert [len(result.records) / len(batch) for result in results.values()] == [1, 1] + [0] * 38
    assert broker.counter("storage", "tail_reads") - before == 2 + 4


def test_reads_across_segments(client):
    topic = client.create_topic(configs={"segment.bytes": "1048576"})
    values = [bytes([index]) * 300_000 for index in range(12)]
    for value in values:
        client.append(topic, value)
    assert client.read_values(topic) == values
    for offset, value in enumerate(values):
        assert values_in(client.fetch(topic, offset, partition_max_bytes=1)) == [value]


@each_version("Fetch", since=9)
def test_the_leader_epoch_is_checked(client, topic, version):
    client.append(topic, b"a")
    assert values_in(client.fetch(topic, version=version, leader_epoch=0)) == [b"a"]
    ahead = client.fetch(topic, version=version, leader_epoch=1)
    assert_failed(ahead, Error.UNKNOWN_LEADER_EPOCH)


@each_version("Fetch")
def test_a_zstd_topic_is_served_at_every_version(client, version):
    """Kafka 3 refused this below version 10, and Kafka 4 does not."""
    topic = client.create_topic(configs={"compression.type": "zstd"})
    client.append(topic, b"a")
    assert values_in(client.fetch(topic, version=version)) == [b"a"]


@each_version("Fetch", since=7)
def test_an_unknown_session_is_reported(client, topic, version):
    body = requests.fetch(topic, {0: 0}, session_id=12345, session_epoch=3)
    response = client.ask("Fetch", body, version)
    assert (response.error_code, response.responses) == (Error.FETCH_SESSION_ID_NOT_FOUND, [])


@each_version("Fetch", since=7)
def test_a_session_is_declined_or_reports_new_data(client, topic, version):
    opened = client.ask("Fetch", requests.fetch(topic, {0: 0}, session_epoch=0), version)
    assert (opened.error_code, values_in(fetched(opened)[0])) == (Error.NONE, [])
    client.append(topic, b"a")
    incremental = {"session_id": opened.session_id, "session_epoch": 1}
    body = incremental if opened.session_id else requests.fetch(topic, {0: 0}, session_epoch=0)
    assert values_in(fetched(client.ask("Fetch", body, version))[0]) == [b"a"]


def test_a_fetch_of_nothing_is_answered_without_waiting(client):
    assert client.ask("Fetch", {"max_wait_ms": FOREVER_MS, "min_bytes": 1}).responses == []


def test_a_long_poll_waits_its_time_out(client, topic):
    started = time.monotonic()
    assert values_in(client.fetch(topic, max_wait_ms=300)) == []
    assert time.monotonic() - started >= 0.25


def test_min_bytes_0_does_not_wait(client, topic):
    assert values_in(client.fetch(topic, max_wait_ms=FOREVER_MS, min_bytes=0)) == []


def test_a_produce_to_any_partition_wakes_every_long_poll(broker, client):
    topic = client.create_topic(partitions=4)
    offsets = dict.fromkeys(range(4), 0)
    consumers = [broker.connect() for _ in range(6)]
    for partition in offsets:
        for consumer in consumers:
            consumer.send("Fetch", 13, requests.fetch(topic, offsets, max_wait_ms=FOREVER_MS))
        assert consumers[-1].is_silent_for(0.05)
        client.append(topic, b"news", partition=partition)
        for consumer in consumers:
            assert values_in(fetched(consumer.receive())[partition]) == [b"news"]
        offsets[partition] = 1


def test_a_long_poll_waits_for_min_bytes_over_all_its_partitions(broker, client):
    topic = client.create_topic(partitions=2)
    consumer = broker.connect()
    body = requests.fetch(topic, {0: 0, 1: 0}, max_wait_ms=FOREVER_MS, min_bytes=1500)
    consumer.send("Fetch", 13, body)
    client.append(topic, bytes(1000), partition=0)
    assert consumer.is_silent_for(0.2)
    client.append(topic, bytes(1000), partition=1)
    assert [values_in(r) for r in fetched(consumer.receive()).values()] == [[bytes(1000)]] * 2


def test_a_long_poll_that_times_out_returns_what_there_is(client, topic):
    client.append(topic, b"little")
    assert values_in(client.fetch(topic, max_wait_ms=100, min_bytes=10_000)) == [b"little"]


def test_deleting_the_topic_ends_a_long_poll(broker, client, topic):
    consumer = broker.connect()
    consumer.send("Fetch", 12, requests.fetch(topic, {0: 0}, max_wait_ms=FOREVER_MS))
    assert consumer.is_silent_for(0.1)
    client.delete_topic(topic)
    gone = (Error.UNKNOWN_TOPIC_OR_PARTITION, Error.NOT_LEADER_OR_FOLLOWER)
    assert fetched(consumer.receive())[0].error_code in gone


def test_a_consumer_may_leave_in_the_middle_of_a_long_poll(broker, client, topic):
    for _ in range(20):
        with broker.connect() as consumer:
            consumer.send("Fetch", 13, requests.fetch(topic, {0: 0}, max_wait_ms=FOREVER_MS))
            assert consumer.is_silent_for(0.005)
    client.append(topic, b"to nobody")
    assert client.read_values(topic) == [b"to nobody"]
