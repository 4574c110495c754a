"""Reading from the disk without holding up the producers."""

from collections.abc import Iterator

from perf.bench import disk, subjects
from perf.bench.bench import Bench, Load, Series
from perf.bench.measures import P99, RECORDS, Measure
from perf.bench.rows import Figure, Row, at_least
from perf.bench.subjects import Subject

SUMMARY = "one consumer reads 4 GB that is not in memory, while latency runs"
BACKLOG_BYTES = 4 * 10**9
RATE = 10_000
LOAD = Load("catch-up", ["--backlog-topic=backlog", f"--rate={RATE}"])
READ = Measure("Backlog read", "MB/s", lambda each: each["backlog_bytes_per_s"] / 1e6)


def _measure(bench: Bench, subject: Subject) -> Series:
    bench.fill(subject, "backlog", bench.method.scaled(BACKLOG_BYTES))
    rounds = []
    for _ in bench.each_round():
        disk.evict(subject.broker.data_folder)
        rounds.append(bench.round(subject, LOAD))
    return Series(subject, rounds)


def _on_kafka(bench: Bench) -> Series:
    with subjects.kafka(bench.method, bench.folder, synced=False) as subject:
        subject.broker.start()
        # With a consumer, so that fetching is compiled too.
        bench.warm(subject, Load("delivery"))
        return _measure(bench, subject)


def _on_millrace(bench: Bench, path: str) -> Series:
    with subjects.millrace(bench.method, bench.folder, path, synced=True) as subject:
        subject.broker.start()
        return _measure(bench, subject)


def run(bench: Bench) -> Iterator[Row]:
    size = bench.method.scaled(BACKLOG_BYTES)
    disk.require_room(bench.folder, 2 * size)
    kafka = _on_kafka(bench) if bench.with_kafka else None
    fio = disk.read_rate(bench.method, bench.folder, size)
    synced = {path: _on_millrace(bench, path) for path in bench.paths}
    offered = Figure("the offered rate", "", [RATE], [])
    yield from READ.rows(synced, fio, dict.fromkeys(synced, at_least(0.8)))
    yield from READ.rows(synced, kafka, dict.fromkeys(synced, at_least(1)))
    yield from RECORDS.rows(synced, offered, dict.fromkeys(synced, at_least(0.98)))
    yield from P99.rows(synced, kafka)
