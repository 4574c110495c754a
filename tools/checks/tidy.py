"""Runs clang-tidy side by side, and skips a file that was clean with the same inputs before."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.checks.includes import inputs_of
from tools.checks.outcome import problems_of
from tools.meson import PLAIN
from tools.process import attempt
from tools.project import CACHE, ROOT, core_count
from tools.setup import debian
from tools.setup.cache import digest

CLEAN_STAMPS = CACHE / "clang-tidy"

# The analyzer's own limit on the paths through one function takes five times as long.
QUICK_ANALYSIS = ("-Xclang", "-analyzer-config", "-Xclang", "max-nodes=15000")
FOR_GCC_FLAGS = "-Wno-ignored-optimization-argument"


def _command(source: str) -> list[str]:
    limits = () if os.environ.get("MILLRACE_LONG") else QUICK_ANALYSIS
    extra = [f"--extra-arg={argument}" for argument in (*limits, FOR_GCC_FLAGS)]
    return ["clang-tidy", "--quiet", "-p", PLAIN.name, *extra, source]


def _compile_commands() -> dict[str, str]:
    entries = json.loads((PLAIN.folder / "compile_commands.json").read_text())
    return {entry["file"].removeprefix("../"): entry["command"] for entry in entries}


def _system_state() -> str:
    """The packages' versions stand for clang-tidy itself and for the system's headers."""
    groups = debian.package_groups()
    return str(sorted(debian.installed_versions(groups["build"] + groups["lint"]).items()))


def tidy_problems(sources: Sequence[str]) -> str:
    if not sources:
        return ""
    PLAIN.configure()
    if generated := PLAIN.outputs(lambda target: target["type"] == "custom"):
        PLAIN.compile(*generated)
    commands, system = _compile_commands(), _system_state()
    CLEAN_STAMPS.mkdir(parents=True, exist_ok=True)

    def check(source: str) -> str:
        folders = (ROOT / folder for folder in Path(source).parents)
        configs = [path for folder in folders if (path := folder / ".clang-tidy").exists()]
        inputs = inputs_of(ROOT / source, [ROOT, PLAIN.folder])
        settings = [system, commands.get(source, source), *_command(source)]
        stamp = CLEAN_STAMPS / digest([*settings, *configs, *inputs])
        if stamp.exists():
            return ""
        problems = problems_of(attempt(_command(source)))
        if not problems:
            stamp.touch()
        return problems

    with ThreadPoolExecutor(core_count()) as pool:
        return "".join(pool.map(check, sources))
