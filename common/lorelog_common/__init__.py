"""What the services share: settings, auth, gRPC serving, metrics and topics."""
