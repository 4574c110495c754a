"""The cost of a byte, and how near the disk's own speed a broker comes."""

from collections.abc import Iterator

from perf.bench import disk
from perf.bench.bench import Bench, Load
from perf.bench.measures import Measure
from perf.bench.rows import Row, at_least, at_most

SUMMARY = "4 connections, 16 partitions, batches of 256 x 1,000 B"
LOAD = Load("bulk", cpu=True)
RATE = Measure("Values acknowledged", "MB/s", lambda each: each["value_bytes_per_s"] / 1e6)
CPU = Measure("CPU a GB", "s", lambda each: each.cpu_seconds_per("value_bytes_per_s") * 1e9)


def run(bench: Bench) -> Iterator[Row]:
    disk.require_room(bench.folder, bench.method.scaled(disk.ROUND_BYTES))
    kafka = bench.on_kafka(LOAD)
    fio = disk.write_rate(bench.method, bench.folder)
    synced = bench.on_millrace(LOAD)
    yield from RATE.rows(synced, fio, {"memif": at_least(0.8)})
    yield from RATE.rows(synced, kafka, {"sockets": at_least(1.5)})
    yield from CPU.rows(synced, kafka, {"memif": at_most(1 / 3)})
