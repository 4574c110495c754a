"""Coordinators that are cut off from the controller, replaced, or moved."""

import itertools
import time

import pytest

from tests.e2e.cluster.test_groups import OFFSETS, ClusterGroup
from tests.e2e.cluster.test_transactions import follow_coordinator
from tests.e2e.wire import admin
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tests.e2e.wire.requests import Topic
from tests.e2e.wire.transactions import OLD, Producer, persist, read_committed, shared
from tools.process import wait_until

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap2")]

SETTINGS = {
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
    "offsets.commit.timeout.ms": 1000,
}
TRANSACTIONS = Topic("__transaction_state")


def supersede(cluster, topic):
    """Returns clients of the old leader and of the new one, which the old one does not hear of."""
    old = only(cluster.await_in_sync(topic)).leader_id
    cluster.isolate(old, ["control"])
    others = sorted(set(cluster.members) - {old})
    return cluster[old].connect(), cluster.leader_client(topic, among=others)


def assert_sends_clients_away(ask):
    """The first answer follows a failed write, and the second a load that can never finish."""
    assert [ask(), ask()] == [Error.COORDINATOR_NOT_AVAILABLE] * 2


def test_groups_outlast_the_controller_but_not_a_successor(new_cluster):
    cluster = new_cluster(settings=SETTINGS).start()
    topic, group = cluster.create_topic(), ClusterGroup(cluster)

    def commit(offset):
        assert persist(lambda: shared(group.commit(topic, {0: offset}))) == Error.NONE

    def total(name):
        return sum(member.counter("coordinators", name) for member in cluster.members.values())

    def answers(writes):
        before = total("written_records")
        group.connect()
        right = group.offsets() == {(topic.name, 0): 1}
        return right and (total("written_records") > before) == writes

    commit(1)
    cluster.await_in_sync(OFFSETS)
    for source, target in itertools.permutations(cluster.members.values(), 2):
        cluster.network.cut(source.host, target.host, ["control"])
    wait_until(lambda: answers(writes=True), "an answer with no lease")
    cluster.network.heal()
    wait_until(lambda: answers(writes=False), "the lease to return")

    old, group.client = supersede(cluster, OFFSETS)
    commit(2)
    assert total("unreadable_records") == 0
    group.client = old
    assert_sends_clients_away(lambda: group.fetch(topic).error_code)


def test_too_few_replicas_cost_at_most_one_load(new_cluster):
    cluster = new_cluster(settings=SETTINGS | {"min.insync.replicas": 3}).start()
    topic, group = cluster.create_topic(), ClusterGroup(cluster)
    cluster.await_in_sync(OFFSETS)
    assert persist(lambda: shared(group.commit(topic, {0: 1}))) == Error.NONE
    follower = cluster[group.coordinator % 3 + 1]
    follower.stop()
    cluster.await_state(OFFSETS, lambda p: len(p.isr_nodes) == 2, "too few replicas")

    def count(name):
        return group.broker.counter("coordinators", name)

    loads, failures = count("loads"), count("failed_writes")
    assert shared(group.commit(topic, {0: 2})) == Error.COORDINATOR_NOT_AVAILABLE
    assert group.offsets() == {(topic.name, 0): 1}
    assert count("failed_writes") == failures

    # Nothing shows beforehand that a heartbeat will write. The tries outlast several pauses.
    for _ in range(10):
        joining = {"group_id": "other", "member_id": "m", "rebalance_timeout_ms": 1000}
        joining |= {"subscribed_topic_names": [topic.name], "topic_partitions": []}
        answer = group.client.ask("ConsumerGroupHeartbeat", joining)
        assert answer.error_code == Error.COORDINATOR_NOT_AVAILABLE
        time.sleep(0.1)
    assert (count("loads"), count("failed_writes")) == (loads, failures + 1)

    follower.start()
    group.connect()
    assert group.offsets() == {(topic.name, 0): 1}
    assert count("loads") == loads + 1


def test_a_replaced_coordinator_does_not_fence_a_newer_producer(new_cluster):
    cluster = new_cluster(settings=SETTINGS).start()
    producer = Producer(None, OLD)
    follow_coordinator(cluster, producer)
    producer.start()

    old, producer.client = supersede(cluster, TRANSACTIONS)
    assert producer.init() == Error.NONE
    producer.client = old
    assert_sends_clients_away(lambda: producer.end_once(True))


def test_a_lone_brokers_coordinators_gain_replicas_and_can_move(new_cluster):
    cluster = new_cluster(voters=1, settings=SETTINGS).start()
    topic, group = cluster.create_topic(replicas=1), ClusterGroup(cluster)
    producer = Producer(cluster[1].connect(), OLD).start()
    producer.write(topic, b"a")
    assert producer.send_offsets(group, topic, {0: 1}) == Error.NONE

    cluster.add()
    cluster.start()
    for internal in OFFSETS, TRANSACTIONS:
        cluster.await_state(internal, lambda p: len(p.isr_nodes) == 2, "a second replica")
        assert admin.reassign(cluster[1].connect(), internal.name, [2]) == Error.NONE
        cluster.await_state(internal, lambda p: p.leader_id == 2, "the new coordinator")

    producer.client = cluster[2].connect()
    producer.finish(True)
    group.connect()
    assert group.offsets() == {(topic.name, 0): 1}
    assert read_committed(cluster[1].connect(), topic) == [b"a"]
