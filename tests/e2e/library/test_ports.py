"""The library on a DPDK port of its own, joined to the broker's by memif."""

import pytest

from tests.e2e.library.reading import read_back
from tests.e2e.library.steady import PATIENT, program
from tools import meson
from tools.config_files import write_ini
from tools.process import attempt

pytestmark = [pytest.mark.layouts("tap2"), pytest.mark.millrace_only]

# These addresses exist only on the memif link.
HOST, OWN_HOST = "192.0.2.2", "192.0.2.1"
PLAIN, SECURED = f"{HOST}:9092", f"{HOST}:9093"


@pytest.fixture
def broker(new_broker, authority):
    broker = new_broker()
    device = f"memif:{broker.node.folder}/memif"
    broker.node.ports["fast"] = {"device": device, "address": f"{HOST}/24"}
    broker.node.settings = {
        "listeners": f"PLAINTEXT://{broker.bootstrap},FAST://{PLAIN},SSL://{SECURED}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,FAST:PLAINTEXT,SSL:SSL",
        **authority.issue("/CN=broker", [HOST]).keystore_settings(),
    }
    return broker.start()


@pytest.fixture
def nic_path(broker, tmp_path):
    port = {**broker.node.ports["fast"], "address": f"{OWN_HOST}/24"}
    runtime = {"hugepages": "off", "poll": "adaptive"}
    write_ini(tmp_path / "nic.ini", {"runtime": runtime, "port own": port})
    return tmp_path / "nic.ini"


def test_the_command(binary, broker, topic, nic_path):
    lines = [f"{number} {'.' * 100}" for number in range(20_000)]
    command = [binary, "produce", "--bootstrap-server", PLAIN, "--topic", topic.name]
    result = attempt(
        [*command, f"--command-property=nic.config={nic_path}"], stdin="\n".join(lines)
    )
    assert result.returncode == 0, result.stderr
    assert all(line.startswith("millrace: warning: ") for line in result.stderr.splitlines())
    assert [each["payload"] for each in read_back(broker.bootstrap, topic.name).values()] == lines


def send_through_a_kill(broker, new_sender, address, settings):
    path = program(meson.PLAIN, "steady-sender-dpdk")
    sender = new_sender(path, address, broker.connect().create_topic(3), PATIENT | settings)
    sender.await_reports()
    broker.kill()
    broker.start()
    sender.await_reports()
    assert sender.stop() == {"OK"}
    sender.check(broker.bootstrap)


def test_the_callers_loop_through_a_kill(broker, new_sender, nic_path):
    settings = {"nic.config": nic_path, "sender.thread": "false"}
    send_through_a_kill(broker, new_sender, PLAIN, settings)


def test_tls_and_compression_through_a_kill(broker, new_sender, nic_path, authority):
    settings = {"nic.config": nic_path, "compression.type": "lz4", "security.protocol": "SSL"}
    send_through_a_kill(broker, new_sender, SECURED, settings | authority.truststore_settings())
