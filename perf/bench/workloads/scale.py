"""Three real voters, and a crowd of simulated brokers. Kafka has no such brokers to set beside."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from perf.bench import probes
from perf.bench.bench import Bench
from perf.bench.rows import Figure, Row, no_more_than
from perf.bench.subjects import home
from tools import meson, process
from tools.cluster import Cluster
from tools.config_files import write_properties
from tools.millrace import Millrace
from tools.netns import Namespace, inside
from tools.project import announce

SUMMARY = "200 simulated brokers with 100,000 partitions, and a tenth of both, on three voters"
SIZES = ((20, 10_000), (200, 100_000))
QUICK_SIZES = ((5, 1000), (20, 10_000))
# Every simulated broker applies every change, so restarting more measures only the shared cores.
MOST_RESTARTED = 20
PROGRAM = "millrace-crowd"
PATIENCE_SECONDS = 1800

# The brokers share a few cores, and must not be fenced for waiting their turn. The voters keep
# their usual election timeout.
SETTINGS = {"broker.session.timeout.ms": 120_000}

# Each time ends when every broker's image shows the change.
FIGURES = {
    "register": ("All register", "s", 1),
    "create": ("All partitions are created", "s", 1),
    "topic": ("One more topic", "ms", 1e3),
    "join": ("One more broker starts", "ms", 1e3),
    "leave": ("One broker leaves", "ms", 1e3),
    "restart": ("All restart, and every partition has a leader", "s", 1),
    "elections": ("Elections of a controller", "count", 1),
    "controller_seconds": ("The controller's CPU time", "s", 1),
    "controller_bytes": ("The controller's memory", "MB", 1e-6),
    "broker_bytes": ("A broker's heap", "MB", 1e-6),
}


def _voters(folder: Path, namespace: Namespace | None) -> Cluster:
    addresses = [f"127.0.0.1:{port}" for port in process.free_ports(3)]
    cluster = Cluster(folder, addresses)
    for index, address in enumerate(addresses):
        role = {
            "process.roles": "controller",
            "listeners": f"CONTROLLER://{address}",
            "controller.listener.names": "CONTROLLER",
        }
        cluster.add(Millrace(folder / str(index), {**role, **SETTINGS}, namespace=namespace))
    return cluster


def run_crowd(parent: Path, brokers: int, partitions: int) -> Iterator[tuple[str, float]]:
    with home(parent) as (folder, namespace), ExitStack() as cleanup:
        voters = cleanup.enter_context(_voters(folder, namespace))
        # Each holds a socket, whose path must be short.
        homes = cleanup.enter_context(tempfile.TemporaryDirectory())
        first = voters.brokers[1]
        shared = {k: first.settings[k] for k in ("controller.quorum.voters", "cluster.secret.file")}
        write_properties(folder / "crowd.properties", {**shared, **SETTINGS})
        before = json.loads(first.run("status", "--json").stdout)["cluster"]
        crowd = [str(meson.PLAIN.folder / PROGRAM), str(folder / "crowd.properties"), homes]
        # In earnest the voters would have cores of their own.
        command = [*inside(namespace), "nice", "-n", "19", *crowd, str(brokers), str(partitions)]
        command += ["--restart"] if brokers <= MOST_RESTARTED else []
        for line in process.run(command, timeout=PATIENCE_SECONDS).splitlines():
            name, value = json.loads(line).values()
            if name == "controller_epoch":
                name, value = "elections", value - before["controller_epoch"]
            yield name, value
        controller = voters.brokers[before["controller_id"]].server.pid
        yield "controller_seconds", probes.process_cpu_seconds(controller)
        yield "controller_bytes", probes.resident_bytes(controller)


def run(bench: Bench) -> Iterator[Row]:
    for brokers, partitions in QUICK_SIZES if bench.method.quick else SIZES:
        size = f"{brokers} brokers, {partitions:,} partitions"
        values = defaultdict(list)
        for _ in bench.each_round():
            announce(f"scale: {size}")
            for name, value in run_crowd(bench.folder, brokers, partitions):
                values[name].append(value)
        targets = {"elections": no_more_than(0), "topic": no_more_than(50)}
        # One election in any round is one too many.
        values["elections"] = [sum(values["elections"])]
        for name, (measure, unit, factor) in FIGURES.items():
            if values[name]:
                figure = Figure(size, "synced", [value * factor for value in values[name]], [])
                yield Row(measure, unit, figure, target=targets.get(name))
