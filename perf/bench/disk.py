"""What the disk can do with no broker in the way, by fio, and clearing the page cache."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from perf.bench.method import Method
from perf.bench.rows import Figure
from tools.process import pinned, run
from tools.project import ToolError

STREAMING = ("--bs=1M", "--iodepth=8")
# More than a fast disk takes in a round, so fio only ever writes new blocks.
ROUND_BYTES = 32 * 10**9


def require_room(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < size:
        raise ToolError(
            f"it needs {size / 1e9:.0f} GB free, and {folder} has {free / 1e9:.0f}; "
            "free some, or choose another --data"
        )


def evict(folder: Path) -> None:
    """Drops these files, and no others, from the page cache."""
    os.sync()
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _fio(method: Method, parent: Path, *options: str) -> list[Any]:
    """A report for each round, each on new files."""
    common = ["--name=bench", "--output-format=json", "--ioengine=io_uring", "--direct=1"]
    reports = []
    for _ in range(method.rounds):
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            line = [*pinned(str(method.broker_core)), "fio", *common, *options]
            output = run(line, cwd=Path(folder))
        reports.append(json.loads(output[output.index("{") :])["jobs"][0])
        os.sync()
    return reports


def write_rate(method: Method, parent: Path) -> Figure:
    """In MB/s."""
    size = f"--size={method.scaled(ROUND_BYTES)}"
    timing = [f"--runtime={method.round_seconds * 1000:.0f}ms", "--end_fsync=1"]
    reports = _fio(method, parent, "--rw=write", "--nrfiles=16", size, *timing, *STREAMING)
    return Figure("fio", "new files", [job["write"]["bw_bytes"] / 1e6 for job in reports], [])


def read_rate(method: Method, parent: Path, size: int) -> Figure:
    """In MB/s."""
    reports = _fio(method, parent, "--rw=read", f"--size={size}", *STREAMING)
    return Figure("fio", "reading", [job["read"]["bw_bytes"] / 1e6 for job in reports], [])


def synced_write_p99(method: Method, parent: Path, rate: int) -> Figure:
    """In microseconds, for 4 KiB over blocks that are already written."""
    write = ["--rw=write", "--bs=4k", "--sync=dsync", "--overwrite=1", "--size=128M"]
    timing = [f"--rate_iops={rate}", f"--runtime={method.round_seconds * 1000:.0f}ms"]
    reports = _fio(method, parent, *write, *timing, "--time_based", "--lat_percentiles=1")
    values = [job["write"]["lat_ns"]["percentile"]["99.000000"] / 1e3 for job in reports]
    return Figure("fio", "a bare synced write", values, [])
