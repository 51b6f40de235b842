"""A session in the protocols of chat interfaces: the AI SDK's message stream, and AG-UI."""
