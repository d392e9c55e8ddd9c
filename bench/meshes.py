"""Rows that time and judge meshes.

VTK is credited with its best single frame, unlit, without reading the picture back. Lodestream is
charged the mean of whole, lit frames read from a pipe.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import cameras
from bench.drawing import _require_same_view
from bench.pictures import ZOOM, _by_view, _changes, _hole_percent, _psnr, _still
from bench.processes import ROOT, BenchError, Command, run
from bench.rendering import FINEST, render
from bench.results import Result, at_least, at_most, millions
from bench.workspace import LODESTREAM, REAL_FILES, Workspace, peer_environment, size_on_disk

SHAPES = ("terrain", "ring")
FULL_DRAW_FRAMES = 60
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


def _write_ply(path: Path, shape: str, triangles: int, seed: int) -> None:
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
    """The camera aims at the middle of the bounds."""
    printed = run([LODESTREAM, "info", work.store(file), "--json"]).stdout
    (layer,) = json.loads(printed)["layers"]
    low, high = np.array(layer["bounds"]["min"]), np.array(layer["bounds"]["max"])
    framing = cameras.Framing((low + high) / 2, float(np.linalg.norm(high - low)))
    return Model(f"{name} ({millions(layer['count'])})", file, layer["count"], framing)


@cache
def _synthetic(work: Workspace, shape: str) -> Model:
    file = work.scratch / f"{shape}.ply"
    _write_ply(file, shape, work.points // 5, work.seed)
    return _model(work, f"mesh of {shape}", file)


def _models(work: Workspace) -> Iterator[Model]:
    yield from (_synthetic(work, shape) for shape in SHAPES)
    for name in REAL_MESHES:
        if (file := REAL_FILES.parent / "meshes" / name).is_file():
            yield _model(work, name, file)


def _vtk(work: Workspace, model: Model, path: Path, picture: Path) -> tuple[float, str]:
    """Its frames a second, and its name."""
    folder = peer_environment("vtk")
    software_only = {
        "VTK_DEFAULT_OPENGL_WINDOW": "vtkEGLRenderWindow",
        "__EGL_VENDOR_LIBRARY_FILENAMES": str(folder / "share/glvnd/egl_vendor.d/50_mesa.json"),
        "LIBGL_ALWAYS_SOFTWARE": "1",
    }
    script: Command = [folder / "bin/python", ROOT / "bench/peers/vtk_mesh.py", model.file]
    view: Command = ["--path", path, "--size", cameras.WIDTH, cameras.HEIGHT]
    options: Command = ["--frames", work.repeats, "--picture", picture]
    result = json.loads(run([*script, *view, *options], software_only).stdout)
    return 1 / result["seconds"], f"VTK {result['version']}, {result['device'].split()[0]}"


def draw(work: Workspace) -> Iterator[Result]:
    """Every triangle of an open and of a closed mesh."""
    for shape in SHAPES:
        model = _synthetic(work, shape)
        store = work.store(model.file)
        path = model.framing.write_path(work.scratch / "all.json", [0.95, 0.96], FULL_DRAW_FRAMES)
        options: Command = ["--path", path, "--frames", FULL_DRAW_FRAMES, *FINEST]
        ours, theirs = work.scratch / "ours.png", work.scratch / "vtk.png"
        vtk_fps, vtk = _vtk(work, model, path, theirs)
        render(work, store, [*options, "--range", "0:1"], ours)
        _require_same_view(ours, theirs)
        films = [render(work, store, options) for _ in range(work.repeats)]
        fewest = min(frame["drawn"] for film in films for frame in film.report)
        if fewest != model.triangles:
            raise BenchError(f"a frame drew {fewest} of {model.triangles} triangles")
        fps = max(film.steady_fps for film in films)
        yield Result(
            f"Draw all of a {model.name}",
            fps / vtk_fps,
            at_least(3, "x"),
            f"{fps:.1f} frames/s against {vtk_fps:.2f} ({vtk})",
        )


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
    """PSNR and holes of meshes: the worst of the default view and three distances."""
    for model in _models(work):
        views: dict[str, Command] = {"default": []}
        for view, distance in ("tiny", 4 * ZOOM[0]), ("far", ZOOM[0]), ("near", ZOOM[-1]):
            path = model.framing.write_path(work.scratch / f"{view}.json", [distance] * 2, 1)
            views[view] = ["--path", path, "--frames", 1]
        psnr, holes = {}, {}
        for view, options in views.items():
            default, _ = _still(work, work.store(model.file), options)
            finest, reference = _still(work, work.store(model.file), [*options, *FINEST])
            reference.require_settled()
            psnr[view], holes[view] = _psnr(default, finest), _hole_percent(default, finest)
        yield Result(f"PSNR, {model.name}", min(psnr.values()), at_least(32, " dB"), _by_view(psnr))
        yield Result(
            f"Holes, {model.name}", max(holes.values()), at_most(0.5, "%"), _by_view(holes)
        )


def popping(work: Workspace) -> Iterator[Result]:
    """On a slow zoom, a mesh's worst change over 1.5 times the finest level's plus 0.25."""
    for model in _models(work):
        distances = [2 * distance for distance in ZOOM]
        path = model.framing.write_path(work.scratch / "zoom.json", distances, work.frames)
        options: Command = ["--path", path, "--frames", work.frames]
        default, _ = _changes(work, work.store(model.file), options)
        finest, reference = _changes(work, work.store(model.file), [*options, *FINEST])
        reference.require_settled()
        shares = np.array(default) / (1.5 * np.array(finest) + 0.25)
        worst = int(shares.argmax())
        yield Result(
            f"Popping, {model.name}, of the allowance",
            100 * float(shares[worst]),
            at_most(100, "%"),
            f"frame {worst + 1} changes by {default[worst]:.2f}; finest {finest[worst]:.2f}",
        )
