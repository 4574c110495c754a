"""The memory that a partition costs while nobody uses it."""

import time
from collections.abc import Iterator

from perf.bench import generator, probes, subjects
from perf.bench.bench import Bench
from perf.bench.rows import Figure, Row, no_more_than
from perf.bench.subjects import Subject

PARTITIONS = 10_000
RECORD_SIZE = 100
SUMMARY = f"resident memory that each of {PARTITIONS:,} idle partitions adds to one shard"


def _idle_bytes(bench: Bench, subject: Subject) -> int:
    time.sleep(bench.method.round_seconds)
    return probes.resident_bytes(subject.broker.server.pid)


def _write(bench: Bench, subject: Subject, records: int) -> None:
    """One record to each partition in turn."""
    shape = [f"--partitions={PARTITIONS}", f"--record-size={RECORD_SIZE}"]
    amount = [f"--batches={min(records, 100)}", f"--bytes={records * RECORD_SIZE}"]
    generator.run(bench.method, subject, ["custom", "--topic=idle", *shape, *amount])


def run(bench: Bench) -> Iterator[Row]:
    cases: dict[int, list[float]] = {1: [], PARTITIONS: []}
    for _ in bench.each_round():
        # A shard that spins has its pools resident from the start, which would hide their use.
        with subjects.millrace(
            bench.method, bench.folder, "sockets", synced=True, poll="adaptive"
        ) as subject:
            subject.broker.start()
            before = _idle_bytes(bench, subject)
            for records, values in cases.items():
                _write(bench, subject, records)
                values.append((_idle_bytes(bench, subject) - before) / PARTITIONS / 1024)
    for measure, values in zip(("Empty", "Written once and read"), cases.values(), strict=True):
        figure = Figure(subject.name, subject.durability, values, [])
        yield Row(measure, "KiB each", figure, target=no_more_than(16))
