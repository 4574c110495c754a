"""Where a request's cycles go, and what it adds for every request to cross shards."""

import statistics
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial

from perf.bench import subjects
from perf.bench.bench import Bench, Load, Series
from perf.bench.charts import Chart
from perf.bench.generator import Round
from perf.bench.measures import Measure
from perf.bench.rows import Row, at_most
from perf.bench.subjects import Subject
from tools.millrace import Millrace
from tools.project import ToolError

SUMMARY = "busy cycles of a small request by stage, on one shard and when it crosses to another"
LOAD = Load("small", cpu=True)
STAGES = ("port", "tcp", "decode", "validate", "append", "commit", "reply", "crossing", "other")


def _busy_cycles(each: Round) -> float:
    return each.used["loop/busy_cycles"] / each.used["partitions/appended_batches"]


def _busy_share(each: Round) -> float:
    busy = each.used["loop/busy_cycles"]
    return 100 * busy / (busy + each.used["loop/idle_cycles"])


def _stage_cycles(stage: str, each: Round) -> float:
    """The shards time only some turns, which give each stage's share of all the busy cycles."""
    timed = sum(each.used[f"stage_cycles/{name}"] for name in STAGES)
    return _busy_cycles(each) * each.used[f"stage_cycles/{stage}"] / timed


BUSY = Measure("Busy cycles a request", "cycles", _busy_cycles)
SHARE = Measure("Busy share of the shard's time", "%", _busy_share)


def _subject(bench: Bench, path: str) -> AbstractContextManager[Subject]:
    """A shard that spun beside the generator would be preempted, and count that time as its own."""
    return subjects.millrace(bench.method, bench.folder, path, synced=True, poll="adaptive")


def _measure_local(bench: Bench, path: str) -> Series:
    with _subject(bench, path) as subject:
        subject.broker.start()
        return bench.measure(subject, LOAD)


def _measure_crossing(bench: Bench, path: str) -> Series:
    """The partitions' shard is on the generator's core, so that cache lines really move."""
    cores = f"{bench.method.broker_core},{bench.method.generator_core}"
    with _subject(bench, path) as subject:
        assert isinstance(subject.broker, Millrace)
        subject.name = f"{path}, crossing"
        subject.broker.cores = cores
        subject.broker.runtime = {**subject.broker.runtime, "cores": cores, "always_cross": True}
        subject.broker.start()
        series = bench.measure(subject, LOAD)
    for each in series.rounds:
        if each.used["partitions/remote_visits"] < 0.99 * each.used["partitions/appended_batches"]:
            raise ToolError(f"{subject.name}: some requests did not cross")
    return series


def run(bench: Bench) -> Iterator[Row]:
    chart = Chart("stacks", "Busy cycles a request, by stage", "Cycles", "")
    bench.charts.append(chart)
    for path in bench.paths:
        local, crossing = _measure_local(bench, path), _measure_crossing(bench, path)
        for series in (local, crossing):
            for stage in STAGES:
                cycles = [_stage_cycles(stage, each) for each in series.rounds]
                chart.add(series.subject.name, stage, statistics.median(cycles))
        yield from SHARE.rows({path: local}, None)
        for stage in STAGES:
            measure = Measure(f"Stage {stage}", "cycles", partial(_stage_cycles, stage))
            yield from measure.rows({path: crossing}, local)
        yield from BUSY.rows({path: crossing}, local, {path: at_most(1.5)})
