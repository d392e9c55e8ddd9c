"""Rows that compare the default picture with the same view at the finest level."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench import cameras
from bench.processes import Command, run
from bench.rendering import FINEST, Picture, Render, render
from bench.results import Result, at_least, at_most, millions
from bench.workspace import LODESTREAM, Workspace, point_count, real_files

# From three times the distance that frames the scene, through three halvings.
ZOOM = [3 / 2 ** (step / 4) for step in range(13)]
# Smaller files have too few levels to say anything.
FEWEST_REAL_POINTS = 300_000


@dataclass(frozen=True)
class Subject:
    """A store, and the distances, as multiples of that of `framing`, to judge it from."""

    name: str
    store: Path
    framing: cameras.Framing
    distances: tuple[float, ...] = (ZOOM[-1], ZOOM[0])
    zoom_factor: float = 1  # of `ZOOM`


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


def _light(picture: Picture) -> float:
    """Of an RGBA picture in a summing mode, with its tone map undone."""
    shown = np.minimum(picture[..., :3] * (picture[..., 3:] / 255**2), 0.998)
    return float((4 / (1 - shown) ** 0.25 - 4).sum())


def _pair(work: Workspace, store: Path, options: Command) -> tuple[Picture, Picture]:
    """The default picture, and that at the finest level."""
    default, _ = _still(work, store, options)
    finest, reference = _still(work, store, [*options, *FINEST])
    reference.require_settled()
    return default, finest


def _by_view(values: dict[str, float]) -> str:
    return ", ".join(f"{view} {value:.2f}" for view, value in values.items())


def judge(work: Workspace, subject: Subject, summed: bool = True) -> Iterator[Result]:
    """PSNR, holes, summed light and popping: each the worst of its views or frames."""
    views: dict[str, tuple[Command, float]] = {"default": ([], 1)}
    for distance in subject.distances:
        path = subject.framing.write_path(work.scratch / f"{distance}.json", [distance] * 2, 1)
        views[f"at {distance:g}"] = ["--path", path, "--frames", 1], distance
    psnr, holes, light = {}, {}, {}
    for view, (options, distance) in views.items():
        default, finest = _pair(work, subject.store, options)
        psnr[view], holes[view] = _psnr(default, finest), _hole_percent(default, finest)
        if summed:
            # Dim enough for the tone map to be undone, since things crowd as they recede.
            glowing = [*options, "--blend", "additive", "--exposure", str(0.5 / max(distance, 1))]
            default, finest = _pair(work, subject.store, glowing)
            light[view] = 100 * abs(_light(default) / _light(finest) - 1)
    name = subject.name
    yield Result(f"PSNR, {name}", min(psnr.values()), at_least(32, " dB"), _by_view(psnr))
    yield Result(f"Holes, {name}", max(holes.values()), at_most(0.5, "%"), _by_view(holes))
    if summed:
        yield Result(f"Light, {name}", max(light.values()), at_most(2, "%"), _by_view(light))
    yield _popping(work, subject)


def _popping(work: Workspace, subject: Subject) -> Result:
    """On a slow zoom, the worst frame's change over 1.5 times the finest level's plus 0.25."""
    distances = [subject.zoom_factor * distance for distance in ZOOM]
    path = subject.framing.write_path(work.scratch / "zoom.json", distances, work.frames)
    options: Command = ["--path", path, "--frames", work.frames]
    default, _ = _changes(work, subject.store, options)
    finest, reference = _changes(work, subject.store, [*options, *FINEST])
    reference.require_settled()
    shares = np.array(default) / (1.5 * np.array(finest) + 0.25)
    worst = int(shares.argmax())
    return Result(
        f"Popping, {subject.name}, of the allowance",
        100 * float(shares[worst]),
        at_most(100, "%"),
        f"frame {worst + 1} changes by {default[worst]:.2f}; finest {finest[worst]:.2f}",
    )


def framing_of(store: Path) -> tuple[cameras.Framing, int]:
    """A camera that aims at the middle of the bounds, and the number of elements."""
    (layer,) = json.loads(run([LODESTREAM, "info", store, "--json"]).stdout)["layers"]
    low, high = np.array(layer["bounds"]["min"]), np.array(layer["bounds"]["max"])
    return cameras.Framing((low + high) / 2, float(np.linalg.norm(high - low))), layer["count"]


def picture(work: Workspace) -> Iterator[Result]:
    """Points against their finest level."""
    named = {work.survey_name: work.survey(work.points)}
    named |= {file.name: file for file in real_files(FEWEST_REAL_POINTS)}
    for name, source in named.items():
        title = f"{name} ({millions(point_count(source))})"
        yield from judge(work, Subject(title, work.store(source), cameras.frame(source)))
