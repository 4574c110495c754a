"""What the launchers of Kafka and RocketMQ have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from tools.config_files import Settings
from tools.netns import Namespace, inside
from tools.process import Server, free_ports, pinned


def frugal_options(heap: str) -> tuple[str, ...]:
    """For a JVM whose speed does not matter: it starts sooner and burns less CPU."""
    return ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Xmx{heap}")


@dataclass
class JvmServer(ABC):
    """A Java program that listens on one address and keeps all its files in `folder`."""

    folder: Path
    settings: Settings = field(default_factory=dict)
    jvm_options: Sequence[str] = ()
    cores: str | None = None
    namespace: Namespace | None = None
    host: str = "127.0.0.1"
    port: int = field(default_factory=lambda: free_ports(1)[0])
    server: Server = field(init=False, repr=False)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @abstractmethod
    def launch(self) -> None:
        """Starts it without waiting."""

    @abstractmethod
    def _is_ready(self) -> bool: ...

    def wait_ready(self) -> None:
        self.server.wait_ready(self._is_ready, timeout=300)

    def start(self) -> None:
        self.launch()
        self.wait_ready()

    def kill(self) -> None:
        self.server.kill()

    def _spawn(self, name: str, command: Sequence[str], log_name: str) -> None:
        prefix = [*inside(self.namespace), *pinned(self.cores)]
        self.server = Server(name, [*prefix, *command], self.folder / log_name)
