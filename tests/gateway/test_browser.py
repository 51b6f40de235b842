"""The JavaScript client and the example page, in Chromium."""

import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode

import pytest

from lorelog.errors import RunCancelledError
from servers import free_port
from support.conversations import user
from support.deployments import eventually, hosting
from support.live import GatewayProcess
from support.tokens import SECRET, token

EXAMPLE = Path(__file__).parents[2] / "examples" / "chat"
MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script> <b>&amp;</b>'


@pytest.fixture(scope="module")
def site():
    """The page's own server, which is another origin than the gateway."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=EXAMPLE)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def gateway(host, site, tmp_path_factory):
    with GatewayProcess(tmp_path_factory.mktemp("none"), host.address, auth_secret=SECRET, allowed_origins=site) as it:
        yield it


@pytest.fixture
def tab(new_page, site, gateway, ana, session):
    def open_tab(transport="websocket", token=ana, **options):
        fragment = {"port": gateway.url.rpartition(":")[2], "token": token, "transport": transport}
        return new_page(f"{site}/#{urlencode(fragment)}", **options)

    return open_tab


def shows(page, selector, *texts):
    """Waits for exactly these texts, white space included."""
    same = "([s, t]) => JSON.stringify([...document.querySelectorAll(s)].map(e => e.textContent)) == JSON.stringify(t)"
    page.wait_for_function(same, arg=[selector, texts], polling=20)


def say(page, text):
    shows(page, "#status", "live")
    page.fill("#text", text)
    page.press("#text", "Enter")


def test_two_tabs_show_one_reply_through_an_outage_a_reload_and_a_gateway_restart(tab, session, gateway):
    tabs = [tab("websocket", timezone_id="Asia/Kolkata"), tab("sse")]

    def write(text, *watching):
        reply.write(text)
        reply.flush()
        for page in watching:
            shows(page, ".assistant", reply.text)

    say(tabs[0], "tell me")
    shows(tabs[1], ".user", "tell me")
    assert session.events(kinds="message")[0].details["said_at"].endswith("+05:30")
    with session.run(lease=120) as run, run.stream() as reply:
        write("ab ", *tabs)
        for away, staying in (tabs, tabs[::-1]):
            before = reply.text
            away.context.set_offline(True)
            shows(away, "#status", "reconnecting")
            write("cd\n\n \ud83d", staying)
            write("\ude80 é", staying)
            shows(away, ".assistant", before)
            away.context.set_offline(False)
            shows(away, ".assistant", reply.text)
        tabs[0].reload()
        write(" ef", *tabs)

        for stop in (gateway.kill, gateway.stop):
            stop()
            write(" while it was down")
            gateway.start()
            write(" and after", *tabs)
    for page in tabs:
        shows(page, ".assistant:not(.streaming)", reply.text)
    assert session.messages() == [user("tell me"), {"role": "assistant", "content": reply.text}]

    session.rollback(2)
    session.complete()
    for page in tabs:
        shows(page, "#messages p", "tell me")
        shows(page, "#status", "ended")


def test_stop_in_either_tab_halts_the_agent_and_keeps_the_partial_text_and_markup_stays_text(tab, session):
    tabs, kept = [tab("websocket"), tab("sse")], []
    say(tabs[0], MARKUP)
    for page in tabs:
        with session.run() as run, pytest.raises(RunCancelledError), run.stream() as reply:
            kept.append(f"{MARKUP} {len(kept)}")
            reply.write(kept[-1])
            shows(page, ".streaming", kept[-1])
            page.click("#stop")
            eventually(lambda: run.cancelled)
            reply.write("too late")
        for each in tabs:
            shows(each, ".assistant.partial", *kept)
    for page in tabs:
        shows(page, ".user", MARKUP)
        assert page.evaluate("[window.ran, document.querySelectorAll('#messages p *').length]") == [None, 0]


def test_the_client_renews_its_token_and_a_plain_event_source_works(tab, session, gateway, tenant, ana):
    page = tab(token=token(tenant=tenant, user="bob"))
    shows(page, "#status", "the token is for another user")
    script = """async ([url, short, long]) => {
        const { connect } = await import(`${url}/v1/client.js`);
        window.tokens = [short];
        window.view = connect({ token: () => tokens.at(-1) }).session("chat").watch((view) => {
            if (view.status == "live" && tokens.length == 1) tokens.push(long);
            if (view.status == "reconnecting" && tokens.length > 1) window.renewed = true;
        });
        window.kinds = [];
        new EventSource(`${url}/v1/sessions/chat/stream?access_token=${long}`).onmessage =
            ({ data }) => kinds.push(JSON.parse(data).kind);
    }"""

    def began_in_time(ttl):
        page.evaluate(script, [gateway.url, token(tenant=tenant, user="ana", ttl=ttl), ana])
        page.wait_for_function("view.status == 'failed' || window.renewed")
        return page.evaluate("window.renewed")

    assert any(map(began_in_time, (1, 5, 30)))
    session.append(user("later"))
    page.wait_for_function("view.messages[0]?.text == 'later' && kinds.includes('message')")


def test_the_example_agent_asks_for_approval_and_answers(new_page, tmp_path):
    site = f"http://127.0.0.1:{(port := free_port())}"
    with hosting(tmp_path, ["session", "gateway"], allowed_origins=site) as host:
        command = [sys.executable, EXAMPLE / "agent.py", f"--at={host.address}", f"--port={port}", "--pace=0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as agent:
            try:
                page = new_page(f"{agent.stdout.readline().split()[1]}&port={host.http_url.rpartition(':')[2]}")
                say(page, "A refund, please")
                page.get_by_role("button", name="Allow").click()
                shows(page, ".assistant:not(.streaming)", "Order 7 is refunded. ")
                shows(page, "#approvals p")
            finally:
                agent.kill()
