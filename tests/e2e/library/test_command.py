"""millrace produce."""

import errno
import signal
import subprocess
import sys

import pytest

from tests.e2e.harness import without_io_uring
from tests.e2e.library.reading import read_back
from tools.process import attempt, wait_until

pytestmark = pytest.mark.layouts("tap2")


def command(binary, broker, topic, *arguments):
    return [binary, "produce", "--bootstrap-server", broker.bootstrap, "--topic", topic, *arguments]


def test_lines_become_records_where_io_uring_is_forbidden(binary, broker, topic):
    confined = [sys.executable, without_io_uring.__file__, str(errno.EPERM)]
    line = [*confined, *command(binary, broker, topic.name, "--key-separator", "::")]
    result = attempt(line, stdin="a::1\r\n::2::3\nb::\nc::no newline")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    stored = read_back(broker.bootstrap, topic.name).values()
    expected = [("a", "1"), ("", "2::3"), ("b", ""), ("c", "no newline")]
    assert [(each["key"], each["payload"]) for each in stored] == expected


@pytest.mark.parametrize(
    ("arguments", "second", "cause"),
    [
        (["--key-separator=:"], "none", "line 2: it has no ':' to end its key"),
        (["--command-property=max.request.size=200"], "x" * 200, "max.request.size is 200"),
        (
            ["--command-property=batch.size=0"],
            "x" * 2000,
            "line 2: the broker answered MESSAGE_TOO",
        ),
    ],
    ids=["key", "request", "topic"],
)
def test_a_bad_line_is_named_and_those_before_it_are_kept(
    binary, broker, client, arguments, second, cause
):
    topic = client.create_topic(configs={"max.message.bytes": "1000"})
    result = attempt(command(binary, broker, topic.name, *arguments), stdin=f":\n{second}\n")
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
    assert client.end_offset(topic) == 1


def test_mistakes_are_explained(binary, broker, topic):
    for arguments, status, cause in (
        (["--key-separator=\n"], 2, "cannot hold a line break"),
        (["--command-property=acks"], 2, "KEY=VALUE"),
        (["--command-property=ack=1"], 1, "did you mean acks?"),
        (["--command-config=/nonexistent"], 1, "cannot open /nonexistent"),
        (["--command-property=nic.config=/nonexistent"], 1, "nic.config: cannot open"),
        (["--topic=two words"], 1, "cannot be a topic's name"),
    ):
        result = attempt(command(binary, broker, topic.name, *arguments), stdin="x\n")
        assert (result.returncode, cause in result.stderr) == (status, True), result.stderr


def test_lines_go_as_they_come_and_a_signal_ends_it(binary, broker, client, topic):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command(binary, broker, topic.name), **pipes, text=True) as process:
        print("one\n", file=process.stdin, flush=True)
        wait_until(lambda: client.end_offset(topic) == 2, "the lines")
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 128 + signal.SIGTERM
        assert "after 2 lines, of which 0 failed" in process.stderr.read()
