"""Runs `lodestream render` and takes its frames and its report."""

import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.cameras import HEIGHT, WIDTH
from bench.processes import BenchError, Command, Run, run
from bench.workspace import LODESTREAM, Workspace

Picture = NDArray[np.uint8]

# Every point, with room for all of them.
FINEST = ["--level", "finest", "--budget", "1024GiB"]


@dataclass(frozen=True)
class Render:
    process: Run
    report: list[dict[str, Any]]  # a row per frame
    arrivals: list[float]  # when the last byte of each raw frame was read

    @property
    def steady_fps(self) -> float:
        """Without the start and the first frame, which loads the points."""
        return (len(self.arrivals) - 1) / (self.arrivals[-1] - self.arrivals[0])

    @property
    def overall_fps(self) -> float:
        return len(self.arrivals) / self.process.seconds

    @property
    def unsettled(self) -> int:
        return sum(frame["state"] != "settled" for frame in self.report)

    def require_settled(self) -> None:
        if self.unsettled:
            raise BenchError(f"{self.unsettled} frames at the finest level were not settled")


def _fill(descriptor: int, picture: Picture) -> bool:
    rest = picture.data.cast("B")
    while rest and (size := os.readv(descriptor, [rest])):
        rest = rest[size:]
    return not rest


def render(
    work: Workspace,
    store: Path,
    options: Command,
    output: Path | str = "-",
    on_frame: Callable[[Picture], None] | None = None,
) -> Render:
    """Raw frames go to `on_frame`, each time in the same array."""
    arrivals = []
    picture = np.ones((HEIGHT, WIDTH, 3), np.uint8)

    def read_frames(descriptor: int) -> None:
        while _fill(descriptor, picture):
            arrivals.append(time.perf_counter())
            if on_frame:
                on_frame(picture)

    if "--device" not in options:
        options = [*options, "--device", "cpu"]
    report_file = work.scratch / "report.json"
    outputs: Command = ["-o", output, "--report", report_file, "--overwrite"]
    process = run(
        [LODESTREAM, "render", store, "--size", f"{WIDTH}x{HEIGHT}", *options, *outputs],
        read_output=read_frames,
    )
    report = json.loads(report_file.read_text())["frames"]
    if output == "-" and len(arrivals) != len(report):
        raise BenchError(f"{len(arrivals)} frames arrived, but the report has {len(report)}")
    return Render(process, report, arrivals)
