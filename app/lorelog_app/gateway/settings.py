"""The gateway's settings."""

from dataclasses import dataclass

from lorelog_common.limits import Count, Seconds
from lorelog_common.settings import setting


@dataclass(frozen=True)
class GatewaySettings:
    http: str = setting("127.0.0.1:7080", "The gateway's address.")
    allowed_hosts: str = setting("", "Names by which the gateway is reached, besides localhost: a.example,*.b.example")
    allowed_origins: str = setting("", "Other sites whose pages may call the gateway: https://app.example,...")
    http_tls: bool = setting(True, "Whether --tls-cert applies to the gateway too.")
    http_client_ca: str | None = setting(None, "Mutual TLS: HTTP clients need a certificate from this authority.")
    http_heartbeat: Seconds = setting(15.0, "Seconds between signs of life on a stream.")
    reply_timeout: Seconds = setting(120.0, "Seconds that an AI SDK or AG-UI stream waits for an agent to start.")
    chat_history: Count = setting(2000, "The most events read to give a chat its history.")
