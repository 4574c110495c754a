"""The cost of a dirty partition."""

from collections.abc import Iterator

from perf.bench import record_rate
from perf.bench.bench import Bench
from perf.bench.rows import Row, at_least

SUMMARY = "50 connections, 1,000 partitions; a request has one 100 B record for each of 20"
TARGETS = {"memif": at_least(20), "sockets": at_least(10), "tap": at_least(10)}


def run(bench: Bench) -> Iterator[Row]:
    return record_rate.rows(bench, "partitions", TARGETS)
