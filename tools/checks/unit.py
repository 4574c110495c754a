"""Runs the cmocka programs that meson lists, side by side, and counts their cases."""

import os
import re
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tools.checks.outcome import Outcome, Verdict, judge, problems_of
from tools.meson import Build
from tools.process import attempt
from tools.project import announce, core_count

TAP_RESULT = re.compile(r"^(not )?ok \d+ (- |# SKIP )(.*)$", re.MULTILINE)


def read_tap(program: str, result: subprocess.CompletedProcess[str]) -> list[Outcome]:
    """A program that crashes, leaks or runs nothing fails, whatever its cases said."""
    outcomes = []
    for failed, marker, case in TAP_RESULT.findall(result.stdout):
        name = f"{program} {case}"
        if "SKIP" in marker:
            # cmocka has no place for a reason, so a test prints one just before it skips.
            before = result.stdout.partition(f"{marker}{case}")[0].splitlines()[-2:-1]
            outcomes.append(Outcome(name, Verdict.SKIPPED, f"{name}: {''.join(before)}"))
        else:
            outcomes.append(Outcome(name, Verdict.FAILED if failed else Verdict.PASSED))
    whole = judge(program, problems_of(result) or ("" if outcomes else "it ran no case"))
    if whole.verdict is Verdict.FAILED and all(o.verdict is not Verdict.FAILED for o in outcomes):
        outcomes.append(whole)
    return outcomes


def _run_program(build: Build, test: dict[str, Any]) -> list[Outcome]:
    name = f"{build.name}/{test['name']}"
    timeout = None if os.environ.get("MILLRACE_LONG") else test["timeout"]
    folder = Path(test["workdir"] or build.folder)
    try:
        return read_tap(name, attempt(test["cmd"], cwd=folder, env=test["env"], timeout=timeout))
    except subprocess.TimeoutExpired:
        return [judge(name, f"still running after {timeout} s")]


def run_unit_tests(build: Build, selected: Callable[[str], bool]) -> list[Outcome]:
    build.configure()
    tests = [test for test in build.describe("tests") if selected(test["name"])]
    if not tests:
        return []
    announce(f"Unit tests in {build.name}")
    needed = {target for test in tests for target in test["depends"]}
    build.compile(*build.outputs(lambda target: target["id"] in needed))
    with ThreadPoolExecutor(core_count()) as pool:
        results = pool.map(lambda test: _run_program(build, test), tests)
        return [outcome for outcomes in results for outcome in outcomes]
