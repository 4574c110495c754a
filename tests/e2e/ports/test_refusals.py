"""A port that cannot work stops the start, with one line that names the place, cause and mend."""

import pytest

from tests.e2e.ports.traffic import refusal
from tests.e2e.ports.wiring import interface_of
from tools.millrace import NOBODY
from tools.process import run

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap1")]


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        ("af_packet:absent0", "there is no interface absent0; 'ip link' lists them"),
        ("af_xdp:absent0", "there is no interface absent0"),
        ("tap:lo", "it exists and is not a multi_queue tap"),
        ("fffe:ff:1f.7", "there is no PCI device fffe:ff:1f.7"),
        ("memif:/absent/socket", "make its folder"),
    ],
)
def test_a_device_that_is_not_there(broker_on, device, expected):
    line = refusal(broker_on({"device": device, "address": "192.0.2.2/24"}))
    assert "nic.ini:" in line
    assert expected in line


def test_a_memif_does_not_replace_a_file(broker_on, tmp_path):
    (tmp_path / "m").write_text("precious")
    line = refusal(broker_on({"device": f"memif:{tmp_path}/m", "address": "192.0.2.2/24"}))
    assert "not a socket" in line
    assert (tmp_path / "m").read_text() == "precious"


def test_a_tap_that_another_broker_has(wiring, broker_on):
    section = wiring.tap()
    first = broker_on(section).start()
    assert f"process is using {interface_of(section)}" in refusal(broker_on(section))
    assert first.connect().is_served()


def test_an_mtu_above_the_interfaces(wiring, broker_on):
    section = {**wiring.veth("af_packet"), "mtu": 9000}
    assert f"run 'ip link set {interface_of(section)} mtu 9000'" in refusal(broker_on(section))


def test_xdp_queues_that_nobody_would_read(wiring, broker_on):
    section = wiring.veth("af_xdp", queues=4)
    broker, mend = broker_on(section), f"ethtool -L {interface_of(section)} rx 1"
    assert f"over 4 queues, and only 1 would be read; run '{mend}'" in refusal(broker)
    run(f"/usr/sbin/{mend}".split())
    run(["/usr/sbin/ethtool", "-L", f"{interface_of(section)}k", "tx", "1"])
    assert broker.start().connect().is_served()


def test_devargs_that_the_driver_would_ignore(wiring, broker_on):
    assert "takes only: persist" in refusal(broker_on(wiring.tap(devargs="presist=1")))


def test_hugepages_that_are_not_there(wiring, broker_on):
    line = refusal(broker_on(wiring.tap(), hugepages="2M", memory="1000G"))
    assert "hugepages are needed" in line
    assert "millrace nic prepare" in line


@pytest.mark.parametrize("kind", ["tap", "af_packet"])
def test_a_user_without_the_privilege(wiring, broker_on, kind):
    broker = broker_on(wiring.tap() if kind == "tap" else wiring.veth(kind))
    broker.node.user_id = NOBODY
    assert "run as root, or with CAP_NET_" in refusal(broker)
