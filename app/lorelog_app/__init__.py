"""The command line, the gateway, and the wiring of components."""
