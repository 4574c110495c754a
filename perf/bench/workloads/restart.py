"""How long recovery takes with much data stored, none of it in the page cache."""

import time
from collections.abc import Iterator
from functools import partial

from perf.bench import disk, generator, probes, subjects
from perf.bench.bench import Bench
from perf.bench.rows import Figure, Row, no_more_than
from perf.bench.subjects import Subject
from tools.process import Server
from tools.project import ToolError

SUMMARY = "start to first reply with 10 GB stored, after a clean stop and after kill -9 under load"
STORED_BYTES = 10 * 10**9


def _stop_cleanly(bench: Bench, subject: Subject) -> None:
    if status := subject.broker.stop():
        raise ToolError(f"Millrace stopped with status {status}:\n{subject.broker.server.log()}")


def _crash_under(workload: str, topic: str, bench: Bench, subject: Subject) -> None:
    """Small batches, since they are what the journal has to replay."""
    line = generator.command(bench.method, subject, [workload, f"--topic={topic}", "--duration=1h"])
    load = Server("millrace-perf", line, subject.broker.folder / "generator.log")
    try:
        load.wait_ready(lambda: "measuring" in load.log())
        time.sleep(bench.method.round_seconds)
        subject.broker.kill()
    finally:
        load.kill()


def run(bench: Bench) -> Iterator[Row]:
    size = bench.method.scaled(STORED_BYTES)
    disk.require_room(bench.folder, 2 * size)
    with subjects.millrace(bench.method, bench.folder, "sockets", synced=True) as subject:
        subject.broker.start()
        bench.fill(subject, "stored", size)
        for measure, end, target in (
            ("After a clean stop", _stop_cleanly, no_more_than(1)),
            ("After a crash", partial(_crash_under, "small", "stored"), no_more_than(3)),
            (
                "After a crash with 1,000 busy partitions",
                partial(_crash_under, "partitions", "wide"),
                None,
            ),
        ):
            seconds = []
            for _ in bench.each_round():
                end(bench, subject)
                disk.evict(subject.broker.data_folder)
                seconds.append(probes.seconds_to_first_reply(subject.broker))
            figure = Figure(subject.name, subject.durability, seconds, [])
            yield Row(measure, "s", figure, target=target)
