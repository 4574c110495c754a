import subprocess

import pytest

from tools.meson import PLAIN

PROBE = "tests/protocol/protocol_probe"


@pytest.fixture(scope="session")
def probe():
    """Runs probe.c on some bytes, for its output."""
    PLAIN.configure()
    PLAIN.compile(PROBE)

    def run(data, *arguments):
        command = [PLAIN.folder / PROBE, *map(str, arguments)]
        return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout

    return run
