"""Brokers are killed, paused, wiped and cut off under load, and nothing acknowledged is lost."""

import itertools
import os
import random
import time

import pytest

from tests.e2e.cluster.history import Traffic, final_logs
from tests.e2e.harness.scale import scaled
from tools import meson

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap2")]

PARTITIONS = 6


def kill(cluster, victim):
    cluster[victim].kill()


def pause(cluster, victim):
    cluster[victim].pause()


def wipe(cluster, victim):
    cluster[victim].kill()
    cluster[victim].wipe()


def kill_all(cluster, _):
    for member in cluster.members.values():
        member.kill()


def cut_off(cluster, victim):
    cluster.isolate(victim)


def cut_control(cluster, victim):
    cluster.isolate(victim, ["control"])


def cut_data(cluster, victim):
    cluster.isolate(victim, ["data"])


def deafen(cluster, victim):
    cluster.isolate(victim, sends=True)


def silence(cluster, victim):
    cluster.isolate(victim, receives=True)


FAULTS = [kill, pause, wipe, cut_off, cut_data, kill_all, cut_control, deafen, silence]


def heal(cluster):
    cluster.network.heal()
    for member in cluster.members.values():
        member.check_alive()
        if member.paused:
            member.resume()
    cluster.start()


def check(cluster, topic, history):
    assert history.failures == []
    assert history.problems(final_logs(cluster, topic, PARTITIONS))[:10] == []
    assert history.read, "the consumer read nothing"


def test_no_fault_loses_duplicates_or_reorders(cluster):
    seed = int(os.environ.get("MILLRACE_SEED", scaled(1, random.randrange(1 << 30))))
    source, topic = random.Random(seed), cluster.create_topic(PARTITIONS)
    faults = itertools.chain(FAULTS, iter(lambda: source.choice(FAULTS), None))
    end = time.monotonic() + scaled(60, 30 * 60)

    with Traffic(cluster.bootstrap, topic, PARTITIONS) as traffic:
        for count, fault in enumerate(faults):
            if (count >= len(FAULTS) and time.monotonic() > end) or traffic.history.failures:
                break
            victim = cluster.controller_id() if source.random() < 0.5 else source.randint(1, 3)
            print(f"seed {seed}: {time.strftime('%T')} {fault.__name__} broker {victim}")
            traffic.await_writes()
            fault(cluster, victim)
            if fault in (kill, pause, wipe, cut_off) and source.random() < 0.6:
                traffic.await_writes()  # two brokers are enough
            else:
                time.sleep(source.uniform(0, 4))
            heal(cluster)
            traffic.await_writes()
            cluster.await_in_sync(topic)
    print(f"{count} faults, {len(traffic.history.acknowledged)} records acknowledged")
    check(cluster, topic, traffic.history)


def test_an_early_acknowledgement_is_caught(new_cluster):
    """The same checker, on brokers that commit without waiting for their followers."""
    meson.PLAIN.compile("tests/e2e/cluster/millrace-early-ack")
    cluster = new_cluster(meson.PLAIN.folder / "tests/e2e/cluster/millrace-early-ack").start()
    topic = cluster.create_topic(PARTITIONS)
    with Traffic(cluster.bootstrap, topic, PARTITIONS) as traffic:
        traffic.await_writes()
        cut_data(cluster, 1)
        traffic.await_writes()
        wipe(cluster, 1)
        heal(cluster)
        cluster.await_in_sync(topic)

    problems = traffic.history.problems(final_logs(cluster, topic, PARTITIONS))
    assert any(problem.startswith("lost: acknowledged") for problem in problems)


def test_a_rolling_restart_gives_the_application_no_error(cluster):
    topic = cluster.create_topic(PARTITIONS)
    with Traffic(cluster.bootstrap, topic, PARTITIONS) as traffic:
        for node_id, member in cluster.members.items():
            traffic.await_writes()
            member.stop()
            others = cluster.live_ids()
            leaders = [p.leader_id for via in others for p in cluster.describe(topic, via)]
            assert node_id not in leaders, "it hands its partitions over before it stops"
            traffic.await_writes()
            member.start()
            cluster.await_in_sync(topic)
    check(cluster, topic, traffic.history)
