from contextlib import ExitStack, closing

import pytest

from tests.e2e.cluster.conftest import new_cluster
from tests.e2e.harness import layouts
from tests.e2e.library.binding import Producer
from tests.e2e.library.kafka_rig import KafkaRig
from tests.e2e.library.steady import SteadySender
from tests.e2e.security.conftest import authority, new_authority, stranger

__all__ = ["authority", "new_authority", "new_cluster", "stranger"]


@pytest.fixture
def new_producer():
    with ExitStack() as cleanup:

        def make(bootstrap, settings=None):
            producer = Producer({"bootstrap.servers": bootstrap, **(settings or {})})
            return cleanup.enter_context(closing(producer))

        yield make


@pytest.fixture
def new_sender(tmp_path):
    with ExitStack() as cleanup:

        def make(program, bootstrap, topic, settings):
            settings = {"bootstrap.servers": bootstrap, **settings}
            sender = SteadySender(program, topic, settings, tmp_path)
            cleanup.callback(sender.server.kill)
            return sender

        yield make


@pytest.fixture
def cluster(request, layout):
    """Three running brokers, of Millrace or of Apache Kafka."""
    if layout == layouts.KAFKA:
        rig = KafkaRig()
        yield rig
        rig.dispose()
    else:
        yield request.getfixturevalue("new_cluster")().start()
