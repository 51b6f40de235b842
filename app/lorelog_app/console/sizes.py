"""How a session's messages and state have grown, worked out here so that a page need not fetch every event."""

from lorelog_app.gateway import wire
from lorelog_app.gateway.log import Log
from lorelog_app.gateway.visit import Visit

_NEWEST_EVENTS = 20_000
_POINTS = 200


async def sizes(visit: Visit) -> object:
    """Bytes of messages written since `after`, and of the slots that are not private, at up to about 200 `seq`s."""
    log = await Log.open(visit)
    head = log.info.head
    after = max(head - _NEWEST_EVENTS, 0)
    stride = (head - after) // _POINTS + 1
    slots = await _slot_sizes(log, after) if after else {}
    messages, state = 0, sum(slots.values())
    points = {-1: {"seq": after, "messages": messages, "state": state}}
    async for event in log.forwards(after, head, kinds=["message", "state", "rollback"]):
        if event.HasField("message"):
            messages += len(event.json)
        elif event.HasField("rollback"):
            slots = await _slot_sizes(log, event.seq)
            state = sum(slots.values())
        else:
            size = 0 if event.state.private or event.state.deleted else len(event.json)
            state += size - slots.get(event.state.name, 0)
            slots[event.state.name] = size
        points[event.seq // stride] = {"seq": event.seq, "messages": messages, "state": state}
    return {"after": after, "head": head, "points": [*points.values()]}


async def _slot_sizes(log: Log, at: int) -> dict[str, int]:
    return {name: len(wire.encode(value)) for name, value in (await log.state(at)).items()}
