import pytest

from tests.e2e.harness.groups import BRISK
from tests.e2e.wire.groups import Group


@pytest.fixture
def broker_settings():
    return BRISK


@pytest.fixture
def group(broker):
    return Group(broker)
