"""Listening on a HOST:PORT."""

import socket

from lorelog.errors import SetupError
from lorelog.transport.targets import is_address

_BACKLOG = 2048


def bound(address: str) -> socket.socket:
    if not is_address(address):
        raise SetupError(f"{address!r} is not an address of the form HOST:PORT")
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        listener = socket.create_server(
            (host.strip("[]"), int(port)), family=family, backlog=_BACKLOG, dualstack_ipv6=host == "[::]"
        )
    except (OSError, OverflowError, ValueError):
        raise cannot_listen(address) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def cannot_listen(address: str) -> SetupError:
    return SetupError(f"cannot listen on {address}: it is in use, or is not this machine's")


def with_port(address: str, port: int) -> str:
    return f"{address.rpartition(':')[0]}:{port}"
