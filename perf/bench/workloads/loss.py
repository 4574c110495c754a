"""Our TCP beside the kernel's on a lossy link. The broker and the relay are the same for both."""

from collections.abc import Iterator
from dataclasses import replace

from perf.bench import disk, generator, subjects
from perf.bench.bench import Bench, Load, Series
from perf.bench.measures import Measure
from perf.bench.rows import Row, at_least
from tools.millrace import Millrace
from tools.project import announce
from tools.relay import lossy_link

SUMMARY = "goodput of one connection at 1% frame loss each way, against the kernel's TCP"
LOSS = 0.01
BACKLOG_BYTES = 2 * 10**9
# The generator shares its core with the relay, so it must not spin.
COMMON = ["--poll=adaptive", "--read-back=tail"]
PRODUCE = Load("bulk", ["--connections=1", *COMMON])
# One partition keeps each reply to 1 MiB, so that a round has many.
FILL = ["bulk", "--topic=backlog", "--partitions=1", *COMMON]
FETCH = Load("custom", ["--backlog-topic=backlog", "--rate=1", *COMMON])
PRODUCED = Measure("Produced", "MB/s", lambda each: each["value_bytes_per_s"] / 1e6)
FETCHED = Measure("Fetched", "MB/s", lambda each: each["backlog_bytes_per_s"] / 1e6)


def _measure(bench: Bench, path: str) -> tuple[Series, Series]:
    with subjects.millrace(bench.method, bench.folder, "sockets", synced=False) as plain:
        subject, broker = replace(plain, name=path), plain.broker
        assert isinstance(broker, Millrace)
        broker.start()
        generator.run(
            bench.method, subject, [*FILL, f"--bytes={bench.method.scaled(BACKLOG_BYTES)}"]
        )
        broker.stop()
        core = str(bench.method.generator_core)
        clients = broker.namespace
        with lossy_link(broker, LOSS, own_stack=path == "tap", clients=clients, cores=core):
            subject.generator_namespace = clients
            broker.start()
            series = bench.measure(subject, PRODUCE), bench.measure(subject, FETCH)
            broker.stop()
        return series


def run(bench: Bench) -> Iterator[Row]:
    if "tap" not in bench.paths:
        announce("leaving out loss: it runs on the tap path")
        return
    disk.require_room(bench.folder, 3 * bench.method.scaled(BACKLOG_BYTES))
    kernel, ours = _measure(bench, "sockets"), _measure(bench, "tap")
    for measure, reference, series in zip((PRODUCED, FETCHED), kernel, ours, strict=True):
        yield from measure.rows({"tap": series}, reference, {"tap": at_least(0.8)})
