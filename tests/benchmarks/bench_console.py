"""How long the console takes to open a session, from an empty tab to its newest message on the screen.

python tests/benchmarks/bench_console.py [EVENTS...]      # exits with 1 if 10,000 events take a second
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import lorelog

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "ci"))
from servers import free_port
from support.deployments import ServerProcess

TEXT = "Please look at the order again, and tell me when it will arrive. " * 5
ROUNDS = 5


def fill(session, events):
    for start in range(0, events, 500):
        roles = ["user", "assistant"] * 250
        session.extend([{"role": role, "content": TEXT} for role in roles[: events - start]])
        session.set("plan", TEXT)
    session.append({"role": "user", "content": "The last word."})


def open_once(browser, url):
    """Milliseconds by the page's own clock, until the timeline and until the plot."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url, wait_until="commit")
        conditions = (
            "document.querySelector('.timeline')?.textContent.includes('The last word.')",
            "document.querySelector('.chart path')",
        )
        return [page.wait_for_function(f"() => {each} && performance.now()").json_value() for each in conditions]


def main(sizes):
    http, medians = f"127.0.0.1:{free_port()}", {}
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(folder, "session", "gateway", http=http, log_level="warning") as server,
        lorelog.connect(server.address) as client,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for events in sizes:
            fill(client.session(f"s{events}"), events)
            rounds = [open_once(browser, f"http://{http}/#/session?id=s{events}") for _ in range(ROUNDS)]
            medians[events], plot = map(statistics.median, zip(*rounds, strict=True))
            print(f"{events:>9,} events: timeline {medians[events]:.0f} ms, plot {plot:.0f} ms (medians of {ROUNDS})")
    return int(medians.get(10_000, 0) >= 1000)


if __name__ == "__main__":
    sys.exit(main([*map(int, sys.argv[1:])] or [100, 10_000, 100_000]))
