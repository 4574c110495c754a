"""Many connections from Linux to a tap port: idle, half-open, not reading, and short-lived."""

import resource
import socket
import struct

import pytest

from tests.e2e.harness.scale import scaled
from tests.e2e.tcp.counters import connections, counter
from tests.e2e.wire import requests
from tests.e2e.wire.client import Client
from tools.process import wait_until

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap1", "tap4")]

IDLE_CONNECTIONS = 10_000
KIB = 1024


@pytest.fixture
def many_descriptors():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(before[0], IDLE_CONNECTIONS + 1000)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, max(wanted, before[1])))
    except (OSError, ValueError):
        pytest.skip(f"this process may not open {wanted} files")
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def assert_serves_a_newcomer(broker):
    client = broker.connect()
    topic, values = client.create_topic(), [bytes([n]) * 100_000 for n in range(5)]
    client.append(topic, *values)
    assert client.read_values(topic) == values


def come_and_go(broker, count):
    """Half of them close in order, and half with a reset."""
    for index in range(count):
        with Client(broker.address) as client:
            assert client.is_served()
            if index % 2:
                client.socket.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                )
    wait_until(lambda: connections(broker) == 0, "every connection to end")


def test_idle_connections_are_small(new_broker, many_descriptors, pytestconfig):
    broker = new_broker().start()
    come_and_go(broker, 2000)  # so that the packet buffers are resident already
    before = broker.memory_use("VmRSS")
    clients = []
    for _ in range(IDLE_CONNECTIONS):
        clients.append(broker.connect())
        assert clients[-1].is_served()
    assert connections(broker) == IDLE_CONNECTIONS
    if not pytestconfig.getoption("asan"):
        assert (broker.memory_use("VmRSS") - before) / IDLE_CONNECTIONS <= 4 * KIB
    assert_serves_a_newcomer(broker)
    assert all(client.is_served() for client in clients[::100])


def test_churn_leaks_nothing(new_broker, pytestconfig):
    broker, count = new_broker().start(), scaled(4000, 100_000)
    come_and_go(broker, 2000)
    before = broker.memory_use("VmRSS")
    come_and_go(broker, count)
    assert counter(broker, "connections_accepted") == 2000 + count
    if not pytestconfig.getoption("asan"):
        assert (broker.memory_use("VmRSS") - before) / count < 100  # a connection is about 1 KiB


def internet_checksum(data):
    return struct.pack(">H", -int.from_bytes(data) % 0xFFFF)


def syn_frame(broker, source_port):
    """From a host of the tap's subnet that does not exist, so nothing answers the SYN-ACK."""
    host, port = broker.address
    target = socket.inet_aton(host)
    addresses = target[:3] + b"\x63" + target
    tcp = struct.pack(">HHIIHH", source_port, port, 1, 0, 0x5002, 65535)
    tcp += internet_checksum(addresses + struct.pack(">HH", 6, 20) + tcp) + bytes(2)
    ip = struct.pack(">HHIBB", 0x4500, 40, 0, 64, 6)
    ip += internet_checksum(ip + addresses) + addresses
    return b"\x02\x4d" + target + b"\x02\x00\x00\x00\x00\x63" + b"\x08\x00" + ip + tcp


def test_a_half_open_flood_stops_nobody(new_broker):
    broker = new_broker().start()
    earlier = broker.connect()
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
        wire.bind((broker.node.ports["data0"]["device"].removeprefix("tap:"), 0))
        for port in range(1, 20_000):
            wire.send(syn_frame(broker, port))
            if port % 200 == 0:
                assert earlier.is_served()
    assert counter(broker, "cookies_sent") > 0
    assert_serves_a_newcomer(broker)
    assert connections(broker) == 2


def test_clients_that_never_read_stop_nobody(new_broker):
    broker = new_broker().start()
    writer = broker.connect()
    topic = writer.create_topic()
    writer.append(topic, bytes(500_000))
    deaf = [broker.connect(receive_buffer=4096) for _ in range(100)]
    for client in deaf:
        for _ in range(3):
            client.send("Fetch", 12, requests.fetch(topic, {0: 0}))
    wait_until(lambda: counter(broker, "window_probes") > 0, "a window to shut")
    assert_serves_a_newcomer(broker)
    for _ in range(3):
        assert len(deaf[0].receive().responses[0].partitions[0].records) > 500_000
