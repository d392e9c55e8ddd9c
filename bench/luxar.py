"""Rows that compare us with Luxar: making a store for its viewer, and drawing one of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import laspy
import numpy as np

from bench.cameras import HEIGHT, WIDTH
from bench.processes import ROOT, BenchError, run
from bench.rendering import render
from bench.results import Result, at_least, millions
from bench.workspace import LODESTREAM, Workspace, remove, size_on_disk


def _peer(*arguments: str | int | Path) -> dict[str, float]:
    """LUXAR_PYTHON names a Python that has Luxar and Playwright; otherwise they are installed."""
    python = os.environ.get("LUXAR_PYTHON")
    if not python:
        folder = ROOT / "build/peers/luxar"
        if subprocess.run([ROOT / "tests/oracle/install.sh", folder], stdout=sys.stderr).returncode:
            raise BenchError("cannot install Luxar")
        python = str(folder / "bin/python")
    figures: dict[str, float] = json.loads(
        run([python, ROOT / "bench/peers/luxar_peer.py", *arguments]).stdout.splitlines()[-1]
    )
    return figures


def _arrays(work: Workspace, source: Path) -> Path:
    """The survey as Luxar takes it, around zero, with a camera from which it fills the view."""
    las = laspy.read(source)
    positions = (las.xyz - (las.header.mins + las.header.maxs) / 2).astype(np.float32)
    colors = (np.column_stack([las.red, las.green, las.blue]) >> 8).astype(np.uint8)
    side = float(np.ptp(positions[:, 0]))
    path = work.scratch / "points.npz"
    radius = 0.5 * side / np.sqrt(len(positions))
    np.savez(
        path, positions=positions, colors=colors, radius=radius, eye=[0, -0.7 * side, 0.7 * side]
    )
    return path


def export(work: Workspace) -> Iterator[Result]:
    """LAS to a Luxar store with levels, beside Luxar's compiler."""
    count = work.points // 2
    source = work.survey(count)
    ours, theirs = work.scratch / "ours.luxar.zarr", work.scratch / "theirs.luxar.zarr"
    building = work.build(source).seconds
    store = work.store(source)
    exporting = work.convert([LODESTREAM, "export", store, "-o", ours], source, ours).seconds
    compiling = _peer("compile", _arrays(work, source), theirs, "fastest")["seconds"]
    sizes = [size_on_disk(path) / count for path in (ours, theirs)]
    remove(ours)
    remove(theirs)
    yield Result(
        f"Build and export {millions(count)} points, against Luxar's compiler",
        compiling / (building + exporting),
        at_least(10, "x"),
        f"{building:.2f} + {exporting:.2f} s against {compiling:.1f} s; "
        f"{sizes[0]:.1f} against {sizes[1]:.1f} B/point",
    )


def settle(work: Workspace) -> Iterator[Result]:
    """From opening a store that Luxar wrote to a settled picture, beside its viewer."""
    count = work.points // 10
    store = work.scratch / "own.luxar.zarr"
    _peer("compile", _arrays(work, work.survey(count)), store, "default")
    runs = [render(work, store, []) for _ in range(work.repeats)]
    for each in runs:
        each.require_settled()
    ours = min(each.process.seconds for each in runs)
    theirs = _peer("view", store, WIDTH, HEIGHT)
    remove(store)
    drawn = runs[0].report[0]["drawn"]
    if drawn < theirs["drawn"]:
        raise BenchError(f"we drew {drawn} points, and the viewer {theirs['drawn']}")
    yield Result(
        f"Open {millions(count)} points of Luxar's to a settled picture, against its viewer",
        theirs["seconds"] / ours,
        at_least(20, "x"),
        f"{ours:.2f} s against {theirs['seconds']:.1f} s; "
        f"{millions(drawn)} and {millions(int(theirs['drawn']))} drawn",
    )
