"""The name service shares a thread with the cluster's heartbeats, and must never starve them."""

import os
import re
import select
import signal
import socket
import struct
import time
import zlib
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from tests.e2e.harness.scale import scaled
from tests.e2e.namesrv.services import master, route
from tools.process import wait_until
from tools.remoting import Command, Queues, Request, Result, frame, sized

MIB = 1 << 20
SECONDS = scaled(5, 30)  # several sessions of the cluster's brokers
TOPICS = dict.fromkeys((f"topic-{index}" for index in range(99_000)), Queues())


def request(code, **fields):
    return Command(code, fields).encode()


def floods():
    """The dearest requests that there are, each to be repeated on so many connections."""
    large = master("large", topics=TOPICS, compressed=True)
    bomb = zlib.compress(sized(b'{"x":[' + b"1," * (8 * MIB - 20) + b"1]}") + bytes(4))
    writes = (request(Request.PUT_KV, namespace="n", key="k", value=c * 60_000) for c in "ab")
    return [
        (1, large.command().encode() + request(Request.UNREGISTER_BROKER, **large.identity)),
        (2, master("bomb").command(bomb).encode()),
        (2, request(Request.ALL_TOPICS) * 500),
        (2, request(Request.ADD_WRITE_PERMISSION, brokerName="resident") * 500),
        (2, request(Request.ROUTE, topic="first") * 500),
        (2, b"".join(writes)),
        (1, frame(b"junk")),
    ]


class Flooder:
    """Keeps one connection full of requests, and comes back only if the server closes it.

    A new connection for each that was full would leave ever more requests behind, and every turn in
    the slow lane would take longer than the last.
    """

    def __init__(self, address, data):
        self.address, self.data = address, memoryview(data)
        self.served = False
        self.connect()

    def connect(self):
        self.socket = socket.create_connection(self.address)
        # Closing it discards what is unsent, and the server's next reply fails.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.setblocking(False)
        self.unsent = self.data

    def close(self):
        self.socket.close()

    def press(self):
        try:
            with suppress(BlockingIOError):
                self.unsent = self.unsent[self.socket.send(self.unsent) :] or self.data
            with suppress(BlockingIOError):
                if not self.socket.recv(MIB):
                    raise ConnectionResetError
                self.served = True
        except ConnectionError:
            self.served = True
            self.close()
            self.connect()


def press(flooders, seconds):
    """Goes on for that long after the server has got round to every one of them."""

    def press_until(condition):
        for flooder in flooders:
            flooder.press()
        return condition()

    def all_served():
        return all(flooder.served for flooder in flooders)

    wait_until(lambda: press_until(all_served), "each kind of request to be taken", 120)
    end = time.monotonic() + seconds
    wait_until(lambda: press_until(lambda: time.monotonic() > end), "the end", 2 * seconds + 60)


def fencings(cluster):
    return [service.node.server.log().count(" is fenced") for service in cluster]


def catch_up(connection):
    """A write is answered once its node has seen all that the cluster decided before it."""
    write = Command(Request.PUT_KV, {"namespace": "n", "key": "mark", "value": time.time_ns()})
    wait_until(lambda: connection.call(write).code == Result.SUCCESS, "a write")


def settled_fencings(cluster):
    for service in cluster:
        catch_up(service.dial())
    return fencings(cluster)


def check_that_a_stall_would_show(cluster):
    before, stalled = fencings(cluster), cluster[0].node.server.pid
    os.kill(stalled, signal.SIGSTOP)
    try:
        wait_until(lambda: fencings(cluster) != before, "the stalled broker to be fenced")
    finally:
        os.kill(stalled, signal.SIGCONT)


def controller_of(cluster):
    return cluster[int(re.findall(r"node (\d+) is the controller", cluster[0].log())[-1]) - 1]


def populate(service):
    broker = service.dial()
    for registration in (master(), master("resident", topics=TOPICS, compressed=True)):
        lasting = replace(registration, timeout_ms=3_600_000)
        assert broker.call(lasting.command()).code == Result.SUCCESS
    return broker


def flood(service, streams):
    broker = populate(service)
    with ExitStack() as cleanup:
        flooders = [
            cleanup.enter_context(closing(Flooder(service.listener, data))) for data in streams
        ]
        for _ in range(30):
            never_reads = cleanup.enter_context(service.dial())
            never_reads.socket.sendall(request(Request.CLUSTER_INFO) * 500)
        press(flooders, SECONDS)
        assert route(broker, "first")
    status = service.status()["namesrv"]
    assert status["topics"] > len(TOPICS)
    assert status["counters"]["registrations"] > 2
    assert status["counters"]["refused_registrations"]


def test_a_flood_on_the_controller_or_another_node_fences_no_broker(cluster):
    """One node at a time: were all starved at once, no controller would be left to fence any."""
    streams = [data for count, data in floods() for _ in range(count)]
    before = settled_fencings(cluster)
    controller = controller_of(cluster)
    for service in (controller, next(each for each in cluster if each is not controller)):
        flood(service, streams)
        assert settled_fencings(cluster) == before
    check_that_a_stall_would_show(cluster)


def test_look_ups_on_new_connections_overtake_dear_requests(service):
    """The node is stopped while they all connect, so that the order of arrival is certain."""
    populate(service)
    pid = service.node.server.pid
    with ExitStack() as cleanup:

        def send(data):
            connection = cleanup.enter_context(socket.create_connection(service.listener, 60))
            connection.sendall(data)
            return connection

        os.kill(pid, signal.SIGSTOP)
        try:
            dear = [send(request(Request.ALL_TOPICS)) for _ in range(200)]
            look_ups = [send(request(Request.ROUTE, topic="first")) for _ in range(200)]
        finally:
            os.kill(pid, signal.SIGCONT)
        assert all(connection.recv(1) for connection in look_ups)
        answered = select.poll()
        for connection in dear:
            answered.register(connection, select.POLLIN)
        assert len(answered.poll(0)) < len(dear)
        assert dear[0].recv(1)
