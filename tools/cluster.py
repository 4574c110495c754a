"""Several Millrace brokers that form one cluster."""

import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from tools.millrace import Millrace
from tools.project import ToolError


class Cluster:
    """Brokers get ids from 1. The first ones are voters, at the given HOST:PORT addresses."""

    def __init__(self, folder: Path, voter_addresses: Sequence[str]) -> None:
        self.brokers: dict[int, Millrace] = {}
        self.secret_path = folder / "cluster.secret"
        folder.mkdir(parents=True, exist_ok=True)
        if not self.secret_path.exists():
            self.secret_path.touch(mode=0o600)
            self.secret_path.write_text(secrets.token_hex(32))
        voters = (f"{id_}@{address}" for id_, address in enumerate(voter_addresses, 1))
        self._shared = {
            "controller.quorum.voters": ",".join(voters),
            "cluster.secret.file": self.secret_path,
        }

    def __iter__(self) -> Iterator[Millrace]:
        return iter(self.brokers.values())

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        failed = [broker for broker in self if broker.stop() != 0]
        if failed and error_type is None:
            raise ToolError(f"a broker did not stop cleanly:\n{failed[0].server.log()}")

    @property
    def bootstrap(self) -> str:
        return ",".join(broker.bootstrap for broker in self)

    def add(self, broker: Millrace) -> int:
        node_id = len(self.brokers) + 1
        broker.settings = {"node.id": node_id, **self._shared, **broker.settings}
        self.brokers[node_id] = broker
        return node_id

    def start(self) -> None:
        for broker in self:
            broker.launch()
        try:
            for broker in self:
                broker.wait_ready()
        except ToolError:
            for broker in self:
                broker.kill()
            raise
