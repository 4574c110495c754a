"""A broker with little memory slows its clients down. It neither drops their work nor grows."""

import random
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import lz4.frame
import pytest
import zstandard

from tests.e2e.harness.scale import scaled
from tests.e2e.wire import batches, requests
from tests.e2e.wire.client import produced
from tests.e2e.wire.compression import XERIAL_HEADER, xerial_snappy
from tests.e2e.wire.errors import Error
from tests.e2e.wire.primitives import unsigned_varint, varint
from tests.e2e.wire.requests import MIB
from tools.meson import ASAN

pytestmark = pytest.mark.millrace_only

SHARD_MEMORY = 32 * MIB
OTHER_MEMORY = 32 * MIB


def assert_grew_less_than(broker, resident_at_start, allowance):
    broker.check_alive()
    # ASan holds freed memory back, so there the figure says nothing about the broker.
    if not broker.node.binary.is_relative_to(ASAN.folder):
        assert broker.memory_use("VmHWM") - resident_at_start < allowance + OTHER_MEMORY


@pytest.fixture
def broker(new_broker, layout):
    """Stands in for the shared broker. It must end no larger than it began, plus its `memory`."""
    memory = SHARD_MEMORY * layout.shards
    broker = new_broker(memory=f"{memory // MIB}M").start()
    at_start = broker.memory_use("VmRSS")
    yield broker
    assert_grew_less_than(broker, at_start, memory)


def assert_serves(broker):
    """On enough connections and partitions to reach every shard."""
    topic = broker.connect().create_topic(partitions=8)
    value = bytes(500_000)
    for partition in range(8):
        client = broker.connect()
        client.append(topic, value, partition=partition)
        assert client.read_values(topic, partition) == [value]


def test_a_declared_size_reserves_no_memory(broker):
    writable = broker.memory_use("VmData")
    liars = [broker.connect() for _ in range(300)]
    for liar in liars:
        liar.socket.sendall(struct.pack(">ihhih", 2 * MIB, 0, 9, 1, -1))
    assert_serves(broker)
    assert broker.memory_use("VmData") - writable < 200 * MIB
    assert all(liar.is_silent_for(0) for liar in liars)


def test_producers_that_outrun_it_lose_nothing(broker, client):
    topic = client.create_topic(partitions=4)
    value = random.Random(1).randbytes(500_000)
    count = scaled(16, 200)
    producers = [broker.connect() for _ in range(16)]

    def flood(index):
        body = requests.produce(topic, {index % 4: batches.build(value)})
        for _ in range(count):
            producers[index].send("Produce", 9, body)
        results = [produced(producers[index].receive())[index % 4] for _ in range(count)]
        assert {result.error_code for result in results} == {Error.NONE}
        return [(index % 4, result.base_offset) for result in results]

    with ThreadPoolExecutor(len(producers)) as pool:
        places = sorted(place for found in pool.map(flood, range(16)) for place in found)
    assert places == [(partition, offset) for partition in range(4) for offset in range(4 * count)]
    assert client.read_values(topic, 3) == [value] * 4 * count


def test_consumers_that_never_read_do_not_stop_the_others(broker, client, topic):
    value = random.Random(2).randbytes(900_000)
    client.append(topic, value)
    idlers = [broker.connect(receive_buffer=4096) for _ in range(8)]
    for idler in idlers:
        for _ in range(40):
            idler.send("Fetch", 12, requests.fetch(topic, {0: 0}))
    for _ in range(40):
        client.append(topic, value)
    assert_serves(broker)
    assert client.read_values(topic) == [value] * 41


def test_a_client_that_asks_without_reading_is_held_back(broker, client):
    client.create_topic(partitions=100)
    greedy = broker.connect(receive_buffer=4096)
    burst = greedy.frame("Metadata", 1, {"topics": None}) * 10_000
    greedy.socket.settimeout(0.5)

    def send_200_megabytes():
        for _ in range(1000):
            greedy.socket.sendall(burst)

    with pytest.raises((TimeoutError, ConnectionError)):
        send_200_megabytes()
    assert_serves(broker)


@pytest.mark.layouts("tap1", "sockets1")
def test_requests_larger_than_its_memory_take_turns(new_broker):
    """Waiting for room would hang them all, so one at a time may overdraw the shard's memory."""
    broker = new_broker(memory=f"{SHARD_MEMORY // MIB}M").start()
    topic, at_start = broker.connect().create_topic(), broker.memory_use("VmRSS")
    batch = batches.build(bytes(SHARD_MEMORY + 8 * MIB))
    producers = [broker.connect() for _ in range(3)]
    with ThreadPoolExecutor(len(producers)) as pool:
        results = pool.map(lambda producer: producer.produce(topic, batch), producers)
    assert [result.error_code for result in results] == [Error.MESSAGE_TOO_LARGE] * 3
    assert_grew_less_than(broker, at_start, SHARD_MEMORY + len(batch))
    assert_serves(broker)


def streamed(compressor, pieces):
    return b"".join([*map(compressor.compress, pieces), compressor.flush()])


def lz4_stream(pieces):
    compressor = lz4.frame.LZ4FrameCompressor(block_linked=False)
    return compressor.begin() + streamed(compressor, pieces)


BOMB_MAKERS = {
    "gzip": lambda pieces: streamed(zlib.compressobj(wbits=31), pieces),
    "lz4": lz4_stream,
    "zstd": lambda pieces: streamed(zstandard.ZstdCompressor().compressobj(), pieces),
    "snappy": lambda pieces: xerial_snappy(b"".join(pieces)),
}


@pytest.mark.layouts("tap1", "sockets2")
@pytest.mark.parametrize("codec", BOMB_MAKERS)
def test_a_decompression_bomb_is_refused(client, codec):
    """One well-formed record of zeroes, beyond the 64 MiB to which a batch may expand."""
    topic = client.create_topic(configs={"max.message.bytes": str(8 * MIB)})
    start = b"\0\0\0" + varint(-1) + varint(70 * MIB)
    pieces = [varint(len(start) + 70 * MIB + 1) + start, *[bytes(MIB)] * 70, b"\0"]
    result = client.produce(topic, batches.wrap(BOMB_MAKERS[codec](pieces), 1, codec))
    assert result.error_code == Error.MESSAGE_TOO_LARGE
    assert client.append(topic, b"good", codec=codec) == 0


@pytest.mark.layouts("tap1", "sockets2")
def test_a_codec_s_declared_size_reserves_no_memory(client, topic):
    snappy_block = unsigned_varint(2**31 - 1) + b"\0?"
    two_gigabyte_window = bytes.fromhex("28b52ffd00a8") + b"\x09\0\0?"
    for codec, payload in (
        ("snappy", snappy_block),
        ("snappy", XERIAL_HEADER + struct.pack(">i", len(snappy_block)) + snappy_block),
        ("snappy", XERIAL_HEADER + struct.pack(">i", 2**31 - 1) + b"?"),
        ("zstd", two_gigabyte_window),
    ):
        assert client.produce(topic, batches.wrap(payload, 1, codec)).error_code != Error.NONE
    assert client.append(topic, b"good") == 0
