"""ConsumerGroupHeartbeat and ConsumerGroupDescribe."""

import pytest

from tests.e2e.harness.groups import across_shards
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tests.e2e.wire.groups import Classic, Consumer, converge, partitions_in
from tests.e2e.wire.requests import Topic

pytestmark = across_shards


@each_version("ConsumerGroupHeartbeat")
def test_members_share_a_topic_as_they_come_and_go(client, group, version):
    topic = client.create_topic(6)
    members = [Consumer(group, topic, version=version) for _ in range(3)]
    converge(6, *members[:2])
    before = [member.owned for member in members]
    converge(6, *members)
    assert [len(member.owned) for member in members] == [2, 2, 2]
    assert members[0].owned < before[0]
    assert members[1].owned < before[1]
    assert members[0].send(member_epoch=-1).member_epoch == -1
    converge(6, *members[1:])
    assert [len(member.owned) for member in members[1:]] == [3, 3]


def test_the_first_heartbeat_brings_an_assignment_and_the_next_none(group, topic):
    member = Consumer(group, topic)
    joined = member.join()
    assert (joined.member_epoch, joined.heartbeat_interval_ms) == (2, 100)
    assert member.owned == {(topic.id, 0)}
    assert member.beat().assignment is None


def test_version_zero_may_leave_its_id_to_the_broker(group, topic):
    assert len(Consumer(group, topic, version=0).join(member_id="").member_id) == 22


def test_a_partition_moves_only_once_it_is_given_up(client, group):
    topic = client.create_topic(2)
    first, second = Consumer(group, topic), Consumer(group, topic)
    converge(2, first)
    epoch, both = first.epoch, first.owned
    second.join()
    first.beat()
    kept, first.owned = first.owned, both
    assert (len(kept), first.beat().member_epoch) == (1, epoch)
    second.beat()
    assert (second.owned, group.describe_consumers().group_state) == (set(), "Reconciling")
    first.owned = kept
    assert first.beat().member_epoch == epoch + 1
    second.beat()
    assert second.owned == both - kept


def test_a_member_that_does_not_give_up_in_time_is_removed(client, group):
    topic = client.create_topic(2)
    first, second = Consumer(group, topic, rebalance_timeout_ms=50), Consumer(group, topic)
    converge(2, first)
    second.join()
    first.beat()
    converge(2, second)
    assert first.beat().error_code == Error.UNKNOWN_MEMBER_ID


def test_range_gives_a_member_the_same_partitions_of_each_topic(client, group):
    topics = client.create_topic(4), client.create_topic(4)
    members = [Consumer(group, *topics, server_assignor="range") for _ in range(2)]
    converge(8, *members)
    runs = sorted(sorted(index for _, index in member.owned) for member in members)
    assert runs == [[0, 0, 1, 1], [2, 2, 3, 3]]
    assert group.describe_consumers().assignor_name == "range"


def test_members_get_only_what_they_subscribe_to(client, group):
    small, large = client.create_topic(2), client.create_topic(4)
    narrow, wide = Consumer(group, small), Consumer(group, small, large)
    converge(6, wide, narrow)
    assert narrow.owned == {(small.id, 0), (small.id, 1)}
    wide.beat(subscribed_topic_names=[])
    converge(2, wide, narrow)


def test_assignments_follow_a_topic_through_its_life(client, group):
    name = Topic().name
    member = Consumer(group, Topic(name))
    converge(0, member)
    topic = client.create_topic(1, name=name)
    converge(1, member)
    larger = {"name": name, "count": 3, "assignments": None}
    client.call("CreatePartitions", 3, {"topics": [larger], "timeout_ms": 30_000})
    converge(3, member)
    client.delete_topic(topic)
    converge(0, member)


def test_a_pattern_matches_whole_names(client, group):
    topic = client.create_topic(name=f"{group.id}-12")
    client.create_topic(name=f"{group.id}-12x")
    client.create_topic(name=f"x{group.id}-12")
    member = Consumer(group, subscribed_topic_regex=rf"(?i){group.id.upper()}-(?:1|\d+)")
    converge(1, member)
    assert member.owned == {(topic.id, 0)}
    member.beat(subscribed_topic_regex="")
    converge(0, member)


@pytest.mark.parametrize("pattern", ["[", "a(", r"(a)\1", "(?=a)a", "(?<!b)a", "(?R)"])
def test_a_pattern_outside_re2_is_refused(group, pattern):
    response = Consumer(group, subscribed_topic_regex=pattern).join()
    assert response.error_code == Error.INVALID_REGULAR_EXPRESSION


@each_version("ConsumerGroupHeartbeat")
@pytest.mark.parametrize(
    "fields",
    [
        {"group_id": " "},
        {"instance_id": ""},
        {"rack_id": ""},
        {"rebalance_timeout_ms": -1},
        {"topic_partitions": None},
        {"subscribed_topic_names": None},
        {"member_epoch": -2},
        {"member_epoch": -3},
        {"member_epoch": 1, "member_id": ""},
    ],
    ids=str,
)
def test_a_malformed_heartbeat_is_an_invalid_request(group, version, fields):
    assert Consumer(group, version=version).join(**fields).error_code == Error.INVALID_REQUEST


@each_version("ConsumerGroupHeartbeat")
def test_heartbeats_that_are_refused(group, topic, version):
    member = Consumer(group, topic, version=version)
    assert member.join(server_assignor="other").error_code == Error.UNSUPPORTED_ASSIGNOR
    assert member.beat(member_epoch=1).error_code == Error.GROUP_ID_NOT_FOUND
    assert member.beat(member_epoch=-1).error_code == Error.GROUP_ID_NOT_FOUND
    converge(1, member)
    assert member.beat(member_id="who").error_code == Error.UNKNOWN_MEMBER_ID
    assert member.beat(member_epoch=member.epoch + 1).error_code == Error.FENCED_MEMBER_EPOCH
    assert member.beat(member_epoch=member.epoch - 1).error_code == Error.FENCED_MEMBER_EPOCH
    errors = [Consumer(group, topic).join().error_code for _ in range(8)]
    assert errors == [Error.NONE] * 7 + [Error.GROUP_MAX_SIZE_REACHED]


def test_a_member_that_lost_a_reply_may_use_its_last_epoch(group, topic):
    member = Consumer(group, topic)
    converge(1, member)
    old_epoch = member.epoch
    converge(1, member, Consumer(group, topic))
    assert member.beat(member_epoch=old_epoch).member_epoch == old_epoch + 1


def test_a_static_member_finds_its_partitions_kept(client, group):
    topic = client.create_topic(2)
    old, other = Consumer(group, topic, instance_id="one"), Consumer(group, topic)
    converge(2, old, other)
    new = Consumer(group, topic, instance_id="one")
    assert new.join().error_code == Error.UNRELEASED_INSTANCE_ID
    assert old.send(member_epoch=-2).member_epoch == -2
    assert new.join().member_epoch == other.beat().member_epoch
    assert new.owned == old.owned
    assert old.beat(member_epoch=new.epoch).error_code == Error.FENCED_INSTANCE_ID


@each_version("ConsumerGroupDescribe")
def test_describes_each_member(group, topic, version):
    assert group.describe_consumers(version).error_code == Error.GROUP_ID_NOT_FOUND
    member = Consumer(group, topic, instance_id="one", rack_id="east")
    converge(1, member)
    found = group.describe_consumers(version, include_authorized_operations=True)
    assert (found.group_epoch, found.assignment_epoch) == (member.epoch, member.epoch)
    assert (found.assignor_name, found.authorized_operations) == ("uniform", 0xD48)
    told = only(found.members)
    assert (told.member_id, told.instance_id, told.rack_id) == (member.id, "one", "east")
    assert (told.client_id, told.client_host) == ("e2e", f"/{group.client.socket.getsockname()[0]}")
    assert (told.subscribed_topic_names, told.subscribed_topic_regex) == ([topic.name], "")
    assert partitions_in(told.assignment) == partitions_in(told.target_assignment) == member.owned
    assert only(told.assignment.topic_partitions).topic_name == topic.name
    assert getattr(told, "member_type", 1) == 1


def test_a_group_changes_protocol_only_while_it_is_empty(group, topic):
    (classic,) = group.stable()
    classic.commit(topic, {0: 5})
    consumer = Consumer(group, topic)
    assert consumer.join().error_code == Error.GROUP_ID_NOT_FOUND
    assert group.describe_consumers().error_code == Error.GROUP_ID_NOT_FOUND
    classic.leave()
    converge(1, consumer)
    assert Classic(group).join_once().error_code == Error.INCONSISTENT_GROUP_PROTOCOL
    assert group.describe().error_code == Error.GROUP_ID_NOT_FOUND
    consumer.send(member_epoch=-1)
    group.stable()
    assert group.offsets() == {(topic.name, 0): 5}
