"""A cluster under test. A broker that crashes, or does not stop cleanly, fails the test."""

import os
import shutil
import signal
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.e2e.cluster.network import Host, Network
from tests.e2e.harness.brokers import Broker
from tests.e2e.wire import batches, requests
from tests.e2e.wire.client import only
from tests.e2e.wire.errors import Error
from tools.cluster import Cluster
from tools.millrace import Millrace
from tools.process import wait_until

PORT, CONTROLLER_PORT = 9092, 9093
# Broker N is in "rack-N".
BY_RACK = {"replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector"}


class Member(Broker):
    def __init__(self, node, host):
        super().__init__(node)
        self.host = host
        self.paused = False

    def launch(self):
        self.node.launch()
        self.running = True

    def pause(self):
        os.kill(self.node.server.pid, signal.SIGSTOP)
        self.paused = True

    def resume(self):
        os.kill(self.node.server.pid, signal.SIGCONT)
        self.paused = False

    def wipe(self):
        shutil.rmtree(self.data_folder)

    def dispose(self):
        if self.running and self.paused:
            self.resume()
        super().dispose()


class Rig:
    def __init__(self, layout, binary, voters=3, settings=None, runtime=None):
        self._cleanup = ExitStack()
        self._folder = Path(tempfile.mkdtemp(prefix="millrace-cluster-"))
        self._cleanup.callback(shutil.rmtree, self._folder)
        self._layout, self._binary = layout, binary
        self._settings = {"replica.lag.time.max.ms": 2000, **(settings or {})}
        self._runtime = {"shards": layout.shards, "poll": "adaptive", "hugepages": "off"}
        self._runtime |= runtime or {}
        self.network = Network()
        self.members = {}

        hosts = [self._new_host() for _ in range(voters)]
        addresses = [f"{host.addresses['control']}:{CONTROLLER_PORT}" for host in hosts]
        self._cluster = Cluster(self._folder, addresses)
        for host in hosts:
            self.add(host=host)

    def __getitem__(self, node_id):
        return self.members[node_id]

    @property
    def bootstrap(self):
        return self._cluster.bootstrap

    def _new_host(self):
        host = Host(self._layout.path == "tap")
        self._cleanup.callback(host.remove)
        return host

    def add(self, settings=None, host=None):
        """A broker that is not started yet. Any beyond the first ones is not a voter."""
        host = host or self._new_host()
        node = Millrace(
            self._folder / str(len(self.members) + 1),
            self._settings | (settings or {}),
            self._runtime,
            {"data0": host.tap.section() | {"gateway": host.tap.subnet[1]}} if host.tap else {},
            host=host.addresses["data"],
            port=PORT,
            namespace=host.namespace,
            binary=self._binary,
        )
        node.settings = {"broker.rack": f"rack-{len(self.members) + 1}", **node.settings}
        node.folder.mkdir()
        member = self.members[self._cluster.add(node)] = Member(node, host)
        self._cleanup.callback(member.dispose)
        return member

    def start(self):
        stopped = [member for member in self.members.values() if not member.running]
        for member in stopped:
            member.launch()
        for member in stopped:
            member.node.wait_ready()
        return self

    def dispose(self):
        self.network.heal()
        self._cleanup.close()

    def kill_all(self):
        """None gets to see another die."""
        for member in self.members.values():
            member.pause()
        for member in self.members.values():
            member.kill()
            member.paused = False

    def live_ids(self):
        return [id_ for id_, member in self.members.items() if member.running and not member.paused]

    def isolate(self, node_id, networks=("control", "data"), sends=False, receives=False):
        for other in set(self.members) - {node_id}:
            if not sends:
                self.network.cut(self[node_id].host, self[other].host, networks)
            if not receives:
                self.network.cut(self[other].host, self[node_id].host, networks)

    def controller_id(self):
        return wait_until(
            lambda: max(self[self.live_ids()[0]].status()["cluster"]["controller_id"] or 0, 0),
            "a controller",
        )

    def create_topic(self, partitions=1, replicas=3, configs=None, via=1):
        configs = {"min.insync.replicas": str(min(replicas, 2)), **(configs or {})}
        wanted = requests.creatable(requests.unique_name(), partitions, replicas, configs)
        body = {"topics": [wanted], "timeout_ms": 60_000}
        result = only(self[via].connect().ask("CreateTopics", body).topics)
        assert result.error_code == Error.NONE, result
        topic = requests.Topic(result.name, result.topic_id)
        self.await_in_sync(topic)
        return topic

    def describe(self, topic, via):
        """The topic's partitions as one broker sees them; none if it cannot be asked."""
        with suppress(OSError):
            client = self[via].connect()
            try:
                return sorted(
                    client.describe(topic.name).partitions, key=lambda p: p.partition_index
                )
            finally:
                client.close()
        return []

    def await_state(self, topic, holds, what, among=None):
        """Waits until brokers agree on the topic, and each partition is as wanted."""

        def agreed():
            views = [self.describe(topic, via) for via in among or self.live_ids()]
            same = all(view == views[0] for view in views)
            return same and all(map(holds, views[0])) and views[0]

        return wait_until(agreed, what)

    def await_in_sync(self, topic):
        def is_whole(partition):
            return set(partition.isr_nodes) == set(partition.replica_nodes)

        return self.await_state(topic, is_whole, "every replica to be in sync")

    def leader_client(self, topic, partition=0, among=None):
        """A client of the partition's leader, once that knows what is committed."""
        among = among or self.live_ids()

        def find():
            state = self.await_state(topic, lambda p: p.leader_id in among, "a leader", among)
            client = self[state[partition].leader_id].connect()
            ready = client.list_offset(topic, requests.LATEST, partition).error_code == Error.NONE
            return ready and client

        return wait_until(find, "a leader that has caught up")

    def stored_replicas(self, topic, partitions=1):
        """Stops every broker, and returns for each partition the batches that each one has."""
        for member in self.members.values():
            if member.running:
                member.stop()
        return [
            {
                id_: batches.read_segments(member.data_folder, topic.name, partition)
                for id_, member in self.members.items()
            }
            for partition in range(partitions)
        ]
