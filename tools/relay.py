"""A lossy link between the caller's network namespace and a broker's own."""

import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Network

from tools.millrace import Millrace
from tools.netns import IP, Namespace, inside
from tools.process import Server, pinned, run
from tools.project import ROOT

PROGRAM = ROOT / "build" / "millrace-relay"
SUBNET = IPv4Network("203.0.113.0/24")
CLIENT_ADDRESS, BROKER_ADDRESS = (f"{SUBNET[host]}/{SUBNET.prefixlen}" for host in (1, 2))
# Long enough that the only frames lost are those that the relay chooses.
QUEUE_FRAMES = "20000"


@dataclass
class Link:
    """The counts are known once the link is gone."""

    passed: int = 0
    dropped: int = 0


def _ip(namespace: Namespace | None, *arguments: str) -> None:
    run([*inside(namespace), IP, *arguments])


def _give_to_kernel(namespace: Namespace | None, tap: str, address: str) -> None:
    """With CUBIC whatever the host's default, so that both stacks run the same algorithm."""
    _ip(namespace, "address", "add", address, "dev", tap, "noprefixroute")
    _ip(namespace, "route", "add", str(SUBNET), "dev", tap, "congctl", "cubic")


def _give_to_port(broker: Millrace, far: Namespace) -> None:
    far.ip("tuntap", "add", "port", "mode", "tap", "multi_queue")
    far.ip("link", "add", "bridge", "up", "type", "bridge")
    for tap in ("far", "port"):
        far.ip("link", "set", tap, "up", "master", "bridge", "txqueuelen", QUEUE_FRAMES)
    broker.ports = {"data0": {"device": "tap:port", "address": BROKER_ADDRESS}}


@contextmanager
def lossy_link(
    broker: Millrace,
    loss: float,
    *,
    own_stack: bool,
    clients: Namespace | None = None,
    cores: str | None = None,
) -> Iterator[Link]:
    """Puts a broker that has not started behind a relay, on a tap port or on kernel sockets.

    The relay drops this share of frames in each direction, and its MTU is 1500.
    """
    command = [*inside(clients), *pinned(cores), str(PROGRAM), "near", "far", f"{loss * 1e6:.0f}"]
    link = Link()
    with Namespace("relay") as far:
        relay = Server("millrace-relay", command, broker.folder / "relay.log")
        try:
            relay.wait_ready(lambda: "ready" in relay.log())
            _ip(clients, "link", "set", "far", "netns", far.name)
            for namespace, tap in ((clients, "near"), (far, "far")):
                _ip(namespace, "link", "set", tap, "up", "txqueuelen", QUEUE_FRAMES)
            _give_to_kernel(clients, "near", CLIENT_ADDRESS)
            broker.namespace, broker.host, broker.ports = far, str(SUBNET[2]), {}
            if own_stack:
                _give_to_port(broker, far)
            else:
                _give_to_kernel(far, "far", BROKER_ADDRESS)
            yield link
        finally:
            status = relay.stop(signal.SIGTERM)
        if status == 0:
            counts = json.loads(relay.log().splitlines()[-1])
            link.passed, link.dropped = counts["passed"], counts["dropped"]
