"""Folders in the cache that checkouts share, each named by a digest of what it is made from."""

import fcntl
import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.project import CACHE, announce


def digest(inputs: Iterable[Path | str]) -> str:
    """Covers the contents of files, and strings as they are."""
    total = hashlib.sha256()
    for item in inputs:
        data = item.read_bytes() if isinstance(item, Path) else item.encode()
        total.update(hashlib.sha256(data).digest())
    return total.hexdigest()[:24]


@contextmanager
def locked(name: str) -> Iterator[None]:
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def provide(name: str, inputs: Iterable[Path | str], fill: Callable[[Path], None]) -> Path:
    """Returns the folder for these inputs, calling `fill` on an empty one the first time."""
    folder = CACHE / f"{name}-{digest(inputs)}"
    stamp = folder / ".complete"
    if stamp.exists():
        return folder
    with locked(name):
        if not stamp.exists():
            announce(f"Preparing {name} in {CACHE}")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            stamp.touch()
    return folder
