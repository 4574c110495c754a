"""What `meson install` lays out, and what the broker tells a service manager."""

import secrets
import socket

import pytest

from tests.links import linked_from
from tools import meson
from tools.process import attempt, run

pytestmark = pytest.mark.millrace_only


def test_meson_installs_what_the_units_name_and_keeps_edited_settings(tmp_path):
    install = ["meson", "install", "-C", meson.PLAIN.folder, "--no-rebuild", "--destdir", tmp_path]
    run(install)
    prefix = tmp_path / "usr/local"
    for name in (
        "bin/millrace-perf",
        "lib/sysusers.d/millrace.conf",
        "share/bash-completion/completions/millrace",
        "share/man/man1/millrace.1",
        "share/millrace/monitoring/alerts.yml",
        "share/millrace/monitoring/dashboard.json",
        "share/millrace/profiles/ice.ini",
    ):
        assert (prefix / name).stat().st_size > 0

    units = "".join(path.read_text() for path in prefix.glob("lib/systemd/system/*.service"))
    named = {word.removeprefix("file:").rpartition("=")[2].rstrip(".") for word in units.split()}
    paths = [tmp_path / word[1:] for word in named if word.startswith("/usr/local/")]
    assert len(paths) >= 4
    assert [path for path in paths if not path.is_file()] == []

    manual = (prefix / "share/doc/millrace").resolve()
    links = [link for page in manual.rglob("*.md") for link in linked_from(page)]
    assert manual / "docs/deployment.md" in links
    assert [link for link in links if not link.is_file()] == []

    settings = prefix / "etc/millrace/server.properties"
    assert attempt([prefix / "bin/millrace", "config", "check", "-c", settings]).returncode == 0
    settings.write_text("node.id=7\n")
    run(install)
    assert settings.read_text() == "node.id=7\n"


@pytest.mark.layouts("sockets1")
@pytest.mark.parametrize("abstract", [False, True])
def test_the_manager_hears_of_readiness_and_of_the_stop(new_broker, abstract):
    broker = new_broker()
    path = broker.node.folder / "notify"
    name = f"@millrace-{secrets.token_hex(8)}" if abstract else str(path)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(name.replace("@", "\0"))
        manager.settimeout(120)
        if not abstract:
            path.chmod(0o666)
        broker.node.env = {"NOTIFY_SOCKET": name}
        broker.node.launch()
        broker.running = True
        assert manager.recv(1000).startswith(b"STATUS=Waiting")
        assert manager.recv(1000).startswith(b"READY=1\n")
        assert broker.connect().is_served()
        broker.stop()
        assert manager.recv(1000).startswith(b"STOPPING=1\n")


@pytest.mark.layouts("sockets1")
def test_a_manager_that_is_not_there_stops_nothing(new_broker):
    broker = new_broker()
    broker.node.env = {"NOTIFY_SOCKET": str(broker.node.folder / "absent")}
    assert broker.start().connect().is_served()
    assert "cannot reach the service manager" in broker.log()
