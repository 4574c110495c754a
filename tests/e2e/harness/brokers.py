"""Brokers under test. One that crashes, or does not stop cleanly, fails the test that used it."""

import itertools
import json
import re
import shutil
import signal
import tempfile
from ipaddress import IPv4Network
from pathlib import Path

from tests.e2e.wire.client import Client
from tools.kafka import Kafka
from tools.millrace import NOBODY, Millrace, Tap
from tools.project import is_root

# Only ever used inside the test process's own namespace.
_subnets = itertools.cycle(IPv4Network("198.18.0.0/15").subnets(new_prefix=24))


class Broker:
    """What tests can do with either kind. `node` is the launcher, from tools/."""

    clean_status = 0

    def __init__(self, node):
        self.node = node
        self.running = False
        self._clients = []

    @property
    def bootstrap(self):
        return self.node.bootstrap

    @property
    def address(self):
        return self.node.host, self.node.port

    @property
    def data_folder(self):
        return self.node.data_folder

    def connect(self, port=None, **options):
        """A raw client, which is closed when the test ends."""
        self._clients.append(Client((self.node.host, port or self.node.port), **options))
        return self._clients[-1]

    def close_clients(self):
        while self._clients:
            self._clients.pop().close()

    def start(self):
        self.node.start()
        self.running = True
        return self

    def stop(self, signal_number=signal.SIGTERM):
        self.check_alive()
        self.running = False
        status = self.node.server.stop(signal_number)
        assert status == self.clean_status, f"it stopped with status {status}:\n{self.log()}"

    def kill(self):
        """kill -9."""
        self.check_alive()
        self.running = False
        self.node.kill()

    def restart(self):
        self.stop()
        self.start()

    def check_alive(self):
        if self.running and (status := self.node.server.status) is not None:
            self.running = False
            raise AssertionError(f"the broker died with status {status}:\n{self.log()}")

    def log(self):
        """The end of what all its runs have printed."""
        texts = (path.read_text(errors="replace") for path in self.node.folder.glob("*.log"))
        return "".join(texts)[-20_000:]

    def status(self):
        """Millrace's only."""
        result = self.node.run("status", "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def counter(self, group, name):
        """Summed over the shards."""
        return sum(shard["counters"][group][name] for shard in self.status()["shards"])

    def memory_use(self, figure):
        """In bytes: VmRSS is resident now, VmHWM at its peak, and VmData all that is writable."""
        status = Path(f"/proc/{self.node.server.pid}/status").read_text()
        return int(re.search(rf"{figure}:\s*(\d+) kB", status)[1]) * 1024

    def dispose(self):
        try:
            if self.running:
                self.stop()
        finally:
            self.close_clients()
            shutil.rmtree(self.node.folder)


class MillraceBroker(Broker):
    def __init__(self, layout, binary, settings, runtime):
        # Not pytest's folder, which other users may not enter and is too deep for a Unix socket.
        node = Millrace(Path(tempfile.mkdtemp(prefix="millrace-")), settings, binary=binary)
        node.runtime = {"shards": layout.shards, "poll": "adaptive", "hugepages": "off", **runtime}
        if layout.path == "tap":
            tap = Tap(next(_subnets))
            node.ports, node.host = {"data0": tap.section()}, tap.broker_address
        elif is_root():
            node.user_id = NOBODY
        super().__init__(node)


class KafkaBroker(Broker):
    clean_status = 128 + signal.SIGTERM

    def __init__(self, settings):
        super().__init__(Kafka(Path(tempfile.mkdtemp(prefix="kafka-")), settings))
