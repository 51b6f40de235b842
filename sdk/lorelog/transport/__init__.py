"""How a client reaches the services: over gRPC, or inside this process."""

from lorelog.transport.base import METHODS, Method, Transport, method_of

__all__ = ["METHODS", "Method", "Transport", "method_of"]
