"""Runs pytest and counts its cases."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from tools.checks.outcome import Outcome, Verdict, judge
from tools.project import ROOT, announce
from tools.setup import python

ALL_PASSED, SOME_FAILED, NONE_COLLECTED = 0, 1, 5


def read_junit(report: str) -> list[Outcome]:
    outcomes = []
    for case in ElementTree.fromstring(report).iter("testcase"):
        name = f"{case.get('classname')}.{case.get('name')}"
        if case.find("failure") is not None or case.find("error") is not None:
            outcomes.append(Outcome(name, Verdict.FAILED))
        elif (skip := case.find("skipped")) is not None:
            outcomes.append(Outcome(name, Verdict.SKIPPED, skip.get("message", name)))
        else:
            outcomes.append(Outcome(name, Verdict.PASSED))
    return outcomes


def run_pytest(arguments: Sequence[str]) -> list[Outcome]:
    announce("pytest")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        command = [str(python.interpreter()), "-m", "pytest", "-q", f"--junitxml={report}"]
        status = subprocess.run([*command, *arguments], cwd=ROOT).returncode
        outcomes = read_junit(report.read_text()) if report.exists() else []
    any_failed = any(outcome.verdict is Verdict.FAILED for outcome in outcomes)
    if status not in (ALL_PASSED, NONE_COLLECTED) and not (status == SOME_FAILED and any_failed):
        outcomes.append(judge("pytest", f"exit status {status}"))
    return outcomes
