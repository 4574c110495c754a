"""Stands between a client and one broker, so that a test can make the broker misbehave."""

import socket
import struct
import threading
from contextlib import suppress
from queue import SimpleQueue
from types import SimpleNamespace

from tests.e2e.wire import codec, specs
from tests.e2e.wire.apis import SERVED


def _frames(connection):
    with connection.makefile("rb") as stream:
        while len(prefix := stream.read(4)) == 4:
            yield stream.read(int.from_bytes(prefix))


def _plain(value):
    if isinstance(value, SimpleNamespace):
        return {name: _plain(item) for name, item in vars(value).items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


class Proxy:
    """Calls `tamper(api, response)` on each reply, which may change it, or wait.

    If `tamper` raises ConnectionError, the reply is lost and the connection is cut.
    """

    def __init__(self, address, tamper=lambda api, response: None):
        self._address = address
        self._tamper = tamper
        self._names = {specs.message(f"{api}Request").api_key: api for api in SERVED}
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.bootstrap = f"127.0.0.1:{self.port}"
        self._spawn(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    @staticmethod
    def _spawn(function, *arguments):
        def until_disconnected():
            with suppress(OSError):
                function(*arguments)

        threading.Thread(target=until_disconnected, daemon=True).start()

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            self._spawn(self._serve, client)

    def _serve(self, client):
        asked = SimpleQueue()
        with client, socket.create_connection(self._address) as broker:
            for end in (client, broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._spawn(self._forward, client, broker, asked)
            try:
                for payload in _frames(broker):
                    client.sendall(codec.sized(self._rewrite(*asked.get(), payload)))
            finally:
                client.shutdown(socket.SHUT_RDWR)

    def _forward(self, client, broker, asked):
        try:
            for payload in _frames(client):
                key, version = struct.unpack_from(">hh", payload)
                asked.put((self._names[key], version))
                broker.sendall(codec.sized(payload))
        finally:
            broker.shutdown(socket.SHUT_RDWR)

    def _rewrite(self, api, version, payload):
        correlation_id, response = codec.decode_response(api, version, payload)
        if api == "Metadata":
            response.brokers[0].host, response.brokers[0].port = "127.0.0.1", self.port
        self._tamper(api, response)
        flexible = version in specs.message(f"{api}Response").flexible_versions
        header = codec.encode("ResponseHeader", int(flexible), {"correlation_id": correlation_id})
        return header + codec.encode(f"{api}Response", version, _plain(response))
