"""The console, in Chromium."""

import re
import subprocess
import sys
from urllib.parse import urlencode

from playwright.sync_api import expect

from lorelog import Statement
from support.conversations import assistant, user
from support.live import calling, http_client, ok
from support.tokens import token

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script> <b>&amp;</b>'


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def panel(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_it_asks_for_a_token_until_it_has_a_good_one(console, tenant):
    page = console(given=token(tenant=tenant, ttl=-1))
    expect(page.get_by_role("alert")).to_contain_text("expired")
    page.get_by_label("Token", exact=True).fill(token(tenant=tenant))
    press(page, "Sign in")
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    page.evaluate("location.hash = '#/session?id=none'")
    expect(page.get_by_role("alert")).to_contain_text("Not found")
    press(page, "Sign out")
    expect(page.get_by_label("Token", exact=True)).to_be_visible()


def test_the_overview_leads_from_the_worst_session_to_its_turn(console, agent):
    for number in range(11):
        session = agent.session(f"fine-{number}", agent="sales")
        session.extend([user("Hello."), assistant("Hello. How can I help?")])
        session.complete(wait=True)
    stuck = agent.session("stuck", agent="support")
    stuck.append(user("Where is order 7?"))
    stuck.extend([calling("track"), {"role": "tool", "tool_call_id": "c1", "content": "unknown"}] * 4)
    stuck.complete(wait=True)

    page = console()
    expect(page.locator("tbody tr")).to_have_count(10)
    expect(page.locator(".chart .dot")).to_have_count(12)
    expect(page.locator("tbody tr").first).to_contain_text("stuck")
    page.get_by_label("Agent", exact=True).select_option("support")
    expect(page.locator(".chart .dot")).to_have_count(1)
    page.get_by_role("link", name="Loops").click()
    expect(page.locator(".entry.focused.flagged")).to_contain_text("track")
    expect(page.locator(".entry.focused")).to_be_in_viewport()

    page.get_by_role("link", name="Sessions", exact=True).click()
    page.get_by_label("Id starts with").fill("fine-1")
    press(page, "Filter")
    expect(page.locator("tbody a.name")).to_have_text(["fine-10", "fine-1"])


def test_a_session_is_followed_live_and_replayed(console, agent):
    session = agent.session("trip", user="ana", remember=False)
    first = session.append(user("one"))
    session.set("plan", "by train")
    session.set("card", "4111", private=True)
    kept = session.head()
    session.append(user("two"))
    session.set("plan", "by plane")
    session.fork(at=first, name="other")
    page = console("session?id=trip")
    expect(panel(page, "State")).to_contain_text("by plane")
    expect(page.get_by_text("Live", exact=True)).to_be_visible()

    with session.run() as run, run.stream() as reply:
        reply.write("thr")
        expect(page.locator(".streaming .said")).to_have_text("thr")
        reply.write("ee")
    expect(page.locator(".entry:not(.streaming) .said")).to_have_text(["one", "two", "three"])
    session.rollback(kept)
    expect(page.locator(".undone .said")).to_have_text(["two", "three"])
    expect(panel(page, "State")).to_contain_text("by train")

    page.get_by_role("slider").fill(str(kept + 2))
    expect(page.locator(".entry:not(.undone) .said")).to_have_text(["one", "two"])
    expect(panel(page, "State")).to_contain_text("by plane")
    page.get_by_role("slider").press("ArrowLeft")
    expect(panel(page, "State")).to_contain_text("by train")
    expect(panel(page, "Size")).to_contain_text("State 10 B")
    assert "4111" not in page.content()

    session.complete()
    expect(page.locator(".overall")).to_be_visible()
    panel(page, "Forks").get_by_role("link", name="other").click()
    expect(page.locator("h1")).to_have_text("trip~other")
    expect(page.locator(".said")).to_have_text(["one"])


def test_a_long_session_is_shown_a_window_at_a_time(console, agent):
    session = agent.session("long")
    session.extend([user(f"line {number}") for number in range(2, 1001)])
    page = console("session?id=long")
    expect(page.get_by_text("line 1000", exact=True)).to_be_in_viewport()
    expect(page.locator(".entry")).to_have_count(80)
    press(page, "Show earlier events")
    expect(page.locator(".said")).to_have_text([f"line {number}" for number in range(841, 1001)])
    page.evaluate("location.hash = '#/session?id=long&seq=500'")
    expect(page.get_by_text("line 500", exact=True)).to_be_in_viewport()
    press(page, "Show later events")
    expect(page.locator(".said")).to_have_text([f"line {number}" for number in range(451, 611)])


def test_lists_grow_a_page_at_a_time(console, agent):
    for number in range(51):
        agent.session(f"chat-{number}")
    agent.remember_all([Statement(f"Rule {number}.", convention=True) for number in range(51)], user="ana")
    for place, rows in (("sessions", "tbody tr"), ("memory?user=ana", "button.memory")):
        page = console(place)
        expect(page.locator(rows)).to_have_count(50)
        press(page, "Show more")
        expect(page.locator(rows)).to_have_count(51)
        expect(page.get_by_role("button", name="Show more")).to_be_hidden()


def test_sizes_follow_rollbacks_and_leave_out_private_slots(host, agent, tenant):
    session = agent.session("trip")
    kept = session.set("plan", "x" * 8)
    session.set("card", "x" * 500, private=True)
    session.set("plan", "x" * 98)
    session.append(user("hello"))
    session.rollback(kept)
    with http_client(host.http_url, token(tenant=tenant)) as http:
        points = ok(http.get("/v1/sessions/trip/sizes"))["points"]
    assert [point["state"] for point in points] == [0, 10, 10, 100, 100, 10]
    assert points[-1]["messages"] == len('{"role":"user","content":"hello"}')


def test_a_convention_is_shown_with_its_heading(console, agent):
    agent.session("trip", user="ana")
    agent.remember("Push to main", user="ana", convention=True, heading="Never")
    page = console("memory")
    page.get_by_role("link", name="ana", exact=True).click()
    expect(page.locator(".memory .text")).to_have_text("Never: Push to main")


def test_a_memory_is_found_traced_to_its_turn_and_mended(console, agent):
    for name, text in {"march": "I live in Vienna. My sister Mira lives in Lisbon.", "may": "I moved to Graz."}.items():
        session = agent.session(name, user="ana")
        session.append(user(text))
        session.complete(wait=True, timeout=120)

    page = console("memory")
    page.get_by_role("link", name="ana", exact=True).click()
    page.locator(".graph").get_by_role("link", name="Lisbon").press("Enter")
    expect(page.locator(".memory")).to_have_text([re.compile("Mira")])
    page.keyboard.press("/")
    page.keyboard.type("Graz\n")
    expect(page.locator(".memory").first.locator(".reasons")).to_contain_text("Keyword +")
    expect(page.locator(".history li")).to_have_text([re.compile("Vienna"), re.compile("Graz.*Current")])
    page.get_by_role("link", name="may, event 2").click()
    expect(page.locator(".entry.focused")).to_contain_text("I moved to Graz.")
    page.go_back()

    def current():
        return [each for each in agent.memories(user="ana") if "Mira" not in each.text]

    press(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    assert [each.pinned for each in current()] == [True]
    press(page, "Correct")
    page.get_by_label("Text", exact=True).fill("Ana lives in Linz.")
    press(page, "Save")
    expect(page.locator(".statement")).to_have_text("Ana lives in Linz.")
    assert [each.text for each in current()] == ["Ana lives in Linz."]
    expect(page.get_by_role("dialog")).to_have_count(0)
    press(page, "Forget")
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert "Linz" not in str(agent.memories(user="ana", history=True))


def test_what_a_token_does_not_allow_is_refused_in_words(console, agent, tenant):
    agent.remember("Ana keeps bees.", user="ana")
    page = console("memory", token(tenant=tenant, user="ana", verbs=["recall"]))
    press(page, "Forget")
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("lacks the verb")
    assert agent.memories(user="ana")


def test_users_text_stays_text_on_every_page(console, agent):
    name = f"a/b?c#d&{MARKUP}"
    session = agent.session(name, user=name, agent=MARKUP)
    session.extend([user(MARKUP), calling(MARKUP), {"role": "tool", "tool_call_id": "c1", "content": MARKUP}])
    session.set(MARKUP, MARKUP)
    session.complete(wait=True, timeout=120)
    agent.remember(MARKUP, user=name)

    page = console()
    page.locator("tbody a.name").first.click()
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator(".said")).to_have_text(MARKUP)
    expect(page.locator("main img, main script")).to_have_count(0)
    page.get_by_role("link", name="This user's memory").click()
    expect(page.locator(".statement")).to_have_text(MARKUP)
    expect(page.locator("main img, main script")).to_have_count(0)
    assert page.evaluate("window.ran") is None


def test_every_page_shows_imported_transcripts(console, host, agent, tenant, datasets, tmp_path):
    runs = tmp_path / "runs.jsonl"
    runs.write_text("".join((datasets / "tau_airline.jsonl").read_text().splitlines(keepends=True)[:15]))
    target = ["--user", "mia", "--at", host.address, "--token", token(tenant=tenant)]
    subprocess.run([sys.executable, "-m", "lorelog_app", "import", runs, datasets / "claude_code", *target], check=True)
    sessions = agent.sessions(user="mia")
    worst = min(sessions, key=lambda session: session.score)

    page = console()
    expect(page.locator(".chart .dot")).to_have_count(len(sessions))
    page.locator("tbody a.chip").first.click()
    expect(page.locator("h1")).to_have_text(worst.id)
    expect(page.locator(".entry.focused.flagged")).to_be_in_viewport()

    coding = max((each for each in sessions if each.agent == "claude-code"), key=lambda each: each.head)
    page.goto(f"{host.http_url}/#/session?{urlencode({'id': coding.id})}")
    expect(page.locator("h1")).to_have_text(coding.id)
    expect(page.locator(".entry").last).to_contain_text("Compacted into")

    page.goto(f"{host.http_url}/#/memory?user=mia&q=change+a+flight")
    expect(page.locator(".reasons").first).to_be_visible()
    expect(page.locator(".graph .entity").first).to_be_visible()
    page.locator("figcaption a").first.click()
    expect(page.locator(".entry.focused")).to_be_in_viewport()
