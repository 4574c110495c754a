"""The README and docs/deployment.md, run as written on systems that have only Debian's base."""

import re
import shutil
import signal
from contextlib import contextmanager

import pytest

from tests.e2e.guest.machine import E1000E
from tests.e2e.harness.pages import Page
from tests.e2e.install.roots import CLONE
from tools import netns
from tools.process import Server, run
from tools.setup import debian

HOUR = 3600
pytestmark = [pytest.mark.millrace_only, pytest.mark.timeout(3 * HOUR)]

README, DEPLOYMENT = Page("README.md"), Page("docs/deployment.md")
SETTINGS = "/etc/millrace/server.properties"
KERNEL_PORTS = """
[runtime]
memory = 256M
hugepages = off
[port tap]
device = tap:mill0
address = 198.18.0.2/24
host_address = 198.18.0.1/24
[port packet]
device = af_packet:packet0
address = 198.18.1.2/24
"""


def readme_commands():
    commands, round_trip = README.blocks("")
    up, test = (line.partition("#")[0] for line in commands.splitlines())
    return up, test, round_trip


@contextmanager
def serving(root, script, log_path, stop_signal=signal.SIGTERM):
    server = Server("Millrace", root.command(script), log_path)
    try:
        server.wait_ready(lambda: "millrace ready" in server.log(), timeout=HOUR)
        yield server
    finally:
        status = server.stop(stop_signal)
    assert status == 0, server.log()


@pytest.fixture(scope="module")
def builder(release):
    root = release.root("build", reuse=True)
    root.clone()
    return root


@pytest.fixture(scope="module")
def package(builder):
    builder.run(f"cd {CLONE}\n{DEPLOYMENT.script('Install')}")
    (built,) = (builder.folder / CLONE[1:]).glob("build-package/millrace_*.deb")
    return built


@pytest.fixture
def server(release, package):
    """Has the package and kcat, and neither a checkout nor a compiler."""
    root = release.root("server")
    shutil.copy(package, root.folder / "srv")
    if release.codename == "bookworm":
        source = f"deb {debian.mirror()} bookworm-backports main\n"
        (root.folder / "etc/apt/sources.list.d/backports.list").write_text(source)
    root.run(f"""
        apt-get update
        apt-get install --no-install-recommends /srv/{package.name} kcat
        ! command -v cc
    """)
    return root


def test_the_pages_have_no_command_that_is_not_run_here():
    assert README.headings_with_commands() == [""]
    assert len(readme_commands()) == 3
    assert DEPLOYMENT.headings_with_commands() == [
        "Install",
        "Give it a disk",
        "Give it a NIC",
        "Join a cluster",
        "Start it",
        "Try it",
        "The service",
        "Removing it",
    ]


def test_a_clone_builds_and_serves(builder, tmp_path):
    up, _, round_trip = readme_commands()
    script = f"cd {CLONE}; rm -rf run; exec {up}"
    with serving(builder, script, tmp_path / "log", signal.SIGINT) as broker:
        assert builder.run(round_trip) == "hello\n"
        if not netns.tap_obstacle():
            assert re.search(r"DPDK +[\d.]+:9092", broker.log())
            assert builder.run(re.search(r"echo hello .*", broker.log())[0]) == "hello\nhello\n"


def test_the_package_serves_and_its_purge_keeps_the_data(server, tmp_path):
    as_user = "setpriv --reuid=millrace --regid=millrace --clear-groups --pdeathsig=keep"
    with serving(server, f"exec {as_user} millrace serve -c {SETTINGS}", tmp_path / "log"):
        assert server.run(readme_commands()[2]) == "hello\n"

    listing = server.run("dpkg --listfiles millrace")
    for name in ("man1/millrace.1", "man1/millrace-perf.1", "completions/millrace", "ice.ini"):
        assert name in listing
    for name in ("include/millrace.h", "libmillrace.so.1", "millrace.pc", "alerts.yml"):
        assert name in listing
    depends = server.run("dpkg-query --show --showformat='${Depends}' millrace")
    for driver in ("af-xdp", "bnxt", "e1000", "ena", "i40e", "ice", "ixgbe", "mlx5", "virtio"):
        assert f"librte-net-{driver}" in depends
    assert server.run("stat -c '%U:%G %a' /etc/millrace") == "root:millrace 750\n"

    server.run(f"apt-get remove millrace; test -f {SETTINGS}")
    server.run("apt-get purge millrace; test ! -e /etc/millrace; id millrace")
    (segment,) = server.folder.glob("var/lib/millrace/demo-0/*.log")
    assert b"hello" in segment.read_bytes()


def main_process(guest):
    return guest.run("systemctl show --value -p MainPID millrace").strip()


def check_cluster_settings(guest):
    guest.run(DEPLOYMENT.script("Join a cluster"))
    guest.write("/tmp/more", DEPLOYMENT.blocks("Join a cluster", "properties")[0])
    guest.run(f"""
        cat {SETTINGS} /tmp/more > /tmp/joined
        runuser -u millrace -- millrace config check -c /tmp/joined
    """)


def check_service(guest):
    """It has no privilege, and only a crash gives it another process."""
    first = main_process(guest)
    status = guest.run(f"cat /proc/{first}/status")
    assert re.search(r"CapBnd:\s0{16}\n.*Seccomp:\s2", status, re.DOTALL)
    assert guest.run(f"stat -c %U /proc/{first}") == "millrace\n"
    guest.run("systemctl reload millrace; dpkg --install /srv/millrace_*.deb")
    assert main_process(guest) == first
    guest.run(f"""
        kill -KILL {first}
        while [ -e /proc/{first} ] || ! systemctl is-active --quiet millrace; do sleep 1; done
    """)
    assert main_process(guest) not in (first, "0")


def check_removal_stops_it(guest):
    guest.run(f"""
        dpkg --remove millrace
        test ! -e /proc/{main_process(guest)}
        dpkg --install /srv/millrace_*.deb
    """)


def check_kernel_ports(guest):
    guest.run(f"cp /etc/millrace/nic.ini {SETTINGS} /tmp")
    guest.write("/etc/millrace/nic.ini", KERNEL_PORTS)
    guest.run(f"""
        modprobe tun
        ip link add packet0 up type veth peer name packet1
        ip link set packet1 up
        sed -i 's|^listeners=.*|listeners=PLAINTEXT://:9092|' {SETTINGS}
        echo advertised.listeners=PLAINTEXT://198.18.0.2:9092 >> {SETTINGS}
    """)
    assert guest.attempt("systemctl start millrace").status != 0
    guest.run(f"systemctl stop millrace\n{DEPLOYMENT.script('The service')}")
    guest.run("systemctl start millrace || { journalctl -u millrace; exit 1; }")
    assert guest.run("kcat -q -m 60 -b 198.18.0.2:9092 -t demo -C -e -c 1") == "hello\n"
    guest.run("cp /tmp/nic.ini /tmp/server.properties /etc/millrace")


def test_a_server_is_deployed_under_systemd(server, boot):
    server.run("apt-get install --no-install-recommends systemd udev iproute2")
    # The guest has no mirror, and is slow at reading package lists and at a first boot's chores.
    server.run("""
        rm -r /usr/local/bin/apt-get /var/lib/apt/lists/* /var/cache/apt/*
        [ ! -e /lib/systemd/systemd-update-done ] || /lib/systemd/systemd-update-done
    """)
    guest = boot(E1000E, server.folder)
    assert guest.attempt("systemctl is-enabled millrace").output == "disabled\n"
    guest.run(DEPLOYMENT.script("Give it a disk"))
    assert "would move" in guest.run(DEPLOYMENT.script("Give it a NIC"))
    check_cluster_settings(guest)

    started = guest.attempt(DEPLOYMENT.script("Start it"))
    assert started.status == 0, started.output + guest.run("journalctl -u 'millrace*'")
    assert "on DPDK port data0" in started.output
    assert run(["sh", "-ec", DEPLOYMENT.script("Try it")], timeout=600) == "hello\n"
    check_service(guest)
    check_removal_stops_it(guest)
    check_kernel_ports(guest)

    guest.run(DEPLOYMENT.script("Removing it"))
    assert (guest.nic_driver(), guest.hugepages()) == ("e1000e", [0, 0])
    guest.run("grep -q hello /data1/millrace/demo-0/*.log")


def test_the_readme_s_tests_pass(builder):
    """They fetch from more registries than apt's, so they get the machine's network and trust."""
    authorities = "usr/local/share/ca-certificates"
    shutil.copytree(f"/{authorities}", builder.folder / authorities, dirs_exist_ok=True)
    with netns.outside():
        assert ", 0 failed" in builder.run(f"cd {CLONE}; {readme_commands()[1]}")
