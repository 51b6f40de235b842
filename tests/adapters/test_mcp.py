import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import lorelog
from lorelog_app.cli.options import Target
from lorelog_app.cli.root import root
from lorelog_app.mcp.serving import Options, listening
from lorelog_common import logs
from support.adapters import remembered
from support.deployments import hosting
from support.tokens import SECRET, bearer, token

LOOPBACK = {"http": "127.0.0.1:0"}
VERBS = ["recall", "remember", "forget"]


def on_stdio(*arguments):
    return Client(StdioServerParameters(command=sys.executable, args=["-m", "lorelog_app", "mcp", *arguments]))


@asynccontextmanager
async def on_http(url, shown=None, **options):
    async with (
        httpx2.AsyncClient(headers=bearer(shown), timeout=120, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), **options) as mcp,
    ):
        yield mcp


async def call(mcp, tool, **arguments):
    result = await mcp.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(mcp, tool, **arguments):
    result = await mcp.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def status(url, headers):
    async with httpx2.AsyncClient(timeout=120, trust_env=False) as http:
        return (await http.post(url, json={}, headers=headers)).status_code


async def use_every_tool(mcp):
    tools = (await mcp.list_tools()).tools
    assert [tool.name for tool in tools] == ["recall", "profile", "list_skills", "get_skill", "remember", "forget"]
    assert not any({"user", "tenant", "agent"} & tool.input_schema["properties"].keys() for tool in tools)

    home = await call(mcp, "remember", text="I live in Graz.", request_id="1")
    assert await call(mcp, "remember", text="I live in Graz.", request_id="1") == home
    assert (await call(mcp, "recall", query="Where do I live?"))["memories"] == [home]
    assert "graz" in str(await call(mcp, "profile")).lower()

    heading = {"name": "release", "description": "Use this to cut a release."}
    await call(mcp, "remember", text=heading["description"], skill="release", steps="1. Tag the commit.")
    assert await call(mcp, "list_skills") == {"skills": [heading], "more": 0}
    standing = await call(mcp, "recall")
    assert "release" in str(standing) and "Tag the commit" not in str(standing)
    assert await call(mcp, "get_skill", name="release") == heading | {"steps": "1. Tag the commit."}
    assert "nothing" in await refusal(mcp, "get_skill", name="nothing")

    await call(mcp, "forget", memory_id=home["id"])
    assert "Graz" not in str(await call(mcp, "recall", query="Where do I live?"))
    assert "no memory" in await refusal(mcp, "forget", memory_id=home["id"])


async def test_every_tool_works_on_stdio_for_the_flags_user_alone(client, folder, tenant):
    bobs = client.remember("I live in Oslo.", user="bob")
    async with on_stdio("--at", str(folder), "--tenant", tenant, "--user", "ana") as mcp:
        await use_every_tool(mcp)
        assert "no memory" in await refusal(mcp, "forget", memory_id=bobs.id)
        assert "Oslo" not in str(await mcp.call_tool("recall", {"query": "Oslo", "user": "bob"}))
    assert "release" in remembered(client) and "Oslo" in remembered(client, "bob")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_every_tool_works_on_http_and_other_sites_are_kept_out(folder, tenant, mode):
    async with listening(Options(Target(str(folder), tenant=tenant), "ana"), LOOPBACK) as url:
        async with on_http(url, mode=mode) as mcp:
            await use_every_tool(mcp)
        for header in ({"origin": "https://other.example"}, {"host": "other.example"}):
            assert await status(url, header) == 403


async def test_with_auth_each_request_is_its_tokens_user_tenant_and_verbs(client, folder, tenant):
    async with listening(Options(Target(str(folder))), LOOPBACK | {"auth_secret": SECRET}) as url:
        async with on_http(url, token(tenant=tenant, user="ana", verbs=VERBS)) as mcp:
            home = await call(mcp, "remember", text="I live in Graz.")
        for claims in ({"tenant": tenant, "user": "bob"}, {"tenant": "elsewhere", "user": "ana"}):
            async with on_http(url, token(**claims, verbs=VERBS)) as mcp:
                assert (await call(mcp, "recall", query="Graz"))["memories"] == []
                await refusal(mcp, "forget", memory_id=home["id"])
        async with on_http(url, token(tenant=tenant, user="ana", verbs=["recall"])) as mcp:
            assert "lacks the verb" in await refusal(mcp, "forget", memory_id=home["id"])
        async with on_http(url, token(tenant=tenant, user="ana", session="s", verbs=VERBS)) as mcp:
            assert "for one session" in await refusal(mcp, "forget", memory_id=home["id"])
        refused = (
            None,
            token("x" * 40, tenant=tenant, user="ana"),
            token(tenant=tenant),
            token(tenant=tenant, session="s"),
        )
        assert [await status(url, bearer(shown)) for shown in refused] == [401, 401, 403, 403]
    assert "Graz" in remembered(client)


async def test_the_servers_own_token_names_the_user(tmp_path):
    anas = token(tenant="t", user="ana", verbs=VERBS)
    with hosting(tmp_path, ["session", "memory"], auth_secret=SECRET) as host:
        async with listening(Options(Target(host.address, token=anas)), LOOPBACK) as url, on_http(url) as mcp:
            await use_every_tool(mcp)
        with lorelog.connect(host.address, token=anas) as client:
            assert "release" in remembered(client)


async def test_forgetting_needs_no_verb_but_its_own(tmp_path):
    with hosting(tmp_path, ["session", "memory"], auth_secret=SECRET) as host:
        with lorelog.connect(host.address, token=token(tenant="t")) as client:
            home = client.remember("I live in Graz.", user="ana")
        target = Target(host.address, token=token(tenant="t", user="ana", verbs=["forget"]))
        async with listening(Options(target), LOOPBACK) as url, on_http(url) as mcp:
            await call(mcp, "forget", memory_id=home.id)


async def test_read_only_has_no_writing_tools_and_an_agent_brings_its_fleets_skills(client, folder, tenant):
    client.remember("Use this to refund.", agent="support", name="refund", steps="1. Find the order.")
    options = Options(Target(str(folder), tenant=tenant), "ana", "support", read_only=True)
    async with listening(options, LOOPBACK) as url, on_http(url) as mcp:
        assert all(tool.annotations.read_only_hint for tool in (await mcp.list_tools()).tools)
        assert [skill["name"] for skill in (await call(mcp, "list_skills"))["skills"]] == ["refund"]
        assert (await call(mcp, "get_skill", name="refund"))["steps"] == "1. Find the order."


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "give --user"),
        (["--user", ""], "not empty"),
        (["--token", "nonsense"], "not a well-formed JWT"),
        (["--user", "ana", "--http", "7090"], "HOST:PORT"),
        (["--http", "127.0.0.1:0", "--auth-secret", SECRET, "--token", token(user="ana")], "leave out --token"),
        (["--user", "ana", "--http", "127.0.0.1:0", "--http-client-ca", "ca.pem"], "needs both --tls-cert"),
    ],
    ids=["no user", "empty user", "bad token", "bad address", "two kinds of token", "client certificates without TLS"],
)
def test_a_wrong_start_is_one_line_that_names_the_cause(tmp_path, monkeypatch, arguments, says):
    monkeypatch.setattr(logs, "configure", lambda _: None)  # it would outlast the test
    done = CliRunner().invoke(root, ["mcp", "--at", str(tmp_path), *arguments])
    assert (done.exit_code, done.stdout) == (1, "") and says in done.stderr
