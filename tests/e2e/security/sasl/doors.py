"""One broker with several SASL listeners, which Kafka can stand in for."""

from tests.e2e.wire import requests, sasl
from tests.e2e.wire.client import Client
from tools.process import free_ports, wait_until

PASSWORDS = {"admin": "admin-secret", "ada": 'a "quoted" \\ secret;', "bob": "bob-secret"}
TOKEN_SECRET = "the-secret-of-tokens"

HOUR_MS = 3_600_000
BRIEF_MS = 200
FAILURE_DELAY_MS = 50
SIZE_LIMIT = 16384

_PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule"
_SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule"
_USERS = r"""user_admin=admin-secret user_ada="a \"quoted\" \\ secret;" user_bob='bob-secret'"""

# Logins last for good on OPEN, and end on TIMED. NARROW has PLAIN alone.
LISTENERS = ("OPEN", "TIMED", "NARROW")

SETTINGS = {
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,"
    + ",".join(f"{name}:SASL_PLAINTEXT" for name in LISTENERS),
    "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
    "listener.name.narrow.sasl.enabled.mechanisms": "PLAIN",
    **{
        f"listener.name.{name.lower()}.plain.sasl.jaas.config": f"{_PLAIN} required {_USERS};"
        for name in LISTENERS
    },
    **{
        f"listener.name.{name}.scram-sha-{bits}.sasl.jaas.config": f"{_SCRAM} required;"
        for name in ("open", "timed")
        for bits in (256, 512)
    },
    "listener.name.timed.connections.max.reauth.ms": HOUR_MS,
    "listener.name.timed.scram-sha-512.connections.max.reauth.ms": BRIEF_MS,
    "connection.failed.authentication.delay.ms": FAILURE_DELAY_MS,
    "sasl.server.max.receive.size": SIZE_LIMIT,
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:admin;User:ANONYMOUS",
    "delegation.token.secret.key": TOKEN_SECRET,
    "delegation.token.expiry.time.ms": 2 * HOUR_MS,
    "delegation.token.max.lifetime.ms": 10 * HOUR_MS,
}


def plain(user):
    return sasl.Plain(user, PASSWORDS[user])


class Doors:
    """Gives a broker that has not started its listeners, and connects to them."""

    def __init__(self, broker):
        self.broker, self._clients = broker, []
        node = broker.node
        controller = getattr(node, "controller_port", None)
        self._ports = {name: free_ports(1)[0] for name in LISTENERS}
        ports = {"PLAINTEXT": node.port, **self._ports}
        if controller:
            ports["CONTROLLER"] = controller
        listeners = ",".join(f"{name}://{node.host}:{port}" for name, port in ports.items())
        node.settings = {**SETTINGS, "listeners": listeners, **node.settings}

    def start(self):
        self.broker.start()
        for listener in LISTENERS:
            wait_until(lambda listener=listener: self._is_open(listener), f"listener {listener}")
        return self

    def address(self, listener):
        return self.broker.node.host, self._ports[listener]

    def connect(self, listener="OPEN", **options):
        self._clients.append(Client(self.address(listener), **options))
        return self._clients[-1]

    def enter(self, user):
        return sasl.log_in(self.connect(), plain(user))

    def admits(self, login):
        with self.connect() as client:
            return not sasl.attempt(client, login).error_code

    def new_user(self, mechanism, name=None, iterations=4096):
        """Its login. Kafka applies a credential a moment after it has answered."""
        name = name or requests.unique_name()
        sasl.set_password(self.enter("admin"), name, mechanism, "pässword", iterations)
        login = sasl.Scram(mechanism, name, "pässword")
        wait_until(lambda: self.admits(login), f"the credential of {name}")
        return login

    def new_token(self, client, **options):
        token = sasl.create_token(client, **options)
        assert not token.error_code, token
        wait_until(lambda: token.token_id in sasl.tokens_seen(client), "the token")
        return token

    def counter(self, name):
        return sum(shard["counters"]["api"][name] for shard in self.broker.status()["shards"])

    def close(self):
        while self._clients:
            self._clients.pop().close()

    def _is_open(self, listener):
        try:
            return self.connect(listener)
        except ConnectionRefusedError:
            return None
