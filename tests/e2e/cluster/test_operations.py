"""The procedures of docs/operations.md. The page's own commands are run, on brokers of the rig."""

import re
import shutil

import pytest

from tests.e2e.harness.pages import Page
from tests.e2e.wire import admin
from tests.e2e.wire.groups import Group
from tools import meson
from tools.process import run, wait_until

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("sockets1")]

PAGE = Page("docs/operations.md")
PARTITIONS = 4


def disk(member, number):
    return member.node.folder / f"data{number}/millrace"


def follow(member, script, package=None):
    """Runs a script with the member's folder as its root, playing systemd and apt for it."""
    root = member.node.folder
    for line in script.splitlines():
        if found := re.fullmatch(r"systemctl (stop|restart|start|enable --now) millrace", line):
            if found[1] in ("stop", "restart") and member.running:
                member.stop()
            if found[1] != "stop":
                member.launch()
        elif line.startswith("apt-get install"):
            member.node.binary = package
        else:
            line = re.sub(r"runuser -u millrace -- |-o millrace -g millrace ", "", line)
            line = re.sub(r" /(?=etc|data|backup| |$)", f" {root}/", line)
            run(["sh", "-ec", re.sub(r"^millrace", str(member.node.binary), line)], timeout=120)


def lay_out(cluster):
    for member in cluster.members.values():
        root = member.node.folder
        member.node.settings["log.dirs"] = f"{disk(member, 1)},{disk(member, 2)}"
        (root / "backup").mkdir()
        (root / "etc/millrace").mkdir(parents=True)
        (root / "etc/millrace/server.properties").symlink_to(member.node.settings_path)
    return cluster.start()


def wipe(member):
    for number in (1, 2):
        shutil.rmtree(disk(member, number))


def await_whole(cluster, topic):
    for member in cluster.members.values():
        member.node.wait_ready()
    cluster.await_in_sync(topic)


def write(cluster, topic, value):
    for partition in range(PARTITIONS):
        cluster.leader_client(topic, partition).append(topic, value, partition=partition)


def assert_holds(cluster, topic, *values):
    for partition in range(PARTITIONS):
        assert cluster.leader_client(topic, partition).read_values(topic, partition) == [*values]


def assert_serves_alone(cluster, node_id, topic, *values):
    """Makes it the only replica, so that what is read can come from nowhere else."""
    client = cluster[node_id].connect()
    for partition in range(PARTITIONS):
        assert admin.reassign(client, topic.name, [node_id], partition) == 0
    cluster.await_state(topic, lambda p: p.replica_nodes == [node_id], "the moves")
    assert_holds(cluster, topic, *values)


@pytest.fixture
def cluster(new_cluster):
    return lay_out(new_cluster())


@pytest.fixture
def topic(cluster):
    topic = cluster.create_topic(PARTITIONS)
    write(cluster, topic, b"before")
    return topic


def test_the_page_has_no_procedure_that_is_not_tested_here():
    assert PAGE.headings_with_commands() == [
        "Restarting",
        "Replacing a disk",
        "A disk that comes back",
        "Replacing a broker",
        "Rebuilding a lost quorum",
        "Upgrading",
        "Backing up",
        "Restoring",
    ]


def test_restarting(cluster, topic):
    for member in cluster.members.values():
        follow(member, PAGE.script("Restarting"))
        await_whole(cluster, topic)
    assert_holds(cluster, topic, b"before")


def test_replacing_a_disk(cluster, topic):
    member = cluster[2]
    member.kill()
    assert list(disk(member, 2).glob(f"{topic.name}-*"))
    shutil.rmtree(disk(member, 2))
    write(cluster, topic, b"meanwhile")
    follow(member, PAGE.script("Replacing a disk"))
    await_whole(cluster, topic)
    assert list(disk(member, 2).glob(f"{topic.name}-*"))
    assert_serves_alone(cluster, 2, topic, b"before", b"meanwhile")


def test_a_lost_partition_with_no_other_replica_begins_again(new_cluster):
    cluster = lay_out(new_cluster(voters=1))
    member, topic = cluster[1], cluster.create_topic(PARTITIONS, replicas=1)
    write(cluster, topic, b"before")
    lost = [(disk(member, 2) / f"{topic.name}-{index}").exists() for index in range(PARTITIONS)]
    assert any(lost)
    member.kill()
    shutil.rmtree(disk(member, 2))
    follow(member, PAGE.script("Replacing a disk"))
    await_whole(cluster, topic)
    write(cluster, topic, b"after")
    for index, is_lost in enumerate(lost):
        assert member.connect().read_values(topic, index) == [b"before", b"after"][is_lost:]


def test_a_disk_that_comes_back(cluster, topic):
    member = cluster[2]
    name = next(disk(member, 1).glob(f"{topic.name}-*")).name
    member.stop()
    stale = shutil.copytree(disk(member, 1) / name, member.node.folder / "stale")
    member.launch()
    write(cluster, topic, b"meanwhile")
    await_whole(cluster, topic)
    member.stop()
    stale.rename(disk(member, 2) / name)
    member.launch()
    complaint = f"{name} is in more than one log folder"
    wait_until(lambda: complaint in member.node.server.log(), "the complaint")
    follow(member, PAGE.script("A disk that comes back").replace("orders-3", name))
    await_whole(cluster, topic)
    assert_serves_alone(cluster, 2, topic, b"before", b"meanwhile")


def test_replacing_a_broker(cluster, topic):
    node_id = cluster.controller_id()
    cluster[node_id].kill()
    wipe(cluster[node_id])
    write(cluster, topic, b"meanwhile")
    follow(cluster[node_id], PAGE.script("Replacing a broker"))
    await_whole(cluster, topic)
    assert_serves_alone(cluster, node_id, topic, b"before", b"meanwhile")


def test_rebuilding_a_lost_quorum(cluster, topic):
    cluster.kill_all()
    wipe(cluster[1])
    wipe(cluster[3])
    follow(cluster[2], PAGE.script("Rebuilding a lost quorum"))
    await_whole(cluster.start(), topic)
    write(cluster, topic, b"after")
    assert_holds(cluster, topic, b"before", b"after")


def test_upgrading_and_going_back(new_cluster, binary):
    target = "tests/e2e/cluster/millrace-earlier-release"
    meson.PLAIN.compile(target)
    earlier = meson.PLAIN.folder / target
    cluster = lay_out(new_cluster(earlier))
    topic = cluster.create_topic(PARTITIONS)
    write(cluster, topic, b"before")
    on_each_node, at_the_end = PAGE.blocks("Upgrading")
    for node_id, package in [(1, binary), (1, earlier), (1, binary), (2, binary), (3, binary)]:
        follow(cluster[node_id], on_each_node, package)
        await_whole(cluster, topic)
    client = cluster[1].connect()
    assert admin.finalized_features(client)[admin.METADATA_FEATURE] == 1
    follow(cluster[1], at_the_end)
    wait_until(lambda: admin.finalized_features(client)[admin.METADATA_FEATURE] > 1, "the level")
    assert_holds(cluster, topic, b"before")


def test_backing_up_and_restoring(cluster, topic):
    members = cluster.members.values()
    for member in members:
        member.stop()
    for member in members:
        follow(member, PAGE.script("Backing up"))
    await_whole(cluster, topic)
    write(cluster, topic, b"too late")
    later = cluster.create_topic()

    cluster.kill_all()
    for member in members:
        wipe(member)
        follow(member, PAGE.script("Restoring"))
    await_whole(cluster.start(), topic)
    write(cluster, topic, b"after")
    assert_holds(cluster, topic, b"before", b"after")
    assert cluster.describe(later, 1) == []


def test_a_snapshot_of_a_running_lone_broker_holds_records_and_offsets(new_cluster):
    cluster = new_cluster(voters=1, settings={"offsets.topic.num.partitions": 1}).start()
    member, topic = cluster[1], cluster.create_topic(PARTITIONS, replicas=1)
    write(cluster, topic, b"before")
    assert Group(member, "readers").commit(topic, {0: 1}) == {0: 0}
    snapshot = member.node.folder / "snapshot"
    member.pause()
    run(["cp", "-a", member.data_folder, snapshot])
    member.resume()
    write(cluster, topic, b"too late")

    member.stop()
    member.wipe()
    snapshot.rename(member.data_folder)
    member.start()
    assert_holds(cluster, topic, b"before")
    assert Group(member, "readers").offsets() == {(topic.name, 0): 1}
