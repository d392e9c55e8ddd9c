"""The row that times the GPU renderer: on lavapipe beside its peers, or on hardware alone."""

import json
from collections.abc import Iterator
from pathlib import Path

from bench import drawing, splats
from bench.processes import Command
from bench.rendering import FINEST, render
from bench.results import Result, Target, at_least, millions
from bench.workspace import GENERATOR, Workspace

FRAMES = 8


def _seconds(work: Workspace, store: Path, options: Command) -> tuple[float, str]:
    """Of a whole frame read from a pipe, and the device."""
    films = [render(work, store, [*options, "--device", "gpu"]) for _ in range(work.repeats)]
    for film in films:
        film.require_settled()
    # A frame arrives once the next has been started, so the last two come close together.
    seconds = min((f.arrivals[-2] - f.arrivals[0]) / (len(f.arrivals) - 2) for f in films)
    return seconds, json.loads((work.scratch / "report.json").read_text())["device"]


def _result(title: str, ours: tuple[float, str], theirs: float, peer: str) -> Result:
    seconds, device = ours
    figures = f"{1000 * seconds:.1f} ms a frame ({device}) against {theirs:.2f} s ({peer})"
    target = at_least(1, "x") if "llvmpipe" in device else Target(None, "x", higher_is_better=True)
    return Result(title, theirs / seconds, target, figures)


def draw(work: Workspace) -> Iterator[Result]:
    """Every point and every splat on the GPU, or on lavapipe, beside VTK and splat-transform."""
    view: Command = ["--path", drawing.overview_path(work), "--frames", FRAMES, *FINEST]
    look: Command = ["--shading", "none", "--point-size", 4]
    ours = _seconds(work, work.store(work.survey(work.points)), [*view, *look])
    title = f"GPU, all of {millions(work.points)} points, 4 px"
    yield _result(title, ours, 1 / drawing.vtk_of(work, 4).fps, "VTK on llvmpipe")

    title = f"GPU, all of {millions(work.points // 10)} splats"
    if not GENERATOR.is_file():
        yield Result(title, None, at_least(1, "x"), splats.NO_GENERATOR)
        return
    poses, theirs, _ = splats.peer_drawing(work)
    view = splats.our_view(work, poses[0], poses[-1], FRAMES)
    ours = _seconds(work, work.store(splats.scene_of(work)), view)
    yield _result(title, ours, theirs, f"{splats.PEER} on lavapipe")
