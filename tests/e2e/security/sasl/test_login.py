"""SaslHandshake and SaslAuthenticate: logging in, failing to, and logging in again."""

import struct
import time

import pytest

from tests.e2e.clients.security import Security
from tests.e2e.security.sasl.doors import (
    BRIEF_MS,
    FAILURE_DELAY_MS,
    HOUR_MS,
    PASSWORDS,
    SIZE_LIMIT,
    plain,
)
from tests.e2e.wire import codec, sasl
from tests.e2e.wire.apis import each_version
from tests.e2e.wire.client import values_in
from tests.e2e.wire.errors import Error
from tests.e2e.wire.sasl import SHA_256, SHA_512
from tools.config_files import write_properties
from tools.process import wait_until

pytestmark = pytest.mark.layouts("tap4", "sockets2")

each_mechanism = pytest.mark.parametrize("mechanism", ["PLAIN", SHA_256, SHA_512])


def login_for(doors, mechanism):
    return plain("ada") if mechanism == "PLAIN" else doors.new_user(mechanism)


def login_as(mechanism, user, password):
    if mechanism == "PLAIN":
        return sasl.Plain(user, password)
    return sasl.Scram(mechanism, user, password)


def sees_metadata(client):
    return len(client.ask("Metadata", {"topics": []}).brokers) == 1


def is_shut_out(client):
    client.send("Metadata", 12, {"topics": []})
    return client.closes_without_reply()


@each_mechanism
@each_version("SaslAuthenticate")
def test_the_right_password_opens_the_connection(doors, mechanism, version):
    client = doors.connect()
    assert client.is_served()
    response = sasl.attempt(client, login_for(doors, mechanism), version)
    assert response.error_code == Error.NONE
    assert version == 0 or response.session_lifetime_ms == 0
    assert sees_metadata(client)


@each_mechanism
def test_after_handshake_0_messages_have_no_header(doors, mechanism):
    assert sees_metadata(sasl.log_in_bare(doors.connect(), login_for(doors, mechanism)))
    with pytest.raises(ConnectionError):
        sasl.log_in_bare(doors.connect(), login_as(mechanism, "bob", "wrong"))


@pytest.mark.parametrize("version", [0, 1])
def test_a_login_may_come_in_one_write_or_a_byte_at_a_time(doors, version):
    message = b"\0bob\0bob-secret"
    for step in (1, 1000):
        client = doors.connect()
        data = client.frame("SaslHandshake", version, {"mechanism": "PLAIN"})
        if version:
            data += client.frame("SaslAuthenticate", 2, {"auth_bytes": message})
        else:
            data += codec.sized(message)
        data += client.frame("Metadata", 12, {"topics": []})
        for start in range(0, len(data), step):
            client.socket.sendall(data[start : start + step])
        assert client.receive().error_code == Error.NONE
        assert (client.receive().auth_bytes if version else client.receive_payload()) == b""
        assert client.receive().brokers


def test_large_requests_are_served_after_the_login(doors):
    client = doors.enter("admin")
    topic = client.create_topic()
    client.append(topic, bytes(10 * SIZE_LIMIT))
    assert values_in(client.fetch(topic, 0)) == [bytes(10 * SIZE_LIMIT)]


def test_a_scram_name_may_hold_commas_and_equals_signs(doors):
    assert doors.admits(doors.new_user(SHA_256, "CN=ada,O=example"))


@each_mechanism
def test_a_wrong_password_and_an_unknown_user_get_the_same_late_answer(doors, mechanism):
    if mechanism != "PLAIN":
        doors.new_user(mechanism, "bob")
    answers = []
    for user in ("bob", "nobody"):
        client, began = doors.connect(), time.monotonic()
        response = sasl.attempt(client, login_as(mechanism, user, "wrong"))
        assert time.monotonic() - began >= (FAILURE_DELAY_MS - 1) / 1000
        assert response.error_code == Error.SASL_AUTHENTICATION_FAILED
        assert client.closes_without_reply()
        answers.append((response.error_message, response.auth_bytes))
    assert answers[0] == answers[1]
    assert answers[0][0] in (
        "Authentication failed: Invalid username or password",
        "Authentication failed during authentication due to invalid credentials "
        f"with SASL mechanism {mechanism}",
    )


@pytest.mark.parametrize(
    "message",
    [b"", b"bob\0bob-secret", b"\0bob\0", b"\0\0x", b"admin\0bob\0bob-secret", b"\0bob\0bob-secre"],
)
def test_plain_refuses(doors, message):
    client = doors.connect()
    sasl.handshake(client, "PLAIN")
    response = client.ask("SaslAuthenticate", {"auth_bytes": message})
    assert response.error_code == Error.SASL_AUTHENTICATION_FAILED


@pytest.mark.parametrize("message", [b"", b"n,,n=bob", b"p=x,,n=bob,r=abc", b"n,a=x,n=bob,r=abc"])
def test_scram_refuses(doors, message):
    client = doors.connect()
    sasl.handshake(client, SHA_256)
    response = client.ask("SaslAuthenticate", {"auth_bytes": message})
    assert response.error_code == Error.SASL_AUTHENTICATION_FAILED


def test_a_password_of_one_mechanism_does_not_serve_another(doors):
    doors.new_user(SHA_256, "only-256")
    assert not doors.admits(sasl.Scram(SHA_512, "only-256", "pässword"))
    assert not doors.admits(sasl.Plain("only-256", "pässword"))
    assert not doors.admits(sasl.Scram(SHA_512, "admin", PASSWORDS["admin"]))


@each_version("SaslHandshake")
@pytest.mark.parametrize("mechanism", [SHA_256, "GSSAPI", "plain", ""])
def test_a_mechanism_that_is_not_enabled_is_refused_with_the_list(doors, mechanism, version):
    client = doors.connect("NARROW")
    response = sasl.handshake(client, mechanism, version)
    assert response.error_code == Error.UNSUPPORTED_SASL_MECHANISM
    assert response.mechanisms == ["PLAIN"]
    assert client.closes_without_reply()


def test_nothing_else_is_served_before_the_handshake(doors):
    assert is_shut_out(doors.connect())
    client = doors.connect()
    client.send("SaslAuthenticate", 2, {"auth_bytes": b"\0bob\0bob-secret"})
    assert client.closes_without_reply()


@pytest.mark.millrace_only  # Kafka first answers with ILLEGAL_SASL_STATE
def test_nothing_else_is_served_in_the_middle_of_a_login(doors):
    client = doors.connect()
    sasl.handshake(client, SHA_256)
    first = client.ask("SaslAuthenticate", {"auth_bytes": b"n,,n=bob,r=abc"})
    assert first.error_code == Error.NONE
    assert is_shut_out(client)


def test_a_large_request_before_the_login_is_refused_by_its_size(doors):
    client = doors.connect()
    client.socket.sendall(struct.pack(">i", SIZE_LIMIT + 1))
    assert client.closes_without_reply()


def test_where_no_login_is_due_both_apis_are_out_of_turn(doors):
    for client in (doors.broker.connect(), doors.enter("bob")):
        response = sasl.handshake(client, "PLAIN")
        assert (response.error_code, response.mechanisms) == (Error.ILLEGAL_SASL_STATE, [])
        response = client.ask("SaslAuthenticate", {"auth_bytes": b"\0bob\0bob-secret"})
        assert response.error_code == Error.ILLEGAL_SASL_STATE
        assert sees_metadata(client)


@pytest.mark.parametrize("mechanism", ["PLAIN", SHA_256])
def test_a_session_that_ends_can_be_renewed(doors, mechanism):
    client, login = doors.connect("TIMED"), login_for(doors, mechanism)
    for _ in range(2):
        response = sasl.attempt(client, login)
        assert (response.error_code, response.session_lifetime_ms) == (Error.NONE, HOUR_MS)
        assert sees_metadata(client)


def test_a_session_that_has_ended_serves_only_a_new_login(doors):
    login = doors.new_user(SHA_512)
    late, renewing = doors.connect("TIMED"), doors.connect("TIMED")
    for client in (late, renewing):
        assert sasl.attempt(client, login).session_lifetime_ms == BRIEF_MS
    time.sleep(1.5 * BRIEF_MS / 1000)
    assert is_shut_out(late)
    assert sasl.attempt(renewing, login).error_code == Error.NONE


@pytest.mark.parametrize(
    "login", [plain("admin"), sasl.Plain("bob", "wrong")], ids=["other", "bad"]
)
def test_a_renewal_needs_the_same_user_and_their_password(doors, login):
    client = sasl.log_in(doors.connect("TIMED"), plain("bob"))
    assert sasl.attempt(client, login).error_code == Error.SASL_AUTHENTICATION_FAILED
    assert client.closes_without_reply()


def test_a_renewal_cannot_change_the_mechanism(doors):
    login = doors.new_user(SHA_256, "bob")
    client = sasl.log_in(doors.connect("TIMED"), plain("bob"))
    with pytest.raises(ConnectionError):
        sasl.attempt(client, login)


def test_a_renewal_keeps_the_order_of_earlier_replies(doors):
    client = sasl.log_in(doors.connect("TIMED"), plain("admin"))
    client.send("Metadata", 12, {"topics": []})
    client.send("SaslHandshake", 1, {"mechanism": "PLAIN"})
    client.send("SaslAuthenticate", 2, {"auth_bytes": b"\0admin\0admin-secret"})
    client.send("Metadata", 12, {"topics": []})
    assert client.receive().brokers
    assert client.receive().error_code == Error.NONE
    assert client.receive().session_lifetime_ms == HOUR_MS
    assert client.receive().brokers


@pytest.mark.millrace_only
@pytest.mark.layouts("tap2")
def test_the_java_producer_renews_its_session_as_it_goes(new_doors, kafka_tools, tmp_path):
    doors = new_doors({"listener.name.open.connections.max.reauth.ms": 1500})
    sasl.set_password(doors.broker.connect(), "admin", SHA_512, "secret")
    client = doors.broker.connect()
    topic, path = client.create_topic(), tmp_path / "client.properties"
    security = Security("SASL_PLAINTEXT", mechanism=SHA_512, user="admin", password="secret")
    bootstrap = "{}:{}".format(*doors.address("OPEN"))
    write_properties(path, {"bootstrap.servers": bootstrap, **security.for_java()})
    opened = doors.counter("connections_accepted")

    def produce_until_renewed():
        load = ("--num-records", 300, "--record-size", 100, "--throughput", 100)
        kafka_tools.run(
            "producer-perf-test", "--topic", topic.name, *load, "--command-config", path
        )
        return doors.counter("logins") > doors.counter("connections_accepted") - opened

    wait_until(produce_until_renewed, "more logins than connections")
    assert client.end_offset(topic) % 300 == 0
    assert doors.counter("logins_refused") == 0
