"""A bad batch gets Kafka's error code and appends nothing."""

import time

import pytest

from tests.e2e.wire import batches
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.batches import Record, build, encode_record, wrap
from tests.e2e.wire.compression import CODECS, COMPRESS
from tests.e2e.wire.errors import Error
from tests.e2e.wire.primitives import varint

GOOD = build(b"first", b"second")
RECORD = encode_record(Record(b"value"))
CORRUPT, INVALID, UNKNOWN = Error.CORRUPT_MESSAGE, Error.INVALID_RECORD, Error.UNKNOWN_SERVER_ERROR


def record_of(*parts):
    """A record whose length is right, whatever follows its attributes and deltas."""
    body = b"\0\0\0" + b"".join(parts)
    return varint(len(body)) + body


BAD_BATCHES = {
    "empty": (b"", INVALID),
    "less than a header": (GOOD[:30], INVALID),
    "cut short": (GOOD[:-1], INVALID),
    "two batches": (GOOD + GOOD, INVALID),
    "length too small": (build(b"value", length=10), CORRUPT),
    "length negative": (build(b"value", length=-1), CORRUPT),
    "length huge": (build(b"value", length=2**30), INVALID),
    "magic 1": (build(b"value", magic=1), INVALID),
    "magic 3": (build(b"value", magic=3), CORRUPT),
    "wrong crc": (build(b"value", crc=1), CORRUPT),
    "flipped bit": (GOOD[:-2] + bytes([GOOD[-2] ^ 1]) + GOOD[-1:], CORRUPT),
    "base offset not zero": (build(b"value", base_offset=5), INVALID),
    "no records": (wrap(b"", 0), INVALID),
    "negative count": (wrap(RECORD, -1), INVALID),
    "count and last offset disagree": (build(b"a", b"b", last_offset_delta=5), INVALID),
    "control batch": (build(b"value", attributes=batches.CONTROL), INVALID),
    "producer without a sequence": (build(b"value", producer_id=5, producer_epoch=0), INVALID),
    "unknown codec": (build(b"value", attributes=5), UNKNOWN),
}

# The records inside a batch, and how many its header claims.
BAD_RECORDS = {
    "fewer than claimed": (RECORD, 2),
    "far fewer than claimed": (RECORD, 2**31 - 1),
    "more than claimed": (RECORD + encode_record(Record(b"value"), 1), 1),
    "record cut short": (RECORD[:-1], 1),
    "bytes left in a record": (record_of(varint(-1), varint(-1), varint(0), b"?"), 1),
    "key longer than its record": (record_of(varint(1000), varint(-1), varint(0)), 1),
    "value longer than its record": (record_of(varint(-1), varint(1000), varint(0)), 1),
    "negative header count": (record_of(varint(-1), varint(-1), varint(-1)), 1),
    "huge header count": (record_of(varint(-1), varint(-1), varint(2**31 - 1)), 1),
    "null header name": (encode_record(Record(b"value", headers=((None, b"value"),))), 1),
    "endless varint": (record_of(b"\xff" * 12), 1),
}


def assert_refused(client, topic, records, error, version=None):
    result = client.produce(topic, records, version=version)
    assert (Error(result.error_code), result.base_offset) == (error, -1)
    assert client.append(topic, Record(b"good", b"key")) == 0
    return result


@pytest.mark.parametrize("case", BAD_BATCHES)
def test_bad_batch(client, topic, case):
    assert_refused(client, topic, *BAD_BATCHES[case])


@pytest.mark.millrace_only
def test_null_records(client, topic):
    """Kafka never answers this."""
    assert_refused(client, topic, None, INVALID)


@pytest.mark.parametrize("case", BAD_RECORDS)
def test_bad_records_in_each_codec(client, case):
    payload, count = BAD_RECORDS[case]
    topic = client.create_topic()
    errors = {
        codec: client.produce(topic, wrap(COMPRESS[codec](payload), count, codec)).error_code
        for codec in CODECS
    }
    assert errors == dict.fromkeys(CODECS, INVALID)
    assert client.end_offset(topic) == 0


@pytest.mark.parametrize("codec", CODECS[1:])
@pytest.mark.parametrize("damage", ["garbage", "cut short"])
def test_a_stream_that_does_not_decompress(client, topic, codec, damage):
    stream = COMPRESS[codec](encode_record(Record(bytes(range(256)))))
    payload = stream[: len(stream) // 2] if damage == "cut short" else b"\x07not a stream" * 5
    assert_refused(client, topic, wrap(payload, 1, codec), UNKNOWN)


@each_version("Produce")
def test_the_records_at_fault_are_named(client, version):
    topic = client.create_topic(configs={"cleanup.policy": "compact"})
    batch = build(Record(b"keyed", b"key"), b"no key", Record(b"keyed", b"key"), b"no key")
    result = assert_refused(client, topic, batch, INVALID, version)
    if version >= 8:
        assert [error.batch_index for error in result.record_errors] == [1, 3]
        assert all(error.batch_index_error_message for error in result.record_errors)
        assert result.error_message


def test_a_timestamp_far_ahead_is_refused(client, topic):
    tomorrow_ms = int(time.time() + 86_400) * 1000
    batch = build(Record(b"value", timestamp=tomorrow_ms))
    assert_refused(client, topic, batch, Error.INVALID_TIMESTAMP)


def test_a_batch_larger_than_a_segment_is_refused(client):
    topic = client.create_topic(
        configs={"segment.bytes": "1048576", "max.message.bytes": "9999999"}
    )
    assert_refused(client, topic, build(bytes(1_100_000)), Error.RECORD_LIST_TOO_LARGE)
