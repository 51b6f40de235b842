"""The id of the session that a transcript goes into. Ids end in a hash of the user, so two users never collide."""

import re

from lorelog_app.importers.plan import Keyed, chained

_BY_CONTENT = re.compile(r"\.([0-9a-f]{8})-[0-9a-f]{6}$")
_LONGEST = 100


def session_id(keyed: Keyed, user: str) -> str:
    transcript = keyed.transcript
    if transcript.identity == "exported" and user == transcript.user and _readable(transcript.id) == transcript.id:
        return transcript.id
    name = _readable(transcript.id)[:_LONGEST]
    if transcript.identity == "content":
        return f"{name}.{_digest(user, keyed.opening())}-{keyed.keys[transcript.tip][:6]}"
    return f"{name}.{_digest(user, transcript.id)}"


def opening_of(session_id: str) -> str:
    """For a transcript that is known by its content: what the ids of one user's that open alike have in common."""
    found = _BY_CONTENT.search(session_id)
    return found[1] if found else ""


def _readable(name: str) -> str:
    return re.sub("[~\x00-\x1f\ud800-\udfff]", "-", name)


def _digest(*parts: str) -> str:
    return chained("", ascii(parts).encode())[:8]
