"""Copies the evidence that memories are made of, the store and agents' settings."""

import hashlib
from collections import Counter
from collections.abc import AsyncIterator, Iterator

from google.protobuf.message import Message

from lorelog.aio.rpc import Rpc
from lorelog.v1 import claims_pb2, memory_pb2
from lorelog_app.copying.report import Progress, Report

_Key = tuple[str, ...]
"""What kind of item it is, then what names it."""


async def copy_memory(source: Rpc, target: Rpc, report: Report, progress: Progress) -> None:
    sent: dict[_Key, bytes | None] = {}
    async for page in _pages(source):
        await target.call(memory_pb2.RestoreMemoryRequest(page=page), memory_pb2.RestoreMemoryResponse)
        sent.update(_items(page))
        progress("Copying memory", len(sent), None)
    total = len(sent)
    equal: Counter[str] = Counter()
    async for page in _pages(target):
        for key, digest in _items(page):
            if key in sent and digest in (None, sent[key]):
                report.forgotten += sent.pop(key) != digest
                equal[key[0]] += digest is not None
        progress("Checking memory", total - len(sent), total)
    report.claims, report.values = equal["claims"], equal["store values"]
    for kind, count in Counter(key[0] for key in sent).items():
        report.problems.append(f"{kind}: {count:,} differ in the target, where they were changed or forgotten")


async def _pages(rpc: Rpc) -> AsyncIterator[memory_pb2.MemoryPage]:
    request = memory_pb2.ExportMemoryRequest()
    while True:
        reply = await rpc.call(request, memory_pb2.ExportMemoryResponse)
        yield reply.page
        if not reply.next_page_token:
            return
        request = memory_pb2.ExportMemoryRequest(page_token=reply.next_page_token)


def _items(page: memory_pb2.MemoryPage) -> Iterator[tuple[_Key, bytes | None]]:
    """No digest means that being there is enough: an erasure outranks what it erased, and a mark goes on growing."""
    for evidence in page.evidence:
        yield ("claims", evidence.id), None if evidence.kind == claims_pb2.EVIDENCE_KIND_ERASED else _digest(evidence)
    for mark in page.marks:
        yield ("marks of compacted sessions", page.scope, mark.origin), None
    for value in page.values:
        yield ("store values", *value.namespace, value.key), _digest(value)
    for settings in page.agents:
        yield ("agents' settings", settings.agent), _digest(settings)


def _digest(item: Message) -> bytes:
    return hashlib.blake2b(item.SerializeToString(deterministic=True), digest_size=16).digest()
