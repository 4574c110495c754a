import json
from types import SimpleNamespace

import pytest

from tools.process import attempt


@pytest.fixture
def perf_command(binary):
    """The start of a command line for a short run that leaves the cores to the broker."""
    program = str(binary.with_name("millrace-perf"))
    return [program, "--poll=adaptive", "--warm-up=0", "--progress=none", "--json=-"]


@pytest.fixture
def perf(perf_command):
    """Runs millrace-perf. Gives its `status`, its `errors` and its `report`, if it made one."""

    def run(bootstrap, *arguments):
        result = attempt([*perf_command, f"--bootstrap={bootstrap}", *arguments], timeout=240)
        report = json.loads(result.stdout) if result.stdout else None
        return SimpleNamespace(status=result.returncode, errors=result.stderr, report=report)

    return run


@pytest.fixture
def passing(perf):
    """Runs millrace-perf, which must succeed and read back everything, for its report."""

    def run(bootstrap, *arguments):
        result = perf(bootstrap, *arguments)
        assert (result.status, result.errors) == (0, "")
        check = result.report["check"]
        assert check["passed"]
        assert check["read_back_records"] == check["acknowledged_records"] > 0
        return result.report

    return run
