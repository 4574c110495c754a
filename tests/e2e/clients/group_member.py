"""A group's member in confluent-kafka or kafka-python. Java's and franz-go's behave the same.

    group_member.py CLIENT BOOTSTRAP TOPIC GROUP eager|cooperative|consumer

It prints "holds PARTITION..." whenever that changes, and "read PARTITION OFFSET" for each record
once it has tried to commit it. SIGTERM makes it leave the group.
"""

import signal
import sys
import threading
from contextlib import suppress

stopping = threading.Event()


def polls_of_confluent(bootstrap, topic, group, mode):
    from confluent_kafka import Consumer, KafkaException

    strategy = {"eager": "range", "cooperative": "cooperative-sticky"}.get(mode)
    classic = {"partition.assignment.strategy": strategy, "heartbeat.interval.ms": 100}
    settings = {
        "bootstrap.servers": bootstrap,
        "group.id": group,
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
        "fetch.wait.max.ms": 50,
        "reconnect.backoff.max.ms": 200,
    }
    consumer = Consumer(settings | (classic if strategy else {"group.protocol": "consumer"}))
    consumer.subscribe([topic])
    while not stopping.is_set():
        records = [record for record in consumer.consume(500, 0.05) if not record.error()]
        if records:
            with suppress(KafkaException):
                consumer.commit(asynchronous=False)
        yield consumer.assignment(), [(record.partition(), record.offset()) for record in records]
    consumer.close()


def polls_of_kafka_python(bootstrap, topic, group, mode):
    from kafka import KafkaConsumer
    from kafka.errors import KafkaError

    assert mode == "eager"
    consumer = KafkaConsumer(
        topic,
        bootstrap_servers=bootstrap,
        group_id=group,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        fetch_max_wait_ms=50,
        heartbeat_interval_ms=100,
        reconnect_backoff_max_ms=200,
    )
    while not stopping.is_set():
        records = [record for some in consumer.poll(50).values() for record in some]
        if records:
            with suppress(KafkaError):
                consumer.commit()
        yield consumer.assignment(), [(record.partition, record.offset) for record in records]
    consumer.close()


def main(client, *arguments):
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    polls = {"confluent": polls_of_confluent, "kafka_python": polls_of_kafka_python}[client]
    told = None
    for assignment, records in polls(*arguments):
        for partition, offset in records:
            print("read", partition, offset, flush=True)
        if (held := sorted(entry.partition for entry in assignment)) != told:
            print("holds", *(told := held), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
