"""Settings for tests of groups, and where they run."""

import pytest

# Short waits, with the settings that Kafka needs to allow them and to behave as Millrace does.
BRISK = {
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 100,
    "group.consumer.heartbeat.interval.ms": 100,
    "group.consumer.min.heartbeat.interval.ms": 100,
    "group.consumer.assignment.interval.ms": 0,
    "group.consumer.migration.policy": "disabled",
    "group.max.size": 8,
    "group.consumer.max.size": 8,
    "offsets.topic.num.partitions": 5,
}

# Both have several shards, so most requests cross to another.
across_shards = pytest.mark.layouts("tap4", "sockets2")
