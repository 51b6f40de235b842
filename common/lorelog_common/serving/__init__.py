"""Serving this process's services over gRPC."""
