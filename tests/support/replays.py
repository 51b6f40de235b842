"""Replays real agent runs through the context builder."""

import json
from dataclasses import dataclass

from lorelog import formats
from lorelog.errors import LimitError
from lorelog.formats import tokens
from lorelog_app.importers import Transcript, read_paths
from support.bare_session import BareSession
from support.provider_rules import check, conversation, extends


def tau_runs(datasets):
    with (datasets / "tau_airline.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line)["messages"] for line in lines]


def claude_code_runs(datasets):
    found = read_paths([datasets / "claude_code"])
    return [[turn.message for turn in item.turns] for item in found if isinstance(item, Transcript)]


@dataclass
class CacheUse:
    """Of the prompt tokens sent, those in whole messages that the request before began with too."""

    sent: int = 0
    served: int = 0

    def count(self, messages, previous):
        matching = True
        for at, message in enumerate(messages):
            matching = matching and at < len(previous) and message == previous[at]
            size = tokens.of_messages([message])
            self.sent += size
            self.served += size * matching


def replay(messages, format, budget, cache=None):
    """Cuts a run at every message, and checks each context. Returns how many the budget could not hold.

    Contexts are recorded where the model was called, and previewed at the other cuts.
    """
    session, previous, refused = BareSession(), None, 0
    roles = [formats.read(message).role for message in messages]
    for message, role, following in zip(messages, roles, [*roles[1:], ""], strict=True):
        session.append(message)
        is_call = following == "assistant" and role != "assistant"
        try:
            context = session.context(budget, format, preview=not is_call)
        except LimitError as error:
            assert int(error.metadata["required"]) > budget
            refused += 1
            continue
        check(format, context.request)
        assert context.tokens <= budget
        assert not previous or context.boundary or extends(context.request, previous)
        if is_call:
            if cache:
                cache.count(context.messages, conversation(previous) if previous else [])
            previous = context.request
    return refused


def sliding_window(messages, budget, cache):
    """The usual way: the system prompt, and as many of the newest messages as fit."""
    views = [formats.read(message) for message in messages]
    sizes = [tokens.of_messages([message]) for message in messages]
    start = system = int(views[0].role == "system")
    previous = []
    for end in range(1, len(messages)):
        if views[end].role == "assistant" and views[end - 1].role != "assistant":
            while start < end - 1 and (sum(sizes[:system] + sizes[start:end]) > budget or views[start].results):
                start += 1
            window = messages[:system] + messages[start:end]
            cache.count(window, previous)
            previous = window
