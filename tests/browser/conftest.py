"""Fixtures for tests that use the viewer's page in Chromium, as a user would.

They run the program named by LODESTREAM_BIN (default build/bin/lodestream) and the `chromium` on
PATH. All share one browser; each has a server of its own, since a server's tabs share their look.
"""

import os
import shutil
import subprocess
import sys

import pytest
from inputs import write_series, write_site
from places import BINARY, ROOT
from playwright.sync_api import expect, sync_playwright
from tab import PATIENCE_MS, Tab

sys.path.append(str(ROOT / "tests/cli"))  # for its web server
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="session")
def lodestream(tmp_path_factory):
    """Starts the program, with a user cache of its own."""
    assert BINARY.is_file(), f"{BINARY} is missing; run make"
    env = {**os.environ, "no_proxy": "*", "XDG_CACHE_HOME": tmp_path_factory.mktemp("cache")}
    return lambda *args, **options: subprocess.Popen([BINARY, *map(str, args)], env=env, **options)


@pytest.fixture(scope="session")
def site(lodestream, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    store = folder / "site.zarr"
    assert lodestream("build", write_site(folder / "site.las"), "-o", store).wait() == 0
    return store


@pytest.fixture(scope="session")
def series(tmp_path_factory):
    """The arguments that open it."""
    table = write_series(tmp_path_factory.mktemp("series") / "series.csv")
    return table, "--dim", "channel", "--point-size", "8"


@pytest.fixture
def serve(lodestream):
    """Starts `lodestream view`, unlit so that colours are exact, and gives its address."""
    servers = []

    def start(*args):
        options = ("--shading", "none", "--no-open")
        servers.append(lodestream("view", *args, *options, stdout=subprocess.PIPE, text=True))
        return servers[-1].stdout.readline().strip()

    yield start
    for server in servers:
        with server:
            server.terminate()


@pytest.fixture(scope="session")
def desktop(browser):
    return browser.new_context(viewport=Tab.SIZE, reduced_motion="reduce")


@pytest.fixture
def visit(browser, desktop):
    """Opens an address. The test fails if the page throws, or breaks its security policy."""
    tabs = []

    def open_tab(url, wait=True, **device):
        page = (
            browser.new_page(**{"viewport": Tab.SIZE, **device}) if device else desktop.new_page()
        )
        tabs.append(Tab(page))
        page.goto(url)
        return tabs[-1].rest() if wait else tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
    assert [fault for tab in tabs for fault in tab.faults] == []
