"""The cost of a request."""

from collections.abc import Iterator

from perf.bench import record_rate
from perf.bench.bench import Bench
from perf.bench.rows import Row, at_least

SUMMARY = "64 connections, 16 partitions, one 100 B record a request"
TARGETS = {"memif": at_least(20), "sockets": at_least(7), "tap": at_least(5)}


def run(bench: Bench) -> Iterator[Row]:
    return record_rate.rows(bench, "small", TARGETS, caching_targets={"memif": at_least(40)})
