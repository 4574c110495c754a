import functools
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.e2e.conftest import BROKERS_USED, make_broker
from tests.e2e.security.certificates import Authority
from tests.e2e.security.cluster import SecuredCluster
from tools import netns


@pytest.fixture(scope="session")
def new_authority():
    # Not pytest's folder, which a broker that runs as another user may not enter.
    with tempfile.TemporaryDirectory(prefix="millrace-certificates-") as folder:
        Path(folder).chmod(0o755)
        yield lambda name: Authority(Path(tempfile.mkdtemp(dir=folder)), name)


@pytest.fixture(scope="session")
def authority(new_authority):
    return new_authority("Test authority")


@pytest.fixture(scope="session")
def stranger(new_authority):
    """An authority that no broker trusts."""
    return new_authority("Stranger")


@pytest.fixture
def secured_options():
    """Those of `secured`, as SecuredCluster takes them. A module overrides this to change them."""
    return {}


@pytest.fixture
def secured(request, layout, binary, authority, shared_brokers, secured_options):
    """A running SecuredCluster, which the module's tests share."""
    if obstacle := netns.namespace_obstacle():
        pytest.skip(obstacle)
    options = {"protocols": ("SSL", "SASL_PLAINTEXT", "SASL_SSL"), **secured_options}
    key = (layout, repr(options))
    if key not in shared_brokers:
        shared_brokers[key] = SecuredCluster(layout, binary, authority, **options)
    cluster = shared_brokers[key]
    request.node.stash.setdefault(BROKERS_USED, []).extend(cluster.members.values())
    yield cluster.start()
    for member in cluster.members.values():
        member.close_clients()
        member.check_alive()


@pytest.fixture(scope="session")
def shared_doors():
    with ExitStack() as cleanup:

        @functools.cache
        def get(kind, layout, binary, **settings):
            broker = make_broker(layout, binary, settings)
            cleanup.callback(broker.dispose)
            return kind(broker)

        yield get


@pytest.fixture
def borrow_doors(request, layout, binary, shared_doors):
    """Takes Doors or a subclass, and gives the session's one broker of that kind, running."""
    with ExitStack() as cleanup:

        def borrow(kind, settings=None):
            doors = shared_doors(kind, layout, binary, **settings or {})
            request.node.stash.setdefault(BROKERS_USED, []).append(doors.broker)
            for step in doors.broker.check_alive, doors.broker.close_clients, doors.close:
                cleanup.callback(step)
            return doors if doors.broker.running else doors.start()

        yield borrow
