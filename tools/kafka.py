"""Launches real Apache Kafka, alone or as a cluster, and runs its command-line tools."""

import base64
import socket
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from tools.config_files import Settings, write_properties
from tools.jvm import JvmServer, frugal_options
from tools.netns import Namespace, inside
from tools.node import Node
from tools.process import free_ports, run
from tools.setup.java import jdk_tool, kafka_classpath

FRUGAL_JVM = frugal_options("1g")


def java_command(
    main_class: str,
    options: Sequence[str] = FRUGAL_JVM,
    classes: Path | None = None,
    profile: str = "kafka",
) -> list[str]:
    """The command that runs a class with a profile's jars, and any `classes`, on the class path."""
    classpath = kafka_classpath(profile) + (f":{classes}" if classes else "")
    return [
        str(jdk_tool("java")),
        "--enable-native-access=ALL-UNNAMED",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        *options,
        *("-cp", classpath, main_class),
    ]


def run_tool(name: str, *arguments: str | Path, namespace: Namespace | None = None) -> str:
    """Runs a tool such as "TopicCommand" or "kafka.tools.StorageTool" for its output."""
    main_class = name if "." in name else f"org.apache.kafka.tools.{name}"
    return run([*inside(namespace), *java_command(main_class), *arguments], timeout=300)


def _new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


@dataclass
class Kafka(JvmServer, Node):
    """One node that is both broker and controller. All its files are in `folder`."""

    jvm_options: Sequence[str] = FRUGAL_JVM
    controller_port: int = field(default_factory=lambda: free_ports(1)[0])
    node_id: int = 1
    cluster_id: str = field(default_factory=_new_cluster_id)

    @property
    def voter(self) -> str:
        return f"{self.node_id}@{self.host}:{self.controller_port}"

    def format(self) -> None:
        """Writes the settings, and formats the data folder unless that has been done."""
        self.folder.mkdir(parents=True, exist_ok=True)
        write_properties(self.settings_path, {**self._base_settings(), **self.settings})
        if not (self.data_folder / "meta.properties").exists():
            identity = f"--cluster-id={self.cluster_id}"
            run_tool("kafka.tools.StorageTool", "format", identity, "-c", self.settings_path)

    def launch(self) -> None:
        """Starts it without waiting, since a node is not ready until most voters are up."""
        self.format()
        command = [*java_command("kafka.Kafka", self.jvm_options), str(self.settings_path)]
        self._spawn("Kafka", command, "kafka.log")

    def stop(self) -> int:
        return self.server.stop()

    def _is_ready(self) -> bool:
        # Kafka opens a client port only after the controller has unfenced the broker.
        with self.namespace.entered() if self.namespace else nullcontext(), socket.socket() as peer:
            return peer.connect_ex((self.host, self.port)) == 0

    def _base_settings(self) -> Settings:
        controller = f"CONTROLLER://{self.host}:{self.controller_port}"
        return {
            "process.roles": "broker,controller",
            "node.id": self.node_id,
            "listeners": f"PLAINTEXT://{self.bootstrap},{controller}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": self.voter,
            "log.dirs": self.data_folder,
            **_internal_topic_settings(1),
        }


def _internal_topic_settings(node_count: int) -> Settings:
    replicas = min(node_count, 3)
    return {
        "offsets.topic.replication.factor": replicas,
        "transaction.state.log.replication.factor": replicas,
        "transaction.state.log.min.isr": min(replicas, 2),
    }


@contextmanager
def cluster(nodes: Sequence[Kafka]) -> Iterator[Sequence[Kafka]]:
    """Numbers the nodes from 1, and runs them as one cluster in which each is a voter."""
    for node_id, node in enumerate(nodes, 1):
        node.node_id = node_id
        node.cluster_id = nodes[0].cluster_id
    voters = {"controller.quorum.voters": ",".join(node.voter for node in nodes)}
    for node in nodes:
        node.settings = {**voters, **_internal_topic_settings(len(nodes)), **node.settings}
    with ThreadPoolExecutor() as pool:
        list(pool.map(Kafka.format, nodes))
    with ExitStack() as running:
        for node in nodes:
            node.launch()
            running.callback(node.kill)
        for node in nodes:
            node.wait_ready()
        yield nodes
