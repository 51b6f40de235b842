import asyncio
from concurrent.futures import ThreadPoolExecutor

from support.conversations import said


async def test_a_watcher_who_joins_at_any_moment_sees_each_event_once(client):
    session = await client.aio.session("live")

    async def watch(after):
        return [event.seq async for event in session.watch(after=after)]

    watchers = []
    for n in range(60):
        seq = await session.append(said(n))
        if n % 10 == 0:
            watchers.append((seq // 2, asyncio.create_task(watch(seq // 2))))
    await session.complete()
    for after, watcher in watchers:
        assert await watcher == list(range(after + 1, await session.head() + 1))


def test_the_sync_watcher_follows_until_the_session_is_sealed(session):
    with ThreadPoolExecutor(1) as pool:
        seen = pool.submit(lambda: [event.kind for event in session.watch()])
        session.append(said("a"))
        session.complete()
        assert seen.result(60)[:3] == ["created", "message", "sealed"]


def test_a_forks_watcher_is_not_ended_by_its_parents_seal(session):
    session.complete()
    fork = session.fork()
    events = fork.watch()
    assert [next(events).kind for _ in range(3)] == ["created", "sealed", "created"]
    fork.append(said("a"))
    assert next(events).data == said("a")


def test_a_stalled_watcher_holds_up_nobody_and_misses_nothing(connect, session):
    stalled = connect().session("trip").watch()
    next(stalled)
    for n in range(20):
        session.append(said(str(n) * 500_000))
    session.complete()
    assert [event.seq for event in stalled] == list(range(2, session.head() + 1))
