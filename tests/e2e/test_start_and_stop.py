"""Starting, refusing to start, stopping, and `millrace status`."""

import errno
import re
import signal
import socket
import sys
from pathlib import Path

import pytest

from tests.e2e.harness import without_io_uring
from tests.e2e.wire import requests
from tools.millrace import NOBODY
from tools.process import free_ports

pytestmark = pytest.mark.millrace_only
on_both_paths = pytest.mark.layouts("tap2", "sockets2")
on_sockets = pytest.mark.layouts("sockets1")


def refusal(broker):
    """The one line with which it refuses to start."""
    broker.node.write_files()
    result = broker.node.run("serve")
    assert result.returncode > 0, result
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


@on_sockets
@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("num.partitions", "many"),
        ("listeners", "PLAINTEXT://127.0.0.1:99999"),
        ("authorizer.class.name", "com.example.Authorizer"),
    ],
)
def test_a_bad_setting(new_broker, key, value):
    assert re.search(rf"server\.properties:\d+: .*{key}", refusal(new_broker({key: value})))


@on_sockets
def test_a_bad_nic_file(new_broker):
    assert re.search(r"nic\.ini:\d+: .*sometimes.*adaptive", refusal(new_broker(poll="sometimes")))


@on_sockets
def test_a_busy_port(new_broker):
    broker = new_broker()
    with socket.create_server(broker.address):
        message = refusal(broker)
    assert broker.bootstrap in message
    assert "another port" in message
    assert broker.start().connect().is_served()


@pytest.mark.layouts("sockets2")
def test_a_port_that_another_broker_has(new_broker):
    """Shards share a port among themselves, which must not let a second broker in."""
    first, second = new_broker().start(), new_broker()
    second.node.port = first.node.port
    assert first.bootstrap in refusal(second)


@on_both_paths
def test_a_locked_data_folder(new_broker):
    first = new_broker().start()
    client = first.connect()
    topic = client.create_topic()
    message = refusal(new_broker({"log.dirs": first.data_folder}))
    assert str(first.data_folder) in message
    assert "log.dirs" in message
    assert client.append(topic, b"unharmed") == 0
    assert first.status()["shards"]


@on_sockets
def test_a_data_folder_that_cannot_be_made(new_broker):
    broker = new_broker()
    broker.data_folder.write_text("a file is in the way")
    assert str(broker.data_folder) in refusal(broker)


@pytest.mark.layouts("tap2")
def test_missing_hugepages(new_broker):
    free = Path("/sys/kernel/mm/hugepages/hugepages-1048576kB/free_hugepages")
    gigabytes = int(free.read_text()) + 1 if free.exists() else 1
    message = refusal(new_broker(hugepages="1G", memory=f"{gigabytes}G"))
    assert re.search(r"hugepages.*(nic prepare|hugepages = )", message)


@on_both_paths
@pytest.mark.parametrize("error", [errno.EPERM, errno.ENOSYS], ids=errno.errorcode.get)
def test_io_uring_is_unavailable(new_broker, error):
    broker = new_broker()
    broker.node.wrapper = [sys.executable, without_io_uring.__file__, str(error)]
    assert "io_uring" in refusal(broker)


@pytest.mark.layouts("tap1")
def test_a_port_with_no_listener(new_broker):
    message = refusal(new_broker({"listeners": f"PLAINTEXT://127.0.0.1:{free_ports(1)[0]}"}))
    assert "data0" in message


@pytest.mark.layouts("tap1")
def test_a_tap_port_without_the_right_to_make_one(new_broker):
    broker = new_broker()
    broker.node.user_id = NOBODY
    assert re.search(r"tap.*(root|CAP_NET_ADMIN)|(root|CAP_NET_ADMIN).*tap", refusal(broker))


@on_sockets
def test_needs_no_nic_file_no_root_and_little_locked_memory(new_broker):
    broker = new_broker()
    broker.node.runtime = {}
    broker.node.wrapper = ["prlimit", "--memlock=65536"]
    client = broker.start().connect()
    topic = client.create_topic()
    client.append(topic, b"value")
    assert client.read_values(topic) == [b"value"]
    assert broker.data_folder.stat().st_uid != 0


@on_sockets
def test_an_unknown_setting_gets_a_warning_with_the_nearest_name(new_broker):
    broker = new_broker({"num.partitons": 3}).start()
    assert re.search(r"num\.partitons.*num\.partitions", broker.log())


@pytest.mark.layouts("tap1", "sockets1")
def test_busy_polling_serves_from_memory_that_is_already_resident(new_broker):
    broker = new_broker(poll="busy", memory="256M").start()
    assert broker.memory_use("VmRSS") > 160 << 20
    client = broker.connect()
    topic = client.create_topic()
    client.append(topic, b"value")
    assert client.read_values(topic) == [b"value"]


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT], ids=lambda s: s.name)
def test_a_signal_stops_it_cleanly_and_closes_its_connections(new_broker, signal_number):
    broker = new_broker().start()
    idle, waiting, unfinished = (broker.connect() for _ in range(3))
    topic = idle.create_topic()
    waiting.send("Fetch", 12, requests.fetch(topic, {0: 0}, max_wait_ms=600_000))
    unfinished.socket.sendall(b"\0\0\1\0half")
    assert waiting.is_silent_for(0.1)
    broker.stop(signal_number)
    assert idle.closes_without_reply()
    assert unfinished.closes_without_reply()


def test_status_describes_the_running_broker(new_broker, layout):
    broker = new_broker().start()
    clients = [broker.connect() for _ in range(3)]
    clients[0].create_topic(partitions=8)
    assert all(client.is_served() for client in clients)

    status = broker.status()
    assert [shard["index"] for shard in status["shards"]] == list(range(layout.shards))
    assert sum(shard["replicas"] for shard in status["shards"]) == 8
    assert sum(shard["connections"] for shard in status["shards"]) == 3
    assert len(status["ports"]) == len(broker.node.ports)
    text = broker.node.run("status")
    assert text.returncode == 0
    assert broker.bootstrap in text.stdout


@on_sockets
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_status_says_when_no_broker_runs(new_broker, ending):
    broker = new_broker().start()
    getattr(broker, ending)()
    result = broker.node.run("status")
    assert (result.returncode, result.stdout) == (1, "")
    assert len(result.stderr.splitlines()) == 1
    assert str(broker.data_folder) in result.stderr


@pytest.mark.layouts("tap4", "sockets2")
def test_always_cross_parts_connections_from_partitions(new_broker, layout):
    broker = new_broker(always_cross=True).start()
    clients = [broker.connect() for _ in range(8)]
    topic = clients[0].create_topic(partitions=8)
    for client in clients:
        client.append(topic, b"crossed")

    first, *others = broker.status()["shards"]
    assert (first["connections"], first["replicas"]) == (8, 0)
    assert sum(shard["counters"]["partitions"]["remote_visits"] for shard in others) >= 8
