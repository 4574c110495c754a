"""Runs a broker on localhost:9092, and on a DPDK tap port where it may make one, or a cluster."""

import argparse
import json
import os
import signal
import sys
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from ipaddress import IPv4Network
from pathlib import Path

from tools import netns
from tools.cluster import Cluster
from tools.commands.build import build_programs
from tools.millrace import Millrace, Tap
from tools.process import run
from tools.project import ROOT, ToolError
from tools.setup import debian

PORT = 9092
CONTROLLER_PORT = 19092
MOST_VOTERS = 3

# Set aside for benchmarks (RFC 2544) and for documentation (RFC 5737), so never a real peer's.
SPARE_RANGES = ("198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24")


def networks_in_use() -> list[IPv4Network]:
    """Every network that this host has a route to, its own addresses included."""
    routes = json.loads(run([netns.IP, "-4", "-json", "route", "show", "table", "all"]) or "[]")
    networks = (IPv4Network(route["dst"]) for route in routes if route["dst"] != "default")
    # A VPN covers the whole address space with a few huge routes, which are defaults in effect.
    return [network for network in networks if network.prefixlen >= 8]


def spare_subnet(in_use: Iterable[IPv4Network]) -> IPv4Network:
    taken = list(in_use)
    for spare in SPARE_RANGES:
        for subnet in IPv4Network(spare).subnets(new_prefix=24):
            if not any(subnet.overlaps(network) for network in taken):
                return subnet
    raise ToolError(f"this host has routes to all of {', '.join(SPARE_RANGES)}")


def start_with_tap(folder: Path, settings: dict[str, str]) -> tuple[Millrace, Tap]:
    if obstacle := netns.tap_obstacle():
        raise ToolError(obstacle)
    tap = Tap(spare_subnet(networks_in_use()))
    listeners = {
        "listeners": f"PLAINTEXT://127.0.0.1:{PORT},DPDK://{tap.broker_address}:{PORT}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,DPDK:PLAINTEXT",
    }
    runtime = {"poll": "adaptive", "hugepages": "off"}
    broker = Millrace(folder, listeners | settings, runtime, {"tap0": tap.section()}, port=PORT)
    broker.start()
    return broker, tap


def start(folder: Path, settings: dict[str, str]) -> Millrace:
    """Starts a broker on every path that works, and says which those are."""
    try:
        broker, tap = start_with_tap(folder, settings)
        address = f"{tap.broker_address}:{PORT}"
        dpdk_path = f"{address} (tap device {tap.name})"
    except ToolError as error:
        broker = Millrace(folder, settings, port=PORT)
        broker.start()
        address = f"localhost:{PORT}"
        dpdk_path = f"off: {str(error).splitlines()[-1]}"
    print(
        f"Millrace is up. Ctrl-C stops it.\n"
        f"  kernel sockets  localhost:{PORT}\n"
        f"  DPDK            {dpdk_path}\n"
        f"  data            {broker.data_folder}\n"
        f"Try:\n"
        f"  echo hello | kcat -b {address} -t demo -P && kcat -b {address} -t demo -C -e\n"
        f"  {os.path.relpath(broker.binary)} status -c {os.path.relpath(broker.settings_path)}",
        flush=True,
    )
    return broker


def start_cluster(folder: Path, settings: dict[str, str], size: int) -> list[Millrace]:
    """Starts brokers on consecutive ports of localhost, on kernel sockets."""
    voters = min(size, MOST_VOTERS)
    cluster = Cluster(folder, [f"127.0.0.1:{CONTROLLER_PORT + n}" for n in range(voters)])
    defaults = {"default.replication.factor": voters, "min.insync.replicas": voters // 2 + 1}
    for n in range(size):
        cluster.add(Millrace(folder / str(n + 1), {**defaults, **settings}, port=PORT + n))
    cluster.start()
    first = cluster.brokers[1]
    print(
        f"Millrace is up, with {size} brokers. Ctrl-C stops them.\n"
        f"  kernel sockets  {cluster.bootstrap}\n"
        f"  data            {folder}\n"
        f"Try:\n"
        f"  echo hello | kcat -b {first.bootstrap} -t demo -P && kcat -b {first.bootstrap} -L\n"
        f"  {os.path.relpath(first.binary)} status -c {os.path.relpath(first.settings_path)}",
        flush=True,
    )
    return list(cluster)


def follow_logs(brokers: Sequence[Millrace], stopping: threading.Event) -> None:
    """Shows the brokers' logs until they have all ended, stopping them when asked to."""
    with ExitStack() as files:
        logs = [files.enter_context(b.server.log_path.open(errors="replace")) for b in brokers]
        for broker, log in zip(brokers, logs, strict=True):
            log.seek(0, os.SEEK_END)
            print(broker.server.log(), end="", file=sys.stderr)
        while any(broker.server.status is None for broker in brokers):
            if stopping.wait(0.2):
                for broker in brokers:
                    broker.stop()
            print(*(log.read() for log in logs), sep="", end="", file=sys.stderr, flush=True)


def _setting(text: str) -> tuple[str, str]:
    key, separator, value = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, found {text!r}")
    return key, value


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev up", description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "run", help="for its data and log")
    parser.add_argument("--set", type=_setting, action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--cluster", type=int, choices=range(2, 10), metavar="N", help="N brokers")
    options = parser.parse_args(arguments)
    debian.install("build", "up")
    build_programs("millrace")

    stopping = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: stopping.set())
    folder, settings = options.folder.resolve(), dict(options.set)
    if options.cluster:
        brokers = start_cluster(folder / f"cluster-{options.cluster}", settings, options.cluster)
    else:
        brokers = [start(folder, settings)]
    follow_logs(brokers, stopping)
    for broker in brokers:
        if broker.server.status != 0:
            raise ToolError(f"a broker ended with status {broker.server.status}")
    return 0
