"""The broker on DPDK's real PCI drivers under vfio-pci, with kcat on the other side of the wire."""

import json
import random
import socket

import pytest

from tests.e2e.guest.machine import E1000E, NIC_ADDRESS, VIRTIO, VIRTIO_RSS
from tools.process import run, wait_until

pytestmark = [pytest.mark.millrace_only, pytest.mark.timeout(1200)]

BROKER_IP = "192.0.2.5"
KCAT = ["kcat", "-b", f"{BROKER_IP}:9092", "-t", "wire", "-m", "60"]
PROPERTIES = f"""
listeners=PLAINTEXT://{BROKER_IP}:9092
log.dirs=/tmp/data
nic.config=/tmp/nic.ini
num.partitions=4
"""


def prepare(guest, poll="adaptive"):
    runtime = f"[runtime]\ncores = 0-1\npoll = {poll}\n"
    port = f"[port data0]\ndevice = {NIC_ADDRESS}\naddress = {BROKER_IP}/24\n"
    guest.write("/tmp/nic.ini", runtime + port)
    guest.write("/tmp/server.properties", PROPERTIES)
    guest.run("millrace nic prepare /tmp/nic.ini")
    assert guest.nic_driver() == "vfio-pci"


def start(guest, prefix=""):
    guest.run(f"""
        rm -f /tmp/status; : >/tmp/log
        (set +e; {prefix} millrace serve -c /tmp/server.properties &
         echo $! >/tmp/pid; wait $!; echo $? >/tmp/status) >/tmp/log 2>&1 &
        until grep -q '^millrace ready' /tmp/log; do
            [ ! -e /tmp/status ] || {{ cat /tmp/log; exit 1; }}
            sleep 0.5
        done
        tail -n +1 -f /tmp/log >/dev/console 2>&1 &
    """)
    wait_until(lambda: status(guest)["ports"][0]["link"] == "up", "the link")


def status(guest):
    return json.loads(guest.run("millrace status --json -c /tmp/server.properties"))


def stop(guest):
    waited = "until [ -s /tmp/status ]; do sleep 0.5; done; cat /tmp/status"
    assert guest.run(f"kill $(cat /tmp/pid); {waited}") == "0\n"


def stop_and_release(guest):
    refused = guest.attempt("millrace nic release /tmp/nic.ini")
    assert refused.status == 1
    assert "a process is driving" in refused.output
    stop(guest)
    guest.run("millrace nic release /tmp/nic.ini")
    assert (guest.nic_driver(), guest.hugepages()) == (guest.nic.driver, [0, 0])
    assert "DMAR: [DMA" not in guest.run("dmesg"), "the NIC reached for unmapped memory"


def consume():
    options = ["-C", "-e", "-q", "-o", "beginning", "-K:", "-X", "check.crcs=true"]
    return sorted(run([*KCAT, *options], timeout=300).splitlines())


def round_trip():
    """About 8 MB in records of many sizes, over every partition and so over both shards."""
    chance = random.Random(1)
    records = [f"{key}:{chance.randbytes(chance.randint(1, 4000)).hex()}" for key in range(2000)]
    run([*KCAT, "-P", "-K:"], stdin="\n".join(records) + "\n", timeout=300)
    assert consume() == sorted(records)
    return sorted(records)


def test_e1000e(boot):
    guest = boot(E1000E)
    prepare(guest)
    start(guest)
    records = round_trip()
    (port,) = status(guest)["ports"]
    assert port["driver"] == "net_e1000_em"
    assert "checksum" in port["offloads"]
    assert port["counters"]["port"]["sent_loans"] > 0

    # A killed broker leaves the NIC running, and the next one must be able to take it over.
    guest.run("kill -KILL $(cat /tmp/pid); until [ -s /tmp/status ]; do sleep 0.5; done")
    start(guest)
    assert consume() == records
    stop_and_release(guest)


@pytest.mark.parametrize(
    ("nic", "poll"),
    [(VIRTIO, "adaptive"), (VIRTIO_RSS, "busy")],
    ids=["steered", "rss"],
)
def test_virtio_uses_its_queues_and_offloads(boot, nic, poll):
    guest = boot(nic)
    prepare(guest, poll)
    start(guest)
    round_trip()
    # Enough flows that no hash leaves a queue without one.
    for _ in range(64):
        socket.create_connection((BROKER_IP, 9092), timeout=60).close()

    report = status(guest)
    (port,) = report["ports"]
    assert (port["driver"], port["queues"]) == ("net_virtio", 2)
    assert port["offloads"] == "checksum,tso,lro,scatter,zero_copy"
    for shard in report["shards"]:
        # More than ARP could account for.
        queue = shard["counters"]["port"]
        assert min(queue["received_packets"], queue["sent_packets"]) > 10
    counters = port["counters"]["port"]
    assert min(counters[name] for name in ("sent_tso", "sent_loans", "received_chains")) > 0
    assert counters["drop_refused"] == counters["drop_bad_tcp_checksum"] == 0
    if nic is VIRTIO_RSS:
        assert counters["steered_packets"] == 0, "the NIC and the stack disagree on the hash"
    stop_and_release(guest)


def test_an_ordinary_user_can_serve_once_the_check_is_content(boot):
    guest = boot(E1000E)
    prepare(guest)
    as_nobody = "setpriv --reuid=65534 --regid=65534 --clear-groups"
    findings = guest.attempt(f"{as_nobody} millrace nic check /tmp/nic.ini").output
    assert "error: the memlock limit" in findings
    assert "error: this user cannot open /dev/vfio/" in findings

    guest.run("chown 65534 /dev/vfio/[0-9]*")
    unlimited = f"prlimit --memlock=unlimited {as_nobody}"
    guest.run(f"{unlimited} millrace nic check /tmp/nic.ini")
    start(guest, unlimited)
    round_trip()
    stop_and_release(guest)
