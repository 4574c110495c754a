"""Runs steady_sender.c, and holds what it reported against what another client reads."""

from tests.e2e.library.binding import Delivery
from tests.e2e.library.reading import check_history, number_of, read_back
from tools.process import Server

PATIENCE = 180
# Small batches keep several requests in flight, and a small buffer keeps the history short.
BUSY = {"linger.ms": 0, "batch.size": 200, "buffer.memory": 100_000, "max.block.ms": 180_000}
PATIENT = {**BUSY, "delivery.timeout.ms": 180_000}
HASTY = {**BUSY, "request.timeout.ms": 500, "delivery.timeout.ms": 500}


def program(build, name="steady-sender"):
    target = f"tests/e2e/library/{name}"
    build.configure()
    build.compile(target)
    return build.folder / target


def _parse(line):
    number, status, partition, offset, time, doubt, error = line.split(" ", 6)
    return Delivery(
        int(number), status, error, int(partition), int(offset), int(time), doubt == "1"
    )


class SteadySender:
    def __init__(self, path, topic, settings, folder):
        self._topic = topic
        command = [path, topic.name, *(f"{name}={value}" for name, value in settings.items())]
        self.server = Server(path.name, command, folder / f"{topic.name}.log")
        self._deliveries = []

    def await_reports(self, status="OK"):
        def count():
            return self.server.log().count(f" {status} ")

        wanted = count() + 200
        self.server.wait_ready(lambda: count() >= wanted, PATIENCE)

    def stop(self):
        """A sanitizer's finding changes the exit status. Returns the statuses that records had."""
        status = self.server.stop(timeout=PATIENCE)
        lines = self.server.log().splitlines()
        assert status == 0, "\n".join(line for line in lines if not line[:1].isdigit())
        self._deliveries = sorted(map(_parse, lines[:-1]))
        ends = map(int, lines[-1].split()[1:])
        taken = sorted(number for lane, end in enumerate(ends) for number in range(lane, end, 2))
        assert [each.number for each in self._deliveries] == taken
        return {each.status for each in self._deliveries}

    def check(self, bootstrap):
        stored = read_back(bootstrap, self._topic.name)
        for lane in range(2):
            check_history(
                [each for each in self._deliveries if each.number % 2 == lane],
                {place: each for place, each in stored.items() if number_of(each) % 2 == lane},
            )
