"""The checker notices each kind of problem that it is there for."""

import pytest

from tests.e2e.cluster.history import History

LOG = [(0, b"0 1"), (1, b"1 1"), (2, b"0 2")]
TOLD = [(0, *entry) for entry in LOG]


def test_a_faithful_log_has_no_problem():
    assert History(TOLD, TOLD).problems([[*LOG, (3, b"0 3")]]) == []


@pytest.mark.parametrize(
    ("kind", "history", "log"),
    [
        ("lost", History(acknowledged=TOLD), LOG[:2]),
        ("lost", History(read=TOLD), LOG[:2]),
        ("two values", History(TOLD, [(0, 2, b"1 2")]), LOG),
        ("duplicated", History(TOLD), [*LOG, (3, b"0 2")]),
        ("reordered", History(), [(0, b"0 2"), (1, b"0 1")]),
    ],
)
def test_a_problem_is_named(kind, history, log):
    assert any(problem.startswith(kind) for problem in history.problems([log]))
