"""Gives each batch to Apache Kafka and to our validator, and compares what they say and store."""

import functools

import pytest

from tests.e2e.wire import batches
from tests.e2e.wire.client import Client
from tests.e2e.wire.compression import CODECS, DECOMPRESS
from tests.e2e.wire.errors import Error
from tests.protocol.batch_cases import NOW, all_cases
from tools.kafka import Kafka

CASES = all_cases()
TARGETS = ("uncompressed", *CODECS[1:], "producer")
DEFAULTS = {
    "max.message.bytes": 2**20 + 12,
    "segment.bytes": 2**30,
    "cleanup.policy": "delete",
    "message.timestamp.type": "CreateTime",
    "compression.type": "producer",
    "message.timestamp.before.max.ms": 2**63 - 1,
    "message.timestamp.after.max.ms": 2**63 - 1,
}


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as node, Client((node.host, node.port)) as client:
        yield client


@functools.cache
def topic_with(client, configs):
    return client.create_topic(configs={name: str(value) for name, value in configs})


def validate(probe, case, configs, now):
    rules = {
        **configs,
        "cleanup.policy": int(configs["cleanup.policy"] == "compact"),
        "message.timestamp.type": int(configs["message.timestamp.type"] == "LogAppendTime"),
        "compression.type": TARGETS.index(configs["compression.type"]),
    }
    output = probe(case.records, "validate", case.version, now, *rules.values())
    verdict, _, stored = output.partition(b"\n")
    code, *bad_records = map(int, verdict.split())
    return code, tuple(bad_records), stored


def comparable(header):
    """Two brokers number a batch differently, and may compress it differently."""
    return header._replace(base_offset=0, length=0, leader_epoch=0, crc=0)


@pytest.mark.parametrize("name", CASES)
def test_batch_is_judged_as_kafka_judges_it(name, kafka, probe):
    case = CASES[name]
    configs = DEFAULTS | case.topic
    topic = topic_with(kafka, tuple(configs.items()))
    theirs = kafka.produce(topic, case.records, version=case.version)
    now = NOW if theirs.log_append_time_ms == -1 else theirs.log_append_time_ms
    code, bad_records, stored = validate(probe, case, configs, now)

    assert theirs.error_code == (case.kafka_error or case.error), theirs
    assert code == case.error
    assert bad_records == case.bad_records
    assert bad_records == tuple(bad.batch_index for bad in getattr(theirs, "record_errors", ()))
    if code != Error.NONE or case.kafka_error:
        return

    (ours,) = batches.parse(stored, whole=True)
    kafkas = batches.parse(kafka.fetch(topic, theirs.base_offset).records)[0]
    assert comparable(ours.header) == comparable(kafkas.header)
    if case.repaired:
        assert ours.records == kafkas.records
        assert [record.offset for record in ours.records] == list(range(len(ours.records)))
    elif ours.payload != kafkas.payload:
        decompress = DECOMPRESS[ours.codec]
        assert decompress(ours.payload) == decompress(kafkas.payload)
