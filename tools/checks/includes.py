"""Follows #include lines: to check that folders depend one way, and to find a file's inputs."""

import functools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

# A folder uses only those before it. The longest match decides which layer a file is in.
LAYERS = (
    "base",
    "protocol",
    "storage",
    "nic-config",
    "dataplane/transport",
    "control",
    "dataplane/net",
    "dataplane/port",
    "dataplane/shard",
    "dataplane/partition",
    "dataplane/coordinator",
    "dataplane/group",
    "dataplane/txn",
    "dataplane/api",
    "dataplane/crew",
    "client",
    "app",
    "perf",
    "tests",
)

INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)
DPDK_INCLUDE = re.compile(r"^\s*#\s*include\s+<rte_", re.MULTILINE)
DPDK_FOLDER = "dataplane/port/"


@functools.cache
def included_names(path: Path) -> list[str]:
    return INCLUDE.findall(path.read_text(errors="replace"))


def inputs_of(source: Path, search_folders: Sequence[Path]) -> list[Path]:
    """The source and every header of ours that it includes, directly or not."""
    found = [source]
    for path in found:
        for name in included_names(path):
            candidates = ((folder / name).resolve() for folder in (path.parent, *search_folders))
            header = next((candidate for candidate in candidates if candidate.exists()), None)
            if header and header not in found:
                found.append(header)
    return found


def _layer(name: str) -> str | None:
    return max((layer for layer in LAYERS if name.startswith(f"{layer}/")), key=len, default=None)


def layering_problems(root: Path, names: Iterable[str]) -> list[str]:
    problems = []
    for name in names:
        user = _layer(name)
        if user is None:
            problems.append(f"{name} is in no folder that tools/checks/includes.py lists")
            continue
        is_port = name.removeprefix("tests/unit/").startswith(DPDK_FOLDER)
        if not is_port and DPDK_INCLUDE.search((root / name).read_text(errors="replace")):
            problems.append(f"{name} includes DPDK, which only {DPDK_FOLDER} may")
        for header in included_names(root / name):
            used = _layer(header)
            if ".." in Path(header).parts:
                problems.append(f"{name} includes {header}; name it from the top of the tree")
            elif used and LAYERS.index(used) > LAYERS.index(user):
                problems.append(f"{name} includes {header}, but {user} may not use {used}")
    return problems
