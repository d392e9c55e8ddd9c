"""The Python package beside the command line, on the same points."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import laspy
import numpy as np

from bench.processes import ROOT, best_of, discard, run
from bench.results import Result, at_most, millions, reported
from bench.workspace import LODESTREAM, Workspace, cached_input, remove

WITHIN = at_most(1.1, "x")


def _as_array(survey: Path, array: Path) -> None:
    las = laspy.read(survey)
    columns = [(las.xyz[:, axis] - las.header.mins[axis]).astype("f4") for axis in range(3)]
    columns += [(las[channel] >> 8).astype("u1") for channel in ("red", "green", "blue")]
    np.save(array, np.rec.fromarrays(columns, names="x,y,z,red,green,blue"))


def python_api(space: Workspace) -> Iterator[Result]:
    """Python's time is that of the call, with the package imported and the arrays in memory."""
    survey = space.survey(space.points)
    array = cached_input(f"{survey.stem}.npy", lambda path: _as_array(survey, path))
    output = space.scratch / "from-arrays.zarr"

    def in_python(*words: str | int | Path) -> float:
        def attempt() -> float:
            remove(output)
            os.sync()
            worker = [sys.executable, ROOT / "bench/python_worker.py", *words]
            return float(run(worker, {"PYTHONPATH": str(ROOT / "build/python")}).stdout)

        return min(attempt() for _ in range(space.repeats))

    def drawn(*words: str | int) -> float:
        command = [LODESTREAM, "render", space.store(array), "-o", "-", *words]
        return best_of(space.repeats, lambda: run(command, read_output=discard)).seconds

    def compared(work: str, ours: float, theirs: float) -> Result:
        return Result(work, ours / theirs, WITHIN, f"{ours:.3f} s against {theirs:.3f} s")

    points = f"{millions(space.points)} points"
    built = space.build(array).seconds
    store = space.store(array)
    yield compared(f"Python: build {points} from arrays", in_python("build", array, output), built)
    yield compared(
        f"Python: {space.frames} frames of {points} as arrays",
        in_python("frames", store, space.frames),
        drawn("--orbit", "--frames", space.frames),
    )
    first = in_python("draw", store, "1920x1080")
    yield compared("Python: the first picture as an array", first, drawn())
    yield Result("Python: that picture again", 1000 * in_python("again", store, 1), reported(" ms"))
