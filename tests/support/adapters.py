"""What the tests of several adapters look at."""

from lorelog import formats

AWKWARD_IDS = ["a~b", "a%7Eb", "a/b", "", "%", "é" * 400, "é" * 401, "nul\x00", "\ud800", " x"]


def said(client, session_id):
    """A session as `lorelog sessions show` reads it."""
    events = client.get_session(session_id).events(kinds="message", visible_only=True)
    views = [formats.read(event.data, event.raw.message.format) for event in events]
    return [(view.role, view.text) for view in views]


def remembered(client, user="ana"):
    return " ".join(memory.text for memory in client.memories(user=user))
