"""Rows for scenes that play through time."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.processes import Command, best_of, run
from bench.rendering import Render, render
from bench.results import Result, at_least, at_most, millions
from bench.workspace import LODESTREAM, Workspace, remove

STEPS = 200
SMALL_STEPS = 10_000


def _build_series(work: Workspace, steps: int, points: int) -> tuple[Path, float]:
    """A filled ball that pulses and drifts, a file a step. Gives the store and its build time."""
    folder, store = work.scratch / "steps", work.scratch / f"series-{steps}.zarr"
    folder.mkdir()
    random = np.random.default_rng(work.seed)
    ball = random.normal(size=(points, 3)).astype(np.float32)
    ball *= np.cbrt(random.random((points, 1))) / np.linalg.norm(ball, axis=1, keepdims=True)
    for step in range(steps):
        moved = ball * np.float32(1 + 0.1 * np.sin(step / 3)) + np.float32(0.1 * np.sin(step))
        np.save(folder / f"step{step}.npy", moved)
    built = run([LODESTREAM, "build", folder, "--sequence", "time", "-o", store])
    remove(folder)
    return store, built.seconds


def _bytes_read_so_far() -> int:
    """By this process and the children that it has waited for."""
    return int(re.findall(r"rchar: (\d+)", Path("/proc/self/io").read_text())[0])


def _play_cold(work: Workspace, store: Path, options: Command) -> tuple[Render, float]:
    """With the store out of the file cache. Also gives the bytes read for each step."""
    os.sync()
    for file in filter(Path.is_file, store.rglob("*")):
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    before = _bytes_read_so_far()
    frame_bytes: list[int] = []
    film = render(
        work,
        store,
        ["--play", "time", "--budget", "256MiB", *options],
        on_frame=lambda picture: frame_bytes.append(picture.nbytes),
    )
    return film, (_bytes_read_so_far() - before - sum(frame_bytes)) / len(frame_bytes)


def play(work: Workspace) -> Iterator[Result]:
    """Steps through a series from a cold store, and opens one of many small steps."""
    points = work.points // 10
    title = f"Play {STEPS} steps of {millions(points)} points"
    short, _ = _build_series(work, STEPS // 10, points)
    long, seconds = _build_series(work, STEPS, points)
    read = {}
    for blend in "opaque", "additive":
        film, read[blend] = _play_cold(work, long, ["--blend", blend])
        figures = f"built in {seconds:.1f} s; peak RSS {film.process.peak_mib:.0f} MiB"
        yield Result(f"{title}, {blend}", film.overall_fps, at_least(30, " steps/s"), figures)
    _, read_of_short = _play_cold(work, short, [])
    yield Result(
        f"{title}, bytes read a step over {STEPS // 10} steps",
        read["opaque"] / read_of_short,
        at_most(1.05, "x"),
        f"{read['opaque'] / 1e6:.2f} MB against {read_of_short / 1e6:.2f} MB",
    )
    remove(long)

    many, seconds = _build_series(work, SMALL_STEPS, 100)
    files = sum(file.is_file() for file in many.rglob("*"))
    options: Command = ["--slice", f"time={SMALL_STEPS - 1}"]
    picture = work.scratch / "step.png"
    first = best_of(work.repeats, lambda: render(work, many, options, picture).process)
    yield Result(
        f"First picture of {SMALL_STEPS:,} steps of 100 points",
        first.seconds,
        at_most(0.5, " s"),
        f"{files} files, built in {seconds:.1f} s",
    )
