"""Every RPC and every route, tried with tokens that must get nothing. One that has no row here fails."""

import json
import uuid
from contextlib import ExitStack, aclosing, contextmanager
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import lorelog
from lorelog.errors import LorelogError, PermissionDeniedError
from lorelog.sync.bridge import wait
from lorelog.transport import METHODS
from lorelog.transport.remote import RemoteTransport
from lorelog.v1 import memory_pb2
from lorelog_app.gateway.routes import ROUTES, SOCKETS
from lorelog_common.caller import Verb
from support.conversations import user
from support.deployments import hosting
from support.live import hear, http_client, socket
from support.tokens import SECRET, bearer, token

MARK = "zanzibar"
"""It is in all of Ana's data, and in no request."""
ALL_BUT_SERVICE = [verb for verb in Verb if verb != Verb.SERVICE]
REFUSED, SHOWN, SILENT = "refused", "shown", "silent"

SESSION = {"session_id": "chat"}
MESSAGE = {"json": json.dumps(user("hello")).encode(), "message": {}}
VALUE = {"namespace": ["notes"], "key": "k"}
RPCS = {
    # The request, and whether Ana's own token is shown her data by it.
    "OpenSession": (SESSION, SHOWN),
    "GetSession": (SESSION, SHOWN),
    "ListSessions": ({}, SHOWN),
    "Append": ({**SESSION, "events": [MESSAGE]}, SILENT),
    "ReadEvents": (SESSION, SHOWN),
    "ReadMessages": (SESSION, SHOWN),
    "GetState": (SESSION, SHOWN),
    "Watch": (SESSION, SHOWN),
    "ForkSession": ({**SESSION, "name": "copy"}, SHOWN),
    "HandOffSession": ({**SESSION, "seal": True}, SHOWN),
    "StartRun": ({**SESSION, "run_id": "other", "takeover": True}, SILENT),
    "RenewRun": (lambda ana: {**SESSION, "run_id": ana.run_id}, SILENT),
    "StartStep": (lambda ana: {**SESSION, "run_id": ana.run_id, "step": {"key": "pay", "name": "pay"}}, SILENT),
    "BuildContext": ({**SESSION, "budget": 1000, "format": "openai"}, SHOWN),
    "Resume": (SESSION, SILENT),
    "EraseSession": (SESSION, SHOWN),
    "RedactMemories": (lambda ana: {"memory_ids": [ana.memory_id]}, SILENT),
    "RestoreSession": (
        lambda ana: {**SESSION, "incarnation": ana.incarnation, "events": [{"seq": ana.head + 1, **MESSAGE}]},
        SILENT,
    ),
    "Recall": ({"user": "ana", "query": "lives", "budget": 500}, SHOWN),
    "Remember": ({"user": "ana", "statements": [{"id": "s", "text": "Ana owes me money."}]}, SILENT),
    "ListMemories": ({"user": "ana"}, SHOWN),
    "GetMemory": (lambda ana: {"memory_id": ana.memory_id}, SHOWN),
    "GetProfile": ({"user": "ana"}, SHOWN),
    "GetSkill": ({"user": "ana", "name": "travel"}, SHOWN),
    "GetGraph": ({"user": "ana"}, SHOWN),
    "CorrectMemory": (lambda ana: {"memory_id": ana.memory_id, "statement": {"id": "s", "text": "No."}}, SILENT),
    "PinMemory": (lambda ana: {"memory_id": ana.memory_id, "pinned": True}, SHOWN),
    "PromoteMemory": (lambda ana: {"memory_id": ana.memory_id, "agent": "all"}, SHOWN),
    "GetAgentSettings": ({}, SILENT),
    "SetAgentSettings": ({"settings": {}}, SILENT),
    "Forget": ({"user": "ana"}, SILENT),
    "GetValues": ({"names": [VALUE]}, SHOWN),
    "WriteValues": ({"values": [{**VALUE, "json": b"1"}]}, SILENT),
    "SearchValues": ({}, SHOWN),
    "ListNamespaces": ({}, SHOWN),
    "AwaitRange": (
        lambda ana: {"user": "ana", "incarnation": ana.incarnation, "range": {"first": 1, "last": 2}},
        SILENT,
    ),
    "Reindex": ({"user": "ana"}, SILENT),
    "ExportMemory": ({}, SHOWN),
    "RestoreMemory": ({"page": {"agents": [{"agent": "all"}]}}, SILENT),
}
RPCS["Multiplex"] = RPCS["GetSession"]
"""The transport sends that call on the multiplexed stream, and the test sends the others by themselves."""

SAID = {"id": "m", "role": "user"}
HTTP = {
    # The query of a GET, or the body of a POST.
    "GET /v1/me": ({}, SILENT),
    "GET /v1/sessions": ({}, SHOWN),
    "POST /v1/sessions": ({"id": "chat"}, SHOWN),
    "GET /v1/sessions/{session}": ({}, SHOWN),
    "GET /v1/sessions/{session}/messages": ({}, SHOWN),
    "GET /v1/sessions/{session}/state": ({}, SHOWN),
    "GET /v1/sessions/{session}/events": ({}, SHOWN),
    "GET /v1/sessions/{session}/snapshot": ({}, SHOWN),
    "GET /v1/sessions/{session}/sizes": ({}, SILENT),
    "GET /v1/sessions/{session}/stream": ({}, SHOWN),
    "POST /v1/sessions/{session}/send": ({"text": "hello"}, SILENT),
    "POST /v1/sessions/{session}/steer": ({"text": "hello"}, SILENT),
    "POST /v1/sessions/{session}/cancel": (lambda ana: {"run_id": ana.run_id}, SILENT),
    "POST /v1/sessions/{session}/approve": ({"key": "k"}, SILENT),
    "POST /v1/ai/chat": ({"id": "chat", "messages": [{**SAID, "parts": [{"type": "text", "text": "hi"}]}]}, SILENT),
    "GET /v1/ai/chat/{session}/stream": ({}, SHOWN),
    "GET /v1/ai/chat/{session}/messages": ({}, SHOWN),
    "POST /v1/ag-ui": ({"threadId": "chat", "runId": "r"}, SHOWN),
    "POST /v1/recall": ({"user": "ana", "query": "lives"}, SHOWN),
    "GET /v1/memories": ({"user": "ana"}, SHOWN),
    "GET /v1/memories/{memory}": ({}, SHOWN),
    "GET /v1/memories/{memory}/history": ({}, SHOWN),
    "POST /v1/memories/{memory}/correct": ({"text": "No."}, SILENT),
    "POST /v1/memories/{memory}/pin": ({}, SHOWN),
    "GET /v1/entities": ({"user": "ana"}, SHOWN),
    "GET /v1/profile": ({"user": "ana"}, SHOWN),
    "POST /v1/forget": ({"user": "ana"}, SILENT),
}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with hosting(
        tmp_path_factory.mktemp("entrances"), ["session", "memory", "gateway"], auth_secret=SECRET, reply_timeout=0.01
    ) as host:
        yield host


@pytest.fixture(scope="module")
def http(host):
    with http_client(host.http_url) as http:
        yield http


@dataclass
class Ana:
    client: lorelog.Client
    tenant: str
    run_id: str
    memory_id: str
    incarnation: str
    head: int
    at_first: object = None

    def everything(self):
        export = memory_pb2.ExportMemoryRequest()
        pages = [wait(self.client.aio.rpc.call(export, memory_pb2.ExportMemoryResponse))]
        while pages[-1].next_page_token:
            export.page_token = pages[-1].next_page_token
            pages.append(wait(self.client.aio.rpc.call(export, memory_pb2.ExportMemoryResponse)))
        return pages, [(each, self.client.get_session(each.id).events()) for each in self.client.sessions()]


@pytest.fixture(scope="module")
def untouched():
    """The tests share an Ana until one of them changes her."""
    with ExitStack() as stack:
        yield SimpleNamespace(ana=None, stack=stack)


@pytest.fixture
def ana(host, untouched):
    if untouched.ana is None or untouched.ana.everything() != untouched.ana.at_first:
        untouched.stack.close()
        untouched.ana = untouched.stack.enter_context(new_ana(host, uuid.uuid4().hex))
    return untouched.ana


@contextmanager
def new_ana(host, tenant):
    with lorelog.connect(host.address, token=token(tenant=tenant)) as client:
        memory = client.remember(f"Ana lives in {MARK.title()}.", user="ana", attribute="residence", value=MARK)
        client.remember(f"Travel to {MARK}", user="ana", name="travel", steps="Fly.")
        for namespace in (["notes"], ["notes", MARK]):
            client.store.put(namespace, "k", MARK, user="ana")
        session = client.session("chat", user="ana", agent=MARK, state={"place": MARK})
        session.append(user(MARK))
        with session.run(lease=600) as run:
            run.context(budget=1000, format="openai", recall=200)
            run.append({"role": "assistant", "content": MARK})
            info = session.info()
            ana = Ana(client, tenant, run.id, memory.id, info.incarnation, info.head)
            ana.at_first = ana.everything()
            yield ana


def check(ana, attempt, row):
    """`attempt(request, token, tenant)` gives what came back as text, or REFUSED."""
    request, for_her = row
    request = request(ana) if callable(request) else request
    own, other = {"tenant": ana.tenant}, {"tenant": uuid.uuid4().hex}
    always_refused = {
        "no token": (None, ana.tenant),
        "an expired token": (token(**own, ttl=-1), None),
        "a token of another server": (token(SECRET[::-1], **own), None),
        "another tenant that asks for hers": (token(**other), ana.tenant),
    }
    for who, credentials in always_refused.items():
        assert attempt(request, *credentials) == REFUSED, who
    strangers = {
        "another tenant": token(**other),
        "her namesake in another tenant": token(**other, user="ana", verbs=ALL_BUT_SERVICE),
        "another user's browser": token(**own, user="bob"),
        "another user with every verb": token(**own, user="bob", verbs=ALL_BUT_SERVICE),
        "another session with every verb": token(**own, session="cha", verbs=ALL_BUT_SERVICE),
        "no verbs": token(**own, verbs=[]),
    }
    for who, theirs in strangers.items():
        assert MARK not in attempt(request, theirs, None).lower(), who
    assert ana.everything() == ana.at_first

    # The request is a good one, so it was the token that got nothing.
    answer = attempt(request, token(**own, verbs=[*Verb]), None)
    assert answer != REFUSED and not answer.startswith("error"), answer
    assert for_her == SILENT or MARK in answer.lower()


@pytest.mark.parametrize("method", METHODS.values(), ids=lambda method: method.name)
def test_an_rpc_gives_a_stranger_nothing(host, ana, method, monkeypatch):
    row = RPCS[method.name]
    if method.name == "Multiplex":
        method = next(each for each in METHODS.values() if each.name == "GetSession")
    else:
        monkeypatch.setattr("lorelog.transport.remote.CARRIED", frozenset())

    async def attempt(fields, token, tenant):
        transport, request = link.acting(token=token, tenant=tenant), method.request(**fields)
        try:
            if not method.streams:
                pages = [await transport.call(request, method.response, 60)]
                while getattr(pages[-1], "next_page_token", ""):
                    request.page_token = pages[-1].next_page_token
                    pages.append(await transport.call(request, method.response, 60))
                return str(pages)
            async with aclosing(transport.stream(request, method.response)) as responses:
                return str(await anext(responses, ""))
        except PermissionDeniedError as error:
            assert MARK not in str(error)
            return REFUSED
        except LorelogError as error:
            return f"error: {error!r}"

    link = RemoteTransport(host.address)
    try:
        check(ana, lambda *arguments: wait(attempt(*arguments)), row)
    finally:
        wait(link.close())


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: f"{route.method} {route.path}")
def test_a_route_gives_a_stranger_nothing(http, ana, route):
    def attempt(fields, token, tenant):
        path = route.path.format(session="chat", memory=ana.memory_id)
        headers = {**bearer(token), **({"lorelog-tenant": tenant} if tenant else {})}
        sent = {"params" if route.method == "GET" else "json": fields}
        with http.stream(route.method, path, headers=headers, **sent) as response:
            text = ""
            for chunk in response.iter_text():
                if MARK in (text := text + chunk) or (route.path == "/v1/ai/chat" and response.is_success):
                    break
        if response.status_code in (401, 403) and MARK not in text:
            return REFUSED
        return text if response.is_success else f"error: {text}"

    check(ana, attempt, HTTP[f"{route.method} {route.path}"])


@pytest.mark.parametrize("path", SOCKETS)
def test_a_socket_gives_a_stranger_nothing(host, ana, path):
    def attempt(command, token, tenant):
        query = f"?tenant={tenant}" if tenant else ""
        with socket(host.http_url, path.format(session="chat") + query, token) as websocket:
            first = websocket.recv(60)
        return REFUSED if json.loads(first).get("error", {}).get("status") in (401, 403) else first

    check(ana, attempt, ({}, SHOWN))


def test_a_token_that_may_only_read_cannot_command_over_the_socket(host, ana):
    with socket(
        host.http_url, "/v1/sessions/chat/socket", token(tenant=ana.tenant, user="ana", verbs="read")
    ) as websocket:
        websocket.send(json.dumps({"type": "cancel", "run_id": ana.run_id}))
        assert hear(websocket, "refused")["error"]["status"] == 403


def test_a_browsers_token_is_not_shown_what_goes_on_behind_the_scenes(host, ana):
    ana.client.session("chat").set("card", "4111", private=True)
    with lorelog.connect(host.address, token=token(tenant=ana.tenant, user="ana")) as browser:
        session = browser.session("chat")
        hidden = [event.raw for event in session.events(kinds=["note", "boundary"])]
        assert hidden and MARK not in str(hidden).lower()
        assert "4111" not in str([session.state(), *(event.raw for event in session.events())])
        for forbidden in (
            lambda: session.set("a", 1),
            session.fork,
            session.complete,
            lambda: browser.recall(user="ana"),
        ):
            with pytest.raises(PermissionDeniedError):
                forbidden()
