"""VLANs and LACP, against switches that share no code with the broker."""

import pytest

from tests.e2e.ports.switches import LacpSwitch, VlanSwitch
from tests.e2e.ports.traffic import await_link, round_trip, total
from tests.e2e.ports.wiring import ip
from tools.process import wait_until

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap2")]


def test_a_port_speaks_only_on_its_vlan(wiring, broker_on):
    host, address = wiring.addresses()
    (_, kernel), (name, trunk) = wiring.own_tap(host), wiring.own_tap()
    with VlanSwitch(kernel, trunk, vlan=42) as switch:
        broker = broker_on({"device": f"af_packet:{name}", "address": address, "vlan": 42}).start()
        round_trip(broker)

        client = broker.connect()
        switch.vlan = 43
        dropped = total(broker, "net", "drop_other_vlan")
        client.send("ApiVersions", 0, {})
        wait_until(lambda: total(broker, "net", "drop_other_vlan") > dropped, "a dropped frame")
        assert client.is_silent_for(0.1)
        switch.vlan = 42
        assert client.receive().error_code == 0


def test_a_bond_uses_both_members_and_survives_either(wiring, broker_on):
    host, address = wiring.addresses()
    members = wiring.new_name(), wiring.new_name()
    device = "bond:" + ",".join(f"tap:{member}" for member in members)
    broker = broker_on({"device": device, "address": address}).start()
    assert broker.status()["ports"][0]["link"] == "down", "no partner has agreed yet"

    trunks = [wiring.plug_into(member) for member in members]
    with LacpSwitch(wiring.own_tap(host)[1], trunks) as switch:
        wait_until(lambda: switch.active == trunks, "LACP to agree on both members")
        await_link(broker, "up")
        clients = [broker.connect() for _ in range(40)]
        round_trip(broker)
        assert all(switch.frames_up[trunk] for trunk in trunks)

        ip("neighbour", "flush", "to", broker.node.host)
        assert broker.connect().is_served()
        assert total(broker, "net", "arp_replies_sent") > 0, "broadcasts reach the stack"

        for member, trunk in zip(members, trunks, strict=True):
            ip("link", "set", member, "down")
            switch.forget(trunk)
            assert all(client.is_served() for client in clients)
            ip("link", "set", member, "up")
            wait_until(lambda: switch.active == trunks, "the member to rejoin")
