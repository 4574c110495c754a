"""What the port tests do with a broker, and read from it."""

import random

from tools.process import wait_until

CONNECTIONS = 8


def round_trip(broker):
    """Writes small and large records on several connections, and reads each back on another."""
    clients = [broker.connect() for _ in range(CONNECTIONS)]
    topic = clients[0].create_topic(partitions=CONNECTIONS)
    values = [[b"small", random.Random(i).randbytes(300_000)] for i in range(CONNECTIONS)]
    for partition, client in enumerate(clients):
        for value in values[partition]:
            client.append(topic, value, partition=partition)
    for partition, client in enumerate(reversed(clients)):
        assert client.read_values(topic, partition) == values[partition]
    return topic, values


def counts(broker, group, name):
    """One counter of each shard."""
    return [shard["counters"][group][name] for shard in broker.status()["shards"]]


def total(broker, group, name, port=0):
    return broker.status()["ports"][port]["counters"][group][name]


def await_link(broker, state, port=0):
    wait_until(lambda: broker.status()["ports"][port]["link"] == state, f"link {state}")


def refusal(broker):
    """The one line with which a broker declines to start."""
    broker.node.write_files()
    result = broker.node.run("serve")
    assert result.returncode == 1, result
    (line,) = result.stderr.splitlines()
    return line
