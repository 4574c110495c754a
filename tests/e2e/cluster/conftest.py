from contextlib import ExitStack

import pytest

from tests.e2e.cluster.rig import Rig
from tests.e2e.conftest import BROKERS_USED
from tools import netns


@pytest.fixture
def new_cluster(request, layout, binary):
    """Makes clusters for this test alone. Call start() on them."""
    if obstacle := netns.namespace_obstacle():
        pytest.skip(obstacle)
    with ExitStack() as cleanup:

        def make(program=binary, **options):
            rig = Rig(layout, program, **options)
            cleanup.callback(rig.dispose)
            request.node.stash.setdefault(BROKERS_USED, []).extend(rig.members.values())
            return rig

        yield make


@pytest.fixture
def cluster(new_cluster):
    """Three running brokers, all of them voters."""
    return new_cluster().start()
