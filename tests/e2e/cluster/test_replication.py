"""The rules of replication, one story each."""

import base64
import os
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.e2e.wire import batches, requests
from tests.e2e.wire.client import only, produced
from tests.e2e.wire.errors import Error
from tools.process import wait_until

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap2")]

PATIENT = {"replica.lag.time.max.ms": 600_000}


def roles(cluster, topic):
    state = cluster.await_in_sync(topic)[0]
    return state.leader_id, *(id_ for id_ in state.replica_nodes if id_ != state.leader_id)


def stored_values(cluster, topic):
    replicas = cluster.stored_replicas(topic)[0]
    return [[r.value for r in batches.records_of(log)] for log in replicas.values()]


@pytest.mark.layouts("tap2", "sockets1")
def test_records_and_producer_state_survive_the_leader(cluster):
    topic = cluster.create_topic(via=2)
    leader, follower, _ = roles(cluster, topic)
    client = cluster.leader_client(topic)
    identity = {"producer_id": client.new_producer_id(), "producer_epoch": 0, "base_sequence": 0}
    client.append(topic, b"a", b"b", **identity)
    refusal = cluster[follower].connect().produce(topic, batches.build(b"x"))
    assert refusal.error_code == Error.NOT_LEADER_OR_FOLLOWER
    assert refusal.current_leader.leader_id == leader

    cluster[leader].kill()
    client = cluster.leader_client(topic)
    assert client.append(topic, b"a", b"b", **identity) == 0
    assert client.append(topic, b"c") == 2
    first, second = (batch.header.leader_epoch for batch in client.read_batches(topic))
    assert second > first
    asked = {"topic": topic.name, "partitions": [{"partition": 0, "leader_epoch": first}]}
    answer = only(
        only(client.ask("OffsetForLeaderEpoch", {"topics": [asked]}, 4).topics).partitions
    )
    assert (answer.leader_epoch, answer.end_offset) == (first, 2)

    cluster.start().await_in_sync(topic)
    assert stored_values(cluster, topic) == [[b"a", b"b", b"c"]] * 3


def test_what_is_not_replicated_is_neither_acknowledged_nor_seen_nor_kept(new_cluster):
    cluster = new_cluster(settings=PATIENT).start()
    topic = cluster.create_topic()
    leader, *_ = roles(cluster, topic)
    client = cluster.leader_client(topic)
    client.append(topic, b"committed")

    cluster.isolate(leader, ["data"])
    body = requests.produce(topic, {0: batches.build(b"all")}) | {"timeout_ms": 200}
    assert produced(client.ask("Produce", body))[0].error_code == Error.REQUEST_TIMED_OUT
    assert client.produce(topic, batches.build(b"one"), acks=1).base_offset == 2
    assert client.read_values(topic) == [b"committed"]

    cluster[leader].kill()
    cluster.network.heal()
    assert cluster.leader_client(topic).append(topic, b"instead") == 1
    cluster.start().await_in_sync(topic)
    assert stored_values(cluster, topic) == [[b"committed", b"instead"]] * 3


def test_the_in_sync_set_shrinks_to_its_minimum_and_grows_again(cluster):
    topic = cluster.create_topic()
    leader, first, second = roles(cluster, topic)
    client = cluster.leader_client(topic)

    cluster.network.cut(cluster[leader].host, cluster[first].host, ["data"])
    client.append(topic, b"by two")
    assert set(cluster.describe(topic, leader)[0].isr_nodes) == {leader, second}

    cluster.network.cut(cluster[leader].host, cluster[second].host, ["data"])
    refusals = [
        client.produce(topic, batches.build(value)).error_code for value in (b"late", b"no")
    ]
    assert refusals == [Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND, Error.NOT_ENOUGH_REPLICAS]
    assert client.produce(topic, batches.build(b"by one"), acks=1).error_code == Error.NONE
    assert client.end_offset(topic) == 1, "the high watermark stands still"

    cluster.network.heal()
    cluster.await_in_sync(topic)
    wait_until(lambda: client.end_offset(topic) == 3, "the high watermark to move")
    assert client.read_values(topic) == [b"by two", b"late", b"by one"]


def test_a_leader_that_cannot_reach_the_controller_stops_acknowledging_alone(cluster):
    topic = cluster.create_topic()
    leader, *others = roles(cluster, topic)
    client = cluster.leader_client(topic)
    cluster.isolate(leader, ["control"])

    cluster.leader_client(topic, among=others)
    for acks in 1, -1:
        body = requests.produce(topic, {0: batches.build(b"x")}, acks) | {"timeout_ms": 200}
        assert produced(client.ask("Produce", body))[0].error_code != Error.NONE


@pytest.mark.parametrize("loss", ["folder", "partition", "tail"])
def test_after_all_are_killed_a_shortened_log_does_not_lead(cluster, loss):
    topic = cluster.create_topic()
    leader, *_ = roles(cluster, topic)
    values = [os.urandom(100_000) for _ in range(5)]
    client = cluster.leader_client(topic)
    for value in values:
        client.append(topic, value)
    cluster.kill_all()

    if loss == "folder":
        cluster[leader].wipe()
    for path in cluster[leader].data_folder.glob(f"{topic.name}-0/*"):
        if loss == "partition" or path.name == "ledger":
            path.unlink()
        elif path.suffix == ".log":
            os.truncate(path, 250_000)
    for path in cluster[leader].data_folder.rglob("journal*"):
        if path.is_file():
            path.unlink()
    cluster[leader].launch()
    cluster.start()
    cluster[leader].node.wait_ready()

    assert cluster.leader_client(topic).read_values(topic) == values
    cluster.await_in_sync(topic)
    assert stored_values(cluster, topic) == [values] * 3


def test_a_follower_that_retention_has_passed_starts_where_the_leader_does(cluster):
    topic = cluster.create_topic()
    _, away, _ = roles(cluster, topic)
    cluster.leader_client(topic).append(topic, b"a")
    cluster[away].stop()
    client = cluster.leader_client(topic)
    client.append(topic, b"b")
    client.append(topic, b"c", b"d", b"e")
    wanted = {"name": topic.name, "partitions": [{"partition_index": 0, "offset": 3}]}
    response = client.ask("DeleteRecords", {"topics": [wanted], "timeout_ms": 60_000})
    assert only(only(response.topics).partitions).low_watermark == 3

    cluster.start().await_in_sync(topic)
    assert stored_values(cluster, topic)[away - 1] == [b"c", b"d", b"e"]


def test_a_follower_catches_up_across_what_compaction_removed(new_cluster):
    cluster = new_cluster(settings={"log.cleaner.backoff.ms": 20}).start()
    compact = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    topic = cluster.create_topic(configs=compact)
    _, away, _ = roles(cluster, topic)

    def write(*numbers):
        client = cluster.leader_client(topic)
        for number in numbers:
            client.append(topic, batches.Record(b"%d" % number, b"key", (), 60_000 * number))
        return client

    write(0, 1)
    cluster[away].stop()
    client = write(*range(2, 10))
    wait_until(lambda: client.read_values(topic) == [b"8", b"9"], "the log to be compacted")
    cluster.start().await_in_sync(topic)
    write(10)
    offsets = [batch.next_offset for batch in cluster.stored_replicas(topic)[0][away]]
    assert offsets[-2:] == [10, 11]
    assert not set(offsets) & set(range(3, 9))


def test_overload_with_tiny_pools_slows_down_and_loses_nothing(new_cluster):
    cluster = new_cluster(settings=PATIENT, runtime={"memory": "64M"}).start()
    topic, connections, rounds = cluster.create_topic(6), 8, 6
    batch = batches.build(os.urandom(500_000))
    clients = [(p, cluster.leader_client(topic, p)) for p in range(6) for _ in range(connections)]

    def flood(partition, client):
        for _ in range(rounds):
            client.send("Produce", 9, requests.produce(topic, {partition: batch}))
        return [produced(client.receive())[partition].error_code for _ in range(rounds)]

    with ThreadPoolExecutor(len(clients)) as pool:
        errors = {error for run in pool.map(lambda c: flood(*c), clients) for error in run}
    assert errors == {Error.NONE}
    for partition, client in clients[::connections]:
        assert client.end_offset(topic, partition) == connections * rounds


GREET, PROVE, REPLICATE = 12000, 12001, 12002


def peer_frame(key, body):
    return struct.pack(">ihhih", 10 + len(body), key, 0, 0, -1) + body


def test_a_client_cannot_act_as_a_broker(cluster):
    cluster_id = base64.urlsafe_b64decode(cluster[1].status()["cluster"]["id"] + "==")
    greeting = peer_frame(GREET, cluster_id + struct.pack(">i", 2) + bytes(16) + b"\0")
    wrong_proof = peer_frame(PROVE, b"\x21" + bytes(32) + b"\0")
    no_steps = peer_frame(REPLICATE, b"\x01\0")

    attempts = [
        no_steps,
        wrong_proof + no_steps,
        greeting + no_steps,
        greeting + wrong_proof + no_steps,
    ]
    for attempt in attempts:
        with socket.create_connection(cluster[1].address, timeout=60) as connection:
            connection.sendall(attempt)
            while connection.recv(4096):
                pass
    shards = cluster[1].status()["shards"]
    assert sum(shard["counters"]["api"]["closed_unproved"] for shard in shards) == len(attempts)


def test_clients_at_the_connection_limit_do_not_lock_brokers_out(new_cluster):
    cluster = new_cluster(settings={"max.connections": 30}).start()
    topic = cluster.create_topic()
    leader, successor, crowded = roles(cluster, topic)

    def is_let_in():
        with suppress(OSError):
            return cluster[crowded].connect().is_served()

    assert not all(is_let_in() for _ in range(31))
    cluster[leader].stop()
    assert cluster.leader_client(topic, among=[successor]).append(topic, b"needs both") == 0


@pytest.mark.layouts("sockets1")
def test_connections_that_may_be_brokers_take_no_clients_place(new_cluster):
    port = 9094
    settings = {"max.connections": 30, "listener.name.plaintext.max.connections": 15}
    cluster = new_cluster(settings=settings | {"listener.security.protocol.map": "OPEN:PLAINTEXT"})
    node = cluster[1].node
    node.settings["listeners"] = f"PLAINTEXT://{node.bootstrap},OPEN://{node.host}:{port}"
    cluster.start()
    crowd = [cluster[1].connect() for _ in range(60)]
    wait_until(lambda: cluster[1].counter("api", "connections_accepted") >= len(crowd), "the crowd")
    assert cluster[1].connect(port=port).is_served()


def test_a_moving_start_does_not_hold_up_acknowledgements(cluster):
    topic = cluster.create_topic()
    producer, deleter = cluster.leader_client(topic), cluster.leader_client(topic)
    wanted = {"name": topic.name, "partitions": [{"partition_index": 0, "offset": -1}]}
    for _ in range(40):
        producer.send("Produce", 9, requests.produce(topic, {0: batches.build(b"value")}))
        deleter.ask("DeleteRecords", {"topics": [wanted], "timeout_ms": 60_000})
        assert produced(producer.receive())[0].error_code == Error.NONE
    assert len(cluster.describe(topic, 1)[0].isr_nodes) == 3
