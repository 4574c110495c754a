"""Our TCP against Linux's, through a relay that drops frames in both directions."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.harness.scale import scaled
from tests.e2e.tcp.counters import counter
from tools.relay import lossy_link

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap1", "tap4")]

CLIENTS = 4
BATCHES = scaled(15, 300)


def round_trip(client, topic, partition):
    source = random.Random(partition)
    values = []
    for _ in range(BATCHES):
        batch = [source.randbytes(source.choice([10, 1400, 50_000])) for _ in range(6)]
        assert client.append(topic, *batch, partition=partition) == len(values)
        values += batch
    assert client.read_values(topic, partition) == values


@pytest.mark.parametrize("loss", [0.01, 0.05])
def test_records_arrive_intact(new_broker, loss):
    broker = new_broker()
    with lossy_link(broker.node, loss, own_stack=True) as link:
        topic = broker.start().connect().create_topic(CLIENTS)
        with ThreadPoolExecutor(CLIENTS) as pool:
            runs = [pool.submit(round_trip, broker.connect(), topic, i) for i in range(CLIENTS)]
        for run in runs:
            run.result()
        assert counter(broker, "out_of_order") > 0, "Linux lost nothing on its way to us"
        assert counter(broker, "recoveries") > 0, "we lost nothing on our way to Linux"
        broker.stop()
    assert link.dropped / (link.passed + link.dropped) == pytest.approx(loss, rel=0.5)
