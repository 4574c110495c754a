"""FindCoordinator. Either the broker names itself, or it says that no coordinator is ready."""

import pytest

from tests.e2e.wire.apis import each_version
from tests.e2e.wire.errors import Error

GROUP, TRANSACTION = 0, 1


@each_version("FindCoordinator")
@pytest.mark.parametrize("key_type", [GROUP, TRANSACTION])
def test_answers_for_each_key(broker, client, version, key_type):
    body = {"key": "first", "coordinator_keys": ["first", "second"], "key_type": key_type}
    response = client.ask("FindCoordinator", body, version)
    if version >= 4:
        assert [found.key for found in response.coordinators] == ["first", "second"]
    for found in response.coordinators if version >= 4 else [response]:
        assert (found.error_code, found.node_id, found.host, found.port) in (
            (Error.NONE, 1, *broker.address),
            (Error.COORDINATOR_NOT_AVAILABLE, -1, "", -1),
        )


@each_version("FindCoordinator", since=4)
def test_no_keys_get_no_answers(client, version):
    assert client.ask("FindCoordinator", {}, version).coordinators == []


@each_version("FindCoordinator", since=1)
def test_an_unknown_key_type_is_an_invalid_request(client, version):
    body = {"key": "key", "coordinator_keys": ["key"], "key_type": 9}
    response = client.ask("FindCoordinator", body, version)
    found = response.coordinators[0] if version >= 4 else response
    assert found.error_code == Error.INVALID_REQUEST
