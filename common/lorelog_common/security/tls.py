"""TLS settings, as each library takes them."""

import ssl
from pathlib import Path

import grpc

from lorelog.errors import SetupError
from lorelog.transport.targets import Tls
from lorelog_common.security.settings import TlsSettings


def server_context(settings: TlsSettings, client_ca: str | None) -> ssl.SSLContext | None:
    """None means no TLS. With `client_ca`, every client needs a certificate."""
    if not (settings.tls_cert or settings.tls_key or client_ca):
        return None
    if not (settings.tls_cert and settings.tls_key):
        raise SetupError("serving TLS needs both --tls-cert and --tls-key")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise SetupError(
            f"{settings.tls_cert} and {settings.tls_key} must be a PEM certificate and its unencrypted key: {error}"
        ) from None
    if client_ca:
        context.verify_mode = ssl.CERT_REQUIRED
        try:
            context.load_verify_locations(client_ca)
        except OSError as error:
            raise SetupError(f"{client_ca} must hold an authority's PEM certificate: {error}") from None
    return context


def server_credentials(settings: TlsSettings) -> grpc.ServerCredentials | None:
    if not server_context(settings, settings.tls_client_ca):  # it says what is wrong with a file, which gRPC does not
        return None
    key, cert, ca = (
        Path(path).read_bytes() if path else b""
        for path in (settings.tls_key, settings.tls_cert, settings.tls_client_ca)
    )
    return grpc.ssl_server_credentials([(key, cert)], ca or None, require_client_auth=bool(ca))


def for_links(settings: TlsSettings) -> Tls | None:
    """How this process connects to other components."""
    if settings == TlsSettings():
        return None
    cert, key = settings.tls_client_cert, settings.tls_client_key
    if not (cert or key):
        cert, key = settings.tls_cert, settings.tls_key
    tls = Tls(settings.tls_ca, cert, key, settings.tls_server_name)
    tls.credentials()
    return tls
