"""The virtual environment with the packages pinned in tools/requirements.txt."""

import sys
from pathlib import Path

from tools.process import run
from tools.project import ROOT
from tools.setup import cache, debian

REQUIREMENTS = ROOT / "tools" / "requirements.txt"


def interpreter() -> Path:
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return cache.provide("python", [REQUIREMENTS, version], _create) / "bin" / "python"


def _create(folder: Path) -> None:
    debian.install("python")
    run([sys.executable, "-m", "venv", folder])
    run([folder / "bin" / "python", "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS])
