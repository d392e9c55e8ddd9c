import atexit
import contextlib
import html
import os
import sys
import time
from typing import Self

from . import _core, _jobs


class Viewer:
    """The interactive viewer, from `Scene.view`. It runs until it is closed or Python ends.

    As the last value of a notebook's cell, it shows inline. Its `url` holds a secret token, and
    works only on this machine or through an SSH tunnel.
    """

    def __init__(
        self, scene: _core.Scene, request: _core.Request, height: int, open_browser: bool | None
    ) -> None:
        inline = _jobs.in_notebook()
        self.height = height
        """Of the frame in a notebook, in pixels."""
        self._watcher: _core.Job[None] = _core.Job()
        self._server = _core.Viewer(scene, request, inline, self._watcher)
        self.url: str = self._server.url()
        """The address of the page."""
        self._in_browser = False
        _running[self] = None
        try:
            with _jobs.Progress(None) as bars:
                while not self._server.wait_until_open(_jobs.STEP):
                    bars.follow(self._watcher)
                bars.follow(self._watcher)
        except BaseException:
            self.close()
            raise
        has_screen = any(name in os.environ for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
        if open_browser or (open_browser is None and not inline):
            self._in_browser = has_screen and self._server.open_browser()
            if not self._in_browser:
                port = self.url.split(":")[2].partition("/")[0]
                tunnel = f"ssh -L {port}:127.0.0.1:{port} HOST"
                print(
                    f"Open {self.url}\nFrom another machine, first run: {tunnel}", file=sys.stderr
                )

    @property
    def closed(self) -> bool:
        return self not in _running

    def close(self) -> None:
        """Stops the server, and frees its memory."""
        if not self.closed:
            del _running[self]
            self._server.close()

    def wait(self) -> None:
        """Keeps a script running until Ctrl-C, and then closes the viewer."""
        print("Ctrl-C stops the viewer", file=sys.stderr)
        with self, _jobs.Progress(False) as bars, contextlib.suppress(KeyboardInterrupt):
            while not self.closed:
                time.sleep(0.2)
                bars.follow(self._watcher)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<lodestream.Viewer {'(closed)' if self.closed else self.url}>"

    def _repr_html_(self) -> str | None:
        if self.closed:
            return None
        return (
            f'<iframe src="{html.escape(self.url)}" title="Lodestream" referrerpolicy="no-referrer"'
            f' allow="fullscreen; clipboard-write"'
            f' style="width: 100%; height: {int(self.height)}px; border: 0"></iframe>'
        )


# A page needs its server even if nothing in Python refers to it any more.
_running: dict[Viewer, None] = {}
# Their threads are not in a forked child, which must neither close nor free them.
_inherited: list[Viewer] = []


def _disown_all() -> None:
    _inherited.extend(_running)
    _running.clear()


@atexit.register
def _close_all() -> None:
    """A script that has opened a browser tab waits for its user."""
    waits = not (hasattr(sys, "ps1") or hasattr(sys, "last_exc") or "IPython" in sys.modules)
    for viewer in list(_running):
        if waits and viewer._in_browser:
            waits = False
            viewer.wait()
        viewer.close()


os.register_at_fork(after_in_child=_disown_all)
