"""Small real file systems, which fill up and fail."""

import fcntl
import os
import shutil
import struct
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.e2e.wire import batches, requests
from tests.e2e.wire.client import only, produced
from tests.e2e.wire.errors import Error
from tests.e2e.wire.requests import MIB
from tools.process import wait_until
from tools.project import is_root

pytestmark = pytest.mark.millrace_only

EXT4_IOC_SHUTDOWN = 0x8004587D
WITHOUT_FLUSHING = 2


class Disk:
    """An ext4 image on a loop device."""

    def __init__(self, folder, size):
        self.image, self.path = folder / "image", folder / "mounted"
        self.logs = self.path / "logs"
        self.path.mkdir()
        with self.image.open("wb") as image:
            image.truncate(size)
        subprocess.run(["/sbin/mkfs.ext4", "-q", "-b4096", "-m0", self.image], check=True)

    def mount(self):
        result = subprocess.run(
            ["mount", "-o", "loop", self.image, self.path], capture_output=True, check=False
        )
        if result.returncode != 0:
            pytest.skip(f"cannot mount a loop device: {result.stderr.decode().strip()}")
        self.path.chmod(0o777)

    def unmount(self):
        subprocess.run(["umount", "--lazy", self.path], check=False, capture_output=True)

    def replace_with_copy(self):
        """Another mount namespace may keep the failed file system alive, and with it the image."""
        self.unmount()
        copy = self.image.with_name("copy")
        subprocess.run(["cp", "--sparse=always", self.image, copy], check=True)
        self.image = copy
        self.mount()

    def fail(self):
        """All further I/O fails, and whatever was not synced is lost."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.ioctl(descriptor, EXT4_IOC_SHUTDOWN, struct.pack("I", WITHOUT_FLUSHING))
        finally:
            os.close(descriptor)


@pytest.fixture
def new_disk():
    if not is_root():
        pytest.skip("mounting a file system needs root")
    with ExitStack() as cleanup:

        def make(size):
            folder = Path(tempfile.mkdtemp(prefix="millrace-disk-"))
            cleanup.callback(shutil.rmtree, folder)
            folder.chmod(0o755)
            disk = Disk(folder, size)
            disk.mount()
            cleanup.callback(disk.unmount)
            return disk

        yield make


def produce_until_refused(client, topic, size):
    values = []
    while True:
        value = os.urandom(size)
        result = client.produce(topic, batches.build(value))
        if result.error_code != Error.NONE:
            assert result.error_code == Error.KAFKA_STORAGE_ERROR
            return values
        values.append(value)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_full_disk_refuses_produces_and_nothing_else(new_disk, new_broker, ending):
    disk = new_disk(160 * MIB)
    broker = new_broker({"log.dirs": disk.logs, "log.retention.check.interval.ms": 50}).start()
    client = broker.connect()
    large = client.create_topic(configs={"segment.bytes": str(8 * MIB)})
    small = client.create_topic()
    kept = produce_until_refused(client, large, 500_000)
    rest = produce_until_refused(client, small, 20_000)
    assert len(kept) * 500_000 > 40 * MIB

    getattr(broker, ending)()
    client = broker.start().connect()
    client.await_leadership(large)
    assert client.read_values(large) == kept
    assert client.read_values(small) == rest
    client.delete_topic(client.create_topic())

    wanted = {"name": large.name, "partitions": [{"partition_index": 0, "offset": len(kept) - 1}]}
    response = client.ask("DeleteRecords", {"topics": [wanted], "timeout_ms": 60_000})
    assert only(only(response.topics).partitions).error_code == Error.NONE
    batch = batches.build(os.urandom(500_000))
    wait_until(lambda: client.produce(small, batch).error_code == Error.NONE, "room to produce")


def test_a_disk_that_another_program_fills_is_survived(new_disk, new_broker):
    disk = new_disk(160 * MIB)
    broker = new_broker({"log.dirs": disk.logs}).start()
    client = broker.connect()
    topic = client.create_topic()
    client.append(topic, b"first")
    space = os.statvfs(disk.path)
    with (disk.path / "other").open("wb") as other:
        os.posix_fallocate(other.fileno(), 0, (space.f_bavail - 16) * space.f_frsize)

    values = [b"first", *produce_until_refused(client, topic, 1000)]
    assert client.read_values(topic) == values
    (disk.path / "other").unlink()
    batch = batches.build(b"last")
    wait_until(lambda: client.produce(topic, batch).error_code == Error.NONE, "room to produce")
    assert client.read_values(topic) == [*values, b"last"]


def test_a_failed_disk_takes_only_its_own_partitions(new_disk, new_broker):
    good, bad, count = new_disk(256 * MIB), new_disk(256 * MIB), 8
    broker = new_broker({"log.dirs": f"{good.logs},{bad.logs}"}).start()
    client = broker.connect()
    topic = client.create_topic(count)
    lost = {index for index in range(count) if (bad.logs / f"{topic.name}-{index}").exists()}
    assert 0 < len(lost) < count

    acknowledged, refused, in_flight = {index: [] for index in range(count)}, set(), []
    for number in range(400):
        in_flight.append(b"%d " % number + os.urandom(300))
        data = dict.fromkeys(range(count), batches.build(in_flight[-1]))
        client.send("Produce", 9, requests.produce(topic, data))
        if number == 200:
            bad.fail()
        while len(in_flight) > (0 if number == 399 else 4):
            value = in_flight.pop(0)
            for index, result in produced(client.receive()).items():
                if result.error_code == Error.NONE:
                    acknowledged[index].append(value)
                else:
                    refused.add(index)
    assert refused == lost
    assert all(len(acknowledged[index]) == 400 for index in set(range(count)) - lost)
    assert str(bad.logs) in broker.log()

    def leaderless():
        return {
            p.partition_index for p in client.describe(topic.name).partitions if p.leader_id < 0
        }

    wait_until(lambda: leaderless() == lost, "the metadata to show the failure")

    # The disk comes back with what was synced, as after a cut of its power.
    broker.stop()
    bad.replace_with_copy()
    client = broker.start().connect()
    client.await_leadership(topic, count)
    for index, values in acknowledged.items():
        assert client.read_values(topic, index)[: len(values)] == values
