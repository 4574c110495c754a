"""Launches stock RocketMQ: its NameServer, its brokers and mqadmin.

Run them in a network namespace, since a broker's replication port binds every interface. Each is
always given a name server's address, without which it would ask a host on the internet for one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tools.config_files import Settings, write_properties
from tools.jvm import JvmServer, frugal_options
from tools.process import attempt
from tools.project import ToolError
from tools.setup import rocketmq
from tools.setup.java import jdk_tool

PACKAGE = "org.apache.rocketmq"
SMALL_JVM = frugal_options("256m")


def java_command(
    main_class: str,
    home: Path,
    name_server: str,
    options: Sequence[str] = SMALL_JVM,
    classes: Path | None = None,
) -> list[str]:
    """Its logs and stores go under `home`."""
    return [
        str(jdk_tool("java")),
        *options,
        *(f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.nio", "sun.nio.ch")),
        "--add-opens=java.base/jdk.internal.ref=ALL-UNNAMED",
        f"-Duser.home={home}",
        f"-Drocketmq.home.dir={home}",
        f"-Drocketmq.namesrv.addr={name_server}",
        *("-cp", rocketmq.classpath() + (f":{classes}" if classes else ""), main_class),
    ]


def mqadmin(home: Path, name_server: str, *arguments: str) -> str:
    command = java_command(f"{PACKAGE}.tools.command.MQAdminStartup", home, name_server)
    result = attempt([*command, *arguments, "-n", name_server], timeout=300)
    if result.returncode or "Exception" in result.stderr:  # it ends with status 0 regardless
        raise ToolError(f"mqadmin {arguments[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


@dataclass
class _Program(JvmServer):
    jvm_options: Sequence[str] = SMALL_JVM

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"

    def _is_ready(self) -> bool:
        return "boot success" in self.server.log()

    def _launch(self, main_class: str, name_server: str, settings: Settings) -> None:
        path = self.folder / "rocketmq.properties"
        self.folder.mkdir(parents=True, exist_ok=True)
        listener = {"bindAddress": self.host, "listenPort": self.port}
        write_properties(path, {**listener, **settings, **self.settings})
        java = java_command(f"{PACKAGE}.{main_class}", self.folder, name_server, self.jvm_options)
        self._spawn(main_class, [*java, "-c", str(path)], "rocketmq.log")


class NameServer(_Program):
    def launch(self) -> None:
        self._launch("namesrv.NamesrvStartup", self.address, {})


@dataclass
class Broker(_Program):
    """It also listens two ports below `port`, and one above."""

    name_servers: str = field(kw_only=True)  # with semicolons between

    def launch(self) -> None:
        settings = {
            "namesrvAddr": self.name_servers,
            "brokerIP1": self.host,
            "brokerIP2": self.host,
            "haListenPort": self.port + 1,
            "mappedFileSizeCommitLog": 8 << 20,
            "mappedFileSizeConsumeQueue": 200_000,
            "maxHashSlotNum": 10_000,
            "maxIndexNum": 40_000,
            "mappedFileSizeTimerLog": 1 << 20,
            "enableCompaction": False,
        }
        self._launch("broker.BrokerStartup", self.name_servers, settings)
