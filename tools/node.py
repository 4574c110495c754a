"""What the launchers of Kafka and Millrace have in common."""

from pathlib import Path


class Node:
    """A broker that listens on one address and keeps all its files in `folder`."""

    folder: Path
    host: str
    port: int

    @property
    def bootstrap(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def data_folder(self) -> Path:
        return self.folder / "data"

    @property
    def settings_path(self) -> Path:
        return self.folder / "server.properties"
