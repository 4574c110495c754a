"""memif, with the load generator at the other end. It checks every byte that it reads back."""

import signal

import pytest

from tests.e2e.ports.traffic import await_link, counts, refusal, total
from tools.config_files import write_ini
from tools.process import Server, wait_until

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap2")]


class Pair:
    def __init__(self, broker_on, wiring, folder, sockets=1, **keys):
        self.folder, self.cleanup = folder, wiring.cleanup
        self.peer_address, address = wiring.addresses()
        self.broker = broker_on({"address": address})
        devices = ",".join(f"memif:{self.broker.node.folder}/m{i}" for i in range(sockets))
        self.section = {"device": devices if sockets == 1 else f"bond:{devices}", **keys}
        self.broker.node.ports["data0"].update(self.section)

    def launch_load(self, workload="small", duration="200ms", **keys):
        section = {**self.section, "address": self.peer_address, "role": "auto", **keys}
        write_ini(self.folder / "peer.ini", {"runtime": {"hugepages": "off"}, "port peer": section})
        command = [self.broker.node.binary.with_name("millrace-perf"), workload]
        command += ["--nic", self.folder / "peer.ini", "--bootstrap", self.broker.bootstrap]
        command += ["--warm-up", "0s", "--duration", duration, "--poll", "adaptive"]
        load = Server("millrace-perf", command, self.folder / "perf.log")
        self.cleanup.callback(load.kill)
        return load

    def run_load(self, *arguments, **keys):
        finish(self.launch_load(*arguments, **keys))


def finish(load):
    wait_until(lambda: load.status is not None, "the load to end", timeout=120)
    assert load.status == 0, load.log()


@pytest.fixture
def new_pair(broker_on, wiring, tmp_path):
    return lambda **keys: Pair(broker_on, wiring, tmp_path, **keys)


@pytest.mark.parametrize(("workload", "mtu"), [("small", 1500), ("bulk", 9000), ("bulk", 61000)])
def test_records_come_back(new_pair, workload, mtu):
    pair = new_pair(mtu=mtu)
    pair.broker.start()
    pair.run_load(workload)
    assert total(pair.broker, "port", "received_packets") > 0
    assert total(pair.broker, "port", "drop_stalled") == 0


def test_the_ends_may_differ_in_mtu(new_pair):
    pair = new_pair(mtu=9000)
    pair.broker.start()
    for mtu in (1500, 60000):
        pair.run_load("bulk", mtu=mtu)


def test_a_peer_that_dies_under_load_does_not_take_the_broker_with_it(new_pair):
    pair = new_pair()
    broker = pair.broker.start()
    for _ in range(5):
        before, load = (
            sum(counts(broker, "port", "received_packets")),
            pair.launch_load(duration="60s"),
        )
        wait_until(
            lambda n=before: sum(counts(broker, "port", "received_packets")) > n + 2000, "load"
        )
        load.stop(signal.SIGKILL)
        await_link(broker, "down")
    pair.run_load()


def test_a_server_starts_again_over_its_old_socket(new_pair):
    pair = new_pair()
    pair.broker.start().kill()
    pair.broker.start()
    pair.run_load()


def test_a_client_waits_for_each_server_in_turn(new_pair):
    pair = new_pair(role="client")
    pair.broker.start()
    for _ in range(2):
        pair.run_load()
        await_link(pair.broker, "down")


def test_ends_that_differ_in_queues_are_told_so(new_pair):
    pair = new_pair(queues=2)
    pair.broker.start()
    load = pair.launch_load(queues=1)
    for log in (pair.broker.log, load.log):
        wait_until(lambda log=log: "set queues = 2 at both" in log(), "the complaint")
    assert pair.broker.status()["ports"][0]["link"] == "down"


def test_a_second_server_is_refused(new_pair, broker_on):
    pair = new_pair(role="server")
    pair.broker.start()
    assert "another process serves it" in refusal(broker_on(pair.broker.node.ports["data0"]))
    pair.run_load()


def test_a_bond_of_memifs_agrees_with_another(new_pair):
    pair = new_pair(sockets=2)
    pair.broker.start()
    pair.run_load()
    await_link(pair.broker, "down")
