"""Luxar's side of the benchmarks, run by its own Python. Each command prints JSON.

compile POINTS.npz STORE fastest|default
view STORE WIDTH HEIGHT
"""

import contextlib
import importlib
import io
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

TILE = 2**21  # as in our exports


def write(arrays: dict[str, Any], store: Path, fastest: bool, count: int | None = None) -> None:
    luxar = importlib.import_module("luxar")
    config = importlib.import_module("luxar.core.viewer_config")
    light = importlib.import_module("numcodecs").Blosc("lz4", 1)
    options = {"compressor": light, "enable_spatial_index": False} if fastest else {}
    camera = config.CameraConfig(
        position=tuple(arrays["eye"].tolist()), target=(0, 0, 0), up=(0, 0, 1), fov=45
    )
    positions = arrays["positions"][:count]
    with (
        contextlib.redirect_stdout(io.StringIO()),
        luxar.LuxarZarrCompiler(store, **options) as compiler,
    ):
        scene = compiler.create_scene(
            dimensions=luxar.Dimensions([luxar.Dimension(name) for name in "xyz"]),
            viewer_config=config.ViewerConfig(camera=camera),
        )
        # Subsampled points, without quality stamps or ladders, are the cheapest levels that it has.
        scene.add_points(
            "survey",
            positions,
            colors=arrays["colors"][:count],
            radii=float(arrays["radius"]),
            additive_lod=False,
            substitutive_lod={
                "coarse": "points",
                "levels": 2,
                "compression_factor": 4,
                "quality_stamps": False,
            },
            partition={"max_elements": TILE, "rule": "midpoint"} if len(positions) > TILE else None,
        )


def compile_store(points: Path, store: Path, fastest: bool) -> dict[str, float]:
    """Times it from arrays in memory, after a small run that has done all imports."""
    arrays = dict(np.load(points))
    with tempfile.TemporaryDirectory() as folder:
        write(arrays, Path(folder) / store.name, fastest, count=1000)
    start = time.perf_counter()
    write(arrays, store, fastest)
    return {"seconds": time.perf_counter() - start}


def view(store: Path, width: int, height: int) -> dict[str, float]:
    """Times it from asking a running browser for the page."""
    sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/oracle"))
    with importlib.import_module("viewer").show(store, (width, height), timeout=600) as viewer:
        clouds = viewer.state()["pointClouds"]
        drawn = sum(cloud["pointCount"] for cloud in clouds if cloud["visible"])
        return {"seconds": viewer.seconds_to_settle, "drawn": drawn}


if __name__ == "__main__":
    command, first, second, third = sys.argv[1:]
    if command == "compile":
        print(json.dumps(compile_store(Path(first), Path(second), third == "fastest")))
    else:
        print(json.dumps(view(Path(first), int(second), int(third))))
