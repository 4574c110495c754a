"""The choice of ports for servers."""

from tools.process import free_ports


def test_a_port_that_is_not_yet_bound_is_not_given_twice():
    ports = [port for _ in range(200) for port in free_ports(2)]
    assert len(set(ports)) == 400
