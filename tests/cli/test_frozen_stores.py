"""Stores that were built in format 1.1 must open for ever, and hold what they held.

They are never built again: a new format gets stores of its own. Each has one element in each of 16
cells, and `INPUTS` says what it was built from. Those without time have many more copies of the
first element, which take little room and give the tree a second level.
"""

import csv
import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import laspy
import line_files
import mesh_files
import numpy as np
import pytest
from scenes import UNLIT, color_of, mapped, write_las
from splat_files import inria, read_inria
from splat_scenes import splats

STORES = Path(__file__).resolve().parents[1] / "fixtures/stores"
CELL = np.arange(16)
CENTRE = np.column_stack([12 + 25 * (CELL % 4), 12 + 25 * (CELL // 4), CELL % 3]).astype(float)
COLOR = color_of(CELL)
STEP = CELL // 4
COUNT = 66_000
REPEATED = np.append(CELL, np.zeros(COUNT - 16, int))
ENDS = CENTRE[:, None] + [(-8, 0, 0), (8, 0, 0)]
CORNERS = CENTRE[:, None] + [(-8, -6, 0), (8, -6, 0), (0, 9, 0)]


def splats_of(cells):
    scene = splats(CENTRE[cells], (2, 3, 1), COLOR[cells] / 255, 0.995, (0.8, 0, 0, 0.6))
    harmonics = np.zeros((len(cells), 3, 3))
    harmonics[:, 0] = (cells[:, None] - 8) / 1024
    return replace(scene, harmonics=harmonics)


def write_points(folder):
    more = {"color": COLOR[REPEATED], "intensity": 1000 * REPEATED, "classification": REPEATED}
    return [write_las(folder / "a.las", CENTRE[REPEATED], offset=(10, 20, 0), **more)]


def write_splats(folder):
    (folder / "a.ply").write_bytes(inria(splats_of(REPEATED)))
    return [folder / "a.ply"]


def write_lines(folder):
    edges = 2 * REPEATED[:, None] + (0, 1)
    more = {"color": COLOR.repeat(2, 0), "radius": 2.0}
    return [line_files.write_ply(folder / "a.ply", ENDS.reshape(-1, 3), edges, **more)]


def write_mesh(folder):
    faces = 3 * REPEATED[:, None] + (0, 1, 2)
    more = {"color": COLOR.repeat(3, 0), "cell": CELL.repeat(3).astype("f4")}
    return [mesh_files.write_ply(folder / "a.ply", CORNERS.reshape(-1, 3), faces, **more)]


def write_table(path, names, *columns):
    rows = [names, *(",".join(map(str, row)) for row in zip(*columns, strict=True))]
    path.write_text("\n".join(rows) + "\n")
    return path


def write_timelapse(folder):
    labels = [f"cell {cell}" for cell in CELL]
    names = "x,y,z,red,green,blue,time,name"
    return [write_table(folder / "a.csv", names, *CENTRE.T, *COLOR.T, STEP, labels)]


def write_tracks(folder):
    columns = *ENDS.reshape(-1, 3).T, *COLOR.repeat(2, 0).T, CELL.repeat(2)
    times = (STEP[:, None] + (0, 1)).ravel()
    table = write_table(folder / "a.csv", "x,y,z,red,green,blue,id,time", *columns, times)
    return [table, "--tracks", "id"]


def write_splat_steps(folder):
    for step in range(4):
        (folder / f"{step}.ply").write_bytes(inria(splats_of(CELL[step == STEP])))
    return [folder, "--sequence", "time"]


def write_mesh_steps(folder):
    """The colours come from a texture, with a square for each cell."""
    squares = COLOR.reshape(4, 4, 3)[::-1].repeat(8, 0).repeat(8, 1)
    (folder / "a.png").write_bytes(mesh_files.image_file(squares))
    (folder / "a.mtl").write_text("newmtl cells\nmap_Kd a.png\n")
    for step in range(4):
        lines = ["mtllib a.mtl", "usemtl cells"]
        for x, y, z in CORNERS[step == STEP].reshape(-1, 3):
            lines += [f"v {x} {y} {z}", f"vt {x / 100} {y / 100}"]
        lines += [f"f {i}/{i} {i + 1}/{i + 1} {i + 2}/{i + 2}" for i in range(1, 12, 3)]
        (folder / f"{step}.obj").write_text("\n".join(lines) + "\n")
    return [folder, "--sequence", "time"]


# The writer of the input, the kind, where its vertices are, and how the store's SHA-256 starts.
INPUTS = {
    "points": (write_points, "points", CENTRE, "fa5c2219"),
    "splats": (write_splats, "splats", CENTRE, "80291322"),
    "lines": (write_lines, "lines", ENDS, "0e1c28a2"),
    "mesh": (write_mesh, "mesh", CORNERS, "aed8db6a"),
    "timelapse": (write_timelapse, "points", CENTRE, "431fdeba"),
    "tracks": (write_tracks, "lines", ENDS, "c9c6c3aa"),
    "splat_steps": (write_splat_steps, "splats", CENTRE, "c08d3322"),
    "mesh_steps": (write_mesh_steps, "mesh", CORNERS, "69efcd58"),
}
TIMED = ["timelapse", "tracks", "splat_steps", "mesh_steps"]
STILL = [name for name in INPUTS if name not in TIMED]


def store(name):
    return STORES / f"{name}.zarr.zip"


def colors_of_cells(frame):
    return frame[200 - 2 * CENTRE[:, 1].astype(int), 2 * CENTRE[:, 0].astype(int)].astype(int)


def seen(cli, name, *options):
    sizes = ("--point-size", 6, "--line-width", 8)
    return mapped(cli, store(name), *UNLIT, *sizes, *options)


@pytest.mark.parametrize("name", INPUTS)
def test_each_is_untouched_and_valid_with_its_count_and_bounds(cli, name):
    _, kind, vertices, digest = INPUTS[name]
    assert hashlib.sha256(store(name).read_bytes()).hexdigest().startswith(digest)
    cli("validate", store(name))
    info = cli("info", store(name), "--json").json()
    (layer,) = info["layers"]
    expected = (kind, 16, 1) if name in TIMED else (kind, COUNT, 2)
    assert (layer["kind"], layer["count"], layer["levels"]) == expected
    vertices = vertices.reshape(-1, 3)
    assert layer["bounds"] == {"min": [*vertices.min(0)], "max": [*vertices.max(0)]}
    hidden = [each["name"] for each in info["dimensions"] if not each["displayed"]]
    assert hidden == (["time"] if name in TIMED else [])


def tally(*columns):
    """How often each row comes. Each of `columns` has any number of values for each row."""
    rows = np.hstack([np.reshape(each, (len(each), -1)) for each in columns])
    return Counter(map(tuple, rows.tolist()))


def of(table, *names):
    return np.stack([table[name] for name in names], -1)


def exported(cli, name, suffix=".ply"):
    cli("export", store(name), "-o", f"out{suffix}")
    return cli.folder / f"out{suffix}"


def test_the_points_are_those_of_the_input(cli):
    las = laspy.read(exported(cli, "points", ".las"))
    found = tally(las.xyz, of(las, "red", "green", "blue", "intensity", "classification"))
    assert found == tally(CENTRE[REPEATED], 257 * COLOR[REPEATED], 1000 * REPEATED, REPEATED)


def test_the_timelapse_has_its_times_and_labels(cli):
    with exported(cli, "timelapse", ".csv").open() as file:
        found = {
            row["name"]: [float(row[key]) for key in (*"xyz", "time")]
            for row in csv.DictReader(file)
        }
    assert found == {f"cell {cell}": [*CENTRE[cell], STEP[cell]] for cell in CELL}


@pytest.mark.parametrize(("name", "cells"), [("splats", REPEATED), ("splat_steps", CELL)])
def test_the_splats_are_those_of_the_input(cli, name, cells):
    found, _, _ = read_inria(exported(cli, name))
    expected = splats_of(cells)
    found, expected = (each[np.lexsort(each.position.T)] for each in (found, expected))
    for part in ("position", "log_scale", "rotation", "opacity", "color", "harmonics"):
        np.testing.assert_allclose(getattr(found, part), getattr(expected, part), atol=5e-4)


@pytest.mark.parametrize(("name", "cells"), [("lines", REPEATED), ("tracks", CELL)])
def test_the_segments_are_those_of_the_input(cli, name, cells):
    vertices, edges = line_files.read_ply(exported(cli, name))
    ends = vertices[edges]
    ends = np.take_along_axis(ends, np.argsort(ends["x"]), 1)
    found = tally(of(ends, *"xyz"), of(ends[:, 0], "red", "green", "blue"))
    assert found == tally(ENDS[cells], COLOR[cells])


@pytest.mark.parametrize(("name", "cells"), [("mesh", REPEATED), ("mesh_steps", CELL)])
def test_the_triangles_are_those_of_the_input(cli, name, cells):
    vertices, faces = mesh_files.read_ply(exported(cli, name))
    corners = vertices[faces["corners"]]
    values = corners["cell"][:, 0] if name == "mesh" else 4 * faces["time"]
    expected = cells if name == "mesh" else 4 * STEP
    assert tally(of(corners, *"xyz"), values) == tally(CORNERS[cells], expected)


@pytest.mark.parametrize("name", STILL)
def test_each_cell_shows_its_colour_and_the_coarse_level_the_repeated_one(cli, name):
    (finest,) = seen(cli, name, "--level", "finest")
    np.testing.assert_allclose(colors_of_cells(finest), COLOR, atol=8)
    assert not finest[:, 49::50].any()  # between the cells
    (coarse,) = seen(cli, name, "--level", 1)
    np.testing.assert_allclose(colors_of_cells(coarse)[0], COLOR[0], atol=8)


@pytest.mark.sanitized
@pytest.mark.parametrize("name", TIMED)
def test_a_step_shows_its_own_cells(cli, name):
    (frame,) = seen(cli, name, "--slice", "time=2:3" if name == "tracks" else "time=2")
    np.testing.assert_allclose(colors_of_cells(frame), COLOR * (STEP == 2)[:, None], atol=8)


@pytest.mark.parametrize("name", INPUTS)
def test_a_new_build_of_the_same_input_is_described_alike(cli, name):
    (cli.folder / "a").mkdir()
    cli("build", *INPUTS[name][0](cli.folder / "a"), "-o", "new.zarr")
    old, new = (cli("info", each, "--json").json() for each in (store(name), "new.zarr"))
    assert new["dimensions"] == old["dimensions"]
    for key in ("kind", "count", "bounds", "attributes"):
        assert new["layers"][0][key] == old["layers"][0][key]
