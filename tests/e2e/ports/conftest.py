"""Brokers on ports that a test lays out itself, inside the test process's network namespace."""

import itertools
import secrets
from contextlib import ExitStack
from ipaddress import IPv4Network

import pytest

from tests.e2e.ports.wiring import Wiring

# Apart from those of the harness, in case one of its brokers is running.
_subnets = itertools.cycle(IPv4Network("10.77.0.0/16").subnets(new_prefix=24))


@pytest.fixture
def wiring(layout):
    """Makes interfaces, and removes them after the test. Like `layout`, it skips without root."""
    with ExitStack() as cleanup:
        yield Wiring(cleanup, _subnets, lambda: f"t{secrets.token_hex(4)}")


@pytest.fixture
def broker_on(wiring, new_broker):
    """Makes a broker from [port] sections. It listens on the first port's address."""

    def make(*sections, settings=None, **runtime):
        broker = new_broker(settings, **runtime)
        broker.node.ports = {f"data{i}": section for i, section in enumerate(sections)}
        broker.node.host = sections[0]["address"].split("/")[0]
        return broker

    return make
