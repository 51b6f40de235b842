"""A client without TLS is told of it, whichever of a name's addresses failed last."""

import asyncio

import grpc
import pytest

from lorelog.errors import UnavailableError
from lorelog.sync.bridge import wait
from lorelog.transport import wire
from lorelog.transport.base import method_of
from lorelog.transport.remote import RemoteTransport
from lorelog.v1.session_pb2 import ListSessionsRequest
from security.test_deployments import certificates, list_once
from support.deployments import hosting


def test_every_attempt_on_localhost_names_tls(tmp_path):
    async def attempts(link):
        for _ in range(40):  # gRPC reconnects to each address several times meanwhile
            with pytest.raises(UnavailableError, match="does it need TLS"):
                await list_once(link)
            await asyncio.sleep(0.025)
        await link.close()

    _, cert, key = certificates(tmp_path / "own")
    with hosting(tmp_path / "data", ["session"], tls_cert=cert, tls_key=key) as host:
        wait(attempts(RemoteTransport(host.address.replace("127.0.0.1", "localhost"))))


@pytest.mark.parametrize(
    ("address", "tried", "hinted"),
    [
        ("localhost:7070", "ipv6:%5B::1%5D:7070", True),
        ("localhost:7070", "ipv4:127.0.0.1:7070", True),
        ("127.0.0.1:7070", "ipv4:127.0.0.1:7070", False),
        ("[::1]:7070", "ipv6:%5B::1%5D:7070", False),
    ],
)
def test_a_refusal_rules_out_tls_only_if_there_is_no_other_address(address, tried, hinted):
    details = f"failed to connect to all addresses; last error: UNKNOWN: {tried}: Connection refused"
    error = grpc.aio.AioRpcError(grpc.StatusCode.UNAVAILABLE, grpc.aio.Metadata(), grpc.aio.Metadata(), details)
    said = str(wire.from_grpc(error, method_of(ListSessionsRequest()), address))
    assert "Connection refused" in said and ("TLS" in said) == hinted
