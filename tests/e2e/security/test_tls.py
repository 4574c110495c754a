"""An SSL listener: what passes through it, and whom it lets in."""

import random
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.security.lone import with_tls
from tests.e2e.wire import batches, requests
from tests.e2e.wire.client import fetched, only, produced, values_in
from tests.e2e.wire.errors import Error
from tools.process import wait_until

VERSIONS = {"TLSv1.2": ssl.TLSVersion.TLSv1_2, "TLSv1.3": ssl.TLSVersion.TLSv1_3}
AUTHORIZER = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"

pytestmark = pytest.mark.layouts("sockets1")
both_paths = pytest.mark.layouts("tap2", "sockets2")


def limited_to(context, version):
    context.minimum_version = context.maximum_version = VERSIONS[version]
    return context


def is_let_in(broker, context):
    """In TLS 1.3 a client hears of its refusal only when it reads."""
    try:
        return broker.connect(tls=context).is_served()
    except (ssl.SSLError, ConnectionError):
        return False


@both_paths
def test_records_of_every_size_pass_in_both_versions(new_broker, authority):
    broker = with_tls(new_broker(), authority).start()
    source = random.Random(1)
    values = [source.randbytes(size) for size in (1, 16_200, 16_384, 40_000, 1_000_000)]
    for version in VERSIONS:
        client = broker.connect(tls=limited_to(authority.client_context(), version))
        assert client.socket.version() == version
        topic = client.create_topic()
        for value in values:
            client.append(topic, value)
        assert client.read_values(topic) == values


@both_paths
@pytest.mark.millrace_only
def test_replies_share_records_and_a_late_reader_loses_nothing(new_broker, authority):
    broker = with_tls(new_broker(), authority).start()
    client = broker.connect(tls=authority.client_context(), receive_buffer=4096)
    topic = client.create_topic()

    before = broker.counter("tls", "records_sent")
    client.socket.sendall(b"".join(client.frame("ApiVersions", 0, {}) for _ in range(100)))
    assert all(client.receive().error_code == Error.NONE for _ in range(100))
    assert broker.counter("tls", "records_sent") - before < 10

    # The fetches' replies block, so the produces behind them are left unread for a while.
    value = random.Random(2).randbytes(900_000)
    client.append(topic, value)
    for _ in range(12):
        client.send("Fetch", 12, requests.fetch(topic, {0: 0}))
    for index in range(20):
        client.send("Produce", 9, requests.produce(topic, {0: batches.build(b"%d" % index)}))
    assert broker.connect(tls=authority.client_context()).is_served()
    for _ in range(12):
        assert values_in(fetched(client.receive())[0])[0] == value
    assert [produced(client.receive())[0].base_offset for _ in range(20)] == list(range(1, 21))


@both_paths
@pytest.mark.millrace_only
def test_a_burst_of_handshakes_runs_on_no_shard(new_broker, authority):
    broker = new_broker()
    identity = authority.issue("/CN=broker", [broker.node.host], key_type="rsa")
    with_tls(broker, authority, identity=identity).start()
    context = authority.client_context()
    neighbour = broker.connect(tls=context)
    with ThreadPoolExecutor(32) as pool:
        crowd = [pool.submit(is_let_in, broker, context) for _ in range(200)]
        while not all(each.done() for each in crowd):
            assert neighbour.is_served()
    assert all(each.result() for each in crowd)
    assert broker.counter("tls", "handshakes") == 201
    assert broker.counter("tls", "offloaded_steps") >= 402
    assert broker.counter("tls", "inline_steps") == 0

    # It stops cleanly with handshakes at each stage.
    hello = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), hello, server_hostname="broker").do_handshake()
    hello = hello.read()
    for index in range(100):
        broker.connect().socket.sendall(hello[: index * 20])
    broker.stop()


@both_paths
def test_only_a_trusted_certificate_is_let_in(new_broker, authority, stranger):
    broker = with_tls(new_broker(), authority, {"ssl.client.auth": "required"}).start()
    refused = [stranger.issue("/CN=ada"), authority.issue("/CN=ada", days=(-9, -1)), None]
    ada = authority.issue("/CN=ada")
    for version in VERSIONS:
        for identity in refused:
            assert not is_let_in(broker, limited_to(authority.client_context(identity), version))
        assert is_let_in(broker, limited_to(authority.client_context(ada), version))


@pytest.mark.millrace_only
def test_a_client_without_tls_is_dropped_and_logged_once(new_broker, authority):
    broker = with_tls(new_broker(), authority).start()
    for _ in range(3):
        client = broker.connect()
        client.send("ApiVersions", 0, {})
        assert client.socket.recv(100, socket.MSG_WAITALL)[:1] in (b"", b"\x15")  # an alert
    wait_until(lambda: broker.counter("tls", "handshake_failures") == 3, "three refusals")
    assert broker.log().count("on listener SSL failed: ") == 1
    assert broker.counter("api", "requests") == 0


def test_a_certificate_names_the_principal(new_broker, authority):
    odd = '/DC=org/O=Mill\\+Race; "Inc", <x>/OU=a=b#c+UID=7/emailAddress=a@b.c/CN=Grace H'
    in_java = (
        r"CN=Grace H,1.2.840.113549.1.9.1=#16056140622e63,OU=a\=b\#c+UID=7,"
        r"O=Mill\+Race\; \"Inc\"\, \<x\>,DC=org"
    )
    rules = r"RULE:^CN=(\w+),OU=(staff)$/$1@$2/L, RULE:^(CN=Grace.*)$/$1/, RULE:^CN=(\w+)$/$1/"
    settings = {
        "ssl.client.auth": "requested",
        "ssl.principal.mapping.rules": rules,
        "authorizer.class.name": AUTHORIZER,
        "super.users": "User:ada@staff;User:broker;User:ANONYMOUS",
    }
    broker = with_tls(new_broker(), authority, settings).start()

    def client_of(subject):
        return broker.connect(tls=authority.client_context(subject and authority.issue(subject)))

    def may_create(client):
        wanted = requests.creatable(requests.unique_name())
        result = only(client.ask("CreateTopics", {"topics": [wanted]}).topics)
        assert result.error_code in (Error.NONE, Error.TOPIC_AUTHORIZATION_FAILED)
        return result.error_code == Error.NONE

    assert may_create(client_of("/OU=staff/CN=Ada"))
    assert may_create(client_of(None))
    assert not may_create(client_of("/CN=Ada"))
    assert not is_let_in(broker, authority.client_context(authority.issue("/OU=other/CN=Ada")))

    grace = client_of(odd)
    assert not may_create(grace)
    cluster, literal, create, allow = 4, 3, 5, 3
    acl = {"resource_type": cluster, "resource_name": "kafka-cluster", "host": "*"}
    acl |= {"resource_pattern_type": literal, "operation": create, "permission_type": allow}
    client_of(None).ask("CreateAcls", {"creations": [acl | {"principal": f"User:{in_java}"}]})
    wait_until(lambda: may_create(grace), "an ACL for the subject as Java writes it", 20)


@pytest.mark.millrace_only
def test_with_sasl_a_certificate_needs_no_mapping_rule(new_broker, authority, stranger):
    broker = new_broker()
    listeners = f"SASL_SSL://{broker.node.bootstrap}"
    settings = {
        "listeners": listeners,
        "advertised.listeners": listeners,
        "inter.broker.listener.name": "SASL_SSL",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.sasl_ssl.ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:^CN=(.*),OU=staff$/$1/",
    }
    with_tls(broker, authority, settings).start()
    assert is_let_in(broker, authority.client_context(authority.issue("/CN=laptop")))
    assert not is_let_in(broker, authority.client_context(stranger.issue("/CN=laptop")))


def test_only_the_listed_versions_and_suites_are_agreed(new_broker, authority):
    settings = {
        "ssl.cipher.suites": "TLS_CHACHA20_POLY1305_SHA256",
        "listener.name.ssl.ssl.cipher.suites": "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
        "ssl.enabled.protocols": "TLSv1.2",
    }
    broker = with_tls(new_broker(), authority, settings).start()
    agreed = broker.connect(tls=authority.client_context()).socket.cipher()
    assert agreed[:2] == ("ECDHE-ECDSA-AES128-GCM-SHA256", "TLSv1.2")
    assert not is_let_in(broker, limited_to(authority.client_context(), "TLSv1.3"))
    other = authority.client_context()
    other.set_ciphers("ECDHE-ECDSA-AES256-GCM-SHA384")
    assert not is_let_in(broker, other)
