"""JoinGroup, SyncGroup, Heartbeat and LeaveGroup."""

import pytest

from tests.e2e.harness.groups import across_shards
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tests.e2e.wire.groups import Classic, Group

pytestmark = across_shards


@each_version("JoinGroup")
def test_the_first_member_leads_generation_one(group, version):
    member = Classic(group, {"range": b"mine"}, version)
    joined = member.join()
    assert (joined.error_code, joined.generation_id) == (Error.NONE, 1)
    assert (joined.protocol_name, joined.leader) == ("range", member.id)
    assert member.id.startswith("e2e-")
    assert (only(joined.members).member_id, only(joined.members).metadata) == (member.id, b"mine")
    assert getattr(joined, "protocol_type", "consumer") == "consumer"


@each_version("JoinGroup")
def test_joins_that_are_refused(group, version):
    def refusal(protocols=None, **fields):
        response = Classic(group, protocols, version, **fields).join_once()
        assert (response.generation_id, response.leader, response.members) == (-1, "", [])
        assert response.protocol_name == (None if version >= 7 else "")
        return response.error_code

    assert refusal(group_id="") == Error.INVALID_GROUP_ID
    assert refusal(session_timeout_ms=99) == Error.INVALID_SESSION_TIMEOUT
    assert refusal(session_timeout_ms=1_800_001) == Error.INVALID_SESSION_TIMEOUT
    assert refusal(member_id="stranger") == Error.UNKNOWN_MEMBER_ID
    assert refusal({}) == Error.INCONSISTENT_GROUP_PROTOCOL
    assert refusal(protocol_type="") == Error.INCONSISTENT_GROUP_PROTOCOL
    group.stable()
    assert refusal(member_id="stranger") == Error.UNKNOWN_MEMBER_ID
    assert refusal({"other": b""}) == Error.INCONSISTENT_GROUP_PROTOCOL
    assert refusal(protocol_type="connect") == Error.INCONSISTENT_GROUP_PROTOCOL


def test_only_the_leader_hears_of_the_members_under_the_protocol_that_all_have(group):
    (first,) = group.stable(protocols={"sticky": b"1s", "range": b"1r"})
    second = Classic(group, {"other": b"2o", "range": b"2r"})
    second.begin_join()
    group.await_state("PreparingRebalance")
    led, followed = first.join(), second.end_join()
    assert {m.member_id: m.metadata for m in led.members} == {first.id: b"1r", second.id: b"2r"}
    assert (followed.members, followed.leader, followed.protocol_name) == ([], first.id, "range")
    assert led.generation_id == followed.generation_id == 2


@each_version("SyncGroup")
def test_a_follower_waits_for_the_assignment_of_the_leader(group, version):
    leader, follower = group.stable(2)
    leader.begin_join()
    group.await_state("PreparingRebalance")
    assert follower.sync(version=version).error_code == Error.REBALANCE_IN_PROGRESS
    follower.join()
    leader.end_join()
    follower.send_sync(version=version)
    assert follower.client.is_silent_for(0.02)
    own = leader.sync({follower.id: b"share", "stranger": b"lost"}, version)
    assert (own.error_code, own.assignment) == (Error.NONE, b"")
    assert follower.client.receive().assignment == b"share"


@each_version("SyncGroup")
def test_syncs_that_are_refused(group, version):
    assert Classic(group).sync(version=version).error_code == Error.UNKNOWN_MEMBER_ID
    (member,) = group.stable()
    assert member.sync(None, version, group_id="").error_code == Error.INVALID_GROUP_ID
    assert member.sync(None, version, member_id="who").error_code == Error.UNKNOWN_MEMBER_ID
    assert member.sync(None, version, generation_id=7).error_code == Error.ILLEGAL_GENERATION
    if version >= 5:
        response = member.sync(None, version, protocol_name="other")
        assert response.error_code == Error.INCONSISTENT_GROUP_PROTOCOL


@each_version("Heartbeat")
def test_a_heartbeat_tells_of_a_rebalance(group, version):
    assert Classic(group).heartbeat(version) == Error.UNKNOWN_MEMBER_ID
    (member,) = group.stable()
    assert member.heartbeat(version) == Error.NONE
    assert member.heartbeat(version, group_id="") == Error.INVALID_GROUP_ID
    assert member.heartbeat(version, member_id="who") == Error.UNKNOWN_MEMBER_ID
    assert member.heartbeat(version, generation_id=7) == Error.ILLEGAL_GENERATION
    Classic(group).begin_join()
    group.await_state("PreparingRebalance")
    assert member.heartbeat(version) == Error.REBALANCE_IN_PROGRESS


@each_version("LeaveGroup")
def test_joins_complete_when_the_last_awaited_member_leaves(group, version):
    (old,) = group.stable()
    new = Classic(group)
    new.begin_join()
    group.await_state("PreparingRebalance")
    assert old.leave(version) == Error.NONE
    assert only(new.end_join().members).member_id == new.id
    assert old.leave(version) == Error.UNKNOWN_MEMBER_ID
    assert new.leave(version) == Error.NONE
    assert group.describe().group_state == "Empty"


@each_version("LeaveGroup")
def test_leaving_a_group_that_does_not_exist(group, version):
    member = Classic(group)
    member.id = "stranger"
    assert member.leave(version) == Error.UNKNOWN_MEMBER_ID


def test_a_follower_that_joins_again_unchanged_causes_no_rebalance(group):
    leader, follower = group.stable(2)
    assert follower.join().generation_id == leader.generation
    assert leader.heartbeat() == Error.NONE


def test_a_silent_member_is_removed(group):
    member = Classic(group, session_timeout_ms=100)
    member.join()
    group.await_state("Empty")
    assert member.heartbeat() == Error.UNKNOWN_MEMBER_ID


def test_a_member_that_does_not_join_again_in_time_is_left_out(group):
    late = Classic(group, rebalance_timeout_ms=300)
    late.join()
    late.sync()
    prompt = Classic(group, rebalance_timeout_ms=300)
    assert only(prompt.join().members).member_id == prompt.id
    assert late.heartbeat() == Error.UNKNOWN_MEMBER_ID


def test_a_full_group_refuses_another_member(group):
    group.stable(8)
    assert Classic(group).join_once().error_code == Error.GROUP_MAX_SIZE_REACHED


@each_version("JoinGroup", since=5)
def test_a_static_follower_restarts_without_a_rebalance(group, version):
    (leader,) = group.stable()
    old = Classic(group, instance="one", version=version)
    old.begin_join()
    group.await_state("PreparingRebalance")
    group.settle(leader, old)
    new = Classic(group, instance="one", version=version)
    assert new.join().generation_id == old.generation
    assert new.id.startswith("one-")
    assert new.sync().assignment == old.id.encode()
    assert (leader.heartbeat(), new.heartbeat()) == (Error.NONE, Error.NONE)
    assert old.heartbeat() == old.join().error_code == Error.FENCED_INSTANCE_ID
    assert old.leave() == old.sync().error_code == Error.FENCED_INSTANCE_ID


@each_version("JoinGroup", since=5)
def test_a_static_leader_that_restarts_does_not_assign_again(group, version):
    (old,) = group.stable(instance="one")
    new = Classic(group, instance="one", version=version)
    joined = new.join()
    assert joined.generation_id == old.generation
    if version >= 9:
        assert (joined.leader, joined.skip_assignment, len(joined.members)) == (new.id, True, 1)
    else:
        assert (joined.leader, joined.members) == (old.id, [])


def test_an_administrator_removes_a_static_member_by_its_instance_id(group):
    group.stable(instance="one")
    assert Classic(group, instance="two").leave() == Error.UNKNOWN_MEMBER_ID
    assert Classic(group, instance="one").leave() == Error.NONE
    assert group.describe().members == []


@pytest.mark.parametrize("name", ["zażółć-😀", "a/../b\n"])
def test_any_text_is_a_group_id(broker, name):
    group = Group(broker, name)
    group.stable()
    assert group.describe().group_id == name
