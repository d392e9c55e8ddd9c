"""Rows that time drawing, beside VTK.

VTK is credited with its best single frame, from the faster of its two point mappers, without
reading the picture back. Lodestream is charged the mean of whole frames read from a pipe.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bench import cameras
from bench.processes import ROOT, BenchError, Command, best_of, run
from bench.rendering import FINEST, Render, render
from bench.results import Result, at_least, at_most, millions
from bench.workspace import Workspace, peer_environment

FILM_BUDGET_MIB = 256
FILM_OVERHEAD_MIB = 200
FULL_DRAW_FRAMES = 60


@dataclass(frozen=True)
class Vtk:
    fps: float
    description: str
    picture: Path


@cache
def overview_path(work: Workspace) -> Path:
    """Has every point in view, and creeps so that no frame is a repeat of the last."""
    framing = cameras.frame(work.survey(work.points))
    return framing.write_path(work.scratch / "overview.json", [1.01, 1.02], FULL_DRAW_FRAMES)


def run_vtk(work: Workspace, script: str, source: Path, path: Path, more: Command) -> Any:
    """What a script of bench/peers reports, after drawing along `path` on llvmpipe."""
    folder = peer_environment("vtk")
    software_only = {
        "VTK_DEFAULT_OPENGL_WINDOW": "vtkEGLRenderWindow",
        "__EGL_VENDOR_LIBRARY_FILENAMES": str(folder / "share/glvnd/egl_vendor.d/50_mesa.json"),
        "LIBGL_ALWAYS_SOFTWARE": "1",
    }
    program: Command = [folder / "bin/python", ROOT / "bench/peers" / script, source]
    view: Command = ["--path", path, "--size", cameras.WIDTH, cameras.HEIGHT]
    return json.loads(run([*program, *view, "--frames", work.repeats, *more], software_only).stdout)


def beside_vtk(
    work: Workspace, script: str, source: Path, store: Path, path: Path, count: int, look: Command
) -> tuple[float, str]:
    """How many times as fast all `count` elements of `store` are drawn, and the figures."""
    options: Command = ["--path", path, "--frames", FULL_DRAW_FRAMES, *FINEST, *look]
    ours, theirs = work.scratch / "ours.png", work.scratch / "vtk.png"
    vtk = run_vtk(work, script, source, path, ["--picture", theirs])
    render(work, store, [*options, "--range", "0:1"], ours)
    _require_same_view(ours, theirs)
    films = [render(work, store, options) for _ in range(work.repeats)]
    fewest = min(frame["drawn"] for film in films for frame in film.report)
    if fewest != count:
        raise BenchError(f"a frame drew {fewest} of {count} elements")
    fps = max(film.steady_fps for film in films)
    figures = f"{fps:.1f} frames/s against {1 / vtk['seconds']:.2f} (VTK {vtk['version']})"
    return fps * vtk["seconds"], figures


@cache
def vtk_of(work: Workspace, point_size: int) -> Vtk:
    picture = work.scratch / f"vtk-{point_size}.png"
    options: Command = ["--point-size", point_size, "--picture", picture]
    result = run_vtk(work, "vtk_draw.py", work.survey(work.points), overview_path(work), options)
    fps = 1 / result["seconds"]
    device = result["device"].split()[0]
    return Vtk(fps, f"{fps:.2f} (VTK {result['version']}, {device})", picture)


def _require_same_view(ours: Path, theirs: Path) -> None:
    """Compares coverage by blocks, since the two need not round to pixels alike."""
    a, b = (np.asarray(Image.open(f).convert("L").reduce(8)) > 0 for f in (ours, theirs))
    overlap = int((a & b).sum()) / max(1, int((a | b).sum()))
    if overlap < 0.95:
        raise BenchError(f"Lodestream and VTK drew different views: they overlap by {overlap:.0%}")


def draw(work: Workspace) -> Iterator[Result]:
    """Every point, unshaded, at 1 and 4 pixels."""
    store = work.store(work.survey(work.points))
    view: Command = ["--path", overview_path(work), "--frames", FULL_DRAW_FRAMES]
    for point_size, ratio in (1, 30), (4, 15):
        vtk = vtk_of(work, point_size)
        options: Command = [*view, *FINEST, "--shading", "none", "--point-size", point_size]
        picture = work.scratch / "ours.png"
        render(work, store, [*options, "--range", "0:1"], picture)
        _require_same_view(picture, vtk.picture)

        films = [render(work, store, options) for _ in range(work.repeats)]
        fewest = min(frame["drawn"] for film in films for frame in film.report)
        if fewest != work.points:
            raise BenchError(f"a frame drew {fewest} of {work.points} points")
        fps = max(film.steady_fps for film in films)
        yield Result(
            f"Draw all of {millions(work.points)} points, {point_size} px",
            fps / vtk.fps,
            at_least(ratio, "x"),
            f"{fps:.1f} frames/s against {vtk.description}",
        )


def film(work: Workspace) -> Iterator[Result]:
    """An orbit of ten times the points, with the default look, inside a budget."""
    budget = ["--budget", f"{FILM_BUDGET_MIB}MiB"]
    counts = work.points, 10 * work.points
    small_store, large_store = (work.store(work.survey(count)) for count in counts)

    def orbits(store: Path) -> list[Render]:
        options: Command = ["--orbit", "--frames", work.frames, *budget]
        return [render(work, store, options) for _ in range(work.repeats)]

    small, large = orbits(small_store), orbits(large_store)
    small_fps, fps = (max(orbit.overall_fps for orbit in runs) for runs in (small, large))
    vtk = vtk_of(work, 1)
    title = f"Film {millions(counts[1])} points in {FILM_BUDGET_MIB} MiB"
    yield Result(
        f"{title}, against VTK on {millions(counts[0])}",
        fps / vtk.fps,
        at_least(20, "x"),
        f"{fps:.1f} frames/s against {vtk.description}",
    )
    picture = work.scratch / "first.png"
    first = best_of(work.repeats, lambda: render(work, large_store, budget, picture).process)
    yield Result(f"{title}, first picture", first.seconds, at_most(0.5, " s"), "start to PNG")
    yield Result(
        f"{title}, frame time over {millions(counts[0])}",
        small_fps / fps,
        at_most(1.3, "x"),
        f"{1000 / fps:.1f} ms against {1000 / small_fps:.1f} ms",
    )
    yield Result(
        f"{title}, peak RSS",
        max(orbit.process.peak_mib for orbit in large),
        at_most(FILM_BUDGET_MIB + FILM_OVERHEAD_MIB, " MiB"),
        f"{large[0].unsettled} of {work.frames} frames budget-limited",
    )
