"""A host for each broker, in a namespace of its own. The test's namespace routes between them.

Each host has a control address on the kernel's network, and a data address in another subnet, which
belongs to a DPDK tap port or to the kernel. Routing rules cut either network in either direction.
"""

import itertools
from ipaddress import IPv4Network
from pathlib import Path

from tools.millrace import Tap
from tools.netns import IP, Namespace
from tools.process import run

# Apart from the lone brokers' subnets, which count up from the start of the same range.
_subnets = itertools.cycle(IPv4Network("198.19.128.0/17").subnets(new_prefix=24))


def _forward():
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")


class Host:
    def __init__(self, uses_tap):
        self.namespace = Namespace("host")
        control, data = next(_subnets), next(_subnets)
        self.tap = Tap(data) if uses_tap else None
        self.addresses = {"control": str(control[2]), "data": str(data[2])}
        self.link = f"host{control[0].packed[2]}"

        peer = ["peer", "name", "uplink", "netns", self.namespace.name]
        run([IP, "link", "add", self.link, "up", "type", "veth", *peer])
        run([IP, "address", "add", f"{control[1]}/24", "dev", self.link])
        self.namespace.ip("address", "add", f"{control[2]}/24", "dev", "uplink")
        self.namespace.ip("link", "set", "uplink", "up")
        self.namespace.ip("route", "add", "default", "via", str(control[1]))
        run([IP, "route", "add", str(data), "via", str(control[2])])
        _forward()
        if uses_tap:
            # A dead broker's tap is gone, and its address is then as silent as a real NIC's.
            self.namespace.ip("route", "add", "blackhole", str(data), "metric", "100")
            with self.namespace.entered():
                _forward()
        else:
            self.namespace.ip("address", "add", f"{data[2]}/32", "dev", "lo")

    def remove(self):
        run([IP, "link", "delete", self.link])
        self.namespace.delete()


class Network:
    def __init__(self):
        self._cuts = []

    def cut(self, source, target, networks=("control", "data")):
        """Drops what one host sends to another. Clients still reach both."""
        for name in networks:
            rule = ["iif", source.link, "to", target.addresses[name], "blackhole"]
            run([IP, "rule", "add", *rule])
            self._cuts.append(rule)

    def heal(self):
        while self._cuts:
            run([IP, "rule", "delete", *self._cuts.pop()])
