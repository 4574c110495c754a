"""Stock clients write records and read the same bytes back in order."""

import random

import pytest

from tests.e2e.clients import drivers as client_drivers
from tests.e2e.clients.records import Line, read_lines, write_lines
from tests.e2e.harness.scale import scaled
from tests.e2e.wire import batches
from tests.e2e.wire.compression import CODECS
from tests.e2e.wire.requests import Topic
from tools.kafka import run_tool

PARTITIONS = 8
each_client = pytest.mark.parametrize("name", client_drivers.NAMES)


@pytest.fixture(scope="module")
def drivers():
    drivers = client_drivers.Drivers()
    yield drivers
    drivers.close()


def generate(count, partitions):
    """Half of each value repeats, because clients send a batch plain if it does not shrink."""
    source = random.Random(count)
    for index in range(count):
        offset, partition = divmod(index, partitions)
        value = source.randbytes(source.randint(1, 60)) + b"\0\n\xff" * 30
        headers = [("half", b"%d" % (2 * index // count)), ("partition", b"%d" % partition)]
        yield Line(partition, offset, b"key\0%d" % index, value, headers)


def assert_same_records(received_path, sent_path):
    """Partitions may interleave in any way, so a stable sort by partition must make them equal."""

    def by_partition(path):
        return sorted(path.read_text().splitlines(), key=lambda text: text.partition(" ")[0])

    for received, sent in zip(by_partition(received_path), by_partition(sent_path), strict=True):
        assert received == sent


def round_trip(drivers, name, broker, folder, count, partitions, codec):
    topic = broker.connect().create_topic(partitions)
    sent, received = folder / "sent", folder / "received"
    write_lines(sent, generate(count, partitions))
    drivers.run(name, "produce", broker.bootstrap, topic.name, sent, codec)
    drivers.run(name, "consume", broker.bootstrap, topic.name, received, partitions, count)
    assert_same_records(received, sent)
    return topic


@each_client
@pytest.mark.timeout(scaled(300, 3600))
def test_records_come_back_in_order(drivers, name, broker, client, tmp_path):
    count = scaled(4000, 1_000_000)
    topic = round_trip(drivers, name, broker, tmp_path, count, PARTITIONS, "none")
    ends = [client.end_offset(topic, partition) for partition in range(PARTITIONS)]
    assert ends == [count // PARTITIONS] * PARTITIONS


@each_client
@pytest.mark.layouts("tap2", "sockets1")
def test_each_codec_is_stored_as_sent(drivers, name, new_broker, tmp_path):
    broker = new_broker().start()
    topics = {c: round_trip(drivers, name, broker, tmp_path, 600, 1, c) for c in CODECS}
    broker.stop()

    sent = [(line.offset, line.key, line.value) for line in read_lines(tmp_path / "sent")]
    for codec, topic in topics.items():
        stored = batches.read_segments(broker.data_folder, topic.name, 0)
        assert [(r.offset, r.key, r.value) for r in batches.records_of(stored)] == sent
        # A lone record may not shrink, and how records fall into batches depends on timing.
        assert {batch.codec for batch in stored if batch.header.record_count > 1} == {codec}


@each_client
@pytest.mark.layouts("tap2")
def test_first_send_creates_the_topic(drivers, name, broker, client, tmp_path):
    write_lines(tmp_path / "sent", lines := list(generate(4, 1)))
    drivers.run(name, "produce", broker.bootstrap, f"new-{name}", tmp_path / "sent", "none")
    topic = Topic(f"new-{name}", client.describe(f"new-{name}").topic_id)
    assert client.read_values(topic) == [line.value for line in lines]


@pytest.mark.layouts("tap2")
def test_kafka_dump_tool_reads_the_segments(new_broker):
    broker = new_broker().start()
    client = broker.connect()
    topic = client.create_topic()
    for codec in CODECS:
        client.append(topic, f"in {codec}".encode(), codec=codec)
    broker.stop()

    segment = broker.data_folder / f"{topic.name}-0" / f"{0:020}.log"
    dump = run_tool("DumpLogSegments", "--print-data-log", "--files", segment)
    assert dump.count("isvalid: true") == len(CODECS)
    assert all(f"payload: in {codec}\n" in dump for codec in CODECS)
