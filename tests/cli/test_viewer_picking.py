"""`lodestream view` tells what is under a pixel."""

import laspy
import numpy as np
import pytest
import splat_scenes
from line_files import write_polylines
from scenes import (
    above,
    write_las,
)
from viewer_fixtures import MAP


def test_a_coarse_picture_picks_a_point_of_the_file_with_its_attributes(view, land):
    tab = view(land).tab()
    camera = above(50, 50, 50) | {"orthographic": True}
    tab.look({"where": {"classification": 2}}, levels=[1])
    tab.settle(**MAP | {"camera": camera})
    las = laspy.read(land.with_suffix(".las"))
    for x, y in [(20, 30), (101, 99), (190, 180)]:
        picked = tab.ask("pick", x=x, y=y)
        values = dict(picked["values"])
        place = [float(values[axis]) for axis in "xyz"]
        assert place[:2] == pytest.approx([x / 2, 100 - y / 2], abs=2)
        assert picked["position"] == pytest.approx(place, abs=1e-9)
        (row,) = np.nonzero(np.abs(las.xyz - place).max(axis=1) < 1e-9)[0]
        assert (values["intensity"], values["classification"]) == (str(las.intensity[row]), "2")


@pytest.mark.sanitized
def test_every_kind_can_be_picked_and_tinted_and_the_front_one_wins(view, cli):
    folder = cli.folder
    (folder / "cells.csv").write_text("x,y,z,name\n20,80,0,<b>Ada\n50,50,5,Bo\n90,10,0,Cy\n")
    write_polylines(
        folder / "line.ply", [[(10, 20, 0), (30, 20, 0), (30, 40, 0)]], flow=[1, 2, 3.5]
    )
    splat_scenes.write(folder / "blob.ply", splat_scenes.splats((80, 80, 0), (6, 1, 1), (1, 1, 1)))
    (folder / "sheet.obj").write_text("v 40 40 0\nv 70 40 0\nv 40 70 0\nf 1 2 3\n")
    tab = view("cells.csv", "line.ply", "blob.ply", "sheet.obj").tab()
    assert [x["kind"] for x in tab.scene["layers"]] == ["points", "lines", "splats", "mesh"]
    white = {"color": "white", "shading": "none"}
    tab.look(white | {"point_size": 5}, white | {"line_width": 5}, white, white)
    pixels = tab.settle(**MAP, tint=True)

    def pick(x, y):
        picked = tab.ask("pick", x=2 * x, y=199 - 2 * y)
        if "layer" not in picked:
            return None
        red, _, blue = pixels[199 - 2 * y, 2 * x].astype(int)
        assert red > 2 * blue  # the tint of the first level
        return picked["layer"], pytest.approx(picked["position"], abs=0.3), dict(picked["values"])

    assert pick(20, 80) == (0, [20, 80, 0], {"x": "20", "y": "80", "z": "0", "name": "<b>Ada"})
    assert pick(50, 50)[:2] == (0, [50, 50, 5])
    assert pick(30, 38)[:2] == (1, [30, 40, 0])
    assert pick(30, 38)[2]["flow"] == "3.5"
    assert pick(19, 20)[:2] == (1, [19.25, 20, 0])
    assert pick(88, 80)[:2] == (2, [80, 80, 0])
    assert pick(80, 88) is None
    assert pick(59, 45)[:2] == (3, [59.25, 45.25, 0])
    assert pick(59, 45)[2].items() >= {"x": "70", "y": "40", "z": "0"}.items()
    assert pick(65, 65) is None


def test_the_nearest_is_picked_however_many_cover_the_pixel(view, cli):
    heights = np.random.default_rng(0).permutation(40_000) / 1000
    mast = np.column_stack([np.full((len(heights), 2), 50), heights])
    tab = view(write_las(cli.folder / "mast.las", mast), "--level", "finest").tab()
    tab.look({"point_size": 9})
    tab.settle(**MAP)
    assert tab.status["drawn"] == len(mast)
    assert tab.ask("pick", x=100, y=100)["position"] == pytest.approx([50, 50, 39.999], abs=0.002)
