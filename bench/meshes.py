"""Rows that time and judge meshes.

VTK is credited with its best single frame, unlit, without reading the picture back. Lodestream is
charged the mean of whole, lit frames read from a pipe.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import cameras
from bench.drawing import FULL_DRAW_FRAMES, beside_vtk
from bench.pictures import ZOOM, Subject, framing_of, judge
from bench.results import Result, at_least, at_most, millions
from bench.workspace import REAL_FILES, Workspace, size_on_disk

SHAPES = ("terrain", "ring")
# The real meshes that are large enough to have levels.
REAL_MESHES = ("ankylosaurus_ascii.ply", "hemibrain_neuron.ply")

Grid = NDArray[np.float64]


@dataclass(frozen=True)
class Model:
    name: str
    file: Path
    triangles: int
    framing: cameras.Framing


def _noise(rng: np.random.Generator, side: int, slope: float) -> Grid:
    """Repeats both ways, and has detail at every scale: the less, the greater `slope` is."""
    waves = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)) * side
    spectrum = np.fft.rfft2(rng.standard_normal((side, side))) / (waves + 3) ** slope
    values = np.fft.irfft2(spectrum, (side, side))
    return np.asarray((values - values.mean()) / values.std())


def write_ply(path: Path, shape: str, triangles: int, seed: int) -> None:
    """Hilly land, or a closed, knobbly ring, with a colour on each vertex."""
    rng = np.random.default_rng(seed)
    cells = round((triangles / 2) ** 0.5)
    side = cells + (shape == "terrain")
    u, v = np.mgrid[:side, :side] / cells
    height = _noise(rng, side, 2.3)
    if shape == "terrain":
        xyz = [2 * u - 1, 1.4 * v - 0.7, 0.04 * height]
    else:
        thickness = 0.3 + 0.02 * height
        radius = 0.7 + thickness * np.cos(2 * np.pi * v)
        around = 2 * np.pi * u
        xyz = [radius * np.cos(around), radius * np.sin(around), thickness * np.sin(2 * np.pi * v)]
    rgb = [mean + 25 * _noise(rng, side, 1.5) for mean in (170, 160, 120)]
    vertices = np.empty(side * side, [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    vertices["xyz"] = np.stack(xyz, -1).reshape(-1, 3)
    vertices["rgb"] = np.stack(rgb, -1).reshape(-1, 3).clip(0, 255)
    i, j = np.mgrid[:cells, :cells]
    a, b, c, d = (
        (i + x) % side * side + (j + y) % side for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    faces = np.empty(2 * cells**2, [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
    header = [
        "ply\nformat binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices\nend_header\n",
    ]
    path.write_bytes("\n".join(header).encode() + vertices.tobytes() + faces.tobytes())


def _model(work: Workspace, name: str, file: Path) -> Model:
    framing, count = framing_of(work.store(file))
    return Model(f"{name} ({millions(count)})", file, count, framing)


@cache
def _synthetic(work: Workspace, shape: str) -> Model:
    file = work.scratch / f"{shape}.ply"
    write_ply(file, shape, work.points // 5, work.seed)
    return _model(work, f"mesh of {shape}", file)


def _models(work: Workspace) -> Iterator[Model]:
    yield from (_synthetic(work, shape) for shape in SHAPES)
    for name in REAL_MESHES:
        if (file := REAL_FILES.parent / "meshes" / name).is_file():
            yield _model(work, name, file)


def draw(work: Workspace) -> Iterator[Result]:
    """Every triangle of an open and of a closed mesh."""
    for shape in SHAPES:
        model = _synthetic(work, shape)
        store = work.store(model.file)
        path = model.framing.write_path(work.scratch / "all.json", [0.95, 0.96], FULL_DRAW_FRAMES)
        ratio, figures = beside_vtk(
            work, "vtk_mesh.py", model.file, store, path, model.triangles, []
        )
        yield Result(f"Draw all of a {model.name}", ratio, at_least(3, "x"), figures)


def build(work: Workspace) -> Iterator[Result]:
    """PLY to store, with every level, inside the default --memory."""
    for shape in SHAPES:
        model = _synthetic(work, shape)
        timed = work.build(model.file)
        size = size_on_disk(work.store(model.file)) / model.triangles
        yield Result(
            f"Build a {model.name}, peak RSS",
            timed.peak_mib,
            at_most(1024 + 100, " MiB"),
            f"{timed.seconds:.2f} s; {size:.0f} B a triangle",
        )


def picture(work: Workspace) -> Iterator[Result]:
    """Meshes against their finest level."""
    for model in _models(work):
        distances = (ZOOM[-1], ZOOM[0], 4 * ZOOM[0])
        subject = Subject(model.name, work.store(model.file), model.framing, distances, 2)
        yield from judge(work, subject, summed=False)
