"""Where things are, and the error that ./dev reports without a traceback."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "millrace"


class ToolError(Exception):
    """A step failed, and the message says why."""


def is_root() -> bool:
    return os.geteuid() == 0


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def announce(message: str) -> None:
    print(f"== {message}", flush=True)
