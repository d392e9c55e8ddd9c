"""Any two or three dimensions are displayed, and the rest are cut at a value or over a range."""

import itertools

import numpy as np
import pytest
from scenes import (
    BLUE,
    GREEN,
    RED,
    UNLIT,
    above,
    centre_of,
    color_of,
    colors_in,
    covered,
    mapped,
    picture,
    steps_in,
    write_npy,
)

STAINS = ["actin", "dna", "tubulin"]
CELLS = list(itertools.product(range(5), STAINS, [0.5, 1.5, 2.5, 3.5]))
DOTS = (*UNLIT, "--point-size", 4)
CORNERS = np.array([(10, 20, 30), (80, 35, 15), (40, 90, 70)])


@pytest.fixture(scope="module")
def cells(module_cli):
    """One point, of a colour and a place of its own, for each time, stain and depth."""
    rows = ["x,y,z,red,green,blue,time (s),stain,depth (um)"]
    for i, cell in enumerate(CELLS):
        place = (5 + 10 * (i % 10), 5 + 10 * (i // 10), 0)
        rows.append(",".join(map(str, (*place, *color_of(i), *cell))))
    (module_cli.folder / "cells.csv").write_text("\n".join(rows))
    dimensions = ("--dim", "stain", "--dim", "depth:continuous")
    module_cli("build", "cells.csv", *dimensions, "-o", "cells.zarr")
    return module_cli.folder / "cells.zarr"


def those(times=(0,), stains=("actin",), depths=(0.5, 1.5, 2.5, 3.5)):
    return [i for i, (t, s, d) in enumerate(CELLS) if t in times and s in stains and d in depths]


def keyed(*slices):
    return [{**above(50, 50, 50), "slice": each} for each in slices]


def test_info_gives_each_dimension_its_kind_unit_range_and_steps(cli, cells):
    found = cli("info", cells, "--json").json()["dimensions"]
    keys = ("name", "displayed", "kind", "unit", "range", "steps")
    assert [[dimension[key] for key in keys] for dimension in found[3:]] == [
        ["time", False, "discrete", "s", [0, 4], 5],
        ["stain", False, "categorical", "", [0, 2], 3],
        ["depth", False, "continuous", "um", [0.5, 3.5], None],
    ]
    assert found[4]["labels"] == STAINS
    assert [(each["name"], each["displayed"]) for each in found[:3]] == [(n, True) for n in "xyz"]


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("slices", "expected"),
    [
        ([], those()),
        (["time=3"], those(times=[3])),
        (["time=2.4"], those(times=[2])),
        (["TIME=2.6"], those(times=[3])),
        (["time=1:3"], those(times=[1, 2, 3])),
        (["time=3:"], those(times=[3, 4])),
        (["stain=dna"], those(stains=["dna"])),
        (["stain=:"], those(stains=STAINS)),
        (["depth=2.5"], those(depths=[2.5])),
        (["depth=1.5:2.5"], those(depths=[1.5, 2.5])),
        (["time=1:2", "stain=tubulin", "depth=3:9"], those([1, 2], ["tubulin"], [3.5])),
    ],
    ids=lambda value: " ".join(value) if value and isinstance(value[0], str) else "",
)
def test_a_slice_shows_exactly_its_points(cli, cells, slices, expected):
    (frame,) = mapped(cli, cells, *DOTS, *(f"--slice={each}" for each in slices))
    assert steps_in(frame) == expected


def test_labels_play_in_order_while_other_slices_stay(cli, cells):
    frames = mapped(cli, cells, *DOTS, "--play", "stain", "--slice", "time=1:2")
    assert [steps_in(frame) for frame in frames] == [those([1, 2], [each]) for each in STAINS]


def test_a_continuum_plays_from_end_to_end(cli, cells):
    frames = mapped(cli, cells, *DOTS, "--play", "depth", "--frames", 4)
    assert [steps_in(frame) for frame in frames] == [those(depths=[i + 0.5]) for i in range(4)]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (keyed({"time": 4}, {"time": 0}), [those([t]) for t in (4, 3, 2, 1, 0)]),
        (keyed({"time": [0, 1]}, {"time": [3, 4]}), [those([t, t + 1]) for t in range(4)]),
        (keyed({"time": 0}, {"time": [0, 4]}), [those(range(t + 1)) for t in range(5)]),
        (keyed({}, {"time": 1}, {}, {"time": 3}, {}), [those([t]) for t in (1, 1, 2, 3, 3)]),
        (keyed({"depth": 0.5}, {"depth": 3.5}), [those(depths=[i + 0.5]) for i in range(4)]),
        (
            keyed({"stain": "tubulin"}, {"stain": "actin"}),
            [those(stains=[each]) for each in ("tubulin", "tubulin", "actin")],
        ),
    ],
    ids=["backwards", "window", "growing", "resting", "continuous", "labels"],
)
def test_keyframes_move_slices(cli, cells, keys, expected):
    frames = mapped(cli, cells, *DOTS, "--frames", len(expected), path=keys)
    assert [steps_in(frame) for frame in frames] == expected


def test_a_sliding_window_of_two_steps_is_never_empty(cli, cells):
    frames = mapped(
        cli, cells, *DOTS, "--frames", 7, path=keyed({"time": [0, 1]}, {"time": [3, 4]})
    )
    assert all(steps_in(frame) for frame in frames)


@pytest.mark.parametrize("distance", [0, 6, 9, 10.5])
@pytest.mark.parametrize("dimension", ["z", "w"])
def test_a_cut_through_a_ball_leaves_the_disc_that_geometry_gives(cli, dimension, distance):
    along = np.array([0.0, -40, 40])
    points = np.column_stack([[50, 5, 95], [50, 5, 95], along * (dimension == "z")])
    write_npy(cli.folder / "a.npy", points, color=RED, radius=10.0, w=along * (dimension == "w"))
    cut = ("--dim", "w:continuous", "--slice", f"{dimension}={distance}")
    (frame,) = mapped(cli, "a.npy", *UNLIT, *cut)
    radius = np.sqrt(covered(frame).sum() / np.pi) / 2
    assert radius == pytest.approx(np.sqrt(max(10**2 - distance**2, 0)), abs=0.2)


def test_distances_on_two_hidden_dimensions_add_as_squares(cli):
    points = [(50, 50, 0), (5, 5, -40), (95, 95, 40)]
    write_npy(cli.folder / "a.npy", points, color=RED, radius=13.0, w=[0.0, 40, -40])
    cuts = ("--dim", "w:continuous", "--slice", "z=3", "--slice", "w=-4")
    (frame,) = mapped(cli, "a.npy", *UNLIT, *cuts)
    assert np.sqrt(covered(frame).sum() / np.pi) / 2 == pytest.approx(12, abs=0.2)


@pytest.mark.parametrize(("across", "up"), list(itertools.permutations(range(3), 2)))
def test_two_axes_run_right_and_up_without_perspective(cli, across, up):
    write_npy(cli.folder / "a.npy", CORNERS, color=[RED, GREEN, BLUE])
    (frame,) = mapped(cli, "a.npy", *DOTS, "--axes", f"{'xyz'[across]},{'xyz'[up]}")
    for point, color in zip(CORNERS, (RED, GREEN, BLUE), strict=True):
        expected = (2 * point[across], 200 - 2 * point[up])
        assert centre_of(frame, color) == pytest.approx(expected, abs=0.6)


@pytest.mark.parametrize(("axes", "nearer"), [("x,y", GREEN), ("y,x", RED)])
def test_a_flat_view_is_from_the_side_that_mirrors_nothing(cli, axes, nearer):
    write_npy(cli.folder / "a.npy", [(50, 50, 0), (50, 50, 9)], color=[RED, GREEN])
    (frame,) = mapped(cli, "a.npy", *DOTS, "--axes", axes)
    assert colors_in(frame) == {nearer}


@pytest.mark.parametrize("axes", ["y,z,x", "x,y,time", "time,x,y"])
def test_three_axes_look_like_a_file_with_those_coordinates(cli, axes):
    colors = [RED, GREEN, BLUE]
    columns = dict(zip("xyz", CORNERS.T, strict=True)) | {"time": np.array([0, 25, 50])}
    write_npy(cli.folder / "a.npy", CORNERS, color=colors, time=columns["time"])
    moved = np.column_stack([columns[name] for name in axes.split(",")])
    write_npy(cli.folder / "moved.npy", moved, color=colors)
    view = {"path": [above(40, 40, 200)], "size": (300, 300)}
    all_times = () if "time" in axes else ("--slice", "time=:")
    shown = picture(cli, "a.npy", *DOTS, "--axes", axes, *all_times, **view)
    expected = picture(cli, "moved.npy", *DOTS, **view)
    for color in colors:
        assert centre_of(shown, color) == pytest.approx(centre_of(expected, color), abs=0.6)


def test_time_can_be_an_axis_of_a_flat_view(cli):
    write_npy(cli.folder / "a.npy", CORNERS, color=[RED, GREEN, BLUE], time=[10, 40, 70])
    (frame,) = mapped(cli, "a.npy", *DOTS, "--axes", "time,y")
    for color, expected in {RED: (20, 160), GREEN: (80, 130), BLUE: (140, 20)}.items():
        assert centre_of(frame, color) == pytest.approx(expected, abs=0.6)


def test_scale_stretches_the_picture_and_leaves_the_coordinates(cli):
    colors = [RED, GREEN, BLUE]
    write_npy(cli.folder / "voxels.npy", CORNERS / (0.5, 1, 5), color=colors)
    write_npy(cli.folder / "true.npy", CORNERS, color=colors)
    cli("build", "voxels.npy", "--scale", "0.5,1,5", "-o", "s.zarr")
    assert cli("info", "s.zarr", "--json").json()["layers"][0]["bounds"]["max"] == [160, 90, 14]
    for view in (DOTS, (*DOTS, "--axes", "x,z")):
        shown, expected = (picture(cli, name, *view) for name in ("s.zarr", "true.npy"))
        for color in colors:
            assert centre_of(shown, color) == pytest.approx(centre_of(expected, color), abs=0.6)


def write_row(path, steps, **columns):
    """A point for each step, at a place of its own."""
    return write_npy(path, [(5 + 9 * i, 50, 0) for i in steps], color=color_of(steps), **columns)


@pytest.mark.sanitized
@pytest.mark.parametrize("layers", [("moving.npy", "still.npy"), ("still.npy", "moving.npy")])
def test_a_layer_without_a_dimension_shows_at_all_its_values(cli, layers):
    write_row(cli.folder / "moving.npy", [0, 1, 2], time=[0, 1, 2])
    write_row(cli.folder / "still.npy", [9])
    frames = mapped(cli, *layers, *DOTS, "--play", "time")
    assert [steps_in(frame) for frame in frames] == [[0, 9], [1, 9], [2, 9]]


def test_layers_that_share_a_dimension_play_together_by_value(cli):
    write_row(cli.folder / "early.npy", [0, 1, 2], time=[0, 1, 2])
    write_row(cli.folder / "late.npy", [5, 6], Time=[2.0, 3.0])
    frames = mapped(cli, "early.npy", "late.npy", *DOTS, "--play", "time")
    assert [steps_in(frame) for frame in frames] == [[0], [1], [2, 5], [6]]


def test_layers_that_share_labels_are_matched_by_text(cli):
    for name, rows in {"a": {0: "dna", 1: "tubulin"}, "b": {2: "actin", 3: "dna"}}.items():
        lines = [",".join(map(str, (9 + 9 * i, 50, 0, *color_of(i), s))) for i, s in rows.items()]
        (cli.folder / f"{name}.csv").write_text("\n".join(["x,y,z,red,green,blue,stain", *lines]))
    frames = mapped(cli, "a.csv", "b.csv", *DOTS, "--dim", "stain", "--play", "stain")
    assert [steps_in(frame) for frame in frames] == [[2], [0, 3], [1]]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (("--play", "age"), 1, ["age", "time, stain, depth", "--dim"]),
        (("--slice", "time=99"), 1, ["time", "0 to 4"]),
        (("--slice", "stain=rna"), 1, ["rna", "actin, dna, tubulin"]),
        (("--slice", "time=soon"), 2, ["time", "soon"]),
        (("--slice", "time=3:1"), 2, ["time", "lower"]),
        (("--slice", "time"), 2, ["--slice"]),
        (("--slice", "z=0"), 2, ["z", "--axes"]),
        (("--axes", "x"), 2, ["two or three"]),
        (("--axes", "x,x"), 2, ["twice"]),
        (("--axes", "x,y", "--orbit"), 2, ["--orbit", "flat"]),
        (("--axes", "x,time", "--play", "time"), 2, ["time", "displayed"]),
        (("--play", "time", "--range", "3:6"), 2, ["--range", "5"]),
    ],
)
def test_a_wrong_request_is_explained_and_writes_nothing(cli, cells, options, status, words):
    message = cli("render", cells, *options, "-o", "-", status=status)
    assert [word for word in words if word not in message.stderr] == [], message.stderr
    assert len(message.stderr.splitlines()) <= 2
    assert message.stdout == b""
