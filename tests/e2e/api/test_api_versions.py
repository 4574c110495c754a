"""ApiVersions, and what happens to a request at a version that is not served."""

import struct

import pytest

from tests.e2e.wire import codec, specs
from tests.e2e.wire.apis import SERVED, each_version
from tests.e2e.wire.errors import Error

SOFTWARE = {"client_software_name": "e2e-tests", "client_software_version": "1.0"}
API_VERSIONS_KEY = 18


def key_of(api):
    return specs.message(f"{api}Request").api_key


def advertised(client, version=0):
    response = client.call("ApiVersions", version, SOFTWARE)
    assert response.error_code == Error.NONE
    ranges = {api.api_key: range(api.min_version, api.max_version + 1) for api in response.api_keys}
    assert len(ranges) == len(response.api_keys), "a key is listed twice"
    return ranges


@each_version("ApiVersions")
def test_advertises_every_served_version(client, version):
    ranges = advertised(client, version)
    for api, versions in SERVED.items():
        assert set(versions) <= set(ranges[key_of(api)]), api


@pytest.mark.millrace_only
def test_advertises_nothing_that_is_not_tested(client):
    expected = {key_of(api): versions for api, versions in SERVED.items()}
    expected[key_of("Produce")] = range(SERVED["Produce"].stop)
    expected[key_of("OffsetCommit")] = range(1, SERVED["OffsetCommit"].stop)
    assert advertised(client) == expected


def test_produce_is_advertised_from_version_0(client):
    """Older librdkafka compresses nothing otherwise."""
    assert advertised(client)[key_of("Produce")].start == 0


def test_a_future_version_is_answered_in_version_0_and_may_be_retried(client):
    client.socket.sendall(
        codec.sized(struct.pack(">hhih", API_VERSIONS_KEY, 99, 7, -1) + b"\0junk")
    )
    correlation_id, response = codec.decode_response("ApiVersions", 0, client.receive_payload())
    assert (correlation_id, response.error_code) == (7, Error.UNSUPPORTED_VERSION)

    own = advertised(client, 3)[API_VERSIONS_KEY]
    listed = [(api.api_key, api.min_version, api.max_version) for api in response.api_keys]
    assert listed == [(API_VERSIONS_KEY, 0, own[-1])]


@each_version("ApiVersions", since=3)
@pytest.mark.parametrize("field", SOFTWARE)
def test_client_software_is_checked(client, version, field):
    def error_for(text):
        return client.call("ApiVersions", version, SOFTWARE | {field: text}).error_code

    for text in ("", "two words", "under_score", "-first", "last.", "é", "line\n"):
        assert error_for(text) == Error.INVALID_REQUEST, text
    for text in ("a", "0", "Mixed-Case.2", "a..--b"):
        assert error_for(text) == Error.NONE, text


def test_features_that_start_at_level_0_are_hidden_before_version_4(client):
    def features(version):
        supported = client.call("ApiVersions", version, SOFTWARE).supported_features
        return {feature.name: feature.min_version for feature in supported}

    assert features(3) == {name: level for name, level in features(4).items() if level != 0}


@pytest.mark.parametrize("api", [api for api in SERVED if api != "ApiVersions"])
def test_any_other_api_at_an_unserved_version_closes_the_connection(broker, client, api):
    too_old = 0 if api == "OffsetCommit" else SERVED[api].start - 1
    for version in (too_old, advertised(client)[key_of(api)].stop):
        connection = broker.connect()
        connection.send(api, version, {})
        assert connection.closes_without_reply(), version
