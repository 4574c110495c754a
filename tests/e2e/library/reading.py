"""Reads back with kcat, which shares no code with the library."""

import json
from collections import defaultdict

from tools.process import run


def read_back(bootstrap, topic, *options):
    """kcat's JSON for each record, by partition and offset."""
    command = ["kcat", "-C", "-b", bootstrap, "-t", topic, "-o", "beginning", "-e", "-q", "-J"]
    command += ["-X", "check.crcs=true", "-X", "fetch.wait.max.ms=20", *options]
    records = map(json.loads, run(command, timeout=180).splitlines())
    return {(record["partition"], record["offset"]): record for record in records}


def number_of(record):
    return int(record["payload"].split()[0])


def check_history(deliveries, stored):
    """For records whose value starts with their number, sent one after another."""
    numbers = {place: number_of(record) for place, record in stored.items()}
    by_partition = defaultdict(list)
    for (partition, _), number in sorted(numbers.items()):
        by_partition[partition].append(number)
    for log in by_partition.values():
        assert log == sorted(set(log))
    written = set(numbers.values())
    assert len(written) == len(numbers)
    for delivery in deliveries:
        if delivery.status == "OK":
            assert numbers.get((delivery.partition, delivery.offset)) == delivery.number
        else:
            assert delivery.possibly_written or delivery.number not in written
