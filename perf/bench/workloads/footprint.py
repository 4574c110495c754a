"""What it costs to start a broker and leave it idle."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial

from perf.bench import probes, subjects
from perf.bench.bench import Bench
from perf.bench.rows import Figure, Row, at_most
from perf.bench.subjects import Subject

SUMMARY = "start to first reply on an empty folder, and resident memory, with default settings"


def _measure(
    bench: Bench, new_subject: Callable[[], AbstractContextManager[Subject]]
) -> tuple[Figure, Figure]:
    seconds, megabytes = [], []
    for _ in bench.each_round():
        with new_subject() as subject:
            seconds.append(probes.seconds_to_first_reply(subject.broker))
            time.sleep(bench.method.lead_in_seconds)
            megabytes.append(probes.resident_bytes(subject.broker.server.pid) / 1e6)
    figure = partial(Figure, subject.name, subject.durability, notes=[])
    return figure(seconds), figure(megabytes)


def run(bench: Bench) -> Iterator[Row]:
    kafka = partial(subjects.kafka, bench.method, bench.folder, synced=False, stock=True)
    ours = partial(subjects.millrace, bench.method, bench.folder, "sockets", synced=True, poll=None)
    kafka_time, kafka_memory = _measure(bench, kafka) if bench.with_kafka else (None, None)
    our_time, our_memory = _measure(bench, ours)
    yield Row("Start to first reply", "s", our_time, kafka_time, at_most(1 / 10))
    yield Row("Resident memory", "MB", our_memory, kafka_memory, at_most(1 / 4))
