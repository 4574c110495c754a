"""The cost of a request."""

from collections.abc import Iterator

from perf.bench.bench import Bench, Load
from perf.bench.measures import CPU_PER_RECORD, RECORDS
from perf.bench.rows import Row, at_least

SUMMARY = "64 connections, 16 partitions, one 100 B record a request"
LOAD = Load("small", cpu=True)
TARGETS = {"memif": at_least(20), "sockets": at_least(7), "tap": at_least(5)}


def run(bench: Bench) -> Iterator[Row]:
    kafka = bench.on_kafka(LOAD)
    synced = bench.on_millrace(LOAD)
    yield from RECORDS.rows(synced, kafka, TARGETS)
    yield from RECORDS.rows(bench.on_millrace(LOAD, synced=False), kafka, {"memif": at_least(40)})
    if kafka_synced := bench.on_kafka(LOAD, synced=True):
        yield from RECORDS.rows(synced, kafka_synced)
    yield from CPU_PER_RECORD.rows(synced, kafka)
