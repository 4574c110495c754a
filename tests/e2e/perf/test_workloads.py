"""millrace-perf against a broker that behaves."""

import json
import signal
import subprocess
import zlib

import pytest

from tests.e2e.wire import requests
from tools.config_files import write_ini
from tools.process import attempt, free_ports, wait_until

two_paths = pytest.mark.layouts("tap1", "sockets2")
one_path = pytest.mark.layouts("sockets1")


def topic_names(client):
    return {topic.name for topic in client.ask("Metadata", {"topics": None}).topics}


@two_paths
@pytest.mark.parametrize(
    ("workload", "size", "records"),
    [
        ("small", "500K", 5120),
        ("partitions", "400000", 4000),
        ("bulk", "25600000", 25600),
        ("latency", "100000", 1000),
    ],
)
def test_a_workload_sends_what_was_asked_and_reads_it_back(
    broker, passing, workload, size, records
):
    report = passing(broker.bootstrap, workload, f"--bytes={size}")
    assert report["check"]["acknowledged_records"] == records
    assert report["records_per_s"] * report["seconds"] == pytest.approx(records)


@two_paths
def test_every_consumer_gets_every_batch(broker, passing):
    report = passing(broker.bootstrap, "fan-out", "--bytes=1000000")
    assert report["delivery_ns"]["count"] == 16 * 1000


@two_paths
def test_catching_up_reads_the_whole_backlog_and_leaves_no_topic(broker, client, passing):
    before = topic_names(client)
    report = passing(broker.bootstrap, "catch-up", "--backlog=25600000", "--rate=200")
    assert 1 < report["backlog_bytes_per_s"] * report["seconds"] / 25600000 < 1.02
    wait_until(lambda: topic_names(client) == before, "the temporary topics to go")


@one_path
def test_a_named_topic_is_kept_and_holds_incompressible_values(broker, client, passing):
    name = requests.unique_name()
    for _ in range(2):
        passing(broker.bootstrap, "custom", f"--topic={name}", "--records=10", "--bytes=50000")
    values = client.read_values(requests.Topic(name, client.describe(name).topic_id))
    assert [len(value) for value in values] == [100] * 1000
    assert len(zlib.compress(b"".join(values))) > 0.99 * 100 * 1000


@one_path
def test_reading_back_the_tail_reads_less(broker, perf):
    result = perf(
        broker.bootstrap, "bulk", "--partitions=2", "--bytes=25600000", "--read-back=tail"
    )
    assert result.status == 0
    assert result.report["check"]["read_back_records"] == 2 * 5 * 256


@one_path
def test_a_person_sees_progress_and_a_summary(broker, perf_command, tmp_path):
    saved = tmp_path / "report.json"
    options = ["--progress=text", "--warm-up=0.1", "--duration=1.2", f"--json={saved}"]
    result = attempt(
        [*perf_command, "delivery", "--rate=100", *options, "--bootstrap", broker.bootstrap]
    )
    phases = [line.split()[0] for line in result.stderr.splitlines()]
    assert phases == ["warming-up", "measuring", "measuring", "checking"]
    report = json.loads(saved.read_text())
    assert len(report["intervals"]) == 2
    assert f"grew by the {report['check']['acknowledged_records']} records" in result.stdout


@one_path
def test_an_interrupted_run_deletes_its_topic(broker, client, perf_command):
    before = topic_names(client)
    options = ["--rate=10", "--duration=5m", "--progress=json", f"--bootstrap={broker.bootstrap}"]
    with subprocess.Popen([*perf_command, "custom", *options], stderr=subprocess.PIPE) as process:
        assert json.loads(process.stderr.readline()) == {"phase": "measuring"}
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith(b"millrace-perf: interrupted\n")
    assert process.returncode == 1
    wait_until(lambda: topic_names(client) == before, "the temporary topic to go")


@two_paths
def test_a_crash_of_the_broker_loses_and_repeats_nothing(new_broker, perf_command):
    broker = new_broker().start()
    options = ["--duration=2", "--timeout=2m", "--progress=json", f"--bootstrap={broker.bootstrap}"]
    line = [*perf_command, "small", "--connections=4", "--batches=2", *options]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.stderr.readline()
        # Held still, so that the run cannot end before the broker does.
        process.send_signal(signal.SIGSTOP)
        try:
            broker.kill()
        finally:
            process.send_signal(signal.SIGCONT)
        broker.start()
        output, errors = process.communicate()
    assert process.returncode == 0, errors
    report = json.loads(output)
    assert report["retries"] > 0
    assert report["check"]["read_back_records"] == report["check"]["acknowledged_records"]


@one_path
@pytest.mark.millrace_only
@pytest.mark.parametrize(("workload", "size"), [("fan-out", "1M"), ("bulk", "25M")])
def test_it_runs_on_a_dpdk_port(new_broker, passing, tmp_path, workload, size):
    broker = new_broker()
    port = {"device": f"memif:{broker.node.folder}/memif", "mtu": 9000}
    broker.node.user_id = None
    broker.node.host = "192.0.2.2"
    broker.node.ports = {"data0": {**port, "address": "192.0.2.2/24"}}
    sections = {"runtime": {"hugepages": "off"}, "port data0": {**port, "address": "192.0.2.1/24"}}
    write_ini(tmp_path / "nic.ini", sections)
    broker.start()
    report = passing(broker.bootstrap, workload, f"--bytes={size}", f"--nic={tmp_path}/nic.ini")
    assert report["cluster"]["transport"] == "dpdk"


@one_path
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--replicas=2"], "INVALID_REPLICATION_FACTOR"),
        (["--topic=a\nb"], "cannot create topic 'a\\x0ab': INVALID_TOPIC_EXCEPTION"),
        (["--record-size=1500K"], "MESSAGE_TOO_LARGE"),
        (["--record-size=2M"], "is over 2 MiB"),
        (["--json=/nonexistent/report.json"], "cannot write /nonexistent/report.json"),
        (["--nic=/nonexistent/nic.ini"], "/nonexistent/nic.ini"),
    ],
)
def test_a_run_that_cannot_work_says_why_in_one_line(broker, perf, arguments, words):
    result = perf(broker.bootstrap, "custom", *arguments)
    assert (result.status, result.report) == (1, None)
    assert words in result.errors
    assert result.errors.count("\n") == 1


@one_path
def test_a_topic_of_another_size_is_refused_and_kept(broker, client, topic, perf):
    result = perf(broker.bootstrap, "small", f"--topic={topic.name}")
    assert "has 1 partitions, not 16; pass --partitions 1" in result.errors
    assert topic.name in topic_names(client)


@one_path
def test_a_dead_bootstrap_address_is_passed_over_or_named(broker, perf, passing):
    dead = f"127.0.0.1:{free_ports(1)[0]}"
    passing(f"{dead}, {broker.bootstrap}", "custom", "--bytes=100")
    assert f"cannot reach a broker at {dead}: Connection refused" in perf(dead, "small").errors
