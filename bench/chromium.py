"""A tab of headless Chromium, driven through its DevTools pipe.

Playwright has every WebSocket message copied to itself, which takes a good part of a core.
"""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from bench.processes import BenchError

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-sync",
    "--disable-quic",
    "--remote-debugging-pipe",
)


class Tab:
    def __init__(self, commands: IO[bytes], answers: IO[bytes]) -> None:
        self._commands, self._answers = commands, answers
        self._ids = itertools.count(1)
        self._session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)

    def call(self, method: str, **params: object) -> Any:
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._commands.write(json.dumps(request).encode() + b"\0")
        self._commands.flush()
        while (answer := self._read()).get("id") != request["id"]:
            pass
        if fault := answer.get("error") or answer["result"].get("exceptionDetails"):
            raise BenchError(f"{method}: {fault}")
        return answer["result"]

    def evaluate(self, expression: str) -> Any:
        options = {"expression": expression, "awaitPromise": True, "returnByValue": True}
        return self.call("Runtime.evaluate", **options)["result"].get("value")

    def _read(self) -> Any:
        message = bytearray()
        while (byte := self._answers.read(1)) != b"\0":
            if not byte:
                raise BenchError("Chromium ended early")
            message += byte
        return json.loads(message)


@contextlib.contextmanager
def open_tab(width: int, height: int) -> Iterator[Tab]:
    chromium = shutil.which("chromium")
    if not chromium:
        raise BenchError("no chromium on PATH")
    # Chromium reads descriptor 3 and writes 4, and as root starts only without its sandbox.
    piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", chromium, *FLAGS]
    piped += ["--no-sandbox"] if os.geteuid() == 0 else []
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        subprocess.Popen(
            [*piped, f"--user-data-dir={profile}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as browser,
    ):
        try:
            assert browser.stdin
            assert browser.stdout
            tab = Tab(browser.stdin, browser.stdout)
            size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            tab.call("Emulation.setDeviceMetricsOverride", **size)
            tab.call("Page.enable")
            yield tab
        finally:
            browser.terminate()
