"""Three brokers whose replication and control traffic are encrypted, and stock clients of them."""

import ssl
import subprocess
from contextlib import contextmanager

import pytest

from tests.e2e.clients import drivers as client_drivers
from tests.e2e.clients.records import write_lines
from tests.e2e.cluster.rig import CONTROLLER_PORT, PORT
from tests.e2e.security.cluster import PORTS
from tests.e2e.security.lone import alter_broker
from tests.e2e.security.proxy import terminating_proxy
from tests.e2e.test_clients import assert_same_records, generate
from tests.e2e.wire import requests
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tools.config_files import write_properties
from tools.process import wait_until

CLIENTS = ("java", "kcat", "kafka_python", "franz")
PARTITIONS = 3

pytestmark = [pytest.mark.layouts("tap2"), pytest.mark.millrace_only]
on_sockets = pytest.mark.layouts("sockets1")


@pytest.fixture(scope="module")
def drivers():
    drivers = client_drivers.Drivers()
    yield drivers
    drivers.close()


@pytest.fixture
def secured_options(layout):
    """So that both kinds of encrypted listener carry the traffic between nodes."""
    return {
        "internal": "SSL" if layout.path == "tap" else "SASL_SSL",
        "settings": {"listener.name.controller.ssl.client.auth": "required"},
    }


@pytest.mark.parametrize("listener", ["SSL", "SASL_PLAINTEXT", "SASL_SSL"])
@pytest.mark.parametrize("name", CLIENTS)
def test_a_stock_client_writes_and_reads(secured, drivers, name, listener, tmp_path):
    topic = secured.create_topic(PARTITIONS)
    sent, received = tmp_path / "sent", tmp_path / "received"
    write_lines(sent, generate(600, PARTITIONS))
    target = secured.bootstrap_of(listener), topic.name
    security = secured.security(listener, "ada")
    drivers.run(name, "produce", *target, sent, "none", security=security)
    drivers.run(name, "consume", *target, received, PARTITIONS, 600, security=security)
    assert_same_records(received, sent)


def test_an_untrusted_certificate_is_refused_by_every_broker(secured, stranger):
    context = secured.authority.client_context(stranger.issue("/CN=admin"))
    for member in secured.members.values():
        for listener in ("SSL", "INTERNAL"):
            with pytest.raises((ssl.SSLError, ConnectionError)):
                member.connect(port=PORTS[listener], tls=context).is_served()


def test_kafkas_tool_renews_a_certificate(secured, kafka_tools, tmp_path):
    write_properties(tmp_path / "admin", secured.security("SSL").for_java())
    renewed = secured.authority.issue("/CN=broker", secured[2].host.addresses.values())
    common = ["--bootstrap-server", secured.bootstrap_of("SSL")]
    common += ["--command-config", tmp_path / "admin", "--broker", 2]
    change = f"listener.name.ssl.ssl.keystore.location={renewed.pem}"
    kafka_tools.run("configs", *common, "--alter", "--add-config", change)
    assert secured.connect("SSL", 2).socket.getpeercert(binary_form=True) == renewed.der
    assert change in kafka_tools.run("configs", *common, "--describe")


def test_a_certificate_that_would_cut_a_broker_off_is_not_taken(secured, stranger):
    foreign = stranger.issue("/CN=broker", secured[1].host.addresses.values())
    for listener in ("internal", "controller"):
        change = {f"listener.name.{listener}.ssl.keystore.location": foreign.pem}
        result = alter_broker(secured[1].connect(), change)
        assert "its own trust store refuses its certificate" in result.error_message
        assert alter_broker(secured[2].connect(), change).error_code == Error.INVALID_REQUEST


@contextmanager
def capturing(host, path):
    """What passes to and from a host, but for the rig's own questions."""
    command = ["tcpdump", "-i", host.link, "--immediate-mode", "-U", "-w-", f"not port {PORT}"]
    with (
        path.open("wb") as file,
        subprocess.Popen(command, stdout=file, stderr=subprocess.PIPE, text=True) as capture,
    ):
        try:
            assert "listening on" in capture.stderr.readline()
            yield
        finally:
            capture.terminate()


@pytest.mark.layouts("tap2", "sockets1")
def test_metadata_and_records_cross_between_nodes_unreadably(secured, tmp_path):
    capture, value = tmp_path / "capture", b"in confidence " * 5000
    with capturing(secured[3].host, capture):
        topic = secured.create_topic(configs={"min.insync.replicas": "3"})
        secured.leader_client(topic).append(topic, value)
        wait_until(lambda: capture.stat().st_size > len(value), "the record to be captured")
    assert topic.name.encode() not in capture.read_bytes()
    assert b"in confidence" not in capture.read_bytes()

    controller = secured[secured.controller_id()]
    controller.kill()
    survivor = secured.leader_client(topic)
    assert survivor.read_values(topic) == [value]
    controller.start()
    secured.await_in_sync(topic)
    assert controller.counter("tls", "handshakes") > 0


@contextmanager
def restarted_with(member, settings):
    former = member.node.settings
    member.stop()
    member.node.settings = former | settings
    try:
        yield member.start()
    finally:
        member.stop()
        member.node.settings = former


@contextmanager
def outsider(cluster, settings):
    """A fourth node, which is never ready."""
    member = cluster.add(settings)
    member.node.launch()
    try:
        yield member
    finally:
        member.node.kill()
        node_id, _ = cluster.members.popitem()
        member.node.folder = member.node.folder.rename(f"{member.node.folder}-was-{node_id}")


def await_complaint(member, text):
    wait_until(lambda: text in member.log(), f"a complaint of '{text}'")


def lead_a_partition_on_each(cluster):
    wanted = requests.creatable(requests.unique_name(), 3, 3)
    result = only(cluster[1].connect().ask("CreateTopics", {"topics": [wanted]}).topics)
    assert result.error_code == Error.NONE


@on_sockets
def test_a_node_with_a_certificate_for_another_host_is_not_replicated_to(secured):
    elsewhere = secured.authority.issue("/CN=broker", ["elsewhere.example"])
    settings = {"listener.name.internal.ssl.keystore.location": elsewhere.pem}
    with restarted_with(secured[3], settings) as follower:
        lead_a_partition_on_each(secured)
        await_complaint(
            secured[1], f"{follower.node.host}:{PORTS['INTERNAL']}: IP address mismatch"
        )
        assert follower.counter("replication", "received_bytes") == 0


@on_sockets
def test_a_node_of_another_authority_cannot_join(secured, stranger):
    trust = stranger.folder / "both.pem"
    trust.write_text(stranger.certificate.read_text() + secured.authority.certificate.read_text())
    settings = stranger.issue("/CN=broker").keystore_settings() | {"ssl.truststore.location": trust}
    with outsider(secured, settings) as member:
        await_complaint(member, "unknown ca")
        assert len(secured[1].connect().ask("Metadata", {"topics": []}).brokers) <= 3


@on_sockets
def test_the_proof_of_the_secret_does_not_pass_through_a_proxy_that_ends_tls(secured):
    """The proxy's certificate is trusted, and it passes on every byte unchanged."""
    router = secured[3].host.addresses["control"].rpartition(".")[0] + ".1"
    with terminating_proxy(secured.authority, router, secured.address("INTERNAL", 3)) as address:
        advertised = {"advertised.listeners": f"INTERNAL://{address}"}
        with restarted_with(secured[3], advertised):
            lead_a_partition_on_each(secured)
            await_complaint(secured[2], f"{address}: it has another cluster.secret.file")

    voter = secured[1].host.addresses["control"], CONTROLLER_PORT
    with (
        terminating_proxy(secured.authority, router, voter) as address,
        outsider(secured, {"controller.quorum.voters": f"1@{address}"}) as member,
    ):
        await_complaint(member, "node 1 does not have this node's secret")
