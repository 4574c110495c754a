"""How many connections a broker takes, and how long it keeps an idle one."""

import time
from contextlib import suppress

import pytest

from tests.e2e.security.lone import alter_broker, describe_broker
from tests.e2e.tcp.counters import connections
from tests.e2e.wire.errors import Error
from tools.netns import IP, namespace_obstacle
from tools.process import free_ports, run, wait_until

pytestmark = [pytest.mark.layouts("tap4", "sockets2"), pytest.mark.millrace_only]


@pytest.fixture
def source(layout):
    """Gives an address to connect from, by its last number, which the broker can answer."""
    if obstacle := namespace_obstacle():
        pytest.skip(obstacle)

    def make(broker, number):
        address = f"{broker.node.host.rpartition('.')[0]}.{number}"
        if layout.path == "tap":
            run([IP, "address", "replace", f"{address}/32", "dev", "lo"])
        return address

    return make


def admitted(broker, tries, **options):
    """The connections that are served, out of so many."""
    clients = []
    for _ in range(tries):
        with suppress(ConnectionError):
            client = broker.connect(**options)
            client.is_served()
            clients.append(client)
    return clients


def test_an_address_has_one_limit_across_all_shards(new_broker, source):
    broker = new_broker({"max.connections.per.ip": 12})
    ada, bob, eve = (source(broker, number) for number in (11, 12, 13))
    broker.node.settings["max.connections.per.ip.overrides"] = f"{bob}:20, {eve}:0,localhost:1"
    broker.start()
    clients = admitted(broker, 30, source=ada)
    assert len(clients) == 12
    assert len(admitted(broker, 30, source=bob)) == 20
    assert not admitted(broker, 3, source=eve)
    assert broker.counter("api", "connections_refused") == 18 + 10 + 3
    assert sum(shard["connections"] > 0 for shard in broker.status()["shards"]) > 1

    for client in clients[:5]:
        client.close()
    wait_until(lambda: connections(broker) == 27, "the five to be gone")
    assert len(admitted(broker, 9, source=ada)) == 5


def test_a_listener_has_a_limit_within_the_brokers(new_broker):
    broker = new_broker({"max.connections": 10, "listener.name.outside.max.connections": 4})
    node, (port,) = broker.node, free_ports(1)
    node.settings["listeners"] = f"PLAINTEXT://{node.bootstrap},OUTSIDE://{node.host}:{port}"
    node.settings["listener.security.protocol.map"] = "OUTSIDE:PLAINTEXT"
    broker.start()
    assert len(admitted(broker, 9, port=port)) == 4
    assert len(admitted(broker, 9)) == 6


@pytest.mark.layouts("sockets2")
def test_limits_change_while_it_runs(new_broker):
    broker = new_broker({"max.connections": 2}).start()
    admin = broker.connect()

    def newly_admitted(configs, name):
        assert alter_broker(admin, configs, name).error_code == Error.NONE
        broker.status()  # by which every shard has the image
        return len(admitted(broker, 9))

    overrides = "max.connections.per.ip.overrides"
    assert newly_admitted({"max.connections": 4}, "") == 3
    assert newly_admitted({"max.connections": 20, "max.connections.per.ip": 6}, "1") == 2
    assert newly_admitted({overrides: "[::1]:1,127.0.0.1:9"}, "") == 3
    assert newly_admitted({"max.connections": None, overrides: "127.0.0.1:99"}, "1") == 0
    described = describe_broker(admin)["max.connections"]
    assert (described.value, described.read_only) == ("4", False)
    for bad in ({"max.connections": -1}, {overrides: "127.0.0.1"}, {overrides: "localhost:3"}):
        assert alter_broker(admin, bad).error_code == Error.INVALID_CONFIG


@pytest.mark.layouts("sockets2")
@pytest.mark.parametrize("prefix", ["", "listener.name.plaintext."])
def test_new_connections_are_held_to_a_rate(new_broker, prefix):
    key, rate = f"{prefix}max.connection.creation.rate", 3
    broker = new_broker({key: rate}).start()
    began = time.monotonic()
    (admin,) = wait_until(lambda: admitted(broker, 1), "a first connection")
    clients = []

    def is_refused():
        newcomers = admitted(broker, 1)
        clients.extend(newcomers)
        return not newcomers

    assert any(is_refused() for _ in range(500))
    wait_until(lambda: not is_refused(), "the next turn")
    assert len(clients) <= rate * (1 + time.monotonic() - began)

    assert alter_broker(admin, {key: 0}).error_code == Error.INVALID_CONFIG
    assert alter_broker(admin, {key: 2**31 - 1}).error_code == Error.NONE
    broker.status()  # by which every shard has the image
    assert len(admitted(broker, 30)) == 30


@pytest.mark.layouts("tap2", "sockets1")
def test_an_idle_connection_is_closed_and_a_busy_one_is_not(new_broker):
    broker = new_broker({"connections.max.idle.ms": 2000}).start()
    busy, idle = broker.connect(), broker.connect()
    assert idle.is_served()
    wait_until(lambda: busy.is_served() and not idle.is_silent_for(0), "the idle one's end")
    assert idle.closes_without_reply()
    assert busy.is_served()
    assert broker.counter("api", "closed_idle") == 1
