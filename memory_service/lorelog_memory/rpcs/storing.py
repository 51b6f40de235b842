"""The RPCs of the store."""

import itertools
import re
from collections.abc import Callable

from lorelog import exactjson
from lorelog.errors import InvalidInputError, LimitError
from lorelog.v1 import store_pb2 as pb
from lorelog_common.caller import Caller, Verb
from lorelog_memory import access, wire
from lorelog_memory.parts import Parts
from lorelog_memory.record import Value
from lorelog_memory.scope import Scope
from lorelog_memory.store import filters, values
from lorelog_memory.store.ranking import Vectors, text_of

MOST_RANKED = 10_000
_READS = 20
"""A page of a search ends after so many reads, however few values matched."""
_TOKEN = re.compile(r"(\d{1,10}):([ -~]*)")


class Storing:
    parts: Parts
    vectors: Vectors

    async def get_values(self, request: pb.GetValuesRequest, caller: Caller) -> pb.GetValuesResponse:
        access.require(caller, Verb.RECALL)
        wire.check_count(len(request.names), "names")
        paths = [values.path(caller.tenant, name.namespace, name.key) for name in request.names]
        now = self.parts.clock()
        found = {
            value.path: value
            for value in await self.parts.record.values(set(paths))
            if values.is_live(value, now) and caller.user in (None, value.user)
        }
        self.parts.limits.check_size(sum(len(found[path].json) for path in paths if path in found))
        return pb.GetValuesResponse(values=[values.sent(found.get(path, Value(path, b""))) for path in paths])

    async def write_values(self, request: pb.WriteValuesRequest, caller: Caller) -> pb.WriteValuesResponse:
        access.require(caller, Verb.REMEMBER)
        wire.check_count(len(request.values), "values")
        self.parts.limits.check_size(request.ByteSize())
        given = []
        for value in request.values:
            # Whoever the value says it belongs to, this user's application will read it there.
            if named := values.user_named_in(value.namespace):
                caller.require_user(named)
            given.append(values.checked(caller.tenant, value, self.parts.limits, named or caller.user or ""))
        await self.parts.record.change_values(
            {value.path for value in given}, lambda old: values.written(given, old, caller.user, self.parts.clock())
        )
        return pb.WriteValuesResponse()

    async def search_values(self, request: pb.SearchValuesRequest, caller: Caller) -> pb.SearchValuesResponse:
        access.require(caller, Verb.RECALL)
        wanted = exactjson.parse(request.filter_json, "filter") if request.filter_json else {}
        filters.check(wanted)
        if not (token := _TOKEN.fullmatch(request.page_token or f"{request.offset}:")):
            raise InvalidInputError("the page token is not one that this call gave")
        skip, after, size, now = int(token[1]), token[2], wire.page_size(request.page_size), self.parts.clock()

        def matches(value: Value) -> bool:
            return values.is_live(value, now) and (not wanted or filters.matches(exactjson.loads(value.json), wanted))

        if request.query.strip():
            return await self._ranked(request, caller, matches, skip, size)
        for _ in range(_READS):
            limit = wire.MOST if wanted else min(skip + size, wire.MOST)
            if not (page := await self._scan(caller, values.prefix(caller.tenant, request.prefix), limit, after)):
                return pb.SearchValuesResponse()
            found = list(filter(matches, page))
            if len(found) > skip:
                sent = wire.fitting(map(values.sent, found[skip : skip + size]))
                return pb.SearchValuesResponse(values=sent, next_page_token=f"0:{found[skip + len(sent) - 1].path}")
            skip, after = skip - len(found), page[-1].path
        return pb.SearchValuesResponse(next_page_token=f"{skip}:{after}")

    async def _ranked(
        self, request: pb.SearchValuesRequest, caller: Caller, matches: Callable[[Value], bool], skip: int, size: int
    ) -> pb.SearchValuesResponse:
        texts: dict[str, str] = {}
        after = ""
        while page := await self._scan(caller, values.prefix(caller.tenant, request.prefix), wire.MOST, after):
            texts |= {value.path: text_of(exactjson.loads(value.json)) for value in page if matches(value)}
            if len(texts) > MOST_RANKED:
                raise LimitError(f"a query can rank at most {MOST_RANKED:,} values: narrow the namespace or the filter")
            after = page[-1].path
        scores = dict(zip(texts, await self.vectors.scores(request.query, list(texts.values())), strict=True))
        best = sorted(scores, key=lambda path: -scores[path])[skip : skip + size]
        stored = {value.path: value for value in await self.parts.record.values(best)}
        best = [path for path in best if path in stored]
        sent = wire.fitting(values.sent(stored[path]) for path in best)
        return pb.SearchValuesResponse(
            values=sent,
            scores=[scores[path] for path in best[: len(sent)]],
            next_page_token=f"{skip + len(sent)}:" if sent and skip + len(sent) < len(scores) else "",
        )

    async def list_namespaces(self, request: pb.ListNamespacesRequest, caller: Caller) -> pb.ListNamespacesResponse:
        """Steps from namespace to namespace, so its cost does not depend on how many values each has."""
        access.require(caller, Verb.RECALL)
        tenant, after, now = caller.tenant, request.page_token, self.parts.clock()
        under = values.prefix(tenant, itertools.takewhile(lambda label: label != "*", request.prefix))
        reply = pb.ListNamespacesResponse()
        for _ in range(2 * wire.MOST):
            if not (page := await self._scan(caller, under, 1, after)):
                return reply
            labels = values.labels(page[0])
            if not values.is_live(page[0], now):
                after = page[0].path
            elif not filters.fits(labels, request.prefix, request.suffix):
                after = values.past_own_values(tenant, labels)
            else:
                cut = 0 < request.max_depth <= len(labels)
                labels = labels[: request.max_depth or None]
                after = (values.past_all_values if cut else values.past_own_values)(tenant, labels)
                reply.namespaces.add(labels=labels)
                if len(reply.namespaces) == wire.page_size(request.page_size):
                    break
        reply.next_page_token = after
        return reply

    async def _scan(self, caller: Caller, prefix: str, limit: int, after: str) -> list[Value]:
        owner = None if caller.user is None else Scope.of_user(caller.tenant, caller.user).id
        return await self.parts.record.scan_values(prefix, limit, after, owner)
