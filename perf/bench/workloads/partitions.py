"""The cost of a dirty partition."""

from collections.abc import Iterator

from perf.bench.bench import Bench, Load
from perf.bench.measures import CPU_PER_RECORD, RECORDS
from perf.bench.rows import Row, at_least

SUMMARY = "50 connections, 1,000 partitions; a request has one 100 B record for each of 20"
LOAD = Load("partitions", cpu=True)
TARGETS = {"memif": at_least(20), "sockets": at_least(10), "tap": at_least(10)}


def run(bench: Bench) -> Iterator[Row]:
    kafka = bench.on_kafka(LOAD)
    synced = bench.on_millrace(LOAD)
    yield from RECORDS.rows(synced, kafka, TARGETS)
    if kafka_synced := bench.on_kafka(LOAD, synced=True):
        yield from RECORDS.rows(synced, kafka_synced)
    yield from CPU_PER_RECORD.rows(synced, kafka)
