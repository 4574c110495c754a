"""ListOffsets and DeleteRecords."""

import pytest

from tests.e2e.wire import requests
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.batches import BASE_TIME, Record
from tests.e2e.wire.client import only, values_in
from tests.e2e.wire.compression import CODECS
from tests.e2e.wire.errors import Error
from tests.e2e.wire.requests import EARLIEST, LATEST, Topic

NOTHING = (-1, -1)
HIGH_WATERMARK = -1

# For each special time: the first version that has it, and its answer on the `timed` topic.
SPECIAL_TIMES = {
    LATEST: (1, (6, -1)),
    EARLIEST: (1, (0, -1)),
    requests.MAX_TIMESTAMP: (7, (3, BASE_TIME + 60)),
    requests.EARLIEST_LOCAL: (8, (0, -1)),
    requests.LATEST_TIERED: (9, NOTHING),
    requests.EARLIEST_PENDING_UPLOAD: (11, NOTHING),
}


def fill(client, topic, codec="none"):
    """Offsets 0 to 5, whose times are not in order, and whose greatest time comes twice."""
    for times in ((10, 30, 20), (60, 60), (50,)):
        records = (Record(b"value", timestamp=BASE_TIME + time) for time in times)
        client.append(topic, *records, codec=codec)


@pytest.fixture
def timed(client, topic):
    fill(client, topic)
    return topic


def found(result):
    assert result.error_code == Error.NONE
    return result.offset, result.timestamp


def delete_before(client, topic, offset, partition=0, version=None):
    """Returns the error code and the new start of the log."""
    topics = [
        {"name": topic.name, "partitions": [{"partition_index": partition, "offset": offset}]}
    ]
    response = client.ask("DeleteRecords", {"topics": topics, "timeout_ms": 60_000}, version)
    result = only(only(response.topics).partitions)
    return result.error_code, result.low_watermark


@each_version("ListOffsets")
def test_a_new_partition_starts_and_ends_at_0(client, topic, version):
    assert found(client.list_offset(topic, EARLIEST, version=version)) == (0, -1)
    assert found(client.list_offset(topic, LATEST, version=version)) == (0, -1)
    assert found(client.list_offset(topic, 0, version=version)) == NOTHING
    assert version < 7 or found(client.list_offset(topic, requests.MAX_TIMESTAMP)) == NOTHING


@each_version("ListOffsets")
@pytest.mark.parametrize("isolation_level", [0, 1])
def test_special_times(client, timed, version, isolation_level):
    for time, (since, expected) in SPECIAL_TIMES.items():
        result = client.list_offset(timed, time, version=version, isolation_level=isolation_level)
        if version < since:
            assert result.error_code == Error.UNSUPPORTED_VERSION, time
        else:
            assert found(result) == expected, time
            assert version < 4 or result.leader_epoch == (-1 if expected == NOTHING else 0), time


@each_version("ListOffsets")
def test_no_record_at_or_after_the_time(client, timed, version):
    result = client.list_offset(timed, BASE_TIME + 61, version=version)
    assert found(result) == NOTHING
    assert version < 4 or result.leader_epoch == -1


@pytest.mark.parametrize("codec", CODECS)
def test_finds_the_first_record_at_or_after_a_time(client, topic, codec):
    fill(client, topic, codec)
    for asked, offset, time in ((0, 0, 10), (10, 0, 10), (11, 1, 30), (20, 1, 30), (50, 3, 60)):
        assert found(client.list_offset(topic, BASE_TIME + asked)) == (offset, BASE_TIME + time)


def test_finds_a_time_across_segments(client):
    topic = client.create_topic(configs={"segment.bytes": "1048576"})
    for offset in range(12):
        client.append(topic, Record(bytes(300_000), timestamp=BASE_TIME + 10 * offset))
    for offset in range(12):
        time = BASE_TIME + 10 * offset
        assert found(client.list_offset(topic, time - 5)) == (offset, time)


@each_version("ListOffsets")
def test_errors(client, topic, version):
    def error_of(*arguments, **options):
        result = client.list_offset(*arguments, version=version, **options)
        assert (result.offset, result.timestamp) == NOTHING
        return result.error_code

    assert error_of(Topic(), LATEST) == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert error_of(topic, LATEST, partition=1) == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert error_of(topic, -99) == Error.UNSUPPORTED_VERSION
    assert version < 4 or error_of(topic, LATEST, leader_epoch=1) == Error.UNKNOWN_LEADER_EPOCH


def test_a_partition_asked_for_twice_is_an_invalid_request(client, topic):
    response = client.ask("ListOffsets", requests.list_offsets(topic, [(0, LATEST), (0, EARLIEST)]))
    assert {r.error_code for r in only(response.topics).partitions} == {Error.INVALID_REQUEST}


@each_version("DeleteRecords")
def test_deleting_records_moves_the_start(client, timed, version):
    assert delete_before(client, timed, 4, version=version) == (Error.NONE, 4)
    assert found(client.list_offset(timed, EARLIEST)) == (4, -1)
    assert found(client.list_offset(timed, 0)) == (4, BASE_TIME + 60)
    assert client.fetch(timed, 3).error_code == Error.OFFSET_OUT_OF_RANGE
    result = client.fetch(timed, 5)
    assert (values_in(result), result.log_start_offset) == ([b"value"], 4)


def test_the_start_never_moves_back(client, timed):
    assert delete_before(client, timed, 4) == (Error.NONE, 4)
    assert delete_before(client, timed, 2) == (Error.NONE, 4)


def test_deleting_everything_keeps_the_offsets(client, timed):
    assert delete_before(client, timed, HIGH_WATERMARK) == (Error.NONE, 6)
    assert client.append(timed, b"next") == 6
    assert values_in(client.fetch(timed, 6)) == [b"next"]


@each_version("DeleteRecords")
def test_a_bad_deletion_deletes_nothing(client, timed, version):
    def attempt(*arguments):
        return delete_before(client, *arguments, version=version)

    assert attempt(timed, 7) == attempt(timed, -2) == (Error.OFFSET_OUT_OF_RANGE, -1)
    assert attempt(Topic(), 0) == attempt(timed, 0, 1) == (Error.UNKNOWN_TOPIC_OR_PARTITION, -1)
    assert found(client.list_offset(timed, EARLIEST)) == (0, -1)


def test_a_compacted_topic_refuses_deletion(client):
    topic = client.create_topic(configs={"cleanup.policy": "compact"})
    client.append(topic, Record(b"value", b"key"))
    assert delete_before(client, topic, 1) == (Error.POLICY_VIOLATION, -1)


@pytest.mark.parametrize("ending", ["stop", pytest.param("kill", marks=pytest.mark.millrace_only)])
def test_a_restart_keeps_the_start_and_uses_up_no_offsets(new_broker, ending):
    """Kafka saves the start only now and then, so a crash brings its deleted records back."""
    broker = new_broker().start()
    client = broker.connect()
    fill(client, topic := client.create_topic())
    assert delete_before(client, topic, 4) == (Error.NONE, 4)
    getattr(broker, ending)()

    client = broker.start().connect()
    client.await_leadership(topic)
    assert found(client.list_offset(topic, EARLIEST)) == (4, -1)
    assert client.append(topic, b"next") == 6


@each_version("OffsetForLeaderEpoch")
def test_an_epoch_ends_at_the_log_end_unless_it_is_still_to_come(client, topic, version):
    client.append(topic, b"a", b"b")
    epoch = only(client.read_batches(topic)).header.leader_epoch

    def end_of(wanted, partition=0):
        asked = {
            "topic": topic.name,
            "partitions": [{"partition": partition, "leader_epoch": wanted}],
        }
        found = only(
            only(client.ask("OffsetForLeaderEpoch", {"topics": [asked]}, version).topics).partitions
        )
        return found.error_code, found.leader_epoch, found.end_offset

    assert end_of(epoch) == (Error.NONE, epoch, 2)
    assert end_of(epoch + 1) == (Error.NONE, -1, -1)
    assert end_of(epoch, partition=1) == (Error.UNKNOWN_TOPIC_OR_PARTITION, -1, -1)
