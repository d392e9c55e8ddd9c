"""Rows without targets, on inputs and commands that the other rows leave out."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import lines, meshes, splats
from bench.processes import Command, best_of, discard, run
from bench.results import Result, millions, reported
from bench.workspace import LODESTREAM, Workspace

FILES = 5000
FRAMES = 60
TILED, FILLED = "a sheet in tiles", "a filled cube"
# The first and the last position and target of a camera among the points of a cloud.
INSIDE = [([0.5, 0.5, 0.51], [1, 1, 0.45]), ([0.6, 0.55, 0.51], [1, 0.7, 0.45])]

Points = NDArray[np.float64]


def write_points(path: Path, xyz: Points) -> Path:
    rows = np.empty(len(xyz), [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    rows["xyz"], rows["rgb"] = xyz, 255 * np.abs(np.sin(5 * xyz))
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    path.write_bytes("\n".join([*header, "end_header\n"]).encode() + rows.tobytes())
    return path


def write_tiles(folder: Path, xyz: Points) -> Path:
    folder.mkdir()
    for number, part in enumerate(np.array_split(xyz, FILES)):
        write_points(folder / f"{number}.ply", part)
    return folder


def clouds(rng: np.random.Generator, count: int) -> Iterator[tuple[str, Points]]:
    """All lie in or near the unit cube."""
    x, y = rng.random((2, count))
    sheet = np.column_stack([x, y, 0.45 + 0.05 * np.sin(9 * x) * np.cos(7 * y)])
    yield TILED, sheet[np.lexsort(((60 * y).astype(int), (60 * x).astype(int)))]
    yield "a shuffled sheet", sheet
    yield FILLED, rng.random((count, 3))
    centres, sizes = rng.random((300, 3)), 10 ** rng.uniform(-6, -1.5, (300, 1))
    own = rng.integers(len(centres), size=count)
    yield "300 clusters", centres[own] + sizes[own] * rng.standard_normal((count, 3))


def _seconds(work: Workspace, *words: str | int | Path) -> float:
    return best_of(work.repeats, lambda: run([LODESTREAM, *words], read_output=discard)).seconds


def _rate(work: Workspace, store: Path, *options: str | Path) -> float:
    return FRAMES / _seconds(work, "render", store, *options, "--frames", FRAMES, "-o", "-")


def awkward(work: Workspace) -> Iterator[Result]:
    """Shuffled, filled and clustered points, thousands of files, close-ups and 4K."""
    inside = work.scratch / "inside.json"
    keyframes = [{"time": i, "position": at, "target": to} for i, (at, to) in enumerate(INSIDE)]
    inside.write_text(json.dumps({"keyframes": keyframes}))

    for name, xyz in clouds(np.random.default_rng(work.seed), work.points):
        source = write_points(work.scratch / "cloud.ply", xyz)
        title = f"{millions(work.points)} points in {name}"
        yield Result(f"Build {title}", work.build(source).seconds, reported(" s"))
        store = work.store(source)
        rates = (
            f"from inside {_rate(work, store, '--path', inside):.0f}, "
            f"at 4K {_rate(work, store, '--orbit', '--size', '3840x2160'):.0f}"
        )
        yield Result(f"Orbit {title}", _rate(work, store, "--orbit"), reported(" frames/s"), rates)
        if name == TILED:
            folder = write_tiles(work.scratch / "tiles", xyz)
            seconds = _seconds(work, "build", folder, "-o", store, "--overwrite")
            yield Result(f"Build {title}, from {FILES} files", seconds, reported(" s"))


def one_of_each_kind(work: Workspace) -> dict[str, Path]:
    mesh = work.scratch / f"knobbly-{work.points}.ply"
    meshes.write_ply(mesh, "ring", work.points // 5, work.seed)
    return {
        "points": work.survey(work.points),
        "splats": splats.scene_of(work),
        "segments": lines.scene_of(work, "walks").ply,
        "triangles": mesh,
    }


def tiny(work: Workspace) -> Workspace:
    return replace(work, points=max(work.points // 1000, 1000))


def commands(work: Workspace) -> Iterator[Result]:
    """Every command on every kind, tiny and large, from start to exit."""
    for sized in tiny(work), work:
        for kind, source in one_of_each_kind(sized).items():
            built = sized.build(source).seconds
            store = sized.store(source)
            info = json.loads(run([LODESTREAM, "info", store, "--json"]).stdout)
            others: dict[str, Command] = {"info": ["info"], "validate": ["validate"]}
            for command, suffix in ("render", "png"), ("export", "ply"), ("export", "luxar.zarr"):
                others[suffix] = [command, "-o", work.scratch / f"out.{suffix}", "--overwrite"]
            figures = ", ".join(
                f"{name} {_seconds(work, *words, store):.3f}" for name, words in others.items()
            )
            count = info["layers"][0]["count"]
            yield Result(f"Build {count:,} {kind}", built, reported(" s"), figures)
