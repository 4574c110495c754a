"""The ways in which a broker under test is run: its network path and its number of shards."""

from dataclasses import dataclass

from tests.e2e.harness.scale import scaled
from tools import netns

PATHS = ("tap", "sockets")
SHARD_COUNTS = (1, 2, 4)


@dataclass(frozen=True)
class Layout:
    path: str  # of PATHS, or "kafka" for Apache Kafka on loopback
    shards: int = 1

    def __str__(self):
        return self.path if self.path == "kafka" else f"{self.path}{self.shards}"

    def obstacle(self):
        """Says why this machine cannot run it, if it cannot."""
        return (netns.namespace_obstacle() or netns.tap_obstacle()) if self.path == "tap" else None


KAFKA = Layout("kafka")
ALL = {str(layout): layout for layout in (Layout(p, n) for p in PATHS for n in SHARD_COUNTS)}

# Each path and each shard count once is enough for every change.
DEFAULT = scaled(("tap1", "tap4", "sockets2"), tuple(ALL))
