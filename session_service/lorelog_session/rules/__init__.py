"""What may be written, as pure functions from a session and a request to events or an error."""
