"""millrace-perf against a broker that a proxy makes lie, stall or move."""

import copy
import itertools
import socket
import threading
import time

import pytest

from tests.e2e.perf.proxy import Proxy
from tests.e2e.wire import batches
from tests.e2e.wire.errors import Error

pytestmark = pytest.mark.layouts("sockets1")

LOAD = ("custom", "--bytes=5000")


def flip_a_bit(api, response):
    if api == "Fetch":
        part = response.responses[0].partitions[0]
        part.records = part.records[:-5] + bytes([part.records[-5] ^ 1]) + part.records[-4:]


def rebuilding_the_third_batch(**changes):
    """A lie with a correct CRC."""

    def tamper(api, response):
        if api != "Fetch":
            return
        part = response.responses[0].partitions[0]
        size = batches.PREFIX_SIZE + int.from_bytes(part.records[8:12])
        third = part.records[2 * size : 3 * size]
        header = batches.Header(*batches.HEADER.unpack_from(third))._asdict()
        del header["crc"]
        stated = {"payload": third[batches.HEADER.size :], **header, **changes}
        forged = batches.wrap(count=1, **stated)
        part.records = part.records[: 2 * size] + forged + part.records[3 * size :]

    return tamper


def moving_the_end_by(records):
    def tamper(api, response):
        if api == "ListOffsets" and (part := response.topics[0].partitions[0]).offset:
            part.offset += records

    return tamper


def misreport_offsets(api, response):
    if api == "Produce":
        response.responses[0].partition_responses[0].base_offset += 1


def withhold_records(api, response):
    if api == "Fetch":
        response.responses[0].partitions[0].records = b""


OTHER_RECORD = batches.encode_record(batches.Record(bytes(100)))
LIES = {
    "its CRC is wrong": flip_a_bit,
    "offset 2: its records are not those": rebuilding_the_third_batch(payload=OTHER_RECORD),
    "offset 2: it is out of sequence": rebuilding_the_third_batch(base_sequence=1),
    "offset 2: none of this run's producers": rebuilding_the_third_batch(producer_id=1 << 50),
    "offset 2: the broker sent a batch of other": rebuilding_the_third_batch(base_offset=3),
    "grew by 49 records, but 50 were acknowledged": moving_the_end_by(-1),
    "grew by 51 records, but 50 were acknowledged": moving_the_end_by(1),
    "not at the offsets that were acknowledged": misreport_offsets,
    "the broker sends no more of it": withhold_records,
}


@pytest.mark.parametrize("words", LIES)
def test_the_check_fails_when_the_log_is_not_what_was_acknowledged(broker, perf, words):
    with Proxy(broker.address, LIES[words]) as proxy:
        result = perf(proxy.bootstrap, *LOAD, "--timeout=8")
    assert result.status == 1
    assert words in result.errors
    assert not result.report["check"]["passed"]
    assert words in result.report["check"]["problem"]


def on_produce_replies(numbers, action):
    count = itertools.count(1)

    def tamper(api, response):
        if api == "Produce" and next(count) in numbers:
            action(response)

    return tamper


def cut(response):
    raise ConnectionError


def refuse_the_last_partition(response):
    response.responses[0].partition_responses[-1].error_code = Error.NOT_LEADER_OR_FOLLOWER


@pytest.mark.parametrize("action", [cut, refuse_the_last_partition])
def test_batches_whose_answer_was_lost_are_resent_and_stored_once(broker, passing, action):
    with Proxy(broker.address, on_produce_replies({3, 20, 40}, action)) as proxy:
        report = passing(
            proxy.bootstrap, "custom", "--partitions=5", "--batches=3", "--bytes=18000"
        )
    assert report["retries"] == 3
    assert report["check"]["acknowledged_records"] == 180


def test_a_stall_counts_against_every_request_that_fell_due_in_it(broker, passing):
    """With one request in flight, a closed loop would show the stall in only one of the 50."""
    with Proxy(broker.address, on_produce_replies({1}, lambda _: time.sleep(1))) as proxy:
        report = passing(proxy.bootstrap, *LOAD, "--rate=100", "--in-flight=1")
    assert report["acknowledgement_ns"]["p0"] > 0.5e9
    assert report["unsent_requests"] == 0


def test_requests_that_never_left_count_as_slow(broker, passing):
    with Proxy(broker.address, on_produce_replies({1}, lambda _: time.sleep(2))) as proxy:
        report = passing(
            proxy.bootstrap, "custom", "--rate=1000", "--in-flight=1", "--duration=0.2"
        )
    assert report["unsent_requests"] >= 195
    assert report["acknowledgement_ns"]["count"] >= 200
    assert report["limit"] != "rate"


def test_it_follows_partitions_away_from_a_leader_that_goes_silent(broker, passing):
    """Two proxies play two brokers. The first leads every other partition until it hangs."""
    hung, test_over = threading.Event(), threading.Event()

    def two_brokers(api, response):
        if api != "Metadata":
            return
        response.brokers.append(copy.copy(response.brokers[0]))
        for node_id, listed in enumerate(response.brokers):
            listed.node_id, listed.port = node_id, (first.port, second.port)[node_id]
        for partition in (each for topic in response.topics for each in topic.partitions):
            partition.leader_id = 1 if hung.is_set() else partition.partition_index % 2

    hang_at_fifth = on_produce_replies({5}, lambda _: hung.set())

    def first_broker(api, response):
        hang_at_fifth(api, response)
        if hung.is_set():
            test_over.wait()
        two_brokers(api, response)

    with Proxy(broker.address, first_broker) as first, Proxy(broker.address, two_brokers) as second:
        try:
            load = ["custom", "--partitions=4", "--consumers=1", "--rate=200", "--bytes=10000"]
            report = passing(first.bootstrap, *load)
        finally:
            test_over.set()
    assert report["cluster"]["brokers"] == 2
    assert report["retries"] >= 2
    assert report["delivery_ns"]["count"] == 100


def test_it_speaks_the_oldest_versions_too(broker, passing):
    def offer_only_the_oldest(api, response):
        if api == "ApiVersions":
            for entry in response.api_keys:
                entry.max_version = max(entry.min_version, 4 if entry.api_key in (3, 19) else 3)

    with Proxy(broker.address, offer_only_the_oldest) as proxy:
        cluster = passing(proxy.bootstrap, *LOAD)["cluster"]
    assert (cluster["produce_version"], cluster["fetch_version"]) == (3, 4)


@pytest.mark.parametrize("answer", [b"HTTP/1.1 400 Bad Request\r\n\r\n", bytes(8), b""])
def test_a_server_of_another_kind_is_named_as_such(perf, answer):
    def serve():
        with server.accept()[0] as peer:
            peer.recv(1000)
            peer.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        result = perf(f"127.0.0.1:{server.getsockname()[1]}", "small")
    assert result.status == 1
    assert "is it a Kafka listener" in result.errors
