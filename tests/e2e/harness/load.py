"""Idempotent producers that keep a broker busy and remember what it acknowledged."""

import random
import threading
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from tests.e2e.wire import batches, requests
from tests.e2e.wire.client import produced
from tests.e2e.wire.errors import Error
from tools.process import wait_until

IN_FLIGHT = 5
VERSION = 9


class Producer:
    """Sends its unanswered requests again on each new connection, as a real client does."""

    def __init__(self, topic, partitions, producer_id):
        self.topic = topic
        self.partitions = partitions
        self.id = producer_id
        self.acknowledged = []  # of (partition, offset, value)
        self._source = random.Random(producer_id)
        self._sequences = Counter()
        self._unanswered = deque()

    def run(self, client, stopping):
        for body, _ in self._unanswered:
            client.send("Produce", VERSION, body)
        while self._unanswered or not stopping.is_set():
            while len(self._unanswered) < IN_FLIGHT and not stopping.is_set():
                self._unanswered.append(self._next_request())
                client.send("Produce", VERSION, self._unanswered[-1][0])
            if self._unanswered:
                self._settle(client.receive())

    def _next_request(self):
        data, values = {}, {}
        for partition in self._source.sample(range(self.partitions), self._source.randint(1, 3)):
            first = self._sequences[partition]
            self._sequences[partition] += self._source.randint(1, 4)
            values[partition] = [self._value(n) for n in range(first, self._sequences[partition])]
            identity = {"producer_id": self.id, "producer_epoch": 0, "base_sequence": first}
            data[partition] = batches.build(*values[partition], **identity)
        return requests.produce(self.topic, data), values

    def _value(self, sequence):
        """Small values go through the journal, and the rare large ones straight to a segment."""
        size = 200_000 if self._source.random() < 0.002 else self._source.randrange(200)
        return b"%d %d " % (self.id, sequence) + self._source.randbytes(size)

    def _settle(self, response):
        results = produced(response)
        if any(result.error_code == Error.NOT_LEADER_OR_FOLLOWER for result in results.values()):
            raise ConnectionError("the broker is stopping")
        _, values = self._unanswered.popleft()
        for partition, result in results.items():
            assert result.error_code == Error.NONE, result
            numbered = enumerate(values[partition], result.base_offset)
            self.acknowledged += [(partition, offset, value) for offset, value in numbered]


class Load:
    def __init__(self, broker, producer_count=4, partitions=8, configs=None):
        client = broker.connect()
        self.broker = broker
        self.partitions = partitions
        self.topic = client.create_topic(partitions, configs)
        ids = [client.new_producer_id() for _ in range(producer_count)]
        self.producers = [Producer(self.topic, partitions, producer_id) for producer_id in ids]

    @property
    def acknowledged_count(self):
        return sum(len(producer.acknowledged) for producer in self.producers)

    @contextmanager
    def running(self, records):
        """Enters the block once so many more are acknowledged. The block must end the broker."""
        goal = self.acknowledged_count + records
        with ThreadPoolExecutor(len(self.producers)) as pool:
            clients = self._connect()
            runs = [
                pool.submit(self._run_until_cut_off, *p)
                for p in zip(self.producers, clients, strict=True)
            ]

            def reached():
                return self.acknowledged_count >= goal or any(run.done() for run in runs)

            try:
                wait_until(reached, f"{records} acknowledgements")
                ended_early = any(run.done() for run in runs)
                yield
            finally:
                # A DPDK port that dies sends no reset, so nothing else would wake the threads.
                for client in clients:
                    client.abandon()
        for run in runs:
            run.result()
        assert not ended_early, "the broker closed a producer's connection"

    def check(self):
        """Settles what was in flight. Then the log must be exactly what was acknowledged."""
        stopping = threading.Event()
        stopping.set()
        for producer, client in zip(self.producers, self._connect(), strict=True):
            producer.run(client, stopping)
        expected = sorted(entry for producer in self.producers for entry in producer.acknowledged)
        stored = [
            (partition, record.offset, record.value)
            for partition in range(self.partitions)
            for record in batches.records_of(client.read_batches(self.topic, partition))
        ]
        for stored_entry, expected_entry in zip(stored, expected, strict=True):
            assert stored_entry == expected_entry

    def _connect(self):
        self.broker.close_clients()
        self.broker.connect().await_leadership(self.topic, self.partitions)
        return [self.broker.connect() for _ in self.producers]

    @staticmethod
    def _run_until_cut_off(producer, client):
        with suppress(OSError):
            producer.run(client, threading.Event())
