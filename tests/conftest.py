"""Command-line options and markers, which pytest takes only from the top of the tests."""

import pytest

pytest.register_assert_rewrite("tests.e2e.harness", "tests.e2e.wire", "tests.e2e.clients")


def pytest_addoption(parser):
    group = parser.getgroup("millrace")
    group.addoption(
        "--broker",
        choices=("millrace", "kafka"),
        default="millrace",
        help="run on Apache Kafka to check the tests' expectations",
    )
    group.addoption("--layout", action="append", help="a path and shard count: tap1, sockets4, ...")
    group.addoption("--asan", action="store_true", help="test the broker in build-asan/")


def pytest_configure(config):
    config.addinivalue_line("markers", "layouts(*names): run on these instead of the default ones")
    config.addinivalue_line("markers", "millrace_only: skip under --broker kafka")
