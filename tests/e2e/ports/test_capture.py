"""`millrace capture` on a running broker. tcpdump reads what it writes."""

import re
import signal

import pytest

from tests.e2e.ports.traffic import round_trip
from tools.process import Server, run, wait_until

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap2")]


def capture(broker, *arguments, status=0):
    result = broker.node.run("capture", *map(str, arguments))
    assert result.returncode == status, result.stderr
    return result.stdout if status == 0 else result.stderr


def decoded(path, *options):
    return run(["tcpdump", "-n", "-Z", "root", "-r", path, *options])


def test_both_directions_are_recorded_whole(broker, client, topic, tmp_path):
    path = tmp_path / "all.pcapng"
    capture(broker, "--detach", path)
    client.append(topic, b"x" * 700 + b"needle" + b"x" * 200)
    client.read_values(topic)
    report = capture(broker, "--stop")
    packets, size = re.search(r"(\d+) packets, (\d+) bytes, 0 missed \(stopped\)", report).groups()

    assert (len(decoded(path).splitlines()), path.stat().st_size) == (int(packets), int(size))
    for way in ("src", "dst"):
        assert "needle" in decoded(path, "-A", way, "host", broker.node.host)
    checks = decoded(path, "-vv", "tcp")
    assert "(correct)" in checks
    assert "incorrect" not in checks
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("limit", "ending"),
    [(("--size", "64K"), "size limit"), (("--packets", 25), "25 packets.*packet limit")],
)
def test_a_limit_ends_it_and_leaves_a_whole_file(broker, tmp_path, limit, ending):
    path = tmp_path / "bounded.pcapng"
    capture(broker, "--detach", *limit, path)
    round_trip(broker)
    assert re.search(ending, capture(broker, "--stop"))
    assert decoded(path)
    assert path.stat().st_size <= 64 * 1024


def test_it_ends_by_itself_on_an_idle_broker(broker):
    assert "(time limit)" in capture(broker, "--seconds", 1, "relative name.pcapng")
    decoded(broker.node.folder / "relative name.pcapng")


def test_filters_keep_one_connection_and_its_first_bytes(broker, client, tmp_path):
    path = tmp_path / "one.pcapng"
    host, port = client.socket.getsockname()
    filters = ["--port", "data0", "--host", host, "--tcp-port", port]
    capture(broker, "--detach", *filters, "--snap", 80, path)
    round_trip(broker)
    client.append(client.create_topic(), b"needle")
    capture(broker, "--stop")
    assert decoded(path)
    assert not decoded(path, f"not tcp port {port}")
    assert b"needle" not in path.read_bytes()


def test_ctrl_c_ends_it(broker, client, tmp_path):
    path = tmp_path / "interrupted.pcapng"
    command = Server("capture", broker.node.command("capture", str(path)), tmp_path / "log")
    wait_until(lambda: "Capturing" in command.log(), "the capture to start")
    assert client.is_served()
    assert command.stop(signal.SIGINT) == 0
    assert "(stopped)" in command.log()
    assert decoded(path)


def test_stopping_the_broker_completes_the_file(new_broker, tmp_path):
    broker = new_broker().start()
    capture(broker, "--detach", tmp_path / "last.pcapng")
    assert broker.connect().is_served()
    broker.stop()
    assert "Flags [S.]" in decoded(tmp_path / "last.pcapng")


def test_a_full_disk_ends_the_capture_and_not_the_broker(new_broker, tmp_path):
    broker = new_broker()
    mount = f'mount -t tmpfs -o size=64k none "{tmp_path}" && exec "$@"'
    broker.node.wrapper = ["unshare", "--mount", "sh", "-c", mount, "sh"]
    capture(broker.start(), "--detach", tmp_path / "full.pcapng")
    round_trip(broker)
    assert "No space left on device" in capture(broker, "--stop", status=1)


def test_mistakes_are_named_and_lose_nothing(broker, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("precious")
    assert "File exists" in capture(broker, old, status=1)
    assert old.read_text() == "precious"
    assert "there is no port 'data9'" in capture(broker, "--port", "data9", new, status=1)
    assert "--snap" in capture(broker, "--snap", "1", new, status=2)
    assert "name one file" in capture(broker, status=2)

    capture(broker, "--detach", tmp_path / "first")
    assert "is running; stop it first" in capture(broker, new, status=1)
    capture(broker, "--stop")
    assert not new.exists()


@pytest.mark.layouts("sockets1")
def test_a_broker_without_ports_points_to_tcpdump(broker):
    assert "tcpdump sees its traffic" in capture(broker, "unused", status=1)
