"""./dev must never count a failure as a pass."""

from subprocess import CompletedProcess

import pytest

from tools.checks.end_to_end import read_junit
from tools.checks.includes import inputs_of, layering_problems
from tools.checks.outcome import Outcome, Verdict, summarise
from tools.checks.unit import read_tap

PASSED, FAILED, SKIPPED = Verdict


@pytest.mark.parametrize(
    ("output", "status", "verdicts"),
    [
        ("1..2\nok 1 - a\nok 2 - b\n# ok - tests\n", 0, [PASSED, PASSED]),
        ("1..2\nok 1 - a\nnot ok 2 - b\n# not ok - tests\n", 1, [PASSED, FAILED]),
        ("1..2\nok 1 - a\n", -11, [PASSED, FAILED]),
        ("1..1\nok 1 - a\n", 23, [PASSED, FAILED]),
        ("", 0, [FAILED]),
    ],
    ids=["passes", "fails", "crashes", "leaks", "runs nothing"],
)
def test_counts_a_unit_test_s_cases(output, status, verdicts):
    outcomes = read_tap("program", CompletedProcess([], status, output, ""))
    assert [outcome.verdict for outcome in outcomes] == verdicts


def test_a_skipped_unit_test_has_its_reason():
    output = "1..1\nneeds hugepages\nnot ok 1 # SKIP a\n"
    assert read_tap("program", CompletedProcess([], 0, output, "")) == [
        Outcome("program a", SKIPPED, "program a: needs hugepages")
    ]


def test_counts_pytest_s_cases():
    children = ["", "<failure/>", "<error/>", '<skipped message="why"/>']
    report = "".join(f"<testcase>{child}</testcase>" for child in children)
    outcomes = read_junit(f"<testsuite>{report}</testsuite>")
    assert [outcome.verdict for outcome in outcomes] == [PASSED, FAILED, FAILED, SKIPPED]
    assert outcomes[-1].reason == "why"


@pytest.mark.parametrize(
    ("verdicts", "line", "status"),
    [
        ([PASSED, SKIPPED], "1 passed, 0 failed", 0),
        ([PASSED, FAILED], "1 passed, 1 failed", 1),
        ([], "0 passed, 1 failed", 1),
    ],
)
def test_the_closing_line_matches_the_exit_status(capsys, verdicts, line, status):
    assert summarise([Outcome("name", verdict) for verdict in verdicts]) == status
    assert capsys.readouterr().out.splitlines()[-1] == line


def write_including(root, name, *headers):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text("".join(f'#include "{header}"\n' for header in headers))


@pytest.mark.parametrize(
    ("name", "header", "allowed"),
    [
        ("storage/log.c", "base/list.h", True),
        ("dataplane/api/fetch.c", "dataplane/net/net.h", True),
        ("base/list.c", "storage/log.h", False),
        ("base/list.c", "../storage/log.h", False),
        ("dataplane/net/tcp.c", "dataplane/shard/shard.h", False),
        ("elsewhere/new.c", "base/list.h", False),
    ],
)
def test_folders_depend_one_way(tmp_path, name, header, allowed):
    write_including(tmp_path, name, header)
    assert (layering_problems(tmp_path, [name]) == []) == allowed


def test_only_the_ports_include_dpdk(tmp_path):
    for name in ("dataplane/port/a.c", "dataplane/net/a.c"):
        write_including(tmp_path, name)
        (tmp_path / name).write_text("#include <rte_mbuf.h>\n")
    assert layering_problems(tmp_path, ["dataplane/port/a.c"]) == []
    assert "includes DPDK" in layering_problems(tmp_path, ["dataplane/net/a.c"])[0]


def test_a_file_s_inputs_include_indirect_headers(tmp_path):
    write_including(tmp_path, "a/main.c", "a/first.h", "missing.h")
    write_including(tmp_path, "a/first.h", "second.h")
    write_including(tmp_path, "a/second.h", "a/first.h")
    inputs = inputs_of(tmp_path / "a/main.c", [tmp_path])
    assert [path.name for path in inputs] == ["main.c", "first.h", "second.h"]
