"""Luxar's reader and validator accept our exports, and its viewer draws them as we do."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from luxar.core.group.lod.group import validate_lod_group
from PIL import Image
from places import BINARY, ROOT

import zarr
from luxar import LuxarScene
from viewer import show

sys.path.append(str(ROOT / "tests/cli"))

import line_files
import mesh_files
import splat_scenes

pytestmark = pytest.mark.filterwarnings("ignore:Numcodecs codecs are not in the Zarr")

SIZE = (640, 360)
KINDS = ["points", "gsplats", "lines", "mesh"]


def lodestream(folder, *args):
    environment = {**os.environ, "XDG_CACHE_HOME": folder / "cache"}
    subprocess.run([BINARY, *map(str, args)], cwd=folder, env=environment, check=True)


def write_input(folder, kind, side):
    """About `side` squared elements. Returns the file, their number and their vertices."""
    points, faces = mesh_files.sheet(side, relief=5)
    path = folder / "a.ply"
    colors = points * (2, 2, 0) + 40
    if kind == "points":
        points += (650_000, 5_200_000, 300)
        np.save(folder / "a.npy", points)
        return folder / "a.npy", len(points), points
    if kind == "gsplats":
        scene = splat_scenes.carpet(side * side)
        return splat_scenes.write(path, scene), side * side, scene.position
    if kind == "lines":
        edges = np.column_stack([np.arange(len(points) - 1), np.arange(1, len(points))])
        edges = edges[edges[:, 1] % (side + 1) != 0]
        return line_files.write_ply(path, points, edges, color=colors), len(edges), points
    mesh_files.write_ply(path, points, faces, color=colors)
    return path, len(faces), points


def as_authored(group):
    children = sorted((as_authored(g) for _, g in group.groups()), key=lambda c: c.index)
    attrs = dict(group.attrs)
    index = attrs.get("child_index")
    return SimpleNamespace(
        name=group.basename, path=group.path, attrs=attrs, children=children, index=index
    )


def check_ladders(node):
    """Returns how many there are."""
    is_ladder = node.attrs.get("kind") == "lod"
    if is_ladder:
        validate_lod_group(node)
    return is_ladder + sum(map(check_ladders, node.children))


@pytest.mark.parametrize(
    ("kind", "side", "name"),
    [(kind, 800, "a.luxar.zarr") for kind in KINDS] + [("points", 1600, "a.luxar.zarr.zip")],
)
def test_its_reader_and_validator_accept_every_kind(tmp_path, kind, side, name):
    source, count, vertices = write_input(tmp_path, kind, side)
    lodestream(tmp_path, "export", source, "-o", name)
    path = tmp_path / name
    root = zarr.open_group(zarr.storage.ZipStore(path) if path.is_file() else path, mode="r")
    assert check_ladders(as_authored(root)) > 0

    scene = LuxarScene.load(path)
    if kind == "points":
        positions = scene.get_points("a", flatten=True).positions
        assert len(positions) == count
    else:
        data = getattr(scene, f"get_{kind}")(as_authored(root["a"]).children[-1].path)
        positions = data.centers if kind == "gsplats" else data.vertices
        elements = {"gsplats": "centers", "lines": "segments", "mesh": "faces"}[kind]
        assert len(getattr(data, elements)) == count
        assert 0 <= data.colors.min() < data.colors.max() <= 1
    shift = root["a"].attrs.get("transform", [0] * 16)[12:15]
    for extreme in (np.min, np.max):
        np.testing.assert_allclose(
            extreme(positions.astype(float), 0) + shift, extreme(vertices, 0), rtol=0, atol=1e-4
        )


@pytest.mark.parametrize("kind", KINDS)
def test_its_viewer_opens_on_our_picture(tmp_path, kind):
    source, _, _ = write_input(tmp_path, kind, 30 if kind == "lines" else 120)
    look = {"points": ["--shading", "none"], "lines": ["--line-width", 9]}.get(kind, [])
    lodestream(tmp_path, "export", source, *look, "-o", "a.luxar.zarr")
    # An export counts pixels in a picture of 1080 rows.
    lodestream(tmp_path, "render", source, *look, "-o", "ours.png")
    with show(tmp_path / "a.luxar.zarr", SIZE) as viewer:
        viewer.screenshot(tmp_path / "theirs.png")
        assert viewer.problems == []
    ours, theirs = (
        np.asarray(Image.open(tmp_path / name).convert("RGB").resize((160, 90), Image.BOX), float)
        for name in ("ours.png", "theirs.png")
    )
    shown = (ours.max(2) > 0) | (theirs.max(2) > 0)
    assert shown.mean() > 0.1
    assert np.abs(ours - theirs)[shown].mean() < 16


def test_its_viewer_slices_every_kind(tmp_path):
    for kind in KINDS:
        (tmp_path / kind).mkdir()
    counts = {kind: [] for kind in KINDS}
    for kind in KINDS:
        for step, side in enumerate((40, 50, 60)):
            source, count, _ = write_input(tmp_path, kind, side)
            source.rename(tmp_path / kind / f"{step}{source.suffix}")
            counts[kind].append(count)
    layers = [{"source": kind, "sequence": "time"} for kind in KINDS]
    layers[0]["transform"] = {"translate": [-650_000, -5_200_000, -300]}
    (tmp_path / "a.json").write_text(json.dumps({"layers": layers}))
    lodestream(tmp_path, "export", "a.json", "--slice", "time=1", "-o", "a.luxar.zarr")
    totals = ["totalPoints", "totalGSplats", "totalLines", "totalTriangles"]
    with show(tmp_path / "a.luxar.zarr", (160, 90)) as viewer:
        for step in (1, 2):
            if step != 1:
                viewer.set_dimension(3, step)
            assert [viewer.state()[name] for name in totals] == [counts[k][step] for k in KINDS]
        assert viewer.problems == []
