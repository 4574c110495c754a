"""Figures from a broker's status, summed over its shards."""


def counter(broker, name):
    return sum(shard["counters"]["net"][name] for shard in broker.status()["shards"])


def connections(broker):
    return sum(shard["connections"] for shard in broker.status()["shards"])
