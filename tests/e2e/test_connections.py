"""Pipelining, framing, and frames that must close their own connection and no other."""

import random
import socket
import struct
from contextlib import suppress

import pytest

from tests.e2e.wire import batches, codec, requests
from tests.e2e.wire.apis import SERVED, newest
from tests.e2e.wire.client import fetched, only, produced, values_in
from tests.e2e.wire.codec import sized
from tests.e2e.wire.errors import Error
from tools.process import wait_until

FETCH_KEY, METADATA_KEY = 1, 3


def header(key, version):
    """With a null client id, and without the tags that flexible versions add."""
    return struct.pack(">hhih", key, version, 1, -1)


def produce_body(topic, value, partition=0, acks=-1):
    return requests.produce(topic, {partition: batches.build(value)}, acks)


def test_replies_keep_their_order_behind_a_long_poll(client, topic):
    quiet = client.create_topic()
    client.send("Fetch", 12, requests.fetch(quiet, {0: 0}, max_wait_ms=300))
    client.send("Produce", 9, produce_body(topic, b"value"))
    client.send("Metadata", 9, requests.metadata(topic.name))
    assert values_in(fetched(client.receive())[0]) == []
    assert produced(client.receive())[0].base_offset == 0
    assert only(client.receive().topics).name == topic.name


@pytest.mark.millrace_only
def test_pipelined_requests_are_worked_on_together(client, topic):
    """Kafka takes one request at a time, so there this fetch would wait its time out."""
    client.send("Fetch", 12, requests.fetch(topic, {0: 0}, max_wait_ms=600_000))
    client.send("Produce", 9, produce_body(topic, b"value"))
    assert values_in(fetched(client.receive())[0]) == [b"value"]
    assert produced(client.receive())[0].base_offset == 0


def test_a_deep_pipeline_is_stored_and_answered_in_order(client):
    topic = client.create_topic(partitions=4)
    source = random.Random(1)
    plan = [(b"%d" % n, source.randrange(4), source.choice([0, 1, -1])) for n in range(600)]
    plan += [(b"last", partition, -1) for partition in range(4)]
    client.socket.sendall(
        b"".join(client.frame("Produce", 9, produce_body(topic, *p)) for p in plan)
    )

    expected = {partition: [] for partition in range(4)}
    for value, partition, acks in plan:
        if acks != 0:
            assert produced(client.receive())[partition].base_offset == len(expected[partition])
        expected[partition].append(value)
    assert {partition: client.read_values(topic, partition) for partition in range(4)} == expected


def test_metadata_0_right_behind_api_versions_0(client):
    """This is how kafka-python 2.0 probes a broker."""
    client.socket.sendall(client.frame("ApiVersions", 0, {}) + client.frame("Metadata", 0, {}))
    assert client.receive().error_code == Error.NONE
    assert len(client.receive().brokers) == 1


def test_a_request_may_arrive_a_byte_at_a_time(client, topic):
    frame = client.frame("Produce", 9, produce_body(topic, b"slow"))
    for byte in frame:
        assert client.is_silent_for(0.001)
        client.socket.sendall(bytes([byte]))
    assert produced(client.receive())[0].error_code == Error.NONE


def test_a_slow_reader_gets_all_of_its_replies(broker, client, topic):
    value = random.Random(2).randbytes(900_000)
    client.append(topic, value)
    reader = broker.connect(receive_buffer=16_384)
    for _ in range(8):
        reader.send("Fetch", 12, requests.fetch(topic, {0: 0}))
    assert client.is_silent_for(0.3)
    assert [values_in(fetched(reader.receive())[0]) for _ in range(8)] == [[value]] * 8


def test_acks_0_survives_closing_at_once(broker, client, topic):
    with broker.connect() as producer:
        producer.send("Produce", 9, produce_body(topic, b"parting", acks=0))
    wait_until(lambda: client.read_values(topic) == [b"parting"], "the record")


@pytest.mark.parametrize("client_id", [None, "", "é\n%s" * 1000], ids=["null", "empty", "odd"])
def test_any_client_id_and_correlation_id_will_do(client, client_id):
    for correlation_id in (0, -1, 2**31 - 1):
        response = client.call(
            "Metadata", 9, {}, client_id=client_id, correlation_id=correlation_id
        )
        assert len(response.brokers) == 1


def test_unknown_tags_are_skipped(client, topic):
    tags = {"unknown_tags": {50: b"", 1000: b"future"}}
    body = {"topics": [{"name": topic.name, **tags}], **tags}
    assert only(client.call("Metadata", 12, body, **tags).topics).error_code == Error.NONE


BAD_FRAMES = {
    "size zero": sized(b""),
    "size negative": struct.pack(">i", -1) + b"junk",
    "size just over the limit": struct.pack(">i", 100 * requests.MIB + 1),
    "size the greatest": struct.pack(">i", 2**31 - 1),
    "http": b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "tls": bytes.fromhex("160301020001") + bytes(100),
    "half a header": sized(header(METADATA_KEY, 1)[:5]),
    "unknown api": sized(header(999, 0)),
    "negative api": sized(header(-1, 0)),
    "client id past the end": sized(struct.pack(">hhih", METADATA_KEY, 1, 1, 30_000)),
    "no body": sized(header(FETCH_KEY, 4)),
    "huge array": sized(header(METADATA_KEY, 1) + struct.pack(">i", 2**31 - 1)),
    "huge compact array": sized(header(METADATA_KEY, 9) + b"\0\xff\xff\xff\xff\x07"),
    "endless varint": sized(header(METADATA_KEY, 9) + b"\0" + b"\xff" * 20),
    "string past the end": sized(header(METADATA_KEY, 1) + struct.pack(">ih", 1, 30_000)),
    "null where none may be": sized(header(METADATA_KEY, 1) + struct.pack(">ih", 1, -1)),
    "tag past the end": sized(header(METADATA_KEY, 9) + b"\x01\x05\xff\x7f"),
}


@pytest.mark.parametrize("case", BAD_FRAMES)
def test_a_bad_frame_closes_only_its_own_connection(broker, client, case):
    offender = broker.connect()
    offender.socket.sendall(BAD_FRAMES[case])
    assert offender.closes_without_reply()
    assert client.is_served()


def typical_request(api, topic):
    bodies = {
        "Produce": produce_body(topic, b"value"),
        "Fetch": requests.fetch(topic, {0: 0}),
        "ListOffsets": requests.list_offsets(topic, [(0, requests.LATEST)]),
        "Metadata": requests.metadata(topic.name),
        "CreateTopics": {"topics": [requests.creatable(topic.name, configs={"a": "b"})]},
        "DeleteTopics": requests.delete_topics(topic.name),
    }
    return codec.encode_request(api, newest(api), bodies.get(api, {}))


@pytest.mark.parametrize("api", SERVED)
def test_a_request_cut_short_anywhere_does_nothing(broker, client, topic, api):
    request = typical_request(api, topic)
    for size in range(len(request)):
        with broker.connect() as offender:
            offender.socket.sendall(sized(request[:size]))
            assert offender.closes_without_reply(), size
    assert client.end_offset(topic) == 0


def test_a_frame_that_never_ends_does_nothing(broker, client, topic):
    frame = sized(typical_request("Produce", topic))
    for size in (2, 4, len(frame) - 1):
        offender = broker.connect()
        offender.socket.sendall(frame[:size])
        offender.socket.shutdown(socket.SHUT_WR)
        assert offender.closes_without_reply()
    assert client.end_offset(topic) == 0


@pytest.mark.millrace_only
@pytest.mark.parametrize("api", SERVED)
def test_requests_with_bytes_changed_at_random_do_no_harm(broker, client, api):
    bystander, source = client.create_topic(), random.Random(api)
    client.append(bystander, b"untouched")
    original = typical_request(api, client.create_topic())
    for _ in range(100):
        request = bytearray(original)
        for _ in range(source.randint(1, 3)):
            request[source.randrange(2, len(request))] = source.choice([0, 1, 0x7F, 0x80, 0xFF])
        with broker.connect() as offender, suppress(ConnectionError):
            offender.socket.sendall(sized(request))
            offender.is_silent_for(0.1)
    assert client.read_values(bystander) == [b"untouched"]


@pytest.mark.layouts("tap2", "sockets2")
def test_the_size_limit_is_a_setting(new_broker):
    broker = new_broker({"socket.request.max.bytes": 5000}).start()
    client = broker.connect()
    spare = 5000 - len(codec.encode_request("Metadata", 1, {}, client_id=""))
    assert len(client.call("Metadata", 1, {}, client_id="x" * spare).brokers) == 1
    client.send("Metadata", 1, {}, client_id="x" * (spare + 1))
    assert client.closes_without_reply()


def test_many_connections_at_once(broker, client):
    topic = client.create_topic(partitions=8)
    producers = [broker.connect() for _ in range(200)]
    for index, producer in enumerate(producers):
        producer.send("Produce", 9, produce_body(topic, b"%d" % index, index % 8))
    offsets = [produced(p.receive())[index % 8].base_offset for index, p in enumerate(producers)]
    stored = [client.read_values(topic, partition) for partition in range(8)]
    assert all(stored[index % 8][offset] == b"%d" % index for index, offset in enumerate(offsets))
