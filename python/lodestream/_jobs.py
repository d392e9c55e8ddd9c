"""Waits for the engine's work, which runs on threads of its own and without the GIL."""

from __future__ import annotations

import atexit
import sys
import time
import warnings
from collections.abc import Generator
from typing import Any, Self

from . import _core
from ._errors import warn

STEP = 0.05  # seconds between looks at Ctrl-C and at progress


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Progress:
    """A bar for each stage in turn.

    With `shown` None, it shows in terminals and notebooks once the work has taken half a second.
    """

    def __init__(self, shown: bool | None) -> None:
        watched = in_notebook() or (sys.stderr is not None and sys.stderr.isatty())
        self._shown = watched if shown is None else shown
        self._from = time.monotonic() + (0.5 if shown is None else 0)
        self._stage = ""
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None

    def show(self, stage: str, done: int, total: int | None) -> None:
        """`total` is None where only the end will tell."""
        if not self._shown or not stage or total in (0, 1) or time.monotonic() < self._from:
            return
        if self._bar is None or stage != self._stage:
            self.close()
            with warnings.catch_warnings(action="ignore"):  # of notebooks without widgets
                from tqdm.auto import tqdm  # type: ignore[import-untyped]

            self._stage = stage
            self._bar = tqdm(
                desc=stage,
                total=total,
                initial=done,
                unit="",
                unit_scale=total is None or total > 99_999,
                leave=False,
            )
        self._bar.total = total
        self._bar.update(done - self._bar.n)

    def follow(self, job: _core.Job[Any]) -> None:
        """Shows how far `job` is, and passes on its warnings."""
        stage, done, total, news = job.news()
        self.show(stage, done, total)
        for message in news:
            warn(message)


def take[T](job: _core.Job[T], progress: Progress) -> tuple[bool, T]:
    while not job.wait(STEP):
        progress.follow(job)
    progress.follow(job)
    return job.take()


def run[T](job: _core.Job[T], progress: bool | None) -> T:
    """The result of `job`. Any exception, as from Ctrl-C, stops it and has it clean up first."""
    try:
        with Progress(progress) as bars:
            return take(job, bars)[1]
    finally:
        job.stop()


def stream[T](job: _core.Job[T], progress: bool | None) -> Generator[T, None, None]:
    """What `job` hands over on its way. Closing the generator stops it."""
    atexit.register(stop := job.stop)  # the generator may outlive the interpreter
    try:
        with Progress(progress) as bars:
            while not (taken := take(job, bars))[0]:
                yield taken[1]
    finally:
        atexit.unregister(stop)
        job.stop()
