"""Rows that set Gaussian splats beside PlayCanvas's splat-transform, which draws on lavapipe.

splat-transform is charged only what it reports as rendering, without its first frame and without
encoding pictures. Lodestream is charged whole frames read from a pipe, also without the first.
"""

import json
import math
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from bench.cameras import FOV_DEGREES, FPS, HEIGHT, WIDTH, Vector
from bench.pictures import ZOOM, Subject, framing_of, judge
from bench.processes import BenchError, Command, Run, run
from bench.rendering import FINEST, render
from bench.results import Result, at_least, at_most, millions
from bench.workspace import (
    GENERATOR,
    LODESTREAM,
    REAL_FILES,
    Workspace,
    cached_input,
    peer_environment,
)

PEER_VERSION = "3.13.1"
PEER = f"splat-transform {PEER_VERSION}"
# The peer's world is a file's coordinates turned half a turn about z, whatever the format.
TO_PEER = np.array([-1, -1, 1])
# The levels of the peer's manual.
PEER_LEVELS = ["50%", "25%", "10%"]
PEER_FRAMES = 6
OUR_FRAMES = 60
CAPTURES = ["*.ply", "*.splat", "*.spz", "*.sog", "*/meta.json"]
CAPTURE_SIDES = 3
FEWEST_WITH_LEVELS = 100_000
NO_GENERATOR = "set LODESTREAM_BENCH_GENERATOR"


@dataclass(frozen=True)
class Pose:
    position: Vector
    target: Vector
    up: Vector

    def as_json(self, signs: Vector | int = 1) -> dict[str, object]:
        return {name: (v * signs).tolist() for name, v in vars(self).items()} | {"fov": FOV_DEGREES}


@cache
def _peer_folder() -> Path:
    folder = peer_environment("splat-transform")
    about = folder / "node_modules/@playcanvas/splat-transform/package.json"
    if not about.is_file() or json.loads(about.read_text())["version"] != PEER_VERSION:
        package = f"@playcanvas/splat-transform@{PEER_VERSION}"
        search_path = {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
        run(["npm", "install", "--prefix", folder, "--ignore-scripts", package], search_path)
    return folder


def _peer(arguments: Command) -> Run:
    """Its log comes back as its output."""
    folder = _peer_folder()
    software_only = {
        "VK_DRIVER_FILES": str(folder / "share/vulkan/icd.d/lvp_icd.x86_64.json"),
        "LD_LIBRARY_PATH": str(folder / "lib"),
    }
    program: Command = [folder / "bin/node", folder / "node_modules/.bin/splat-transform"]
    keeping_log = [
        "sh",
        "-c",
        'log=$("$@" 2>&1) && echo "$log" || { echo "$log" >&2; false; }',
        "-",
    ]
    return run([*keeping_log, *program, "--overwrite", *arguments], software_only)


def _peer_film(work: Workspace, source: Path, poses: list[Pose]) -> tuple[float, list[Path]]:
    """The seconds spent rendering, and a picture for each pose."""
    track = work.scratch / "track.json"
    track.write_text(json.dumps({"frames": [pose.as_json(TO_PEER) for pose in poses]}))
    near = float(np.linalg.norm(poses[0].position - poses[0].target)) / 100
    view = ["--resolution", f"{WIDTH}x{HEIGHT}", "--camera-near", str(near)]
    # Pictures are encoded between frames, so that rendering has every core.
    encoding = ["--max-workers", "0", "--webp-effort", "0"]
    printed = _peer([source, work.scratch / "peer.webp", "--camera-track", track, *view, *encoding])
    time = re.search(rb": render (?:(\d+)m)?([\d.]+)s", printed.stdout)
    if not time:
        raise BenchError(f"{PEER} did not report its time")
    pictures = [work.scratch / f"peer.{frame:04}.webp" for frame in range(len(poses))]
    return 60 * int(time[1] or 0) + float(time[2]), pictures


def our_view(work: Workspace, first: Pose, last: Pose, frames: int) -> Command:
    path = work.scratch / "splat-path.json"
    keyframes = [first.as_json() | {"time": 0}, last.as_json() | {"time": frames / FPS}]
    path.write_text(json.dumps({"keyframes": keyframes}))
    return ["--path", path, "--frames", frames, "--background", "black", *FINEST]


def _psnr_against(work: Workspace, store: Path, pose: Pose, theirs: Path) -> float:
    """Of the whole pictures, unfiltered."""
    ours = work.scratch / "ours.png"
    render(work, store, our_view(work, pose, pose, 1), ours).require_settled()
    a, b = (np.asarray(Image.open(file).convert("RGB"), np.float32) for file in (ours, theirs))
    if not b.any():
        raise BenchError(f"{PEER} drew nothing")
    error = float(np.mean((a - b) ** 2, dtype=np.float64))
    return 10 * math.log10(255**2 / error) if error else math.inf


def _centres(ply: Path) -> Vector:
    """Of a binary file of floats that start with x, y and z."""
    header, body = ply.read_bytes().split(b"end_header\n", 1)
    return np.frombuffer(body, "<f4").reshape(-1, header.count(b"property"))[:, :3].astype(float)


def _framing(centres: Vector, up: Vector, turn: float, percent: float, margin: float = 1) -> Pose:
    """From 30 degrees above, as near as keeps `percent` of the centres in view."""
    side = np.roll(up, 1)
    level = math.cos(turn) * side + math.sin(turn) * np.cross(up, side)
    back = math.cos(math.pi / 6) * level + math.sin(math.pi / 6) * up
    right = np.cross(up, level)
    target = np.percentile(centres, [100 - percent, percent], axis=0).mean(axis=0)
    offsets = centres - target
    reach = np.maximum(abs(offsets @ np.cross(back, right)), abs(offsets @ right) * HEIGHT / WIDTH)
    distances = offsets @ back + reach / math.tan(math.radians(FOV_DEGREES / 2))
    return Pose(target + back * np.percentile(distances, percent) * margin, target, up)


def scene_of(work: Workspace, times: int = 1) -> Path:
    """A synthetic capture with z up, of a tenth as many splats as there are points."""
    count = work.points // 10 * times

    def make(path: Path) -> Run:
        return run([sys.executable, GENERATOR, "splats", count, path, "--seed", work.seed])

    return cached_input(f"splats-{count}-seed{work.seed}.ply", make)


@cache
def peer_drawing(work: Workspace) -> tuple[list[Pose], float, Path]:
    """Poses that have every splat in view, the peer's seconds a frame, and its first picture."""
    source = scene_of(work)
    centres = _centres(source)
    # The camera creeps, so that no frame is a repeat of the last.
    poses = [
        _framing(centres, np.array([0, 0, 1.0]), turn, percent=100, margin=1.01)
        for turn in np.linspace(0, 0.02, PEER_FRAMES)
    ]
    start_up = min(_peer_film(work, source, poses[:1])[0] for _ in range(work.repeats))
    peer_films = [_peer_film(work, source, poses) for _ in range(work.repeats)]
    theirs = (min(seconds for seconds, _ in peer_films) - start_up) / (PEER_FRAMES - 1)
    return poses, theirs, peer_films[0][1][0].rename(work.scratch / "peer-first.webp")


def draw(work: Workspace) -> Iterator[Result]:
    """Every splat, beside splat-transform."""
    title, target = f"Draw all of {millions(work.points // 10)} splats", at_least(15, "x")
    if not GENERATOR.is_file():
        yield Result(title, None, target, NO_GENERATOR)
        return
    store = work.store(scene_of(work))
    poses, theirs, picture = peer_drawing(work)
    psnr = _psnr_against(work, store, poses[0], picture)
    if psnr < 30:
        raise BenchError(f"Lodestream and {PEER} drew different pictures: {psnr:.1f} dB")

    view = our_view(work, poses[0], poses[-1], OUR_FRAMES)
    films = [render(work, store, view) for _ in range(work.repeats)]
    for film in films:
        film.require_settled()
    ours = 1 / max(film.steady_fps for film in films)
    figures = f"{1000 * ours:.0f} ms a frame against {theirs:.2f} s ({PEER}); {psnr:.0f} dB alike"
    yield Result(title, theirs / ours, target, figures)


def build(work: Workspace) -> Iterator[Result]:
    """Splats to a store, beside splat-transform's levels, which are built only once."""
    title, target = f"Build levels for {millions(work.points // 10)} splats", at_least(200, "x")
    if not GENERATOR.is_file():
        yield Result(title, None, target, NO_GENERATOR)
        return
    source = scene_of(work)
    ours = work.build(source).seconds
    theirs = 0.0
    tagged: list[str | int | Path] = [source, "--tag-lod", 0]
    for level, share in enumerate(PEER_LEVELS, 1):
        file = work.scratch / f"level-{level}.ply"
        theirs += _peer([source, "--decimate", share, file]).seconds
        tagged += [file, "--tag-lod", level]
    theirs += _peer([*tagged, work.scratch / "levels/lod-meta.json"]).seconds
    yield Result(title, theirs / ours, target, f"{ours:.2f} s against {theirs:.1f} s ({PEER})")


def scale(work: Workspace) -> Iterator[Result]:
    """Thirty times as many splats, built in 1 GiB and filmed in 512 MiB."""
    title = f"{millions(work.points * 3)} splats, peak RSS"
    if not GENERATOR.is_file():
        yield Result(title, None, at_most(1024 + 100, " MiB"), NO_GENERATOR)
        return
    source = scene_of(work, times=30)
    built = work.build(source, repeats=1)
    seconds = f"{built.seconds:.1f} s"
    yield Result(f"Build {title}", built.peak_mib, at_most(1024 + 100, " MiB"), seconds)
    orbit: Command = ["--orbit", "--frames", work.frames, "--up", "z", "--budget", "512MiB"]
    film = render(work, work.store(source), orbit)
    figures = f"{film.steady_fps:.1f} frames/s; {film.unsettled} limited by the budget"
    yield Result(f"Film {title}", film.process.peak_mib, at_most(512 + 200, " MiB"), figures)


def _captures() -> list[Path]:
    folder = REAL_FILES.with_name("splats")
    return sorted(file for pattern in CAPTURES for file in folder.glob(pattern))


def _name(source: Path) -> str:
    return source.parent.name if source.suffix == ".json" else source.name


def picture(work: Workspace) -> Iterator[Result]:
    """Splats against their finest level."""
    for source in ([scene_of(work)] if GENERATOR.is_file() else []) + _captures():
        framing, count = framing_of(work.store(source))
        if count >= FEWEST_WITH_LEVELS:
            distances = (ZOOM[-1], ZOOM[0], 4 * ZOOM[0])
            yield from judge(
                work, Subject(_name(source), work.store(source), framing, distances, 4)
            )


def likeness(work: Workspace) -> Iterator[Result]:
    """PSNR of real captures against splat-transform's picture: the worst of three sides."""
    sources = _captures()
    if not sources:
        yield Result(f"PSNR against {PEER}", None, at_least(35, " dB"), "set LODESTREAM_TEST_DATA")
    store, plain = work.scratch / "capture.zarr", work.scratch / "capture.ply"
    for source in sources:
        # With -y up, an export has the file's own coordinates. The cameras say what is really up.
        run([LODESTREAM, "build", source, "-o", store, "--up=-y", "--overwrite"])
        run([LODESTREAM, "export", store, "-o", plain, "--overwrite"])
        centres = _centres(plain)
        up = np.array([0, 1.0 if source.suffix == ".spz" else -1.0, 0])
        turns = np.linspace(0, 2 * math.pi, CAPTURE_SIDES, endpoint=False)
        poses = [_framing(centres, up, turn, percent=98) for turn in turns]
        _, pictures = _peer_film(work, source, poses)
        psnr = [_psnr_against(work, store, *view) for view in zip(poses, pictures, strict=True)]
        yield Result(
            f"PSNR against {PEER}, {_name(source)}",
            min(psnr),
            at_least(35, " dB"),
            ", ".join(f"{value:.1f}" for value in psnr),
        )
