"""Three nodes of Apache Kafka, for tests that only kill and start the members of a cluster."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.e2e.cluster.rig import Member, Rig
from tools import kafka
from tools.process import free_ports

SETTINGS = {"broker.session.timeout.ms": 6000, "broker.heartbeat.interval.ms": 500}


class KafkaRig(Rig):
    def __init__(self):
        folder = Path(tempfile.mkdtemp(prefix="kafka-cluster-"))
        ports = free_ports(6)
        nodes = [
            kafka.Kafka(folder / str(i), SETTINGS, port=ports[i], controller_port=ports[i + 3])
            for i in range(3)
        ]
        with ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, folder)
            cleanup.enter_context(kafka.cluster(nodes))
            self._cleanup = cleanup.pop_all()
        self.members = {node.node_id: Member(node, None) for node in nodes}
        for member in self.members.values():
            member.running = True
            self._cleanup.callback(member.close_clients)

    @property
    def bootstrap(self):
        return ",".join(member.bootstrap for member in self.members.values())

    def dispose(self):
        self._cleanup.close()
