"""One broker whose only listener is SSL."""

from tests.e2e.wire.client import only
from tools.kafka import Kafka

SET, DELETE = 0, 1
BROKER = 4


def with_tls(broker, authority, settings=None, identity=None):
    """Gives it a certificate for its address, unless the settings name a key store."""
    node = broker.node
    listeners = f"SSL://{node.bootstrap}"
    if isinstance(node, Kafka):
        listeners += f",CONTROLLER://{node.host}:{node.controller_port}"
        node.settings |= {"listener.security.protocol.map": "SSL:SSL,CONTROLLER:PLAINTEXT"}
    settings = settings or {}
    if not any("ssl.keystore." in key for key in settings):
        identity = identity or authority.issue("/CN=broker", [node.host])
        settings = identity.keystore_settings() | settings
    node.settings = {
        "listeners": listeners,
        "advertised.listeners": f"SSL://{node.bootstrap}",
        "inter.broker.listener.name": "SSL",
        **authority.truststore_settings(),
        **node.settings,
        **settings,
    }
    return broker


def alter_broker(client, configs, name="1", validate_only=False):
    """A value of None deletes. Returns the resource's result."""
    changes = [
        {"name": key, "config_operation": SET, "value": str(value)}
        if value is not None
        else {"name": key, "config_operation": DELETE, "value": None}
        for key, value in configs.items()
    ]
    resource = {"resource_type": BROKER, "resource_name": name, "configs": changes}
    body = {"resources": [resource], "validate_only": validate_only}
    return only(client.ask("IncrementalAlterConfigs", body).responses)


def describe_broker(client):
    resource = {"resource_type": BROKER, "resource_name": "1", "configuration_keys": None}
    response = client.ask("DescribeConfigs", {"resources": [resource], "include_synonyms": True})
    return {config.name: config for config in only(response.results).configs}
