"""The rows that every closed-loop workload of small records shares."""

from collections.abc import Iterator, Mapping

from perf.bench.bench import Bench, Load
from perf.bench.measures import CPU_PER_RECORD, RECORDS
from perf.bench.rows import Row, Target


def rows(
    bench: Bench,
    workload: str,
    targets: Mapping[str, Target],
    caching_targets: Mapping[str, Target] | None = None,
) -> Iterator[Row]:
    """Both brokers at their defaults, then like for like, then CPU. Targets are by path."""
    load = Load(workload, cpu=True)
    kafka = bench.on_kafka(load)
    synced = bench.on_millrace(load)
    yield from RECORDS.rows(synced, kafka, targets)
    if caching_targets:
        yield from RECORDS.rows(bench.on_millrace(load, synced=False), kafka, caching_targets)
    if kafka_synced := bench.on_kafka(load, synced=True):
        yield from RECORDS.rows(synced, kafka_synced)
    yield from CPU_PER_RECORD.rows(synced, kafka)
