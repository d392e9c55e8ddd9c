"""Rows for lines: bundles of smooth fibres, random walks, separate segments and lone threads.

VTK is credited with its best single frame of aliased lines, without reading the picture back.
Lodestream is charged the mean of whole frames read from a pipe, and anti-aliases.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import cameras
from bench.drawing import FULL_DRAW_FRAMES, beside_vtk
from bench.pictures import ZOOM, Subject, judge
from bench.processes import Command
from bench.results import Result, at_least, at_most, millions
from bench.workspace import LODESTREAM, Workspace

SHAPES = ("bundles", "walks", "separate", "threads")
STEPS = 100  # segments in a fibre or a walk
THREADS = 50
# All shapes lie about in the box from -1 to 1 in x and y, and from -0.3 to 0.3 in z.
EXTENT = np.array([1, 1, 0.3])
FRAMING = cameras.Framing(np.zeros(3), 3.6)

Lines = NDArray[np.float64]  # by line, vertex and axis


@dataclass(frozen=True)
class Scene:
    ply: Path
    arrays: Path  # the same, for VTK
    count: int


def _bundles(rng: np.random.Generator, segments: int) -> Lines:
    """Cubic curves whose control points scatter round those of forty bundles."""
    centres = rng.uniform(-1, 1, (40, 4, 3)) * EXTENT
    count = segments // STEPS
    controls = centres[np.arange(count) % len(centres)] + rng.normal(0, 0.015, (count, 4, 3))
    t = np.linspace(0, 1, STEPS + 1)
    weights = np.stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3], axis=1)
    return np.asarray(weights @ controls)


def _walks(rng: np.random.Generator, segments: int, steps: int = STEPS) -> Lines:
    starts = rng.uniform(-1, 1, (segments // steps, 1, 3)) * EXTENT
    return np.asarray(starts + rng.normal(0, 0.003, (len(starts), steps + 1, 3)).cumsum(axis=1))


def _threads(rng: np.random.Generator, segments: int) -> Lines:
    """A few long, finely sampled curves, with the background showing between them."""
    turns = np.linspace(0, 1, segments // THREADS + 1)[:, None, None] * rng.uniform(2, 30, (4, 3))
    waves = (np.sin(turns + rng.uniform(0, 7, (4, 3))).mean(axis=1) for _ in range(THREADS))
    return np.asarray(np.stack(list(waves)) * EXTENT * 1.3)


def _separate(rng: np.random.Generator, segments: int) -> Lines:
    return _walks(rng, segments, steps=1)


def _segments(work: Workspace) -> int:
    return max(work.points // 5 // STEPS, 1) * STEPS


@cache
def scene_of(work: Workspace, shape: str) -> Scene:
    rng = np.random.default_rng(work.seed)
    makers = {"bundles": _bundles, "walks": _walks, "separate": _separate, "threads": _threads}
    lines = makers[shape](rng, _segments(work))
    count, length, _ = lines.shape
    points = lines.reshape(-1, 3).astype(np.float32)
    # Colours follow the place, and differ somewhat from line to line.
    shades = 150 + 70 * np.sin(3 * lines / EXTENT) + rng.uniform(-35, 35, (count, 1, 3))
    colors = shades.reshape(-1, 3).astype(np.uint8)
    starts = np.arange(count * length, dtype=np.int32).reshape(count, length)[:, :-1].ravel()
    edges = np.column_stack([starts, starts + 1])

    stem = work.scratch / f"{shape}-{len(edges)}"
    scene = Scene(stem.with_suffix(".ply"), stem.with_suffix(".npz"), len(edges))
    np.savez(scene.arrays, points=points, colors=colors, edges=edges)
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    header += [f"element edge {len(edges)}", "property int vertex1", "property int vertex2"]
    with scene.ply.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode())
        file.write(np.hstack([points.view(np.uint8), colors]).tobytes())
        file.write(edges.tobytes())
    return scene


def draw(work: Workspace) -> Iterator[Result]:
    """Every segment, one pixel wide."""
    path = FRAMING.write_path(work.scratch / "lines.json", [1.01, 1.02], FULL_DRAW_FRAMES)
    for shape in SHAPES:
        scene = scene_of(work, shape)
        store, look = work.store(scene.ply), ["--line-width", "1"]
        ratio, figures = beside_vtk(
            work, "vtk_lines.py", scene.arrays, store, path, scene.count, look
        )
        title = f"Draw all of {millions(scene.count)} segments, {shape}"
        yield Result(title, ratio, at_least(5, "x"), figures)


def build(work: Workspace) -> Iterator[Result]:
    """Tracks from a table in the order of time: ten times the rows against the time taken."""
    seconds = []
    for segments in (_segments(work), 10 * _segments(work)):
        walks = _walks(np.random.default_rng(work.seed), segments).astype(np.float32)
        fields = [*((axis, "f4") for axis in "xyz"), ("time", "i4"), ("cell", "i4")]
        table = np.empty((STEPS + 1, len(walks)), fields)
        table["x"], table["y"], table["z"] = walks.T
        table["time"], table["cell"] = np.indices(table.shape, sparse=True)
        source, store = work.scratch / "tracks.npy", work.scratch / "tracks.zarr"
        np.save(source, table.ravel())
        command: Command = [LODESTREAM, "build", source, "--tracks", "cell", "-o", store]
        seconds.append(work.convert(command, source, store).seconds)
    yield Result(
        f"Build tracks, {millions(10 * _segments(work))} segments over a tenth",
        seconds[1] / seconds[0],
        at_most(12, "x"),
        f"{seconds[1]:.1f} s against {seconds[0]:.2f} s",
    )


def picture(work: Workspace) -> Iterator[Result]:
    """Lines against their finest level."""
    for shape in SHAPES:
        store = work.store(scene_of(work, shape).ply)
        yield from judge(work, Subject(shape, store, FRAMING, (ZOOM[-1], ZOOM[0], 10), 4))
