"""What a workload's module works with: subjects to start, and rounds to run on them."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from perf.bench import generator, subjects
from perf.bench.charts import Chart
from perf.bench.encryption import encrypt
from perf.bench.generator import Round
from perf.bench.method import Method, rounds_agree
from perf.bench.rows import Figure
from perf.bench.subjects import Subject
from tools.process import wait_until
from tools.project import announce

Quantity = Callable[[Round], float]


@dataclass(frozen=True)
class Load:
    """A workload of millrace-perf. `cpu` also samples the broker's CPU time and counters."""

    name: str
    options: Sequence[str] = ()
    cpu: bool = False
    encrypted: bool = False


@dataclass(frozen=True)
class Series:
    """The rounds of one load on one subject."""

    subject: Subject
    rounds: list[Round]

    @property
    def label(self) -> str:
        return f"{self.subject.name}, {self.subject.durability}"

    def figure(self, quantity: Quantity) -> Figure:
        notes = list(self.subject.notes)
        if any(each.report["limit"] == "generator" for each in self.rounds):
            notes.append("The generator was at least 90% busy, so the broker may do better.")
        if any(each["unsent_requests"] > each["workload/rate"] / 10 for each in self.rounds):
            notes.append("The broker fell behind the offered rate.")
        if any(each["retries"] for each in self.rounds):
            notes.append("The generator had to reconnect or resend.")
        values = [quantity(each) for each in self.rounds]
        return Figure(self.subject.name, self.subject.durability, values, notes)


@dataclass
class Bench:
    method: Method
    folder: Path
    paths: Sequence[str]
    with_kafka: bool
    reports: list[dict[str, Any]] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)

    def measure(self, subject: Subject, load: Load) -> Series:
        duration = f"--duration={self.method.round_seconds}"
        return Series(subject, [self.round(subject, load, duration) for _ in self.each_round()])

    def each_round(self) -> range:
        return range(self.method.rounds)

    def round(self, subject: Subject, load: Load, *options: str) -> Round:
        arguments = [load.name, *load.options, f"--warm-up={self.method.lead_in_seconds}", *options]
        result = generator.run(self.method, subject, arguments, cpu=load.cpu)
        announce(
            f"{load.name} on {subject.name}, {subject.durability}: "
            f"{result['records_per_s']:,.0f} records/s, "
            f"median {result['acknowledgement_ns/p50'] / 1e3:,.1f} us"
        )
        self.reports.append(
            {
                "subject": subject.name,
                "durability": subject.durability,
                "broker_cpu_seconds": result.used.get("cpu_seconds"),
                "report": result.report,
            }
        )
        self._await_deletion(subject)
        return result

    def fill(self, subject: Subject, topic: str, size: int) -> None:
        """Leaves a topic with this many bytes of values."""
        options = [f"--topic={topic}", f"--bytes={size}", "--read-back=tail"]
        generator.run(self.method, subject, ["bulk", *options])

    def warm(self, subject: Subject, load: Load) -> None:
        """Drives Kafka flat out with this load's requests, until its compiler has settled."""
        method = self.method
        rates: list[float] = []
        while len(rates) < method.fewest_kafka_warm_rounds or not rounds_agree(rates):
            if len(rates) == method.most_kafka_warm_rounds:
                subject.notes.append("Kafka's warm-up rounds never agreed within 15%.")
                return
            rates.append(self._warming_round(subject, load, "--rate=0"))
            announce(f"warming Kafka with {load.name}: {rates[-1]:,.0f} records/s")

    def on_kafka(self, load: Load, *, synced: bool = False) -> Series | None:
        """None when Kafka is left out of the run."""
        if not self.with_kafka:
            return None
        with subjects.kafka(self.method, self.folder, synced=synced) as subject:
            self._start(subject, load)
            self.warm(subject, load)
            return self.measure(subject, load)

    def on_millrace(self, load: Load, *, synced: bool = True) -> dict[str, Series]:
        """By path."""
        series = {}
        for path in self.paths:
            with subjects.millrace(self.method, self.folder, path, synced=synced) as subject:
                self._start(subject, load)
                # A new broker's journal grows to suit the load, which it does once in its life.
                self._warming_round(subject, load)
                series[path] = self.measure(subject, load)
        return series

    def _start(self, subject: Subject, load: Load) -> None:
        if load.encrypted:
            encrypt(subject)
        subject.broker.start()

    def _warming_round(self, subject: Subject, load: Load, *options: str) -> float:
        """Returns its records a second."""
        timing = ["--warm-up=0", f"--duration={self.method.round_seconds}", "--read-back=tail"]
        result = generator.run(self.method, subject, [load.name, *load.options, *options, *timing])
        self._await_deletion(subject)
        return float(result["records_per_s"])

    def _await_deletion(self, subject: Subject) -> None:
        """So that freeing one round's data takes nothing from the next."""
        data = subject.broker.data_folder
        wait_until(lambda: not any(data.glob(generator.TEMPORARY_TOPICS)), "topic deletion", 300)
        os.sync()
        time.sleep(self.method.lead_in_seconds / 3)
