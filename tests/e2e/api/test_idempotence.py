"""InitProducerId, and the sequence numbers of idempotent producers."""

from dataclasses import dataclass

import pytest

from tests.e2e.wire import batches, requests
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.client import Client, produced
from tests.e2e.wire.errors import Error

LAST_SEQUENCE = 2**31 - 1
OUT_OF_ORDER = (Error.OUT_OF_ORDER_SEQUENCE_NUMBER, -1)


@dataclass
class Producer:
    client: Client
    topic: requests.Topic
    id: int

    def batch(self, sequence, count=1, epoch=0):
        identity = {"producer_id": self.id, "producer_epoch": epoch, "base_sequence": sequence}
        return batches.build(*[b"value"] * count, **identity)

    def send(self, sequence, count=1, epoch=0, **options):
        """Returns the error code and the offset."""
        result = self.client.produce(self.topic, self.batch(sequence, count, epoch), **options)
        return result.error_code, result.base_offset


@pytest.fixture
def producer(client):
    return Producer(client, client.create_topic(partitions=2), client.new_producer_id())


@each_version("InitProducerId")
def test_each_producer_gets_a_new_id(client, version):
    earlier = client.new_producer_id()
    response = client.ask("InitProducerId", {"transactional_id": None}, version)
    assert (response.error_code, response.producer_epoch) == (Error.NONE, 0)
    assert response.producer_id >= 0
    assert response.producer_id != earlier


@each_version("InitProducerId", since=3)
def test_a_bump_without_a_transactional_id_gives_a_new_id(client, version):
    body = {"transactional_id": None, "producer_id": client.new_producer_id(), "producer_epoch": 0}
    response = client.ask("InitProducerId", body, version)
    assert (response.error_code, response.producer_epoch) == (Error.NONE, 0)
    assert response.producer_id != body["producer_id"]


@pytest.mark.parametrize(
    "body",
    [
        {"transactional_id": ""},
        {"transactional_id": None, "producer_id": 5},
        {"transactional_id": None, "producer_epoch": 5},
    ],
    ids=["empty transactional id", "id alone", "epoch alone"],
)
def test_a_bad_request_for_an_id_is_refused(client, body):
    response = client.ask("InitProducerId", body)
    assert (response.error_code, response.producer_id) == (Error.INVALID_REQUEST, -1)


def test_ids_are_never_reused_across_connections_or_a_crash(new_broker):
    broker = new_broker().start()
    clients = [broker.connect() for _ in range(8)]
    ids = [client.new_producer_id() for client in clients for _ in range(150)]
    broker.kill()
    ids += [broker.start().connect().new_producer_id(), broker.connect().new_producer_id()]
    assert len(set(ids)) == len(ids)


@each_version("Produce")
def test_any_of_the_last_five_batches_may_be_sent_again(producer, version):
    for sequence in range(0, 12, 2):
        assert producer.send(sequence, 2, version=version) == (Error.NONE, sequence)
    for sequence in range(2, 12, 2):
        assert producer.send(sequence, 2, version=version) == (Error.NONE, sequence)
    assert producer.send(0, 2, version=version) == OUT_OF_ORDER
    assert producer.client.end_offset(producer.topic) == 12


def test_a_duplicate_right_behind_its_original_is_stored_once(client, producer):
    body = requests.produce(producer.topic, {0: producer.batch(0, 3)})
    client.socket.sendall(b"".join(client.frame("Produce", 9, body) for _ in range(5)))
    results = [produced(client.receive())[0] for _ in range(5)]
    assert [(result.error_code, result.base_offset) for result in results] == [(Error.NONE, 0)] * 5
    assert client.end_offset(producer.topic) == 3


def test_a_gap_or_an_overlap_is_out_of_order(producer):
    assert producer.send(0, 3) == (Error.NONE, 0)
    assert producer.send(4) == OUT_OF_ORDER
    assert producer.send(2, 2) == OUT_OF_ORDER
    assert producer.send(0, 2) == OUT_OF_ORDER
    assert producer.send(3) == (Error.NONE, 3)


def test_a_producer_with_no_state_may_start_at_any_sequence(client, producer):
    client.append(producer.topic, b"from another producer")
    assert producer.send(1000) == (Error.NONE, 1)
    assert producer.send(1002) == OUT_OF_ORDER


def test_partitions_count_separately(producer):
    assert producer.send(0, 3, partition=0) == (Error.NONE, 0)
    assert producer.send(0, 1, partition=1) == (Error.NONE, 0)
    assert producer.send(1, 1, partition=1) == (Error.NONE, 1)


def test_sequences_wrap_to_zero(client, producer):
    client.append(producer.topic, b"from another producer")
    assert producer.send(LAST_SEQUENCE - 1, 3) == (Error.NONE, 1)
    assert producer.send(0) == OUT_OF_ORDER
    assert producer.send(1) == (Error.NONE, 4)


def test_a_new_epoch_starts_at_zero_and_fences_the_old_one(producer):
    assert producer.send(0, epoch=1) == (Error.NONE, 0)
    assert producer.send(1, epoch=2) == OUT_OF_ORDER
    assert producer.send(0, epoch=2) == (Error.NONE, 1)
    assert producer.send(1, epoch=1) == (Error.INVALID_PRODUCER_EPOCH, -1)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_duplicates_are_recognised_after_a_restart(new_broker, ending):
    broker = new_broker().start()
    client = broker.connect()
    producer = Producer(client, client.create_topic(), client.new_producer_id())
    for sequence in range(5):
        assert producer.send(sequence) == (Error.NONE, sequence)
    getattr(broker, ending)()

    producer.client = broker.start().connect()
    producer.client.await_leadership(producer.topic)
    assert producer.send(4) == (Error.NONE, 4)
    assert producer.send(6) == OUT_OF_ORDER
    assert producer.send(5) == (Error.NONE, 5)
