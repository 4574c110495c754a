"""The result of one check, and the summary that ends a run."""

import subprocess
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum


class Verdict(Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Outcome:
    name: str
    verdict: Verdict
    reason: str = ""


def judge(name: str, problems: str) -> Outcome:
    """Fails, and shows the problems at once, if there are any."""
    if problems:
        print(f"-- {name} failed:\n{problems.rstrip()}", flush=True)
    return Outcome(name, Verdict.FAILED if problems else Verdict.PASSED)


def problems_of(result: subprocess.CompletedProcess[str]) -> str:
    if result.returncode == 0:
        return ""
    return f"{result.stdout}{result.stderr}exit status {result.returncode}\n"


def summarise(outcomes: Sequence[Outcome]) -> int:
    """Prints the skips, the failures and the closing line, and returns the exit status."""
    skips = Counter(outcome.reason for outcome in outcomes if outcome.verdict is Verdict.SKIPPED)
    for reason, count in skips.items():
        print(f"SKIPPED {count}: {reason}")
    failures = [outcome.name for outcome in outcomes if outcome.verdict is Verdict.FAILED]
    if not outcomes:
        failures.append("no test was selected")
    for name in failures:
        print(f"FAILED {name}")
    passed = sum(outcome.verdict is Verdict.PASSED for outcome in outcomes)
    print(f"{passed} passed, {len(failures)} failed", flush=True)
    return 1 if failures else 0
