"""Half an hour of mixed work, after which the broker holds no more than it did midway."""

import os
import time
from pathlib import Path
from statistics import median

import pytest

from tests.e2e.harness.scale import LONG
from tests.e2e.soak.workload import SETTINGS, Workload
from tests.e2e.wire.requests import MIB
from tools.process import free_ports

SECONDS = int(os.environ.get("MILLRACE_SOAK_SECONDS", "1800"))

# How far the last third's median may be above the middle third's. The first third warms up.
ALLOWED_GROWTH = {
    "resident bytes": 8 * MIB,
    "writable bytes": 4 * MIB,
    "descriptors": 10,
    "threads": 4,
    "files": 25,
    "bytes on disk": 16 * MIB,
    "journal bytes": 16 * MIB,
}


def file_sizes(folder):
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                yield Path(parent, name).stat().st_size
            except FileNotFoundError:
                continue


def measure(broker):
    process, sizes = Path(f"/proc/{broker.node.server.pid}"), list(file_sizes(broker.data_folder))
    return {
        "resident bytes": broker.memory_use("VmRSS"),
        "writable bytes": broker.memory_use("VmData"),
        "descriptors": len(os.listdir(process / "fd")),
        "threads": len(os.listdir(process / "task")),
        "files": len(sizes),
        "bytes on disk": sum(sizes),
        "journal bytes": sum(file_sizes(broker.data_folder / "journal")),
    }


def work_and_measure(workload, seconds):
    """Returns the median of each figure, over a sample a second."""
    samples, end = [], time.monotonic() + seconds
    while (now := time.monotonic()) < end:
        while time.monotonic() < now + 1:
            workload.round()
        samples.append(measure(workload.broker))
    return {name: round(median(sample[name] for sample in samples)) for name in ALLOWED_GROWTH}


@pytest.mark.skipif(not LONG, reason="the soak runs only with ./dev test --long")
@pytest.mark.millrace_only
@pytest.mark.layouts("tap4")
@pytest.mark.timeout(SECONDS + 600)
def test_memory_descriptors_and_files_stay_flat(new_broker):
    broker, (port,) = new_broker(SETTINGS), free_ports(1)
    broker.node.settings = {
        **SETTINGS,
        "listeners": f"PLAINTEXT://{broker.bootstrap},KERNEL://127.0.0.1:{port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,KERNEL:PLAINTEXT",
    }
    workload = Workload(broker.start(), [broker.address, ("127.0.0.1", port)])
    first, middle, last = (work_and_measure(workload, SECONDS / 3) for _ in range(3))

    print(f"{workload.rounds} rounds in {SECONDS} s. Medians of each third:")
    for name in ALLOWED_GROWTH:
        print(f"  {name:15} {first[name]:>14,} {middle[name]:>14,} {last[name]:>14,}")
    workload.assert_logs_were_cleaned()
    assert [name for name, most in ALLOWED_GROWTH.items() if last[name] - middle[name] > most] == []
