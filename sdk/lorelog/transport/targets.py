"""Where a server is, and how to be let in. It loads no gRPC, which is slow to import."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lorelog.errors import SetupError

if TYPE_CHECKING:
    import grpc

Token = str | Callable[[], str]
"""A token, or a function that gives the current one."""

_ADDRESS = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+):\d{1,5}")
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\]):\d+")


def is_address(target: object) -> bool:
    """Whether a target is `host:port`. Anything else names a folder."""
    return isinstance(target, str) and _ADDRESS.fullmatch(target) is not None


def is_loopback(address: str) -> bool:
    return _LOOPBACK.fullmatch(address) is not None


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files. Without `ca` the system's authorities are trusted; `cert` and `key` are for mutual TLS."""

    ca: str | os.PathLike[str] | None = None
    cert: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None
    server_name: str | None = None
    """The name to expect in the server's certificate, if it is not the address's host."""

    def credentials(self) -> "grpc.ChannelCredentials":
        import grpc

        if bool(self.cert) != bool(self.key):
            raise SetupError("mutual TLS needs both a certificate and its key")
        try:
            ca, cert, key = (Path(path).read_bytes() if path else None for path in (self.ca, self.cert, self.key))
        except OSError as error:
            raise SetupError(f"cannot read {error.filename}: {error.strerror}") from None
        return grpc.ssl_channel_credentials(ca, key, cert)
