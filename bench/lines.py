"""Rows for lines: bundles of smooth fibres, random walks, separate segments and lone threads.

VTK is credited with its best single frame of aliased lines, without reading the picture back.
Lodestream is charged the mean of whole frames read from a pipe, and anti-aliases.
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
from bench.rendering import FINEST, Picture, render
from bench.results import Result, at_least, at_most, millions
from bench.workspace import LODESTREAM, Workspace, peer_environment

SHAPES = ("bundles", "walks", "separate", "threads")
STEPS = 100  # segments in a fibre or a walk
THREADS = 50
FULL_DRAW_FRAMES = 30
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
def _scene(work: Workspace, shape: str) -> Scene:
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

    scene = Scene(work.scratch / f"{shape}.ply", work.scratch / f"{shape}.npz", len(edges))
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


def _vtk_fps(work: Workspace, scene: Scene, path: Path, picture: Path) -> tuple[float, str]:
    folder = peer_environment("vtk")
    script: Command = [folder / "bin/python", ROOT / "bench/peers/vtk_lines.py", scene.arrays]
    view: Command = ["--path", path, "--size", cameras.WIDTH, cameras.HEIGHT]
    software_only = {
        "VTK_DEFAULT_OPENGL_WINDOW": "vtkEGLRenderWindow",
        "__EGL_VENDOR_LIBRARY_FILENAMES": str(folder / "share/glvnd/egl_vendor.d/50_mesa.json"),
        "LIBGL_ALWAYS_SOFTWARE": "1",
    }
    options: Command = ["--frames", work.repeats, "--picture", picture]
    result = json.loads(run([*script, *view, *options], software_only).stdout)
    return 1 / result["seconds"], result["version"]


def draw(work: Workspace) -> Iterator[Result]:
    """Every segment, one pixel wide."""
    path = FRAMING.write_path(work.scratch / "lines.json", [1.01, 1.02], FULL_DRAW_FRAMES)
    options: Command = ["--path", path, "--frames", FULL_DRAW_FRAMES, *FINEST, "--line-width", 1]
    ours, theirs = work.scratch / "ours.png", work.scratch / "vtk.png"
    for shape in SHAPES:
        scene = _scene(work, shape)
        store = work.store(scene.ply)
        vtk, version = _vtk_fps(work, scene, path, theirs)
        render(work, store, [*options, "--range", "0:1"], ours)
        _require_same_view(ours, theirs)
        films = [render(work, store, options) for _ in range(work.repeats)]
        fewest = min(frame["drawn"] for film in films for frame in film.report)
        if fewest != scene.count:
            raise BenchError(f"a frame drew {fewest} of {scene.count} segments")
        fps = max(film.steady_fps for film in films)
        yield Result(
            f"Draw all of {millions(scene.count)} segments, {shape}",
            fps / vtk,
            at_least(5, "x"),
            f"{fps:.1f} frames/s against {vtk:.2f} (VTK {version}, llvmpipe)",
        )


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


def _light(picture: Picture) -> float:
    """Of an RGBA picture in a summing mode, with its tone map undone."""
    shown = np.minimum(picture[..., :3] * (picture[..., 3:] / 255**2), 0.998)
    return float((4 / (1 - shown) ** 0.25 - 4).sum())


def picture(work: Workspace) -> Iterator[Result]:
    """PSNR, holes and summed light of lines: the worst of four distances."""
    for shape in SHAPES:
        store = work.store(_scene(work, shape).ply)
        psnr, holes, light = {}, {}, {}
        for view, distance in ("near", ZOOM[-1]), ("whole", 1), ("far", ZOOM[0]), ("remote", 10):
            path = FRAMING.write_path(work.scratch / "view.json", [distance, distance], 1)
            options: Command = ["--path", path, "--frames", 1]
            default, finest = (_still(work, store, [*options, *more])[0] for more in ([], FINEST))
            psnr[view], holes[view] = _psnr(default, finest), _hole_percent(default, finest)
            # Dim enough for the tone map to be undone, since lines crowd as they recede.
            options = [*options, "--blend", "additive", "--exposure", str(0.5 / distance)]
            default, finest = (_still(work, store, [*options, *more])[0] for more in ([], FINEST))
            light[view] = 100 * abs(_light(default) / _light(finest) - 1)
        yield Result(f"PSNR, {shape}", min(psnr.values()), at_least(32, " dB"), _by_view(psnr))
        yield Result(f"Holes, {shape}", max(holes.values()), at_most(0.5, "%"), _by_view(holes))
        yield Result(f"Light, {shape}", max(light.values()), at_most(2, "%"), _by_view(light))


def popping(work: Workspace) -> Iterator[Result]:
    """As for points, on a zoom from twelve times the distance that frames the lines."""
    distances = [4 * distance for distance in ZOOM]
    path = FRAMING.write_path(work.scratch / "zoom.json", distances, work.frames)
    options: Command = ["--path", path, "--frames", work.frames]
    for shape in SHAPES:
        store = work.store(_scene(work, shape).ply)
        default, finest = (_changes(work, store, [*options, *more])[0] for more in ([], FINEST))
        shares = np.array(default) / (1.5 * np.array(finest) + 0.25)
        worst = int(shares.argmax())
        yield Result(
            f"Popping, {shape}, of the allowance",
            100 * float(shares[worst]),
            at_most(100, "%"),
            f"frame {worst + 1} changes by {default[worst]:.2f}; finest {finest[worst]:.2f}",
        )
