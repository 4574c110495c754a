"""The brokers under test, each set up as the method asks, in a folder and namespace of its own."""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from ipaddress import IPv4Network
from pathlib import Path

from perf.bench import probes
from perf.bench.method import MTU, Method
from tools.config_files import write_ini
from tools.kafka import Kafka
from tools.millrace import Millrace, Tap
from tools.netns import Namespace, namespace_obstacle, tap_obstacle
from tools.project import ToolError

SUBNET = IPv4Network("192.0.2.0/24")
TUNED_JVM = ("-XX:+UseSerialGC", "-Xms2g", "-Xmx2g")
# What Kafka's own start script passes.
STOCK_JVM = (
    *("-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"),
    "-XX:InitiatingHeapOccupancyPercent=35",
)


@dataclass
class Subject:
    name: str
    durability: str
    broker: Kafka | Millrace
    generator_options: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    generator_namespace: Namespace | None = None  # unless it is the broker's
    pins_generator: bool = True

    def usage(self) -> dict[str, float]:
        """`cpu_seconds`, and Millrace's counters as "GROUP/NAME", summed over its shards.

        A poll loop always uses its whole core, so its busy time stands for its thread.
        """
        pid = self.broker.server.pid
        if isinstance(self.broker, Kafka):
            return {"cpu_seconds": probes.process_cpu_seconds(pid)}
        others = probes.process_cpu_seconds(pid) - probes.threads_cpu_seconds(pid, "shard-")
        status = self.broker.run("status", "--json")
        if status.returncode != 0:
            raise ToolError(f"millrace status failed: {status.stderr}")
        totals: dict[str, float] = defaultdict(float)
        for shard in json.loads(status.stdout)["shards"]:
            for group, counters in shard["counters"].items():
                for name, value in counters.items():
                    totals[f"{group}/{name}"] += value
        return {**totals, "cpu_seconds": others + totals["loop/busy_ns"] / 1e9}


def path_obstacle(path: str) -> str | None:
    """Says why Millrace cannot be measured on this path here, if it cannot."""
    return (namespace_obstacle() or tap_obstacle()) if path == "tap" else None


@contextmanager
def home(parent: Path) -> Iterator[tuple[Path, Namespace | None]]:
    with ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(dir=parent))
        cleanup.callback(shutil.rmtree, folder)
        yield folder, None if namespace_obstacle() else cleanup.enter_context(Namespace("bench"))


@contextmanager
def _killed_afterwards(subject: Subject) -> Iterator[Subject]:
    try:
        yield subject
    finally:
        if hasattr(subject.broker, "server"):
            subject.broker.kill()


@contextmanager
def kafka(method: Method, parent: Path, *, synced: bool, stock: bool = False) -> Iterator[Subject]:
    """Formatted but not started. Unless it is `stock`, it has the settings that suit one core."""
    with home(parent) as (folder, namespace):
        broker = Kafka(folder, cores=str(method.broker_core), namespace=namespace)
        broker.jvm_options = STOCK_JVM if stock else TUNED_JVM
        if not stock:
            broker.settings = {
                "num.network.threads": 1,
                "num.io.threads": 16 if synced else 1,
                **({"log.flush.interval.messages": 1} if synced else {}),
                # So that a deleted topic leaves the disk before the next round.
                "log.segment.delete.delay.ms": 1000,
                "log.initial.task.delay.ms": 1000,
            }
        broker.format()
        durability = "synced" if synced else "not synced"
        with _killed_afterwards(Subject("Kafka", durability, broker)) as subject:
            yield subject


def _add_tap(broker: Millrace) -> None:
    tap = Tap(SUBNET)
    broker.host = tap.broker_address
    broker.ports = {"data0": {**tap.section(), "mtu": MTU["tap"]}}


def _add_memif(broker: Millrace, socket_folder: Path) -> Path:
    """Returns the NIC file of the generator's end."""
    port = {"device": f"memif:{socket_folder / 'memif'}", "mtu": MTU["memif"]}
    broker.host = str(SUBNET[2])
    broker.ports = {"data0": {**port, "address": f"{SUBNET[2]}/{SUBNET.prefixlen}"}}
    path = broker.folder / "generator.ini"
    # It answers a short burst before it reads the next, as separate clients would.
    own = {"address": f"{SUBNET[1]}/{SUBNET.prefixlen}", "burst": 8}
    write_ini(path, {"port data0": {**port, **own}})
    return path


@contextmanager
def millrace(
    method: Method, parent: Path, path: str, *, synced: bool, poll: str | None = "busy"
) -> Iterator[Subject]:
    """Not started. With no `poll` it has no NIC file either, and so the default settings."""
    # A socket's path is short, so it does not go under the data folder.
    with home(parent) as (folder, namespace), tempfile.TemporaryDirectory() as socket_folder:
        core = str(method.broker_core)
        broker = Millrace(folder, cores=core, namespace=namespace)
        subject = Subject(path, "synced" if synced else "write.caching", broker)
        if not synced:
            broker.settings = {"write.caching": True}
        if poll:
            broker.runtime = {"cores": core, "control_cores": core, "poll": poll}
        if path == "tap":
            _add_tap(broker)
        elif path == "memif":
            subject.generator_options = ["--nic", str(_add_memif(broker, Path(socket_folder)))]
        with _killed_afterwards(subject):
            yield subject
