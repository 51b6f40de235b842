"""A real Chromium, and real npm packages. A missing tool skips the test, except in CI."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def lacking(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="module")
def browser():
    """Playwright's `Browser`. Its event loop holds the thread, so a module that uses it can have no async tests."""
    path = next(filter(None, map(shutil.which, _BROWSERS)), None) or lacking("Chromium on PATH")
    try:
        from playwright.sync_api import expect, sync_playwright
    except ModuleNotFoundError:
        lacking("playwright, from the dev extra")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens an address as another device would. The test fails if a page throws."""
    contexts, thrown = [], []

    def open_page(url, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", thrown.append)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not thrown


def npm_folder(*packages):
    """A folder in the user's cache whose node_modules holds these, each given as NAME@VERSION."""
    if not (shutil.which("node") and shutil.which("npm")):
        lacking("node and npm on PATH")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "lorelog-tests" / f"npm-{hashlib.sha256(' '.join(packages).encode()).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "installed").open("a") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        if not os.fstat(mark.fileno()).st_size:
            quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--no-package-lock", "--ignore-scripts"]
            done = subprocess.run(["npm", "install", "--prefix", folder, *quiet, *packages], capture_output=True)
            if done.returncode:
                lacking(f"{' '.join(packages)}, which npm could not install: {done.stderr.decode()[-500:]}")
            mark.write("yes")
    return folder
