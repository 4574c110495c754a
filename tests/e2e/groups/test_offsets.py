"""OffsetCommit, OffsetFetch and OffsetDelete."""

import struct

import pytest

from tests.e2e.harness.groups import across_shards
from tests.e2e.wire import codec
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tests.e2e.wire.groups import Classic, Consumer, Group, converge, subscription
from tests.e2e.wire.requests import Topic
from tools.process import wait_until

pytestmark = across_shards


def fetched(response):
    return [
        (found.committed_offset, found.metadata, found.error_code)
        for found in only(response.topics).partitions
    ]


@each_version("OffsetCommit")
def test_a_commit_is_read_back(group, topic, version):
    assert group.commit(topic, {0: 42}, version, metadata="note", epoch=3) == {0: Error.NONE}
    found = only(only(group.fetch(topic).topics).partitions)
    assert (found.committed_offset, found.metadata) == (42, "note")
    assert found.committed_leader_epoch == (3 if version >= 6 else -1)


@pytest.mark.millrace_only
def test_version_one_is_served_for_old_clients(client, group, topic):
    def string(text):
        return struct.pack(">h", len(text)) + text.encode()

    header = struct.pack(">hhi", 8, 1, 99) + string("old")
    partition = struct.pack(">iiqq", 1, 0, 42, -1) + string("note")
    topics = struct.pack(">i", 1) + string(topic.name)
    body = string(group.id) + struct.pack(">i", -1) + string("") + topics + partition
    client.socket.sendall(codec.sized(header + body))
    assert client.receive_payload() == struct.pack(">i", 99) + topics + struct.pack(">iih", 1, 0, 0)
    assert fetched(group.fetch(topic)) == [(42, "note", Error.NONE)]


@each_version("OffsetCommit")
def test_each_partition_of_a_commit_has_its_own_fate(group, topic, version):
    unknown = Error.UNKNOWN_TOPIC_OR_PARTITION
    assert group.commit(topic, {0: 1, 1: 1, -1: 1}, version) == {0: 0, 1: unknown, -1: unknown}
    missing = Error.UNKNOWN_TOPIC_ID if version >= 10 else unknown
    assert group.commit(Topic(), {0: 1}, version) == {0: missing}
    assert group.commit(topic, {0: 2}, version, "m" * 4096) == {0: Error.NONE}
    assert group.commit(topic, {0: 3}, version, "m" * 4097) == {0: Error.OFFSET_METADATA_TOO_LARGE}
    assert group.offsets() == {(topic.name, 0): 2}


@each_version("OffsetCommit")
def test_only_a_current_member_commits_to_a_classic_group(group, topic, version):
    def commit(member, **fields):
        return member.commit(topic, {0: 1}, version, **fields)[0]

    member = Classic(group)
    no_group = Error.GROUP_ID_NOT_FOUND if version >= 9 else Error.ILLEGAL_GENERATION
    assert commit(member, generation_id_or_member_epoch=1) == no_group
    member.join()
    assert commit(member) == Error.REBALANCE_IN_PROGRESS
    member.sync()
    assert commit(member) == Error.NONE
    assert commit(member, generation_id_or_member_epoch=2) == Error.ILLEGAL_GENERATION
    assert commit(member, member_id="who") == commit(group) == Error.UNKNOWN_MEMBER_ID
    Classic(group).begin_join()
    group.await_state("PreparingRebalance")
    assert commit(member) == Error.NONE


def test_a_consumer_commits_with_an_old_epoch_only_what_it_has_held_since(client, group, topic):
    later = client.create_topic()
    member = Consumer(group, topic)
    converge(1, member)
    old = {"generation_id_or_member_epoch": member.epoch}
    member.beat(subscribed_topic_names=[topic.name, later.name])
    converge(2, member)
    assert member.commit(topic, {0: 1}, **old) == member.commit(later, {0: 1}) == {0: Error.NONE}
    assert member.commit(later, {0: 2}, **old) == {0: Error.STALE_MEMBER_EPOCH}
    assert member.commit(topic, {0: 2}, version=8) == {0: Error.UNSUPPORTED_VERSION}
    assert group.commit(topic, {0: 2}) == {0: Error.UNKNOWN_MEMBER_ID}
    assert group.fetch(member_id=member.id, member_epoch=member.epoch).error_code == Error.NONE
    assert group.fetch(member_id=member.id, member_epoch=99).error_code == Error.STALE_MEMBER_EPOCH
    assert group.fetch(member_id="who", member_epoch=1).error_code == Error.UNKNOWN_MEMBER_ID


@each_version("OffsetFetch")
def test_what_was_never_committed_is_minus_one(client, group, version):
    topic = client.create_topic(2)
    nothing = (-1, "", Error.NONE)
    assert fetched(group.fetch(topic, [0], version)) == [nothing]
    group.commit(topic, {1: 7}, metadata=None)
    assert fetched(group.fetch(topic, [0, 1, 2], version)) == [nothing, (7, "", 0), nothing]
    missing = Error.UNKNOWN_TOPIC_ID if version >= 10 else Error.NONE
    assert fetched(group.fetch(Topic(), [0], version)) == [(-1, "", missing)]


@each_version("OffsetFetch", since=2)
def test_null_topics_ask_for_all(client, group, version):
    assert group.fetch(version=version).topics == []
    group.commit(client.create_topic(3), {0: 5, 2: 7})
    group.commit(client.create_topic(), {0: 9})
    topics = group.fetch(version=version).topics
    assert sorted(sorted(p.committed_offset for p in t.partitions) for t in topics) == [[5, 7], [9]]


@each_version("OffsetFetch", since=8)
def test_one_fetch_reads_many_groups(broker, client, topic, version):
    offsets = {}
    for offset in range(8):
        group = Group(broker)
        group.commit(topic, {0: offset})
        offsets[group.id] = [(offset, "", Error.NONE)]
    body = {"groups": [{"group_id": id, "topics": None} for id in offsets]}
    found = client.ask("OffsetFetch", body, version).groups
    assert {group.group_id: fetched(group) for group in found} == offsets


def test_pipelined_commits_keep_their_order(client, group, topic):
    for offset in range(200):
        partitions = [{"partition_index": 0, "committed_offset": offset}]
        topics = [{"name": topic.name, "partitions": partitions}]
        client.send("OffsetCommit", 9, {"group_id": group.id, "topics": topics})
    assert {only(only(client.receive().topics).partitions).error_code for _ in range(200)} == {0}
    assert group.offsets() == {(topic.name, 0): 199}


def test_offsets_go_with_their_topic(client, group, topic):
    kept = client.create_topic()
    group.commit(topic, {0: 1})
    group.commit(kept, {0: 2})
    client.delete_topic(topic)
    wait_until(lambda: group.offsets() == {(kept.name, 0): 2}, "the offset to go")
    assert fetched(group.fetch(client.create_topic(name=topic.name))) == [(-1, "", Error.NONE)]


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_offsets_are_deleted_unless_a_member_reads_the_topic(client, group, topic, protocol):
    def deletion(topic, *indexes):
        results = only(group.delete_offsets(topic, *indexes).topics).partitions
        return {result.partition_index: result.error_code for result in results}

    assert group.delete_offsets(topic, 0).error_code == Error.GROUP_ID_NOT_FOUND
    idle = client.create_topic()
    group.commit(topic, {0: 1})
    group.commit(idle, {0: 2})
    if protocol == "classic":
        group.stable(protocols={"range": subscription(topic)})
    else:
        converge(1, Consumer(group, topic))
    assert deletion(topic, 0) == {0: Error.GROUP_SUBSCRIBED_TO_TOPIC}
    assert deletion(idle, 0, 1) == {0: Error.NONE, 1: Error.UNKNOWN_TOPIC_OR_PARTITION}
    assert group.offsets() == {(topic.name, 0): 1}


def test_no_offsets_are_deleted_from_a_live_group_of_another_kind(group, topic):
    group.stable(protocol_type="connect")
    assert group.delete_offsets(topic, 0).error_code == Error.NON_EMPTY_GROUP
