"""Through kill -9, every record that is reported as delivered is there once and in order.

The library runs under ASan and under TSan, each with its own thread and in the caller's loop.
"""

import pytest

from tests.e2e.harness.scale import scaled
from tests.e2e.library.steady import HASTY, PATIENT, program
from tools import meson

pytestmark = pytest.mark.layouts("sockets2")

KILLS = scaled(2, 20)
POLLED = {"sender.thread": "false"}


@pytest.fixture(scope="module")
def sanitized():
    return [program(build) for build in (meson.ASAN, meson.TSAN)]


def await_reports(senders, status="OK"):
    for sender in senders:
        sender.await_reports(status)


def test_a_lone_broker(sanitized, new_broker, new_sender):
    broker = new_broker().start()
    client = broker.connect()
    patient, hasty = (
        [new_sender(path, broker.bootstrap, client.create_topic(3), settings) for path in sanitized]
        for settings in (PATIENT | POLLED, HASTY)
    )
    for _ in range(KILLS):
        await_reports(patient + hasty)
        broker.kill()
        await_reports(hasty, "TIMED_OUT")
        broker.start()
    await_reports(hasty)
    assert [sender.stop() for sender in patient] == [{"OK"}] * 2
    assert all(sender.stop() >= {"OK", "TIMED_OUT"} for sender in hasty)
    for sender in patient + hasty:
        sender.check(broker.bootstrap)


def test_the_leaders_of_a_cluster(sanitized, cluster, new_sender):
    topics = [cluster.create_topic(partitions=3) for _ in sanitized]
    senders = [
        new_sender(path, cluster.bootstrap, topic, PATIENT)
        for path, topic in zip(sanitized, topics, strict=True)
    ]
    for turn in range(KILLS):
        states = [cluster.await_in_sync(topic) for topic in topics]
        await_reports(senders)
        victim = states[turn % 2][turn % 3].leader_id
        cluster[victim].kill()
        for topic in topics:
            cluster.await_state(
                topic, lambda p, gone=victim: p.leader_id not in (gone, -1), "heirs"
            )
        await_reports(senders)
        cluster.start()
    assert [sender.stop() for sender in senders] == [{"OK"}] * 2
    for sender in senders:
        sender.check(cluster.bootstrap)
