"""Rows that compare the default picture with the same view at the finest level."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench import cameras
from bench.processes import Command
from bench.rendering import FINEST, Picture, Render, render
from bench.results import Result, at_least, at_most, millions
from bench.workspace import Workspace, point_count, real_files

# From three times the distance that frames the scene, through three halvings.
ZOOM = [3 / 2 ** (step / 4) for step in range(13)]
# Smaller files have too few levels to say anything.
FEWEST_REAL_POINTS = 300_000


def _psnr(a: Picture, b: Picture) -> float:
    """Of two RGBA pictures over black, after a 4x4 box filter."""

    def filtered(picture: Picture) -> NDArray[np.float64]:
        over_black = picture[..., :3] * (picture[..., 3:] / 255)
        blocks = over_black.reshape(cameras.HEIGHT // 4, 4, cameras.WIDTH // 4, 4, 3)
        return np.asarray(blocks.mean(axis=(1, 3)))

    error = float(np.mean((filtered(a) - filtered(b)) ** 2))
    return 10 * math.log10(255**2 / error) if error else math.inf


def _hole_percent(default: Picture, finest: Picture) -> float:
    covered = finest[..., 3] >= 128
    return 100 * int((covered & (default[..., 3] < 128)).sum()) / int(covered.sum())


def _still(work: Workspace, store: Path, options: Command) -> tuple[Picture, Render]:
    file = work.scratch / "still.png"
    rendered = render(work, store, [*options, "--background", "none"], file)
    return np.asarray(Image.open(file)), rendered


def _changes(work: Workspace, store: Path, options: Command) -> tuple[list[float], Render]:
    """The mean absolute change from each frame to the next, of 255."""
    changes: list[float] = []
    previous: Picture | None = None

    def compare(picture: Picture) -> None:
        nonlocal previous
        if previous is not None:
            difference = np.maximum(picture, previous) - np.minimum(picture, previous)
            changes.append(float(difference.sum(dtype=np.uint32)) / picture.size)
        previous = picture.copy()

    return changes, render(work, store, options, on_frame=compare)


def _sources(work: Workspace) -> Iterator[tuple[str, Path]]:
    named = {work.survey_name: work.survey(work.points)}
    named |= {file.name: file for file in real_files(FEWEST_REAL_POINTS)}
    for name, source in named.items():
        yield f"{name} ({millions(point_count(source))})", source


def picture(work: Workspace) -> Iterator[Result]:
    """PSNR and holes: the worst of the default view, a distant one and a close one."""
    for name, source in _sources(work):
        store, framing = work.store(source), cameras.frame(source)
        views: dict[str, Command] = {"default": []}
        for view, distance in ("far", ZOOM[0]), ("near", ZOOM[-1]):
            path = framing.write_path(work.scratch / f"{view}.json", [distance, distance], 1)
            views[view] = ["--path", path, "--frames", 1]

        psnr, holes = {}, {}
        for view, options in views.items():
            default, _ = _still(work, store, options)
            finest, reference = _still(work, store, [*options, *FINEST])
            reference.require_settled()
            psnr[view], holes[view] = _psnr(default, finest), _hole_percent(default, finest)
        yield Result(f"PSNR, {name}", min(psnr.values()), at_least(32, " dB"), _by_view(psnr))
        yield Result(f"Holes, {name}", max(holes.values()), at_most(0.5, "%"), _by_view(holes))


def _by_view(values: dict[str, float]) -> str:
    return ", ".join(f"{view} {value:.2f}" for view, value in values.items())


def popping(work: Workspace) -> Iterator[Result]:
    """On a slow zoom, the worst frame's change over 1.5 times the finest level's plus 0.25."""
    for name, source in _sources(work):
        store = work.store(source)
        path = cameras.frame(source).write_path(work.scratch / "zoom.json", ZOOM, work.frames)
        options: Command = ["--path", path, "--frames", work.frames]
        default, _ = _changes(work, store, options)
        finest, reference = _changes(work, store, [*options, *FINEST])
        reference.require_settled()
        shares = np.array(default) / (1.5 * np.array(finest) + 0.25)
        worst = int(shares.argmax())
        yield Result(
            f"Popping, {name}, of the allowance",
            100 * float(shares[worst]),
            at_most(100, "%"),
            f"frame {worst + 1} changes by {default[worst]:.2f}; finest {finest[worst]:.2f}",
        )
