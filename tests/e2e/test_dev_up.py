"""./dev up, in a namespace of its own, since it takes port 9092 and makes a tap device."""

import re
import signal
import socket
from contextlib import contextmanager

import pytest

from tools import netns
from tools.process import Server, attempt, run
from tools.project import ROOT

pytestmark = pytest.mark.millrace_only


@pytest.fixture
def namespace():
    if obstacle := netns.namespace_obstacle() or netns.tap_obstacle():
        pytest.skip(obstacle)
    with netns.Namespace("up") as namespace, namespace.entered():
        yield namespace


@contextmanager
def dev_up(folder, *wrapper, options=()):
    """Gives what it printed, and then presses Ctrl-C."""
    command = [*wrapper, ROOT / "dev", "up", "--folder", folder, *options]
    server = Server("./dev up", command, folder / "out")
    try:
        yield server.wait_ready(lambda: "status -c" in server.log() and server.log())
    finally:
        status = server.stop(signal.SIGINT)
    assert status == 0, server.log()


def try_suggestion(output):
    return run(["sh", "-c", re.search(r"echo hello .*", output)[0]], timeout=60)


def test_serves_both_paths_and_avoids_the_host_s_networks(namespace, tmp_path):
    namespace.ip("address", "add", "198.18.0.77/24", "dev", "lo")
    with dev_up(tmp_path) as output:
        assert re.search(r"DPDK +198\.18\.1\.2:9092", output)
        assert try_suggestion(output) == "hello\n"
        consume = ["kcat", "-b", "localhost:9092", "-t", "demo", "-C", "-e"]
        assert run(consume, timeout=60) == "hello\n"
        assert "198.18.1.2:9092" in run(["sh", "-c", re.search(r".* status -c .*", output)[0]])
    assert len(namespace.ip("-oneline", "link", "show", "type", "tun").splitlines()) == 0


def test_says_why_it_has_no_dpdk_port(namespace, tmp_path):
    with dev_up(tmp_path, "setpriv", "--bounding-set=-net_admin") as output:
        assert re.search(r"DPDK +off: making a tap device needs root", output)
        assert try_suggestion(output) == "hello\n"


def test_starts_a_cluster(namespace, tmp_path):
    with dev_up(tmp_path, options=["--cluster", "3"]) as output:
        listing = try_suggestion(output)
        assert "3 brokers" in listing
        assert re.search(r"replicas: \d,\d,\d", listing)


def test_a_busy_port_is_reported(namespace, tmp_path):
    with socket.create_server(("127.0.0.1", 9092)):
        result = attempt([ROOT / "dev", "up", "--folder", tmp_path], timeout=120)
    assert result.returncode == 1
    assert "127.0.0.1:9092" in result.stderr
