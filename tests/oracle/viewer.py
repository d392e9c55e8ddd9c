"""Luxar's own viewer, in headless Chromium, on a store served from loopback.

    python tests/oracle/viewer.py STORE OUT.png [--size W H] [--eye X Y Z --target X Y Z]

It needs the oracle's Python (see install.sh), and `chromium` on PATH or named by CHROMIUM.
"""

import argparse
import contextlib
import http.server
import importlib.util
import os
import shutil
import tempfile
import threading
import time
import zipfile
from pathlib import Path

from playwright.sync_api import sync_playwright

VIEWER = Path(importlib.util.find_spec("luxar").origin).parent / "_viewer_dist"

# True once the viewer has had nothing to load, refine or dissolve for three frames in a row.
SETTLED = """async () => {
  const debug = window.__luxarDebug;
  for (let frame = 0; frame < 3; ++frame) {
    if (!debug?.renderOnce || !debug.getPerf().isSettled) return false;
    if (frame == 0) debug.renderOnce();
    await new Promise(requestAnimationFrame);
  }
  return true;
}"""


@contextlib.contextmanager
def serving(store):
    """Yields the address of the viewer, with the folder `store` below it at /data/NAME."""
    prefix = f"/data/{store.name}"

    class Handler(http.server.SimpleHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def translate_path(self, path):
            self.directory = str(store if path.startswith(prefix) else VIEWER)
            return super().translate_path(path.removeprefix(prefix))

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Viewer:
    """A page that shows one store. `page` is Playwright's."""

    def __init__(self, page):
        self.page = page
        self.problems = []  # the console's warnings and errors
        self.seconds_to_settle = None  # from asking for the page to the first settled picture
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("console", self._note)

    def _note(self, message):
        missing_file = message.text.startswith("Failed to load resource")  # it probes for some
        if message.type in ("warning", "error") and not missing_file:
            self.problems.append(message.text)

    def settle(self, timeout=120):
        deadline = time.monotonic() + timeout
        while not self.page.evaluate(SETTLED):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the viewer has not settled: {self.problems}")
            self.page.wait_for_timeout(20)

    def camera(self):
        """`position`, `target`, `up`, `fov` (vertical, in degrees), `near` and `far`."""
        return self.page.evaluate("__luxarDebug.app.getCameraPose()")

    def set_camera(self, **pose):
        """Changes some of the entries of `camera()`, and waits."""
        self.page.evaluate("pose => __luxarDebug.app.setCameraPose(pose)", self.camera() | pose)
        self.settle()

    def set_dimension(self, index, value):
        self.page.evaluate("at => __luxarDebug.app.setDimensionValue(...at)", [index, value])
        self.page.evaluate("__luxarDebug.app.awaitDimensionUpdate()")
        self.settle()

    def state(self):
        """The viewer's own account of what it draws, with counts for each geometry."""
        return self.page.evaluate("JSON.parse(JSON.stringify(__luxarDebug.getState()))")

    def screenshot(self, path):
        """Writes the picture, without panels and overlays."""
        self.page.screenshot(
            path=path,
            style="body * { visibility: hidden !important; transition: none !important } "
            "canvas#app { visibility: visible !important }",
        )


@contextlib.contextmanager
def show(store, size=(960, 540), query="", timeout=120):
    """Yields a settled `Viewer` of a folder or zip file. `query` adds options, as "&lodFinest"."""
    store = Path(store).resolve()
    with contextlib.ExitStack() as stack:
        if store.suffix == ".zip":
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) / store.stem
            stack.enter_context(zipfile.ZipFile(store)).extractall(folder)
            store = folder
        address = stack.enter_context(serving(store))
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which(os.environ.get("CHROMIUM", "chromium")),
            args=[
                "--use-angle=swiftshader",
                "--enable-unsafe-swiftshader",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )
        stack.callback(browser.close)
        viewer = Viewer(browser.new_page(viewport={"width": size[0], "height": size[1]}))
        start = time.monotonic()
        # A fixed pixel ratio, or the viewer lowers its resolution when frames are slow.
        options = f"&debug&dpr=1&renderer=webgl&noOpfs{query}"
        viewer.page.goto(f"{address}/?src={address}/data/{store.name}{options}")
        viewer.settle(timeout)
        viewer.seconds_to_settle = time.monotonic() - start
        yield viewer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("picture")
    parser.add_argument("--size", type=int, nargs=2, default=(960, 540))
    parser.add_argument("--eye", type=float, nargs=3, dest="position")
    parser.add_argument("--target", type=float, nargs=3)
    parser.add_argument("--up", type=float, nargs=3)
    parser.add_argument("--fov", type=float)
    parser.add_argument("--query", default="")
    args = parser.parse_args()
    with show(args.store, args.size, args.query) as viewer:
        if pose := {k: v for k in ("position", "target", "up", "fov") if (v := getattr(args, k))}:
            viewer.set_camera(**pose)
        viewer.screenshot(args.picture)
        totals = {k: v for k, v in viewer.state().items() if k.startswith("total")}
        print(f"settled in {viewer.seconds_to_settle:.2f} s", viewer.camera(), totals, sep="\n")
        print(*viewer.problems, sep="\n")


if __name__ == "__main__":
    main()
