"""What a coordinator keeps through a crash, and how it stops and meets its limits."""

import itertools

import pytest

from tests.e2e.harness.groups import BRISK, across_shards
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tests.e2e.wire.groups import Classic, Consumer, Group, converge
from tools.process import wait_until

pytestmark = [across_shards, pytest.mark.millrace_only]


def test_the_first_group_on_a_lone_broker_needs_no_settings(new_broker):
    client = new_broker().start().connect()
    found = only(client.ask("FindCoordinator", {"coordinator_keys": ["first"]}).coordinators)
    assert (found.error_code, found.node_id) == (Error.NONE, 1)
    partitions = client.describe("__consumer_offsets").partitions
    assert [partition.replica_nodes for partition in partitions] == [[1]] * 50


def test_groups_and_offsets_survive_a_crash(new_broker):
    broker = new_broker({**BRISK, "write.caching": "true"}).start()
    topic = broker.connect().create_topic(4)
    classic, consumers, deleted = groups = [Group(broker) for _ in range(3)]
    deleted.commit(topic, {0: 1})
    deleted.delete()
    members = classic.stable(2)
    others = [Consumer(consumers, topic) for _ in range(2)]
    converge(4, *others)
    # More than one step of a load.
    for offset in range(60):
        members[0].commit(topic, dict.fromkeys(range(4), offset), metadata="m" * 4000, epoch=7)

    def state():
        return classic.describe(), classic.fetch(), consumers.describe_consumers()

    before = state()
    broker.kill()
    broker.start()
    for group in groups:
        group.connect()
    assert state() == before
    assert [member.heartbeat() for member in members] == [Error.NONE] * 2
    assert [(m.epoch, None) for m in others] == [
        (reply.member_epoch, reply.assignment) for reply in (m.beat() for m in others)
    ]
    assert deleted.listing() is None


def test_a_stop_answers_a_join_that_waits(new_broker):
    broker = new_broker(BRISK).start()
    group = Group(broker)
    group.stable()
    waiting = Classic(group)
    waiting.begin_join()
    group.await_state("PreparingRebalance")
    broker.stop()
    assert waiting.end_join().error_code == Error.COORDINATOR_NOT_AVAILABLE


def test_a_member_may_join_again_on_another_connection(broker, group):
    (first,) = group.stable()
    second = Classic(group)
    second.begin_join()
    group.await_state("PreparingRebalance")
    second.client.close()
    second.client = broker.connect()
    second.send_join()
    group.settle(first, second)


def test_deleting_the_topic_of_offsets_ends_its_coordinators(new_broker):
    broker = new_broker(BRISK).start()
    group = Group(broker)
    group.stable()
    waiting = Classic(group)
    waiting.begin_join()
    group.await_state("PreparingRebalance")
    group.client.ask("DeleteTopics", {"topics": [{"name": "__consumer_offsets"}]})
    assert waiting.end_join().error_code == Error.NOT_COORDINATOR
    group.connect()
    assert group.listing() is None


def test_an_offset_with_its_own_retention_expires_and_its_group_with_it(new_broker):
    broker = new_broker({**BRISK, "offsets.retention.check.interval.ms": 20}).start()
    topic = broker.connect().create_topic()
    brief, lasting = Group(broker), Group(broker)
    lasting.commit(topic, {0: 1})
    assert brief.commit(topic, {0: 1}, version=2, retention_time_ms=1) == {0: Error.NONE}
    wait_until(lambda: brief.listing() is None, "the group to expire")
    assert lasting.offsets() == {(topic.name, 0): 1}


@pytest.mark.layouts("sockets1")
def test_a_full_coordinator_refuses_growth_and_serves_what_it_has(new_broker):
    broker = new_broker({**BRISK, "offsets.topic.num.partitions": 1}, memory="64M").start()
    topic = broker.connect().create_topic(100)
    first = group = Group(broker)
    offsets = dict.fromkeys(range(100), 1)
    for count in itertools.count():
        if (errors := set(group.commit(topic, offsets, metadata="m" * 4096).values())) != {0}:
            break
        assert count < 50, "it took more than its 16 MiB"
        group = Group(broker)
    assert errors == {Error.INVALID_COMMIT_OFFSET_SIZE}
    large = Classic(group, {"range": bytes(1 << 20)})
    assert large.join_once().error_code == Error.GROUP_MAX_SIZE_REACHED
    assert first.commit(topic, {0: 2}, metadata="m" * 4096) == {0: Error.NONE}
    assert first.delete() == Error.NONE
    assert set(group.commit(topic, offsets, metadata="m" * 4096).values()) == {Error.NONE}
