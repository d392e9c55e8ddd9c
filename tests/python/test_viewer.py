import http.server
import io
import os
import shutil
import signal
import subprocess
import sys
import threading
import types
import urllib.error
import urllib.request
from pathlib import Path

import lodestream as ls
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from samples import cloud

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture
def scene():
    return ls.build(cloud(), "a.zarr")


@pytest.fixture
def notebook(monkeypatch):
    shell = types.SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))


def test_outside_a_notebook_the_page_cannot_be_framed_and_ends_with_its_viewer(scene):
    with scene.view(open_browser=False) as viewer, DIRECT.open(viewer.url) as page:
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert viewer.closed
    with pytest.raises(urllib.error.URLError):
        DIRECT.open(viewer.url)
    with pytest.raises(ValueError, match="no dimension"):
        scene.view(slice={"time": 1})


def test_in_a_notebook_the_token_and_the_origin_are_still_needed(scene, notebook):
    with scene.view() as viewer:
        foreign = urllib.request.Request(viewer.url, headers={"Origin": "http://localhost:8888"})
        for request in (viewer.url.rsplit("/", 2)[0], foreign):
            with pytest.raises(urllib.error.HTTPError, match="403") as refusal:
                DIRECT.open(request)
            refusal.value.close()


def test_a_notebook_on_another_origin_shows_the_viewer_inline(scene, notebook):
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, scene.view(color="#ff0000", height=400) as viewer, sync_playwright() as playwright:
        Path("index.html").write_text(viewer._repr_html_())
        page = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu"]
        ).new_page()
        page.goto(f"http://localhost:{server.server_port}/")
        for _ in range(600):
            picture = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
            red = ((picture[..., 0] > 100) & (picture[..., 1:] < 40).all(axis=2)).sum()
            if red > 100:
                break
            page.wait_for_timeout(100)
        assert red > 100
        server.shutdown()


def test_a_script_that_opens_a_tab_waits_for_ctrl_c(scene, tmp_path):
    opener = tmp_path / "xdg-open"
    opener.write_text("#!/bin/sh\n")
    opener.chmod(0o755)
    script = "import lodestream; print(lodestream.open('a.zarr').view().url, flush=True)"
    env = os.environ | {"PATH": str(tmp_path), "BROWSER": "any"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) as process:
        try:
            assert process.stderr.readline() == "Ctrl-C stops the viewer\n"
            DIRECT.open(process.stdout.readline()).close()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
