"""Compacted topics, as a consumer sees them."""

import random
import time

import pytest

from tests.e2e.wire import batches, requests
from tests.e2e.wire.batches import Record
from tests.e2e.wire.compression import CODECS
from tests.e2e.wire.errors import Error
from tools.process import wait_until

DELETE_HORIZON = 0x40
HOUR_MS = 3_600_000

# Each batch is a minute later than the one before, and so begins a segment.
COMPACT = {"cleanup.policy": "compact", "segment.ms": "1000", "min.cleanable.dirty.ratio": "0.01"}
QUICK = {"log.cleaner.backoff.ms": 20, "log.retention.check.interval.ms": 50}


@pytest.fixture
def broker(new_broker):
    return new_broker(QUICK).start()


class Writer:
    def __init__(self, client, configs=None, age_ms=10 * HOUR_MS):
        self.client = client
        self.topic = client.create_topic(configs=COMPACT | (configs or {}))
        self.time = int(time.time() * 1000) - age_ms

    def segment(self, *pairs, **options):
        self.time += 60_000
        headers = ((b"h", b"x"),)
        records = [Record(value, key, headers, self.time) for key, value in pairs]
        return self.client.append(self.topic, *records, **options)

    def contents(self):
        records = batches.records_of(self.client.read_batches(self.topic))
        return [(record.offset, record.key, record.value) for record in records]

    def await_contents(self, expected):
        wait_until(lambda: self.contents() == expected, f"the log to be {expected}")


@pytest.mark.layouts("tap1")
@pytest.mark.parametrize("codec", CODECS)
def test_the_latest_value_of_each_key_stays_at_its_offset(client, codec):
    log = Writer(client)
    log.segment((b"a", b"1"), (b"b", b"1"), (b"c", b"1"), codec=codec)
    log.segment((b"a", b"2"), (b"c", b"2"), (b"a", b"3"), codec=codec)
    log.segment((b"b", b"active"), codec=codec)

    log.await_contents([(1, b"b", b"1"), (4, b"c", b"2"), (5, b"a", b"3"), (6, b"b", b"active")])
    stored = client.read_batches(log.topic)
    assert {batch.codec for batch in stored} == {codec}
    assert [batch.next_offset for batch in stored] == [3, 6, 7]
    assert stored[0].records[0].headers == ((b"h", b"x"),)
    assert client.list_offset(log.topic, log.time - 60_000).offset == 4


def test_a_tombstone_stays_for_the_delete_retention(client):
    kept = Writer(client, {"delete.retention.ms": str(HOUR_MS)})
    brief = Writer(client, {"delete.retention.ms": "0"})
    for log in kept, brief:
        log.segment((b"a", b"1"), (b"b", b"1"))
        log.segment((b"a", None))
        log.segment((b"c", b"1"))

    kept.await_contents([(1, b"b", b"1"), (2, b"a", None), (3, b"c", b"1")])
    tombstone = wait_until(
        lambda: [
            b for b in client.read_batches(kept.topic) if b.header.attributes & DELETE_HORIZON
        ],
        "a delete horizon",
    )[0]
    assert tombstone.records[0].timestamp == kept.time - 60_000
    assert tombstone.header.base_timestamp > kept.time + 10 * HOUR_MS

    def is_gone():
        brief.segment((b"c", b"1"))
        return b"a" not in [key for _, key, _ in brief.contents()]

    wait_until(is_gone, "the tombstone to go")
    assert brief.contents()[0] == (1, b"b", b"1")


def test_a_producers_last_batch_stays_as_a_header(client):
    log = Writer(client)
    identity = {"producer_id": client.new_producer_id(), "producer_epoch": 0}
    log.segment((b"a", b"1"), base_sequence=0, **identity)
    log.segment((b"a", b"2"), base_sequence=1, **identity)
    log.segment((b"a", b"3"))
    log.segment((b"b", b"1"))

    log.await_contents([(2, b"a", b"3"), (3, b"b", b"1")])
    header = client.read_batches(log.topic)[0].header
    assert (header.base_offset, header.base_sequence, header.record_count) == (1, 1, 0)


def test_records_younger_than_the_least_lag_are_left(client):
    log = Writer(client, {"min.compaction.lag.ms": str(HOUR_MS)})
    log.segment((b"a", b"1"))
    log.segment((b"a", b"2"))
    log.time += 10 * HOUR_MS - 600_000
    for value in b"3", b"4", b"5":
        log.segment((b"a", value))

    log.await_contents([(1, b"a", b"2"), (2, b"a", b"3"), (3, b"a", b"4"), (4, b"a", b"5")])


@pytest.mark.millrace_only
def test_the_greatest_lag_compacts_a_log_that_is_idle(client):
    log = Writer(client, {"max.compaction.lag.ms": "100", "min.cleanable.dirty.ratio": "1"})
    log.segment((b"a", b"1"), (b"a", b"2"))
    log.await_contents([(1, b"a", b"2")])


def test_compact_and_delete_also_removes_what_is_old(client):
    log = Writer(client, {"cleanup.policy": "compact,delete", "retention.ms": str(HOUR_MS)})
    log.segment((b"old", b"1"))
    wait_until(lambda: client.list_offset(log.topic, requests.EARLIEST).offset == 1, "retention")
    log.time += 10 * HOUR_MS - 600_000
    for value in b"1", b"2", b"3":
        log.segment((b"a", value))

    wait_until(lambda: client.fetch(log.topic, 1).error_code == Error.NONE, "a readable log")
    wait_until(
        lambda: (
            [r.offset for r in batches.records_of(client.read_batches(log.topic, 0, 1))] == [2, 3]
        ),
        "compaction",
    )


@pytest.mark.millrace_only
@pytest.mark.layouts("tap1")
def test_more_keys_than_one_pass_holds(new_broker):
    broker = new_broker(QUICK, memory="32M").start()
    client, keys = broker.connect(), 170_000
    log = Writer(
        client, {"max.message.bytes": str(8 << 20), "min.compaction.lag.ms": str(HOUR_MS * 99)}
    )
    pairs = [(b"%d" % key, b"v") for key in range(keys)]
    log.segment(*pairs, codec="zstd")
    log.segment(*pairs[:10], *pairs[-10:])
    log.segment((b"end", b""))
    lag = {"name": "min.compaction.lag.ms", "config_operation": 0, "value": "0"}
    resource = {"resource_type": 2, "resource_name": log.topic.name, "configs": [lag]}
    client.ask("IncrementalAlterConfigs", {"resources": [resource]}, version=1)

    def counts():
        return [batch.header.record_count for batch in client.read_batches(log.topic)]

    wait_until(lambda: counts() == [keys - 20, 20, 1], "every pass")
    wait_until(
        lambda: broker.status()["shards"][0]["counters"]["storage"]["compaction_passes"] >= 2,
        "two passes",
    )


@pytest.mark.millrace_only
def test_kill_during_compaction_keeps_every_latest_value(broker):
    source, latest = random.Random(7), {}
    log = Writer(broker.connect(), {"delete.retention.ms": "0"})
    for _ in range(4):
        for _ in range(source.randrange(20, 60)):
            keys = [b"%d" % source.randrange(300) for _ in range(30)]
            pairs = [(key, source.choice([None, source.randbytes(200)])) for key in keys]
            log.segment(*pairs, codec=source.choice(CODECS))
            latest.update(pairs)
        broker.kill()
        log.client = broker.start().connect()
        log.client.await_leadership(log.topic)

        found = {key: value for _, key, value in log.contents()}
        assert {k: v for k, v in found.items() if v} == {k: v for k, v in latest.items() if v}
    wait_until(lambda: len(log.contents()) <= 330, "the log to shrink to its keys")
