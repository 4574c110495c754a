"""The cost of a fetch at the tail."""

from collections.abc import Iterator

from perf.bench.bench import Bench, Load
from perf.bench.measures import Measure
from perf.bench.rows import Row, at_least

SUMMARY = "batches of 10 x 100 B to 16 partitions, each read at the tail by 16 consumers"
LOAD = Load("fan-out")
DELIVERED = Measure("Delivered", "records/s", lambda each: each["delivered_records_per_s"])
TARGETS = {"memif": at_least(10), "sockets": at_least(5)}


def run(bench: Bench) -> Iterator[Row]:
    kafka = bench.on_kafka(LOAD)
    yield from DELIVERED.rows(bench.on_millrace(LOAD), kafka, TARGETS)
