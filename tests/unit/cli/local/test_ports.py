"""Ports on loopback."""

from hubslice_cli.local.ports import free_port


def test_no_port_is_given_twice_before_its_server_listens():
    assert len({free_port() for _ in range(800)}) == 800
