"""The kernel's side of a test's ports. Each method returns the broker's [port] section."""

import fcntl
import os
import socket
import struct

from tools.netns import IP
from tools.process import attempt, run

TUNSETIFF = 0x400454CA
IFF_TAP_WITHOUT_HEADER = 0x0002 | 0x1000
ETH_P_ALL = 3


def ip(*arguments):
    return run([IP, *map(str, arguments)])


def interface_of(section):
    return section["device"].split(":")[1]


class Wiring:
    def __init__(self, cleanup, subnets, new_name):
        self.cleanup = cleanup
        self.new_name = new_name
        self._subnets = subnets

    def addresses(self):
        """A new subnet's: the kernel's, and the broker's."""
        subnet = next(self._subnets)
        return f"{subnet[1]}/24", f"{subnet[2]}/24"

    def tap(self, **keys):
        (host, address), name = self.addresses(), self.new_name()
        return {"device": f"tap:{name}", "address": address, "host_address": host, **keys}

    def veth(self, kind, mtu=1500, queues=1, **keys):
        """A pair whose far end, named as the port's interface with a "k" added, is the kernel's."""
        (host, address), name = self.addresses(), self.new_name()
        options = ["mtu", mtu, "numrxqueues", queues, "numtxqueues", queues]
        ip("link", "add", name, *options, "type", "veth", "peer", "name", f"{name}k", *options)
        self.cleanup.callback(attempt, [IP, "link", "delete", name])
        # Else the kernel leaves checksums and segmenting to a device that does neither.
        run(["/usr/sbin/ethtool", "--offload", f"{name}k", "tx", "off", "gso", "off"])
        ip("address", "add", host, "dev", f"{name}k")
        for end in (name, f"{name}k"):
            ip("link", "set", end, "up")
        return {"device": f"{kind}:{name}", "address": address, "mtu": mtu, **keys}

    def own_tap(self, address=None):
        """A tap whose frames the test reads and writes. Returns its name and descriptor."""
        name, descriptor = self.new_name(), os.open("/dev/net/tun", os.O_RDWR)
        self.cleanup.callback(os.close, descriptor)
        request = struct.pack("16sH22x", name.encode(), IFF_TAP_WITHOUT_HEADER)
        fcntl.ioctl(descriptor, TUNSETIFF, request)
        if address:
            ip("address", "add", address, "dev", name)
        ip("link", "set", name, "up")
        return name, descriptor

    def plug_into(self, interface):
        """A descriptor for the frames of a tap that the broker made."""
        raw = self.cleanup.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0))
        raw.bind((interface, ETH_P_ALL))
        return raw.fileno()
