"""Writes Luxar stores of raw arrays, and works out what their pictures should be."""

import json
from pathlib import Path

import numpy as np

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/luxar"
XYZ = [{"name": name, "display": True} for name in "xyz"]
# In a picture of `SIZE`, a unit at z = 0 is 10 pixels.
SIZE = (96, 96)
CAMERA = {"position": [0, 0, 4.8], "target": [0, 0, 0], "fov": 90}
PLACES = {"points": "positions", "gsplats": "centers", "lines": "vertices", "mesh": "vertices"}


def leaf(kind, places, **more):
    """NumPy arrays among `more` are arrays, dictionaries with a `type` nodes, others attributes."""
    places = np.array(places, np.float32, ndmin=2)
    bounds = {"min": places.min(0).tolist(), "max": places.max(0).tolist()}
    return {"type": kind, PLACES[kind]: places, "position_bounds": bounds, **more}


def each(value, count=1):
    return np.array([value] * count, np.float32)


def point(place=(0, 0, 0), color=(1, 1, 1), radius=1, **more):
    return leaf("points", place, colors=each(color), radii=each(radius), **more)


def square(half=4, z=0, **more):
    corners = [(x, y, z) for y in (-half, half) for x in (-half, half)]
    return leaf("mesh", corners, faces=np.array([[0, 1, 3], [0, 3, 2]], np.uint32), **more)


def group(*children, kind=None, **more):
    named = {f"child_{i}": {"child_index": i, **child} for i, child in enumerate(children)}
    return {"type": "group", **({"kind": kind} if kind else {}), **named, **more}


def levels(children, thresholds, **more):
    ranked = [c | {"coverage_fraction": t} for c, t in zip(children, thresholds, strict=True)]
    return group(*ranked, kind="lod", **more)


def write_store(path, dimensions=XYZ, config=None, **nodes):
    """Without a `config` it has `CAMERA` and no tone curve."""
    documents = {}

    def add(key, node):
        if isinstance(node, np.ndarray):
            documents[key] = _write_array(path / key, node)
            return
        members = {
            name: value
            for name, value in node.items()
            if isinstance(value, np.ndarray) or (isinstance(value, dict) and "type" in value)
        }
        attributes = {name: value for name, value in node.items() if name not in members}
        documents[key] = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
        for name, member in members.items():
            add(f"{key}/{name}".lstrip("/"), member)

    header = {
        "type": "scene",
        "format_type": "luxar_zarr",
        "format_version": "0.2",
        "scene_dimensions": {"dimensions": dimensions},
        "viewer_config": {"camera": CAMERA, "tone_mapping": "None"} | (config or {}),
    }
    add("", header | nodes)
    root = documents.pop("")
    root["consolidated_metadata"] = {"kind": "inline", "metadata": documents}
    path.mkdir(exist_ok=True)
    (path / "zarr.json").write_text(json.dumps(root))
    return path


def claim_rows(store, rows):
    """Gives the arrays of these names so many rows, which are zeros past their first chunk."""
    root = json.loads((store / "zarr.json").read_text())
    for key, member in root["consolidated_metadata"]["metadata"].items():
        if Path(key).name in rows:
            member["shape"][0] = rows[Path(key).name]
    (store / "zarr.json").write_text(json.dumps(root))


def _write_array(folder, values):
    rows = min(len(values), 8192)
    for index, first in enumerate(range(0, len(values), rows)):
        file = folder.joinpath("c", str(index), *["0"] * (values.ndim - 1))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(np.resize(values[first:], (rows, *values.shape[1:])).tobytes())
    chunks = {"chunk_shape": [rows, *values.shape[1:]]}
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": values.shape,
        "data_type": values.dtype.name,
        "chunk_grid": {"name": "regular", "configuration": chunks},
        "chunk_key_encoding": {"name": "default"},
        "fill_value": 0,
        "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}],
    }


def offsets():
    """Of each pixel's centre from the middle of the picture, to the right and up."""
    right, down = np.meshgrid(*(np.arange(side) + 0.5 - side / 2 for side in SIZE))
    return right, -down


def srgb(light):
    light = np.clip(light, 0, 1)
    return 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def linear(pixels):
    value = np.asarray(pixels) / 255
    return np.where(value < 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def point_weight(radius=1, sharpness=0.5):
    """Of a point in the middle."""
    diameter = 40 * radius
    share = np.hypot(*offsets()) / (max(diameter, 1.5) / 2)
    fall = np.exp(-np.log(100) * share ** (2 ** (6 * sharpness - 2)))
    return np.maximum(fall - 0.01, 0) / 0.99 * min(diameter / 1.5, 1) ** 2


def gaussian(distance, truncation=2.75):
    floor = np.exp(-(truncation**2) / 2)
    return np.maximum(np.exp(-(distance**2) / 2) - floor, 0) / (1 - floor)
