"""Short ways to write a conversation, and to read it as the compactor does."""

import itertools
import json

from lorelog.v1.events_pb2 import Event, Message
from lorelog_compactor import transcript
from support.conversations import assistant, user

SAID_AT = "2025-03-01T00:30:00+09:00"
_ids = itertools.count(1)


def tool(name, result, /, **arguments):
    """A call and its result."""
    id = f"call_{next(_ids)}"
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": id, "content": result if isinstance(result, str) else json.dumps(result)},
    ]


def event(message, **fields):
    body = Message(said_at=SAID_AT, synthetic=fields.pop("synthetic", False))
    return Event(json=json.dumps(message).encode(), message=body, **fields)


def entries(*items):
    """Takes messages and events, and numbers them from 1."""
    events = [item if isinstance(item, Event) else event(item) for item in items]
    for seq, each in enumerate(events, 1):
        each.seq = seq
    return transcript.without_agents(transcript.read(events))


def refund(order="A1234", card="card_77001"):
    return [
        user(f"Hi! I'd like a refund for the broken kettle in order {order}."),
        *tool("get_order", {"order": order, "paid_with": card, "item": "kettle"}, order_id=order),
        *tool("refund_order", "Error: gift cards cannot take refunds", order_id=order, to="gift"),
        assistant("That did not work. Which way should the money go back?"),
        user("Let's use the original card instead."),
        *tool("refund_order", {"refunded": 40}, order_id=order, to=card),
        assistant("Your kettle has been successfully refunded. Anything else?"),
        user("No, thanks."),
    ]
