"""Replicas move between brokers while clients write, by request and by `millrace cluster`."""

from collections import Counter

import pytest

from tests.e2e.cluster.history import Traffic, final_logs
from tests.e2e.wire import admin
from tests.e2e.wire.errors import Error
from tools.process import attempt, wait_until

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("sockets2")]


def command(member, *arguments):
    result = member.node.run("cluster", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(member, *arguments):
    result = member.node.run("cluster", *arguments)
    assert result.returncode != 0, result.stdout
    return result.stderr


def await_deletion(member, topic):
    wait_until(lambda: not list(member.data_folder.glob(f"{topic.name}-*")), "its copies to go")


def assert_nothing_lost(cluster, topic, history, partitions):
    assert history.failures == []
    assert history.problems(final_logs(cluster, topic, partitions))[:10] == []


@pytest.mark.layouts("tap2")
def test_a_move_outlasts_the_controller_and_loses_nothing(cluster):
    topic = cluster.create_topic()
    cluster.add().start().stop()
    client = cluster[1].connect()
    leader, *others = cluster.describe(topic, 1)[0].replica_nodes
    with Traffic(cluster.bootstrap, topic, 1) as traffic:
        traffic.await_writes()
        assert admin.reassign(client, topic.name, [4, *others]) == Error.NONE
        cluster[cluster.controller_id()].kill()
        traffic.await_writes()
        cluster[4].start()
        cluster.start()
        cluster.await_state(topic, lambda p: p.replica_nodes == [4, *others], "the move to end")
        await_deletion(cluster[leader], topic)
        traffic.await_writes()
    assert_nothing_lost(cluster, topic, traffic.history, 1)


def test_a_cancelled_move_leaves_no_copy(cluster):
    topic = cluster.create_topic(replicas=1)
    client = cluster.leader_client(topic)
    client.append(topic, b"kept")
    (home,) = cluster.describe(topic, 1)[0].replica_nodes
    near, away = sorted({1, 2, 3} - {home})
    cluster[away].stop()
    wait_until(lambda: admin.reassign(client, topic.name, [near, away]) == Error.NONE, "the move")
    cluster.await_state(topic, lambda p: near in p.isr_nodes, "one copy to be made")
    assert admin.reassignments(client) == {
        (topic.name, 0): ([near, away, home], [near, away], [home])
    }
    assert admin.reassign(client, topic.name, None) == Error.NONE
    await_deletion(cluster[near], topic)

    # And one that is removed while its broker is down is deleted at its next start.
    assert admin.reassign(client, topic.name, [home, near]) == Error.NONE
    cluster[away].start()
    cluster.await_in_sync(topic)
    cluster[near].stop()
    wait_until(lambda: admin.reassign(client, topic.name, [away]) == Error.NONE, "the move")
    assert cluster.leader_client(topic, among=[away]).read_values(topic) == [b"kept"]
    await_deletion(cluster[near].start(), topic)


def spread(cluster, topic):
    """The replicas and the leaders on each broker."""
    partitions = cluster.await_in_sync(topic) + cluster.await_in_sync(admin.OFFSETS)
    replicas = Counter(id_ for partition in partitions for id_ in partition.replica_nodes)
    return replicas, Counter(partition.leader_id for partition in partitions)


def test_a_broker_is_filled_and_then_retired_under_load(new_cluster):
    cluster = new_cluster(settings={"offsets.topic.num.partitions": 12}).start()
    admin.create_offsets_topic(cluster[1].connect())
    topic = cluster.create_topic(12)
    assert "a replica on every other active broker" in refusal(cluster[1], "drain", "3")
    assert "there is no broker 4" in refusal(cluster[1], "uncordon", "4")
    new = cluster.add().start()
    with Traffic(cluster.bootstrap, topic, 12) as traffic:
        traffic.await_writes()
        plan = command(new, "rebalance", "--dry-run")
        assert "Replicas to copy: 18." in plan
        assert f"{topic.name}-" in plan
        assert 4 not in spread(cluster, topic)[0]

        assert "Replicas to copy: 18." in command(new, "rebalance")
        assert spread(cluster, topic) == tuple(dict.fromkeys(range(1, 5), n) for n in (18, 6))
        assert "Partitions to change: 0." in command(cluster[2], "rebalance")
        traffic.await_writes()

        assert "drain it first" in refusal(cluster[1], "remove", "4")
        assert "Broker 4 holds nothing" in command(cluster[1], "drain", "4")
        assert spread(cluster, topic) == tuple(dict.fromkeys(range(1, 4), n) for n in (24, 8))
        await_deletion(new, topic)
        assert [row["id"] for row in cluster[1].status()["brokers"] if row["cordoned"]] == [4]
        assert 4 not in spread(cluster, cluster.create_topic(4))[0]
        assert "Replicas to copy: 0." in command(cluster[1], "rebalance", "--dry-run")
        command(cluster[1], "uncordon", "4")
        assert "Replicas to copy: 21." in command(cluster[1], "rebalance", "--dry-run")
        assert "stop it first" in refusal(cluster[1], "remove", "4")
        new.stop()
        wait_until(lambda: cluster[1].status()["brokers"][-1]["fenced"], "it to be fenced")
        command(cluster[1], "remove", "4")
        assert [row["id"] for row in cluster[1].status()["brokers"]] == [1, 2, 3]
        traffic.await_writes()
    assert_nothing_lost(cluster, topic, traffic.history, 12)


def test_running_it_again_lifts_the_throttle(cluster):
    topic = cluster.create_topic(replicas=1)
    client = cluster.leader_client(topic)
    for _ in range(20):
        client.append(topic, b"x" * 100_000)
    (home,) = cluster.describe(topic, 1)[0].replica_nodes
    command(cluster[home], "drain", str(home), "--throttle", "1K/s", "--no-wait")

    def is_held_back():
        members = cluster.members.values()
        return any(member.counter("replication", "throttled_bytes") for member in members)

    wait_until(is_held_back, "the throttle to act")
    assert list(admin.reassignments(client)) == [(topic.name, 0)]
    command(cluster[home], "drain", str(home))
    command(cluster[home], "uncordon", str(home))
    assert len(cluster.leader_client(topic).read_values(topic)) == 20


def test_leadership_returns_to_the_first_replica_by_itself(new_cluster):
    cluster = new_cluster(settings={"leader.imbalance.check.interval.seconds": 1}).start()
    topic = cluster.create_topic(3)
    cluster[2].stop()
    cluster.await_state(topic, lambda p: p.leader_id != 2, "others to lead")
    cluster[2].start()
    cluster.await_state(topic, lambda p: p.leader_id == p.replica_nodes[0], "preferred leaders")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["drain"], "ID is missing"),
        (["drain", "four"], "the broker's id"),
        (["rebalance", "4"], "unknown argument '4'"),
        (["rebalance", "--throttle"], "needs RATE"),
        (["rebalance", "--throttle=0"], "--throttle"),
        (["upgrade", "--dry-run"], "unknown option"),
    ],
)
def test_a_wrong_argument_is_named(binary, arguments, message):
    result = attempt([binary, "cluster", *arguments])
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert "Example:" in attempt([binary, "cluster", arguments[0], "--help"]).stdout
