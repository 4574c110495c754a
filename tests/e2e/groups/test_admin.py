"""FindCoordinator for groups, ListGroups, DescribeGroups and DeleteGroups."""

import pytest

from tests.e2e.harness.groups import across_shards
from tests.e2e.wire import batches
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tests.e2e.wire.groups import Classic, Consumer, Group, converge
from tests.e2e.wire.requests import Topic

pytestmark = across_shards


# In Java, "polygenelubricants".hashCode() is the least integer.
@pytest.mark.parametrize(
    ("name", "partition"), [("a", 2), ("orders", 1), ("polygenelubricants", 0), ("é😀", 2)]
)
def test_a_commit_is_a_record_of_kafkas_in_the_partition_that_it_would_choose(
    broker, client, topic, name, partition
):
    Group(broker, name).commit(topic, {0: 42}, metadata="note", epoch=3)
    described = client.describe("__consumer_offsets")
    assert (described.is_internal, len(described.partitions)) == (True, 5)
    log = client.read_batches(Topic(described.name, described.topic_id), partition)
    record = list(batches.records_of(log))[-1]
    names = b"".join(len(text).to_bytes(2) + text for text in (name.encode(), topic.name.encode()))
    assert record.key == b"\0\1" + names + bytes(4)
    assert record.value[:19] == b"\0\4" + (42).to_bytes(8) + (3).to_bytes(4) + b"\5note"
    assert record.value[27:] == b"\1\0\x10" + topic.id


def test_the_topic_of_offsets_is_compacted(client, group):
    resource = {"resource_type": 2, "resource_name": "__consumer_offsets"}
    body = {"resources": [{**resource, "configuration_keys": ["cleanup.policy"]}]}
    assert only(only(client.call("DescribeConfigs", 4, body).results).configs).value == "compact"


@each_version("ListGroups")
def test_lists_groups_of_every_kind(broker, topic, version):
    simple, classic, consumer = (Group(broker) for _ in range(3))
    assert simple.listing(version) is None
    simple.commit(topic, {0: 1})
    classic.stable()
    converge(1, Consumer(consumer, topic))
    found = [group.listing(version) for group in (simple, classic, consumer)]
    assert [entry.protocol_type for entry in found] == ["", "consumer", "consumer"]
    if version >= 4:
        assert [entry.group_state for entry in found] == ["Empty", "Stable", "Stable"]
        assert classic.listing(version, states_filter=["Dead", " sTABLE "])
        assert not simple.listing(version, states_filter=["Stable"])
    if version >= 5:
        assert [entry.group_type for entry in found] == ["classic", "classic", "consumer"]
        assert consumer.listing(version, types_filter=["Consumer"])
        assert not classic.listing(version, types_filter=["consumer", "other"])


@each_version("DescribeGroups")
def test_describes_a_classic_group_in_each_state(group, version):
    missing = group.describe(version)
    assert missing.error_code == (Error.GROUP_ID_NOT_FOUND if version >= 6 else Error.NONE)
    assert (missing.group_state, missing.members) == ("Dead", [])
    member = Classic(group, {"range": b"mine"}, instance="one")
    member.join()
    found = group.describe(version)
    assert (found.group_state, found.protocol_data) == ("CompletingRebalance", "")
    assert only(found.members).member_metadata == b""
    member.sync({member.id: b"share"})
    found = group.describe(version, include_authorized_operations=True)
    assert (found.group_state, found.protocol_type) == ("Stable", "consumer")
    assert (found.protocol_data, getattr(found, "authorized_operations", 0xD48)) == ("range", 0xD48)
    told = only(found.members)
    assert (told.member_id, told.client_id) == (member.id, "e2e")
    assert (told.member_metadata, told.member_assignment) == (b"mine", b"share")
    assert getattr(told, "group_instance_id", "one") == "one"


@each_version("DeleteGroups")
def test_only_an_empty_group_is_deleted_and_its_offsets_go_too(group, topic, version):
    assert group.delete(version) == Error.GROUP_ID_NOT_FOUND
    (member,) = group.stable()
    member.commit(topic, {0: 1})
    assert group.delete(version) == Error.NON_EMPTY_GROUP
    member.leave()
    consumer = Consumer(group, topic)
    converge(1, consumer)
    assert group.delete(version) == Error.NON_EMPTY_GROUP
    consumer.send(member_epoch=-1)
    assert group.delete(version) == Error.NONE
    assert (group.listing(), group.offsets()) == (None, {})


def test_one_request_deletes_many_groups(broker, client, topic):
    groups = [Group(broker) for _ in range(8)]
    for group in groups[::2]:
        group.commit(topic, {0: 1})
    results = client.ask("DeleteGroups", {"groups_names": [group.id for group in groups]}).results
    errors = {result.group_id: result.error_code for result in results}
    assert [errors[group.id] for group in groups] == [Error.NONE, Error.GROUP_ID_NOT_FOUND] * 4
