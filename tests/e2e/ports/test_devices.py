"""Kafka traffic over each device that the kernel can be the peer of."""

import re
from contextlib import suppress
from pathlib import Path

import pytest

from tests.e2e.clients.drivers import Drivers
from tests.e2e.clients.records import Line, read_lines, write_lines
from tests.e2e.ports.traffic import await_link, counts, round_trip, total
from tests.e2e.ports.wiring import interface_of, ip
from tests.e2e.wire import batches, requests
from tests.e2e.wire.client import Client, produced
from tools.process import wait_until

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap2")]
each_kind = pytest.mark.parametrize("kind", ["tap", "af_packet", "af_xdp"])


def section_for(wiring, kind, **keys):
    return wiring.tap(**keys) if kind == "tap" else wiring.veth(kind, **keys)


def kernel_end(section):
    return interface_of(section) + ("" if section["device"].startswith("tap:") else "k")


def shard_tasks(broker):
    for task in Path(f"/proc/{broker.node.server.pid}/task").iterdir():
        # The kernel's io_uring workers come and go.
        with suppress(FileNotFoundError, ProcessLookupError):
            if "shard" in (task / "comm").read_text():
                yield task


@each_kind
def test_a_stock_client_reads_what_it_wrote(wiring, broker_on, kind, tmp_path):
    broker = broker_on(section_for(wiring, kind)).start()
    topic = broker.connect().create_topic()
    lines = [Line(0, i, b"%d" % i, b"value" * (i + 1), [("header", b"x")]) for i in range(500)]
    write_lines(tmp_path / "sent", lines)
    Drivers().run("kcat", "produce", broker.bootstrap, topic.name, tmp_path / "sent", "none")
    Drivers().run("kcat", "consume", broker.bootstrap, topic.name, tmp_path / "got", 1, len(lines))
    assert list(read_lines(tmp_path / "got")) == lines
    assert broker.status()["ports"][0]["driver"] == f"net_{kind}"


@pytest.mark.parametrize(
    ("kind", "mtu"),
    [("tap", 576), ("tap", 9000), ("tap", 61000), ("af_packet", 61000), ("af_xdp", 3300)],
)
def test_frames_fill_the_mtu_both_ways(wiring, broker_on, kind, mtu):
    broker = broker_on(section_for(wiring, kind, mtu=mtu)).start()
    round_trip(broker)
    for way in ("rx", "tx"):
        mean = total(broker, "device", f"{way}_bytes") / total(broker, "device", f"{way}_packets")
        assert mtu / 20 < mean <= mtu + 14
    assert total(broker, "port", "drop_stalled") == 0


@each_kind
def test_it_starts_again_after_being_killed(wiring, broker_on, kind):
    broker = broker_on(section_for(wiring, kind)).start()
    topic, values = round_trip(broker)
    broker.kill()
    assert broker.start().connect().read_values(topic) == values[0]


@each_kind
def test_a_connection_outlasts_a_link_that_drops(wiring, broker_on, kind):
    section = section_for(wiring, kind)
    broker = broker_on(section).start()
    client = broker.connect()
    topic = client.create_topic()
    ip("link", "set", kernel_end(section), "down")
    await_link(broker, "down")
    client.send("Produce", 9, requests.produce(topic, {0: batches.build(b"delayed")}))
    ip("link", "set", kernel_end(section), "up")
    await_link(broker, "up")
    assert produced(client.receive())[0].base_offset == 0
    assert re.search("data0: the link is down.*data0: the link is up", broker.log(), re.DOTALL)


@each_kind
def test_idle_shards_sleep_until_a_packet_comes(wiring, broker_on, kind):
    section = section_for(wiring, kind)
    broker = broker_on(section).start()
    client = broker.connect()
    shards = list(shard_tasks(broker))

    def activity():
        return [(task / "schedstat").read_text() for task in shards]

    def all_stay_asleep():
        before = activity()
        return client.is_silent_for(0.05) and activity() == before

    assert len(shards) == 2
    wait_until(all_stay_asleep, "the shards to sleep")
    assert client.is_served()
    ip("link", "set", interface_of(section), "down")
    await_link(broker, "down")
    wait_until(all_stay_asleep, "the shards to sleep without a link")


@pytest.mark.parametrize("queues", ["auto", 1])
def test_a_restart_with_another_shard_count_just_works(wiring, broker_on, queues):
    broker = broker_on(wiring.tap(queues=queues))
    written = []
    for shards in (2, 4, 1, 6):
        broker.node.runtime = {**broker.node.runtime, "shards": shards}
        written.append(round_trip(broker.start()))
        for topic, values in written:
            assert broker.connect().read_values(topic, 5) == values[5]
        assert len(counts(broker, "port", "sent_packets")) == shards
        broker.close_clients()
        broker.stop()


@pytest.mark.layouts("tap4")
def test_one_queue_is_shared_by_software_steering(wiring, broker_on):
    broker = broker_on(wiring.tap(queues=1)).start()
    assert all(broker.connect().is_served() for _ in range(100))
    round_trip(broker)
    assert counts(broker, "port", "received_packets")[1:] == [0, 0, 0]
    assert all(counts(broker, "port", "relayed_packets")[1:])


def test_two_ports_serve_one_log(wiring, broker_on):
    sections = wiring.tap(), wiring.veth("af_packet")
    broker = broker_on(*sections)
    broker.node.settings = {
        "listeners": f"PLAINTEXT://0.0.0.0:{broker.node.port}",
        "advertised.listeners": f"PLAINTEXT://{broker.bootstrap}",
    }
    topic, values = round_trip(broker.start())
    ip("link", "set", interface_of(sections[0]), "down")
    with Client((sections[1]["address"].split("/")[0], broker.node.port)) as client:
        assert client.read_values(topic, 3) == values[3]
    assert total(broker, "device", "tx_bytes", port=1) > 300_000


@pytest.mark.parametrize(("offloads", "lends"), [("auto", True), ("none", False)])
def test_fetches_are_sent_without_a_copy_if_allowed(wiring, broker_on, offloads, lends):
    broker = broker_on(wiring.tap(offloads=offloads)).start()
    round_trip(broker)
    assert (total(broker, "port", "sent_loans") > 0) == lends


@pytest.mark.parametrize("kind", ["tap", "af_packet"])
def test_a_port_answers_with_the_files_mac_address(wiring, broker_on, kind):
    broker = broker_on(section_for(wiring, kind, mac="02:11:22:33:44:55")).start()
    assert broker.connect().is_served()
    assert "02:11:22:33:44:55" in ip("neighbour", "show", broker.node.host)


def test_a_tap_that_exists_works_on_a_bridge(wiring, broker_on):
    (host, address), bridge, tap = wiring.addresses(), wiring.new_name(), wiring.new_name()
    ip("link", "add", bridge, "up", "type", "bridge")
    ip("address", "add", host, "dev", bridge)
    ip("tuntap", "add", tap, "mode", "tap", "multi_queue")
    for name in (bridge, tap):
        wiring.cleanup.callback(ip, "link", "delete", name)
    ip("link", "set", tap, "master", bridge)
    round_trip(broker_on({"device": f"tap:{tap}", "address": address}).start())
