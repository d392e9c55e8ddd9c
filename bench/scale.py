"""A hundred times the points, fed as generated batches, beside ten times.

As a program, `scale.py COUNT STORE` builds them, and prints the seconds spent in making them up.
"""

import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.processes import ROOT, Command, best_of, run
from bench.rendering import render
from bench.results import Result, at_most, millions, reported
from bench.workspace import Workspace, remove, size_on_disk

BATCH = 1_000_000
MEMORY_MIB = 1024
BUDGET_MIB = 512


class Hills:
    """Square tiles of the same scattered points, on a surface that does not repeat with them."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.seconds = 0.0

    def __iter__(self) -> Iterator[NDArray[np.float32]]:
        tiles = math.ceil(self.count / BATCH)
        side = math.ceil(math.sqrt(tiles))
        u, v = np.random.default_rng(1).random((2, BATCH), np.float32)
        xyz = np.empty((3, BATCH), np.float32)
        for tile in range(tiles):
            start = time.perf_counter()
            x, y = (u + tile % side) / side, (v + tile // side) / side
            z = 0.05 * np.sin(9 * x) * np.cos(7 * y) + 0.004 * np.sin(131 * x + 3 * np.sin(97 * y))
            np.multiply([x, y, z], 1000, out=xyz)
            self.seconds += time.perf_counter() - start
            yield xyz.T[: self.count - tile * BATCH]


def _measure(work: Workspace, count: int) -> Iterator[Result]:
    store = work.scratch / "hills.zarr"
    builder: Command = [sys.executable, "-m", "bench.scale", count, store]
    built = run(builder, {"PYTHONPATH": f"{ROOT / 'build/python'}:{ROOT}"})
    title = f"{millions(count)} points"
    files = sum(path.is_file() for path in store.rglob("*"))
    figures = f"{files} files, {size_on_disk(store) / count:.1f} B a point"
    yield Result(f"Build {title}", built.seconds - float(built.stdout), reported(" s"), figures)
    yield Result(f"Build {title}, peak RSS", built.peak_mib, at_most(MEMORY_MIB + 100, " MiB"))

    budget, picture = ["--budget", f"{BUDGET_MIB}MiB"], work.scratch / "hills.png"
    first = best_of(work.repeats, lambda: render(work, store, budget, picture).process)
    yield Result(f"Film {title}, first picture", first.seconds, at_most(0.5, " s"))
    orbit = render(work, store, [*budget, "--orbit", "--frames", work.frames])
    yield Result(f"Film {title}", orbit.overall_fps, reported(" frames/s"))
    peak = orbit.process.peak_mib
    yield Result(f"Film {title}, peak RSS", peak, at_most(BUDGET_MIB + 200, " MiB"))
    remove(store)


def scale(work: Workspace) -> Iterator[Result]:
    """Builds and films a billion points from Python, which takes 20 GB of disk for a while."""
    small, large = (list(_measure(work, times * work.points)) for times in (10, 100))
    yield from small + large
    if small[0].value and large[0].value:
        title = f"{large[0].work}, time over a tenth"
        yield Result(title, large[0].value / small[0].value, at_most(12, "x"))


if __name__ == "__main__":
    import lodestream

    hills = Hills(int(sys.argv[1]))
    lodestream.build(iter(hills), Path(sys.argv[2]), memory=f"{MEMORY_MIB}MiB")
    print(hills.seconds)
