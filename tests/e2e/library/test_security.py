"""TLS and logins, on one broker that Apache Kafka can stand in for."""

from dataclasses import replace

import pytest

from tests.e2e.clients.security import Security
from tests.e2e.library.binding import RefusedError
from tests.e2e.library.reading import check_history, read_back
from tests.e2e.wire import sasl
from tools.kafka import Kafka
from tools.process import free_ports, wait_until

pytestmark = pytest.mark.layouts("tap2")

MODULES = "org.apache.kafka.common.security"
SECURED = ("SSL", "SASL_SSL")


def secure(broker, authority):
    """Returns each secured listener's address."""
    node = broker.node
    addresses = {name: f"{node.host}:{free_ports(1)[0]}" for name in SECURED}
    listeners = [f"PLAINTEXT://{node.bootstrap}", *map("://".join, addresses.items())]
    inner = [f"CONTROLLER://{node.host}:{node.controller_port}"] if isinstance(node, Kafka) else []
    node.settings |= {
        "listeners": ",".join(listeners + inner),
        "advertised.listeners": ",".join(listeners),
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,"
        + ",".join(f"{name}:{name}" for name in SECURED),
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f"{MODULES}.plain.PlainLoginModule "
        "required user_ada=plain;",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": f"{MODULES}.scram."
        "ScramLoginModule required;",
        **authority.issue("/CN=broker", [node.host]).keystore_settings(),
        **authority.truststore_settings(),
    }
    return addresses


def test_who_is_let_in(new_broker, new_producer, authority, stranger):
    broker = new_broker()
    addresses = secure(broker, authority)
    client = broker.start().connect()
    sasl.set_password(client, "ada", sasl.SHA_512, "salted")
    wait_until(lambda: sasl.iterations_of(client, "ada"), "the password")
    plain = Security("SASL_SSL", authority.certificate, None, "PLAIN", "ada", "plain")

    for security in (
        Security("SSL", authority.certificate, authority.issue("/CN=ada").pem),
        plain,
        replace(plain, mechanism="SCRAM-SHA-512", password="salted"),
    ):
        topic = client.create_topic(2)
        settings = {**security.for_java(), "send.buffer.bytes": 8192}
        producer = new_producer(addresses[security.protocol], settings)
        for number in range(500):
            producer.send(topic.name, b"%d %s" % (number, b"." * 10 * number))
        assert {each.status for each in producer.flush()} == {"OK"}
        check_history(producer.flush(), read_back(broker.bootstrap, topic.name))

    for security, cause in (
        (replace(plain, password="hunter2"), "cannot log in"),
        (replace(plain, mechanism="SCRAM-SHA-256"), "does not offer SCRAM-SHA-256"),
        (replace(plain, authority=stranger.certificate), "TLS failed"),
    ):
        producer = new_producer(addresses["SASL_SSL"], security.for_java())
        with pytest.raises(RefusedError, match=f"AUTHENTICATION_FAILED: .*{cause}") as refusal:
            producer.send(topic.name, b"x")
        assert "hunter2" not in str(refusal.value)
