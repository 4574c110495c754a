"""What /metrics says, and that the shipped rules and dashboard fit it."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from tests.e2e.cluster.conftest import new_cluster  # noqa: F401
from tests.e2e.cluster.test_groups import ClusterGroup
from tests.e2e.monitoring.watching import WATCHED, Scrape, ask, await_metric, lagging_group
from tests.e2e.wire.errors import Error
from tests.e2e.wire.groups import Group
from tools.process import attempt, wait_until
from tools.project import ROOT
from tools.setup import promtool

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap2")]

SHIPPED = ROOT / "monitoring"
FROZEN = Path(__file__).with_name("names.txt")
FROZEN_KEYS = Path(__file__).with_name("status_keys.txt")


def check(*arguments, stdin=""):
    result = attempt([promtool.program(), *arguments], stdin=stdin, cwd=SHIPPED)
    assert result.returncode == 0, result.stdout + result.stderr


def check_scrape(scrape):
    check("check", "metrics", stdin=scrape.text)
    series = [(name, *sorted(labels.items())) for name, labels, _ in scrape.samples]
    assert len(series) == len(set(series))


def dashboard_queries():
    panels = json.loads((SHIPPED / "dashboard.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel.get("targets", [])]


def test_promtool_accepts_the_rules_and_each_has_a_case():
    check("check", "rules", "alerts.yml")
    check("test", "rules", "alerts_test.yml")
    alerts = re.findall(r"alert: (\w+)", (SHIPPED / "alerts.yml").read_text())
    assert alerts == re.findall(r"alertname: (\w+)", (SHIPPED / "alerts_test.yml").read_text())


def test_promtool_accepts_the_dashboards_queries(tmp_path):
    queries = [query.replace("$__rate_interval", "1m") for query in dashboard_queries()]
    rules = [{"record": f"panel:{i}", "expr": query} for i, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    assert len(rules) > 20
    check("check", "rules", tmp_path / "rules.yml")


@pytest.mark.layouts("tap2", "sockets2")
def test_requests_errors_and_commits_are_counted(broker, client, topic):
    before = Scrape(broker)
    for _ in range(7):
        client.append(topic, b"x")
    assert client.fetch(topic, 99).error_code == Error.OFFSET_OUT_OF_RANGE
    client.fetch(topic, 7, max_wait_ms=300, min_bytes=1)
    heartbeat = {"group_id": Group(broker).id, "member_id": "nobody"}
    assert client.ask("Heartbeat", heartbeat).error_code == Error.UNKNOWN_MEMBER_ID
    after = Scrape(broker)

    def growth(name, **labels):
        return after(name, **labels) - (before(name, **labels) or 0)

    assert growth("requests_total", api="Produce") == 7
    assert growth("request_duration_seconds_bucket", api="Produce", le="+Inf") == 7
    assert after("request_errors_total", api="Produce") is None
    assert growth("request_errors_total", api="Fetch", error="OFFSET_OUT_OF_RANGE") == 1
    assert growth("request_errors_total", api="Heartbeat", error="UNKNOWN_MEMBER_ID") == 1
    assert growth("request_duration_seconds_sum", api="Fetch") >= 0.29
    assert growth("request_duration_seconds_bucket", api="Fetch", le="0.262144") <= 1
    assert growth("partitions_appended_batches_total") >= 7
    assert growth("commit_duration_seconds_count") >= 7
    assert growth("disk_duration_seconds_count", operation="synced_write") >= 7
    assert 0 < after("loop_busy_seconds_total") < 2 * after("uptime_seconds")
    assert after("shard_connections") == 2
    assert after("quorum_has_controller") == after("quorum_is_controller") == 1
    if broker.node.ports:
        assert after("net_open_connections", port="data0") >= 2
        assert after("net_received_bytes_total") < after("device_rx_bytes_total")
        assert after("net_connections_accepted_total") >= 2
    check_scrape(after)


def test_partition_counts_follow_topics(broker, client):
    before = Scrape(broker)("led_partitions")
    topic = client.create_topic(5)
    assert Scrape(broker)("led_partitions") == before + 5
    client.delete_topic(topic)
    assert await_metric(broker, "led_partitions", before)("replicas") == before


def test_any_name_of_a_group_makes_one_sound_series(broker, client, topic):
    client.append(topic, b"a", b"b", b"c")
    shown = {'q"uo\nte': 'q"uo\\x0ate', 'q"uo\\x0ate': 'q"uo\\x5cx0ate', "żółw": "żółw"}
    for name in [*shown, "n" * 3000 + "1", "n" * 3000 + "2"]:
        Group(broker, name).commit(topic, {0: 1})
    scrape = await_metric(broker, "groups_lag_offsets", 10)
    labels = {found["group"] for found, lag in scrape.find("group_lag_offsets") if lag == 2}
    assert len(labels) == 5
    assert labels > set(shown.values())
    assert max(map(len, labels)) < 256
    check_scrape(scrape)


def test_only_the_worst_groups_are_named_and_all_are_summed(new_broker):
    broker = new_broker(WATCHED | {"offsets.topic.num.partitions": 1}).start()
    client = broker.connect()
    topic = client.create_topic()
    count = 1100
    client.append(topic, *[b""] * count)
    Group(broker)
    for lag in range(1, count + 1):
        partitions = [{"partition_index": 0, "committed_offset": count - lag}]
        topics = [{"name": topic.name, "partitions": partitions}]
        client.send("OffsetCommit", 8, {"group_id": f"g{lag}", "topics": topics})
    for _ in range(count):
        client.receive()

    scrape = await_metric(broker, "groups", count)
    assert scrape("groups_lag_offsets") == count * (count + 1) / 2
    named = {labels["group"]: lag for labels, lag in scrape.find("group_lag_offsets")}
    assert named == {f"g{lag}": lag for lag in range(count - 499, count + 1)}


def test_a_group_with_more_offsets_than_one_step_takes(broker, client):
    topic = client.create_topic(300)
    client.append(topic, b"a", b"b", partition=7)
    client.append(topic, b"a", partition=299)
    group = Group(broker)
    group.commit(topic, dict.fromkeys(range(300), 0) | {1: 50, 2: -1})
    scrape = await_metric(broker, "group_lag_offsets", 3, group=group.id)
    assert scrape("group_max_lag_offsets", group=group.id) == 2
    rows = {row["id"]: row for row in broker.status()["groups"]["worst"]}
    assert (rows[group.id]["partitions"], rows[group.id]["unmeasured_partitions"]) == (299, 0)
    client.delete_topic(topic)


def check_names(scrapes):
    exposed = defaultdict(set)
    for scrape in scrapes:
        for name, labels, _ in scrape.samples:
            exposed[name] |= set(labels)
    shipped = "\n".join([(SHIPPED / "alerts.yml").read_text(), *dashboard_queries()])
    for name, selector in re.findall(r"(millrace_\w+)(?:\{(.*?)\})?", shipped):
        assert name in exposed
        assert set(re.findall(r"(\w+)[=!]", selector)) <= exposed[name] | {"job", "instance"}
    manual = (ROOT / "docs" / "monitoring.md").read_text()
    assert set(re.findall(r"millrace_[a-z_]*[a-z]\b", manual)) <= set(exposed)
    # A metric may be added, but none may go or change its labels.
    present = {" ".join([name, *sorted(labels)]) for name, labels in exposed.items()}
    assert set(FROZEN.read_text().splitlines()) - present == set()


def key_paths(value, path=""):
    """Counters are left out, since each is a metric."""
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith(".counters"):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from key_paths(item, f"{path}.{key}")


def check_status_keys(statuses):
    present = set().union(*map(key_paths, statuses))
    assert set(FROZEN_KEYS.read_text().splitlines()) - present == set()


def test_a_cluster_shows_its_lag_and_its_faults(new_cluster):  # noqa: F811
    settings = {"offsets.topic.num.partitions": 1}
    cluster = new_cluster(settings=WATCHED | settings)
    for member in cluster.members.values():
        member.node.settings["http.listener"] = f"{member.host.addresses['control']}:0"
    cluster[1].node.settings["namesrv.listener"] = "127.0.0.1:0"
    cluster.start()
    spread = cluster.create_topic(3, replicas=1)
    cluster.create_topic(3, configs={"min.insync.replicas": "3"})
    leaders = [partition.leader_id for partition in cluster.describe(spread, 1)]
    assert sorted(leaders) == [1, 2, 3]
    for index, leader in enumerate(leaders):
        cluster[leader].connect().append(spread, *[b"x"] * (1 + 10**leader // 10), partition=index)
    group = ClusterGroup(cluster)
    group.commit(spread, {0: 1, 1: 1, 2: 1})
    assert group.client.ask("Heartbeat", {"group_id": group.id}).error_code != Error.NONE

    await_metric(group.broker, "group_lag_offsets", 111, group=group.id)
    scrapes = [await_metric(cluster[id_], "under_replicated_partitions", 0) for id_ in (1, 2, 3)]
    assert sum(scrape("groups") for scrape in scrapes) == 1
    assert sum(scrape("quorum_is_controller") for scrape in scrapes) == 1
    check_scrape(scrapes[0])
    check_names(scrapes)
    check_status_keys(member.status() for member in cluster.members.values())
    assert all("WARN raft" not in member.log() for member in cluster.members.values())

    lost, other = sorted({1, 2, 3} - {group.coordinator})
    cluster[lost].kill()
    await_metric(group.broker, "cluster_offline_partitions", 1)
    scrape = await_metric(group.broker, "group_unmeasured_partitions", 1, group=group.id)
    assert scrape("group_lag_offsets", group=group.id) == 111 - 10**lost // 10
    assert scrape("cluster_broker_fenced", broker=str(lost)) == 1

    def total(name):
        return Scrape(group.broker)(name) + Scrape(cluster[other])(name)

    wait_until(lambda: total("under_min_isr_partitions") == 3, "three under min ISR")
    wait_until(lambda: total("under_replicated_partitions") == 4, "the offsets' partition too")

    cluster[other].kill()
    await_metric(group.broker, "quorum_has_controller", 0)
    wait_until(lambda: ask(group.broker, "/readyz").status == 503, "it not to be ready")
    assert ask(group.broker, "/healthz").status == 200


def test_members_are_counted(broker):
    group = lagging_group(broker, None, 4)
    assert await_metric(broker, "group_members", 1, group=group.id)("groups") >= 1
    assert Scrape(broker)("group_lag_offsets", group=group.id) == 4
