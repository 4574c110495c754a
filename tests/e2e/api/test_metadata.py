"""Metadata, with topic ids and auto-creation."""

import pytest

from tests.e2e.wire import requests
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tests.e2e.wire.requests import Topic, unique_name

NO_ID = bytes(16)
NOT_ASKED = -(1 << 31)


def by_id(*ids):
    return {"topics": [{"name": None, "topic_id": topic_id} for topic_id in ids]}


@each_version("Metadata")
def test_describes_the_broker_and_a_topic(broker, client, version):
    topic = client.create_topic(partitions=3)
    response = client.ask("Metadata", requests.metadata(topic.name), version)

    node = only(response.brokers)
    assert (node.host, node.port) == broker.address
    described = only(response.topics)
    assert (described.error_code, described.name) == (Error.NONE, topic.name)
    assert sorted(partition.partition_index for partition in described.partitions) == [0, 1, 2]
    for partition in described.partitions:
        assert (partition.error_code, partition.leader_id) == (Error.NONE, node.node_id)
        assert partition.replica_nodes == partition.isr_nodes == [node.node_id]
        assert version < 5 or partition.offline_replicas == []
        assert version < 7 or partition.leader_epoch == 0
    if version >= 1:
        assert (node.rack, described.is_internal) == (None, False)
        assert response.controller_id == node.node_id
    assert version < 2 or len(response.cluster_id) == 22
    assert version < 8 or described.topic_authorized_operations == NOT_ASKED
    assert version < 10 or described.topic_id == topic.id != NO_ID
    assert version < 13 or response.error_code == Error.NONE


@each_version("Metadata")
def test_lists_all_topics_or_none(client, topic, version):
    def names(topics):
        return [found.name for found in client.ask("Metadata", {"topics": topics}, version).topics]

    if version == 0:
        assert topic.name in names([])
    else:
        assert topic.name in names(None)
        assert names([]) == []


@each_version("Metadata", since=4)
def test_an_unknown_topic_is_not_created_unless_that_is_allowed(client, version):
    name = unique_name()
    described = client.describe(name, version)
    assert (described.error_code, described.name) == (Error.UNKNOWN_TOPIC_OR_PARTITION, name)
    assert described.partitions == []
    client.create_topic(name=name)


@each_version("Metadata")
def test_auto_creation(client, version):
    """Kafka reports the topic as unknown while it creates it; an answer that waits is as good."""
    name = unique_name()
    first = client.describe(name, version, create=version >= 4)
    assert first.error_code in (Error.UNKNOWN_TOPIC_OR_PARTITION, Error.NONE)
    assert len(client.await_presence(name).partitions) == 1


@each_version("Metadata")
@pytest.mark.parametrize("create", [False, True])
def test_an_illegal_name_is_an_invalid_topic(client, version, create):
    for name in ("", ".", "..", "../up", "two words", "x" * 250):
        described = client.describe(name, version, create)
        assert (described.error_code, described.name) == (Error.INVALID_TOPIC_EXCEPTION, name)


def test_a_topic_named_twice_is_described_once(client, topic):
    response = client.ask("Metadata", requests.metadata(topic.name, topic.name))
    assert only(response.topics).name == topic.name


@each_version("Metadata", since=12)
def test_looks_topics_up_by_id(client, topic, version):
    unknown = Topic()
    response = client.ask("Metadata", by_id(topic.id, unknown.id), version)
    assert {found.topic_id: (found.error_code, found.name) for found in response.topics} == {
        topic.id: (Error.NONE, topic.name),
        unknown.id: (Error.UNKNOWN_TOPIC_ID, None),
    }


@each_version("Metadata", since=10, until=11)
def test_ids_are_refused_before_version_12(client, topic, version):
    body = {"topics": [{"name": topic.name, "topic_id": topic.id}]}
    assert only(client.ask("Metadata", body, version).topics).error_code == Error.INVALID_REQUEST


@each_version("Metadata", since=8)
def test_every_operation_is_authorized_when_there_are_no_acls(client, topic, version):
    asked = {"include_topic_authorized_operations": 1, "include_cluster_authorized_operations": 1}
    response = client.ask("Metadata", requests.metadata(topic.name) | asked, version)
    assert only(response.topics).topic_authorized_operations == 0b1101_1111_1000
    assert version > 10 or response.cluster_authorized_operations == 0b1_1111_1010_0000


def test_ids_survive_a_restart_and_change_when_a_topic_is_made_again(new_broker):
    broker = new_broker().start()
    client = broker.connect()
    topic = client.create_topic()
    cluster_id = client.ask("Metadata", {}).cluster_id
    broker.restart()

    client = broker.connect()
    assert client.ask("Metadata", {}).cluster_id == cluster_id
    assert client.describe(topic.name).topic_id == topic.id
    client.delete_topic(topic)
    assert client.create_topic(name=topic.name).id not in (topic.id, NO_ID)


@pytest.mark.layouts("tap2")
def test_follows_the_settings(new_broker):
    settings = {"num.partitions": 5, "broker.rack": "north"}
    advertised = {"advertised.listeners": "PLAINTEXT://broker.invalid:19092"}
    client = new_broker(settings | advertised).start().connect()
    node = only(client.ask("Metadata", {}).brokers)
    assert (node.host, node.port, node.rack) == ("broker.invalid", 19092, "north")
    client.describe("automatic", create=True)
    assert len(client.await_presence("automatic").partitions) == 5


@pytest.mark.layouts("tap2")
def test_auto_creation_can_be_turned_off(new_broker):
    client = new_broker({"auto.create.topics.enable": False}).start().connect()
    assert client.describe("wanted", create=True).error_code == Error.UNKNOWN_TOPIC_OR_PARTITION
    client.create_topic()
    client.create_topic(name="wanted")
