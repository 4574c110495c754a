"""Bodies of the common requests. Each names a topic both ways, so it suits every version."""

import secrets
from dataclasses import dataclass, field

# ListOffsets takes these in place of a time.
LATEST = -1
EARLIEST = -2
MAX_TIMESTAMP = -3
EARLIEST_LOCAL = -4
LATEST_TIERED = -5
EARLIEST_PENDING_UPLOAD = -6

MIB = 1 << 20


def unique_name():
    return f"topic-{secrets.token_hex(6)}"


@dataclass(frozen=True)
class Topic:
    """With no arguments, a topic that does not exist."""

    name: str = field(default_factory=unique_name)
    id: bytes = field(default_factory=lambda: secrets.token_bytes(16))


def creatable(name, partitions=1, replicas=1, configs=None, **more):
    pairs = [{"name": key, "value": value} for key, value in (configs or {}).items()]
    sizes = {"num_partitions": partitions, "replication_factor": replicas}
    return {"name": name, **sizes, "configs": pairs, **more}


def metadata(*names, create=False):
    return {"topics": [{"name": name} for name in names], "allow_auto_topic_creation": create}


def produce(topic, records_by_partition, acks=-1):
    partitions = [{"index": index, "records": data} for index, data in records_by_partition.items()]
    topic_data = {"name": topic.name, "topic_id": topic.id, "partition_data": partitions}
    return {"acks": acks, "timeout_ms": 60_000, "topic_data": [topic_data]}


def fetch(topic, offsets_by_partition, partition_max_bytes=MIB, leader_epoch=-1, **limits):
    common = {"partition_max_bytes": partition_max_bytes, "current_leader_epoch": leader_epoch}
    partitions = [
        {"partition": index, "fetch_offset": offset, **common}
        for index, offset in offsets_by_partition.items()
    ]
    topics = [{"topic": topic.name, "topic_id": topic.id, "partitions": partitions}]
    return {"min_bytes": 1, "topics": topics, **limits}


def list_offsets(topic, partitions_and_times, leader_epoch=-1, **more):
    partitions = [
        {"partition_index": index, "timestamp": time, "current_leader_epoch": leader_epoch}
        for index, time in partitions_and_times
    ]
    topics = [{"name": topic.name, "partitions": partitions}]
    return {"replica_id": -1, "timeout_ms": 60_000, "topics": topics, **more}


def delete_topics(*names):
    return {"topic_names": names, "topics": [{"name": n} for n in names], "timeout_ms": 60_000}
