"""A group, and members of both protocols, driven by raw requests."""

import secrets
import struct

from tests.e2e.wire.apis import newest
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tools.process import wait_until

NOT_READY = (
    Error.COORDINATOR_LOAD_IN_PROGRESS,
    Error.COORDINATOR_NOT_AVAILABLE,
    Error.NOT_COORDINATOR,
)


def subscription(*topics):
    """A classic consumer's metadata, in its oldest version."""
    names = b"".join(struct.pack(">h", len(topic.name)) + topic.name.encode() for topic in topics)
    return struct.pack(">hi", 0, len(topics)) + names + struct.pack(">i", -1)


class Group:
    def __init__(self, broker, name=None):
        self.broker = broker
        self.id = f"group-{secrets.token_hex(6)}" if name is None else name
        self.connect()

    def connect(self):
        """Returns once the group's coordinator is ready."""
        self.client = self.broker.connect()

        def ready():
            self.client.ask("FindCoordinator", {"coordinator_keys": [self.id]})
            return self.fetch().error_code not in NOT_READY

        wait_until(ready, f"the coordinator of {self.id}")

    def commit(self, topic, offsets, version=None, metadata="", epoch=-1, **fields):
        """Returns each partition's error."""
        more = {"committed_metadata": metadata, "committed_leader_epoch": epoch}
        partitions = [
            {"partition_index": index, "committed_offset": offset, **more}
            for index, offset in offsets.items()
        ]
        topics = [{"name": topic.name, "topic_id": topic.id, "partitions": partitions}]
        body = {"group_id": self.id, "topics": topics, **fields}
        results = only(self.client.ask("OffsetCommit", body, version).topics).partitions
        return {result.partition_index: result.error_code for result in results}

    def fetch(self, topic=None, partitions=(0,), version=None, **fields):
        """Returns the part of the response that has `topics`. With no topic it asks for all."""
        named = topic and {"name": topic.name, "partition_indexes": list(partitions)}
        group = {"group_id": self.id, "topics": named and [{**named, "topic_id": topic.id}]}
        body = {"group_id": self.id, "topics": named and [named], "groups": [group | fields]}
        response = self.client.ask("OffsetFetch", body, version)
        return only(response.groups) if hasattr(response, "groups") else response

    def offsets(self):
        return {
            (topic.name, partition.partition_index): partition.committed_offset
            for topic in self.fetch(version=9).topics
            for partition in topic.partitions
        }

    def delete_offsets(self, topic, *indexes):
        partitions = [{"partition_index": index} for index in indexes]
        topics = [{"name": topic.name, "partitions": partitions}]
        return self.client.ask("OffsetDelete", {"group_id": self.id, "topics": topics})

    def describe(self, version=None, **fields):
        body = {"groups": [self.id], **fields}
        return only(self.client.ask("DescribeGroups", body, version).groups)

    def describe_consumers(self, version=None, **fields):
        body = {"group_ids": [self.id], **fields}
        return only(self.client.ask("ConsumerGroupDescribe", body, version).groups)

    def listing(self, version=None, **filters):
        """This group's entry in ListGroups, or None."""

        def answered():
            response = self.client.ask("ListGroups", filters, version)
            return response.error_code == Error.NONE and response

        groups = wait_until(answered, "every coordinator").groups
        return next((group for group in groups if group.group_id == self.id), None)

    def delete(self, version=None):
        response = self.client.ask("DeleteGroups", {"groups_names": [self.id]}, version)
        return only(response.results).error_code

    def await_state(self, state):
        wait_until(lambda: self.listing().group_state == state, f"the state {state}")

    def settle(self, *members):
        """Takes classic members through a rebalance. Each is assigned its own id."""
        for member in members:
            if not member.joining:
                member.begin_join()
        assert all(member.end_join().error_code == Error.NONE for member in members)
        leader = only([member for member in members if member.leads])
        assert leader.sync({m.id: m.id.encode() for m in members}).error_code == Error.NONE
        for member in members:
            assert member.sync().assignment == member.id.encode()

    def stable(self, count=1, **options):
        """That many classic members, of which the first leads."""
        members = []
        for _ in range(count):
            members.append(Classic(self, **options))
            members[-1].begin_join()
            if len(members) > 1:
                self.await_state("PreparingRebalance")
            self.settle(*members)
        return members


class Classic:
    def __init__(self, group, protocols=None, version=None, instance=None, **fields):
        self.group, self.instance, self.fields = group, instance, fields
        self.protocols = {"range": subscription()} if protocols is None else protocols
        self.version = newest("JoinGroup") if version is None else version
        self.client = group.broker.connect()
        self.id, self.generation, self.leads, self.joining = "", -1, False, False

    def identity(self):
        return {
            "group_id": self.group.id,
            "member_id": self.id,
            "group_instance_id": self.instance,
        }

    def send_join(self):
        body = {
            **self.identity(),
            "session_timeout_ms": 60_000,
            "rebalance_timeout_ms": 60_000,
            "protocol_type": "consumer",
            "protocols": [{"name": n, "metadata": data} for n, data in self.protocols.items()],
            **self.fields,
        }
        self.client.send("JoinGroup", self.version, body)
        self.joining = True

    def end_join(self):
        response = self.client.receive()
        self.joining = False
        if response.error_code in (Error.NONE, Error.MEMBER_ID_REQUIRED):
            self.id, self.generation = response.member_id, response.generation_id
            self.leads = response.leader == self.id
        return response

    def join_once(self):
        self.send_join()
        return self.end_join()

    def begin_join(self):
        if not self.id and not self.instance and self.version >= 4:
            assert self.join_once().error_code == Error.MEMBER_ID_REQUIRED
        self.send_join()

    def join(self):
        self.begin_join()
        return self.end_join()

    def send_sync(self, assignments=None, version=None, **fields):
        shares = [{"member_id": id, "assignment": data} for id, data in (assignments or {}).items()]
        names = {"protocol_type": "consumer", "protocol_name": "range"}
        body = {**self.identity(), **names, "generation_id": self.generation, "assignments": shares}
        self.client.send("SyncGroup", 4 if version is None else version, body | fields)

    def sync(self, assignments=None, version=None, **fields):
        self.send_sync(assignments, version, **fields)
        return self.client.receive()

    def heartbeat(self, version=None, **fields):
        body = {**self.identity(), "generation_id": self.generation, **fields}
        return self.group.client.ask("Heartbeat", body, version).error_code

    def leave(self, version=None):
        leaver = {"member_id": self.id, "group_instance_id": self.instance}
        body = {"group_id": self.group.id, "member_id": self.id, "members": [leaver]}
        response = self.group.client.ask("LeaveGroup", body, version)
        return response.error_code or sum(m.error_code for m in getattr(response, "members", []))

    def commit(self, topic, offsets, version=None, **fields):
        ids = {"member_id": self.id, "group_instance_id": self.instance}
        fields = {**ids, "generation_id_or_member_epoch": self.generation, **fields}
        return self.group.commit(topic, offsets, version, **fields)


def partitions_in(assignment):
    topics = assignment.topic_partitions
    return {(topic.topic_id, index) for topic in topics for index in topic.partitions}


class Consumer:
    """A member with group.protocol=consumer. It gives up partitions as soon as it is told."""

    def __init__(self, group, *topics, version=None, **fields):
        self.group, self.version = group, version
        self.id, self.epoch, self.owned = secrets.token_hex(8), 0, set()
        self.fields = {"subscribed_topic_names": [topic.name for topic in topics], **fields}

    def send(self, **fields):
        body = {"group_id": self.group.id, "member_id": self.id, "member_epoch": self.epoch}
        instance = {"instance_id": self.fields.get("instance_id")}
        response = self.group.client.ask(
            "ConsumerGroupHeartbeat", body | instance | fields, self.version
        )
        if response.error_code == Error.NONE:
            self.id, self.epoch = response.member_id, response.member_epoch
            if response.assignment:
                self.owned = partitions_in(response.assignment)
        return response

    def join(self, **fields):
        first = {"member_epoch": 0, "rebalance_timeout_ms": 60_000, "topic_partitions": []}
        return self.send(**first | self.fields | fields)

    def beat(self, **fields):
        owned = [{"topic_id": id, "partitions": [index]} for id, index in self.owned]
        return self.send(topic_partitions=owned, **fields)

    def commit(self, topic, offsets, version=None, **fields):
        fields = {"member_id": self.id, "generation_id_or_member_epoch": self.epoch, **fields}
        return self.group.commit(topic, offsets, version, **fields)


def converge(total, *members):
    """Sends heartbeats until the members hold `total` partitions, and never one twice."""

    def stable():
        for member in members:
            assert (member.beat() if member.epoch else member.join()).error_code == Error.NONE
            held = [partition for other in members for partition in other.owned]
            assert len(held) == len(set(held))
        return len(held) == total and members[0].group.describe_consumers().group_state == "Stable"

    wait_until(stable, "the group to converge")
