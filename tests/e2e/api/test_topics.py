"""CreateTopics and DeleteTopics."""

import pytest

from tests.e2e.wire import batches, requests
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tests.e2e.wire.requests import Topic, creatable, unique_name

TOPIC_SOURCE, DEFAULT_SOURCE = 1, 5


def create(client, *topics, version=None, **options):
    return client.ask("CreateTopics", {"topics": topics, **options}, version).topics


def delete(client, *topics):
    return client.ask("DeleteTopics", {"topics": topics, "timeout_ms": 60_000}).responses


def assigned(*replica_lists, first=0):
    lists = enumerate(replica_lists, first)
    assignments = [{"partition_index": index, "broker_ids": nodes} for index, nodes in lists]
    return {"partitions": -1, "replicas": -1, "assignments": assignments}


@each_version("CreateTopics")
def test_creates_a_topic_once(client, version):
    name = unique_name()
    result = only(create(client, creatable(name, 3), version=version))
    assert (result.name, result.error_code, result.error_message) == (name, Error.NONE, None)
    described = client.await_presence(name)
    assert len(described.partitions) == 3
    assert version < 7 or result.topic_id == described.topic_id

    again = only(create(client, creatable(name, 3), version=version))
    assert again.error_code == Error.TOPIC_ALREADY_EXISTS
    assert name in again.error_message


@each_version("CreateTopics", since=4)
def test_minus_one_takes_the_defaults(client, version):
    result = only(create(client, creatable(unique_name(), -1, -1), version=version))
    assert result.error_code == Error.NONE
    assert version < 5 or (result.num_partitions, result.replication_factor) == (1, 1)
    assert len(client.await_presence(result.name).partitions) == 1


@each_version("CreateTopics", since=5)
def test_returns_every_config_with_its_source(client, version):
    wanted = creatable(unique_name(), configs={"retention.ms": "12345"})
    configs = only(create(client, wanted, version=version)).configs
    found = {config.name: (config.value, config.config_source) for config in configs}
    assert found["retention.ms"] == ("12345", TOPIC_SOURCE)
    assert found["cleanup.policy"] == ("delete", DEFAULT_SOURCE)
    assert found["compression.type"] == ("producer", DEFAULT_SOURCE)
    assert found["max.message.bytes"] == ("1048588", DEFAULT_SOURCE)
    assert found["message.timestamp.type"] == ("CreateTime", DEFAULT_SOURCE)
    assert found["segment.bytes"] == ("1073741824", DEFAULT_SOURCE)


@each_version("CreateTopics")
def test_validate_only_creates_nothing(client, version):
    wanted = creatable(unique_name())
    assert only(create(client, wanted, version=version, validate_only=True)).error_code == 0
    assert only(create(client, wanted, version=version)).error_code == Error.NONE


def test_takes_an_assignment_of_replicas(client):
    node = only(client.ask("Metadata", {}).brokers).node_id
    result = only(create(client, creatable(unique_name(), **assigned([node], [node]))))
    assert (result.error_code, result.num_partitions, result.replication_factor) == (0, 2, 1)


REFUSALS = {
    "empty name": ({"name": ""}, Error.INVALID_TOPIC_EXCEPTION),
    "dot": ({"name": "."}, Error.INVALID_TOPIC_EXCEPTION),
    "two dots": ({"name": ".."}, Error.INVALID_TOPIC_EXCEPTION),
    "slash": ({"name": "../escape"}, Error.INVALID_TOPIC_EXCEPTION),
    "zero byte": ({"name": "a\0b"}, Error.INVALID_TOPIC_EXCEPTION),
    "not ascii": ({"name": "tópico"}, Error.INVALID_TOPIC_EXCEPTION),
    "long name": ({"name": "x" * 250}, Error.INVALID_TOPIC_EXCEPTION),
    "metadata log": ({"name": "__cluster_metadata"}, Error.INVALID_REQUEST),
    "no partitions": ({"partitions": 0}, Error.INVALID_PARTITIONS),
    "negative partitions": ({"partitions": -2}, Error.INVALID_PARTITIONS),
    "no replicas": ({"replicas": 0}, Error.INVALID_REPLICATION_FACTOR),
    "more replicas than brokers": ({"replicas": 2}, Error.INVALID_REPLICATION_FACTOR),
    "unknown config": ({"configs": {"no.such.thing": "1"}}, Error.INVALID_CONFIG),
    "config not a number": ({"configs": {"retention.ms": "soon"}}, Error.INVALID_CONFIG),
    "config out of range": ({"configs": {"min.insync.replicas": "0"}}, Error.INVALID_CONFIG),
    "null config": ({"configs": {"retention.ms": None}}, Error.INVALID_CONFIG),
    "unknown broker": (assigned([99]), Error.INVALID_REPLICA_ASSIGNMENT),
    "empty assignment": (assigned([]), Error.INVALID_REPLICA_ASSIGNMENT),
    "broker twice": (assigned([1, 1]), Error.INVALID_REPLICA_ASSIGNMENT),
    "assignment with a gap": (assigned([1], first=1), Error.INVALID_REPLICA_ASSIGNMENT),
    "assignment and a count": (assigned([1]) | {"partitions": 1}, Error.INVALID_REQUEST),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_bad_topic_is_refused_and_its_neighbour_created(client, case):
    changes, error = REFUSALS[case]
    bad, good = creatable(**{"name": unique_name()} | changes), creatable(unique_name())
    results = {result.name: result for result in create(client, bad, good)}
    assert results[bad["name"]].error_code == error
    assert results[bad["name"]].error_message
    assert results[good["name"]].error_code == Error.NONE
    client.await_presence(good["name"])
    assert client.describe(bad["name"]).error_code != Error.NONE


def test_a_name_given_twice_is_refused(client):
    wanted = creatable(unique_name())
    assert only(create(client, wanted, wanted)).error_code == Error.INVALID_REQUEST


def test_a_huge_partition_count_is_refused(client):
    result = only(create(client, creatable(unique_name(), 2**31 - 1)))
    assert result.error_code == Error.POLICY_VIOLATION


def test_names_that_differ_only_in_dots_and_underscores_collide(client):
    name = unique_name()
    client.create_topic(name=f"{name}.a")
    assert only(create(client, creatable(f"{name}_a"))).error_code == Error.INVALID_TOPIC_EXCEPTION


def test_the_longest_name_works(client):
    topic = client.create_topic(name=unique_name().ljust(249, "x"))
    client.append(topic, b"fits")
    assert client.read_values(topic) == [b"fits"]
    client.delete_topic(topic)


@each_version("DeleteTopics")
def test_deletes_by_name(client, topic, version):
    unknown = unique_name()
    results = client.ask("DeleteTopics", requests.delete_topics(topic.name, unknown), version)
    assert {result.name: result.error_code for result in results.responses} == {
        topic.name: Error.NONE,
        unknown: Error.UNKNOWN_TOPIC_OR_PARTITION,
    }
    client.await_absence(topic.name)


def test_deletes_by_id(client, topic):
    unknown = Topic()
    results = delete(client, {"topic_id": topic.id}, {"topic_id": unknown.id})
    assert {result.topic_id: (result.name, result.error_code) for result in results} == {
        topic.id: (topic.name, Error.NONE),
        unknown.id: (None, Error.UNKNOWN_TOPIC_ID),
    }
    client.await_absence(topic.name)


def test_an_ambiguous_deletion_deletes_nothing(client, topic):
    named, identified = {"name": topic.name}, {"topic_id": topic.id}
    for topics in ([{}], [named | identified], [named, named], [identified, identified]):
        assert only(delete(client, *topics)).error_code == Error.INVALID_REQUEST, topics
    assert client.describe(topic.name).error_code == Error.NONE


def test_a_topic_made_again_starts_empty(client, topic):
    client.append(topic, b"old", b"older")
    client.delete_topic(topic)
    again = client.create_topic(name=topic.name)
    assert client.append(again, b"new") == 0
    assert client.read_values(again) == [b"new"]
    assert client.produce(topic, batches.build(b"late")).error_code == Error.UNKNOWN_TOPIC_ID


@pytest.mark.layouts("tap2")
def test_deletion_can_be_turned_off(new_broker):
    client = new_broker({"delete.topic.enable": False}).start().connect()
    topic = client.create_topic()
    for version, error in ((2, Error.INVALID_REQUEST), (3, Error.TOPIC_DELETION_DISABLED)):
        response = client.ask("DeleteTopics", requests.delete_topics(topic.name), version)
        assert only(response.responses).error_code == error
    assert client.describe(topic.name).error_code == Error.NONE
