"""Weaviate, built from its Go module."""

import http.client
import secrets
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from servers.install import go_program
from servers.process import Backend, Server, free_port

VERSION = "1.35.2"


def program() -> Path:
    package = f"github.com/weaviate/weaviate/cmd/weaviate-server@v{VERSION}"
    return go_program(f"weaviate-{VERSION}", package) / "weaviate-server"


class Weaviate(Backend):
    def __init__(self, folder: Path, *, env: Mapping[str, str] | None = None) -> None:
        """`env` overrides the server's settings. Its files are in `data`."""
        home = folder.absolute() / "weaviate"
        self.data = home / "data"
        self._port, grpc_port, key = free_port(), free_port(), secrets.token_hex(16)
        settings = {
            "DISABLE_TELEMETRY": "true",
            "API_BASED_MODULES_DISABLED": "true",
            "GO_PROFILING_DISABLE": "true",
            "AUTOSCHEMA_ENABLED": "false",
            # The default keyword engine of this version leaves out recent writes.
            "USE_INVERTED_SEARCHABLE": "false",
            "RAFT_TIMEOUTS_MULTIPLIER": "1",
            "PERSISTENCE_DATA_PATH": str(self.data),
            "CLUSTER_HOSTNAME": "node1",
            "CLUSTER_BIND_ADDR": "127.0.0.1",
            "CLUSTER_ADVERTISE_ADDR": "127.0.0.1",
            # The gRPC and cluster ports cannot be bound to loopback, so each gets a random secret.
            "CLUSTER_BASIC_AUTH_USERNAME": "lorelog",
            "CLUSTER_BASIC_AUTH_PASSWORD": secrets.token_hex(16),
            "AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED": "false",
            "AUTHENTICATION_APIKEY_ENABLED": "true",
            "AUTHENTICATION_APIKEY_USERS": "lorelog",
            "AUTHENTICATION_APIKEY_ALLOWED_KEYS": key,
            "GRPC_PORT": str(grpc_port),
            **{
                f"{name}_PORT": str(free_port())
                for name in ("CLUSTER_GOSSIP_BIND", "CLUSTER_DATA_BIND", "RAFT", "RAFT_INTERNAL_RPC")
            },
            **(env or {}),
        }
        command = [str(program()), "--scheme", "http", "--host", "127.0.0.1", "--port", str(self._port)]
        self.servers = [Server(home, command, self._ready, settings)]
        self.flags = {
            "weaviate": f"http://127.0.0.1:{self._port}",
            "weaviate_grpc": f"127.0.0.1:{grpc_port}",
            "weaviate_api_key": key,
        }

    def _ready(self, _: Server) -> bool:
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=2)) as connection:
            try:
                connection.request("GET", "/v1/.well-known/ready")
                return connection.getresponse().status == 200
            except OSError:
                return False
