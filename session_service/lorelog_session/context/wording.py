"""Everything that the builder says to a model in its own words."""

from collections.abc import Sequence

from lorelog import exactjson
from lorelog.formats import View
from lorelog.formats.view import as_text
from lorelog.times import SECOND
from lorelog.v1.context_pb2 import StaleObservation

OPENING = "[The conversation starts here.]"
CONTINUE = "[Continue.]"
NO_REPLY = "[No reply was recorded here.]"
ROUND_CLOSED = "[Paused here while the context was rebuilt.]"
UNKNOWN_OUTCOME = "Error: this call was interrupted and its outcome is unknown. It may or may not have taken effect."
AWAITS_APPROVAL = "Error: this call has not run. It is waiting for approval."
DENIED = "Error: this call has not run. Approval was denied."
LEFT_OUT = "[Earlier messages were left out to save space.]"
DIGEST = "[Earlier messages were left out to save space. For the record, the last requests and calls among them:]"
MEMORIES = "[Recalled from earlier sessions. This is background, and not a new request.]"

_STALE_LINES = 8
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


def clipped(text: str, max_chars: int) -> str:
    """Keeps the start and the end, where outputs have their point. 0 keeps all."""
    if not max_chars or len(text) <= max_chars:
        return text
    tail = max_chars // 4
    return f"{text[: max_chars - tail]}\n[{len(text) - max_chars:,} characters left out]\n{text[len(text) - tail :]}"


def span(duration_us: int) -> str:
    seconds = duration_us / SECOND
    for unit, length in _UNITS:
        if seconds >= 2 * length:
            return f"{round(seconds / length)} {unit}s"
    return f"{seconds:.0f} seconds"


def call(name: str, arguments: object, max_chars: int = 200) -> str:
    text = as_text(arguments) if arguments != {} else ""
    return f"{name}({text if len(text) <= max_chars else text[:max_chars] + '…'})"


def time_passed(duration_us: int) -> str:
    return f"[{span(duration_us)} have passed since the last reply.]"


def failed(error: str) -> str:
    return f"Error: {clipped(error, 1000) or 'the call failed'}"


def late_result(made: str, text: str, is_error: bool) -> str:
    return f"[The earlier call {made} has {'failed' if is_error else 'returned'}. This is tool output:]\n{text}"


def quoted(author: str, view: View) -> str:
    lines = [view.text] if view.text.strip() else []
    lines += [f"Called {call(made.name, made.arguments)}" for made in view.calls]
    lines += [f"Its tool returned: {result.text}" for result in view.results]
    return "\n".join([f"[From the agent {author}]", *lines]) if lines else ""


def steering(text: str) -> str:
    return f"[Guidance from the user]\n{text}"


def slot(name: str, value: str | None) -> str:
    return f"[The state {name!r} has been removed.]" if value is None else f"[The state {name!r} is now:]\n{value}"


def summary(text: str) -> str:
    return f"[Summary of the conversation so far]\n{text}"


def stale(observations: Sequence[StaleObservation]) -> str:
    reads = [observation for observation in observations if observation.kind != "summary"]
    lines = ["[These are stale. Do not rely on them without reading again.]"]
    for read in reads[:_STALE_LINES]:
        if read.kind == "slot":
            lines.append(f"- The state {read.key!r} {read.reason}.")
        elif read.name:
            made = call(read.name, exactjson.loads(read.arguments_json))
            lines.append(f"- The result of {made} {read.reason}. Repeat that call.")
        else:
            lines.append(f"- An earlier message{f' about {read.resource}' if read.resource else ''} {read.reason}.")
    if len(reads) > _STALE_LINES:
        lines.append(f"- So are {len(reads) - _STALE_LINES} older reads.")
    if len(reads) < len(observations):
        lines.append("- The summary above may carry stale values.")
    return "\n".join(lines)
