"""Reading and exporting lines and tracks."""

import colorsys
from datetime import UTC, datetime

import numpy as np
import pytest
from line_files import exported, pairs, rgb, write_ply, write_polylines
from scenes import MIB, picture, write_npy

REAL_FILES = {
    "lines/hemibrain_neuron.swc": (),
    "lines/capillary_networks.obj": (),
    "lines/t_cell_tracks.txt": ("--columns", "4,5,6", "--tracks", "2", "--dim", "3"),
}


def write(cli, name, text):
    (cli.folder / name).write_bytes(text.encode())
    return name


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_have_their_count_and_bounds(cli, data, name):
    (layer,) = cli("info", data[name].path, *REAL_FILES[name], "--json").json()["layers"]
    assert (layer["kind"], layer["count"]) == ("lines", data[name].count)
    assert layer["bounds"]["min"] == pytest.approx(data[name].min)
    assert layer["bounds"]["max"] == pytest.approx(data[name].max)


def test_the_embryo_has_a_segment_for_each_row_but_the_first_of_its_cell(cli, data):
    info = cli("info", data["tables/celegans_embryo_4d.csv"].path, "--tracks", "cell", "--json")
    assert info.json()["layers"][0]["count"] == 25252 - 896
    (time,) = (d for d in info.json()["dimensions"] if not d["displayed"])
    assert (time["name"], time["range"], time["steps"]) == ("time", [1, 150], 150)


@pytest.mark.sanitized
@pytest.mark.parametrize(("gap", "line_end"), [(" ", "\n"), ("\t", "\r\n"), (",", "\r")])
def test_swc_nodes_may_come_in_any_order_and_from_several_roots(cli, gap, line_end):
    rows = ["30 3 3.000000001 0 0 0.25 20", "10 1 1 0 0 2 -1", "", "20 3 2 0 0 0.5 10"]
    rows += ["7 2 5 1 0 1 6", "6 2 4 1 0 1 -1", "40 3 6 2 0 0.5 20"]
    text = line_end.join(["# a neuron", *(row.replace(" ", gap) for row in rows)])
    back = exported(cli, write(cli, "a.swc", text))
    assert pairs(*back) == [(1, 2), (2, 3.000000001), (2, 6), (4, 5)]
    assert pairs(*back, "radius") == [(0.5, 0.25), (0.5, 0.5), (1, 1), (2, 0.5)]
    assert pairs(*back, "type") == [(1, 3), (2, 2), (3, 3), (3, 3)]
    assert len(back[0]) == 6


@pytest.mark.sanitized
def test_obj_polylines_take_every_form_of_index_and_colours(cli):
    vertices = "".join(f"v {x} 0 0 {x / 5} 0 1\n" for x in range(1, 6))
    back = exported(cli, write(cli, "a.obj", vertices + "vt 0 0\nl 1/1 2/1 \\\n3/1\nl -2 -1 # end"))
    assert pairs(*back) == [(1, 2), (2, 3), (4, 5)]
    assert pairs(*back, "red") == [(51, 102), (102, 153), (204, 255)]


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_edges_keep_doubles_and_their_own_colours(cli, encoding):
    xs = 1e7 + np.array([0.001, 0.002, 0.003])
    colors = rgb([(10, 0, 0), (20, 0, 0)])
    points = np.outer(xs, (1, 0, 0))
    write_ply(cli.folder / "a.ply", points, [(0, 1), (1, 2)], encoding=encoding, of_edges=colors)
    back = exported(cli, "a.ply")
    assert pairs(*back) == [(xs[0], xs[1]), (xs[1], xs[2])]
    assert pairs(*back, "red") == [(10, 10), (20, 20)]


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.swc", "1 1 0 0 0 1 -1\n2 1 1 0 0 1 3\n3 1 2 0 0 1 2\n", "cycle"),
        ("a.swc", "1 1 0 0 0 1 1\n", "cycle"),
        ("a.swc", "1 1 0 0 0 1 -1\n2 1 1 0 0 1 9\n", "line 2: the parent of node 2 is 9"),
        ("a.swc", "1 1 0 0 0 1 -1\n1 1 1 0 0 1 -1\n", "both describe node 1"),
        ("a.swc", "1 1 0 0 0 1 -1\n2 1 1 0\n", "line 2"),
        ("a.swc", "# nothing\n", "empty"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nl 1 3\n", "line 3: vertex 3 is out of range"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nl -3 1\n", "line 3: there is no vertex -3"),
        ("a.obj", "v 0 0 0\nv 1 0\nl 1 2\n", "line 2"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(cli, name, text, cause):
    error = cli("build", write(cli, name, text), "-o", "a.zarr", status=1).stderr
    assert name in error
    assert cause in error
    assert not (cli.folder / "a.zarr").exists()


@pytest.mark.sanitized
def test_a_ply_edge_out_of_range_or_cut_short_is_refused(cli):
    write_ply(cli.folder / "a.ply", np.eye(3), [(0, 1), (1, 3)])
    assert "out of range" in cli("info", "a.ply", status=1).stderr
    (cli.folder / "b.ply").write_bytes((cli.folder / "a.ply").read_bytes()[:-5])
    assert "truncated" in cli("info", "b.ply", status=1).stderr


def test_files_merge_and_can_be_the_steps_of_a_sequence(cli):
    write(cli, "d2.swc", "1 1 0 0 0 1 -1\n2 1 1 0 0 1 1\n")
    write(cli, "d10.obj", "v 5 0 0\nv 6 0 0\nv nan 0 0\nl 1 2 3\n")
    back = exported(cli, "d10.obj", "d2.swc", "--sequence", "day")
    assert pairs(*back) == [(0, 1), (5, 6)]
    assert dict(back[0][["x", "day"]].tolist()) == {0: 0, 1: 0, 5: 1, 6: 1}
    assert cli("info", "lines.zarr", "--json").json()["layers"][0]["dropped"] == 1


@pytest.mark.sanitized
def test_rows_are_joined_by_id_in_the_order_of_time(cli):
    rows = ["b,7,13", "a,2,2", "b,1,11", "a,1,1", ",1,50", "a,2,3", "b,2,12", "alone,1,9", ",2,51"]
    write(cli, "a.csv", "cell,time,x,y\n" + "".join(f"{row},0\n" for row in rows))
    assert pairs(*exported(cli, "a.csv", "--tracks", "Cell")) == [
        (1, 2),
        (2, 3),
        (11, 12),
        (12, 13),
    ]
    info = cli("info", "a.csv", "--tracks", "1", "--json")
    assert info.json()["layers"][0]["dropped"] == 2
    assert "1 rows repeat" in info.stderr
    for wrong in ("nothing", "9", "x"):
        assert "--tracks" in cli("info", "a.csv", "--tracks", wrong, status=1).stderr


def test_tracks_go_on_through_files_unless_each_numbers_its_own(cli):
    for name, rows in {"a": "1,0,0\n1,1,1", "b": "1,2,2\n1,3,3", "c": "1,0,10\n1,1,11"}.items():
        write(cli, f"{name}.csv", "y,id,t,x\n" + "".join(f"0,{r}\n" for r in rows.split()))
    assert pairs(*exported(cli, "b.csv", "a.csv", "--tracks", "id")) == [(0, 1), (1, 2), (2, 3)]
    assert pairs(*exported(cli, "a.csv", "c.csv", "--tracks", "id")) == [(0, 1), (10, 11)]
    for step in range(3):
        write(cli, f"step{step}.csv", f"id,x,y\n1,{step},0\n2,{step + 10},0\n")
    steps = [f"step{step}.csv" for step in range(3)]
    back = exported(cli, *steps, "--tracks", "id", "--sequence", "day")
    assert pairs(*back) == [(0, 1), (1, 2), (10, 11), (11, 12)]


def test_joining_keeps_to_the_memory_and_gives_the_same_lines(cli):
    rng = np.random.default_rng(0)
    order = rng.permutation(1_500_000)
    write_npy(cli.folder / "a.npy", rng.random((len(order), 3)), cell=order % 5000, t=order // 5000)
    tight = cli("build", "a.npy", "--tracks", "cell", "-o", "tight.zarr", "--memory", "16MiB")
    assert tight.peak_rss < (16 + 100) * MIB
    cli("build", "a.npy", "--tracks", "cell", "-o", "roomy.zarr")
    assert cli("info", "tight.zarr", "--json").json()["layers"][0]["count"] == len(order) - 5000
    view = ("--level", "1", "--size", "160x90", "-o", "-")
    assert cli("render", "tight.zarr", *view).stdout == cli("render", "roomy.zarr", *view).stdout


def test_a_file_of_edges_beyond_the_memory_is_refused(cli):
    write_polylines(cli.folder / "a.ply", np.zeros((1, 300_000, 3)))
    error = cli("build", "a.ply", "-o", "a.zarr", "--memory", "16MiB", status=1).stderr
    assert "--memory" in error


@pytest.mark.sanitized
@pytest.mark.parametrize(("name", "options"), [("time", ()), ("timestamp", ("--dim", "timestamp"))])
def test_tracks_are_joined_in_the_order_of_their_dates(cli, name, options):
    dates = [
        "2024-03-01T00:30:00+01:00",
        "2024-02-29",
        "2024-02-29 23:45:00.25Z",
        "1969-12-31 12:00",
    ]
    rows = "".join(f"gull,{date},{x},0,0\n" for x, date in enumerate(dates))
    path = write(cli, "a.csv", f"bird,{name},x,y,z\n{rows}gull,,9,0,0\n")
    back = exported(cli, path, "--tracks", "bird", *options)
    assert pairs(*back) == [(0, 2), (1, 0), (3, 1)]
    times = [datetime.fromisoformat(date) for date in dates]
    seconds = [time.replace(tzinfo=time.tzinfo or UTC).timestamp() for time in times]
    assert sorted(back[0][name]) == sorted(seconds)


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,2024-01-01,1,2,3\na,2024-01-02,2,2,3\na,2023-02-29,3,2,3\n", 'line 4: "2023-02-29"'),
        ("a,01/02/2024,1,2,3\na,02/02/2024,2,2,3\n", "time, which is text"),
        ("a,1,1,2,\na,2,2,2,\n", "lacks a coordinate"),
    ],
)
def test_tracks_that_cannot_be_joined_say_why(cli, rows, cause):
    path = write(cli, "a.csv", "id,time,x,y,z\n" + rows)
    assert cause in cli("info", path, "--tracks", "id", status=1).stderr


@pytest.mark.parametrize("prefix", ["", "gull"])
def test_tracks_that_are_numbered_in_a_row_have_hues_far_apart(cli, prefix):
    rows = "".join(f"{prefix}{i},{x},{10 * i},0\n" for i in range(5) for x in (0, 100))
    path = write(cli, "a.csv", "id,x,y,z\n" + rows)
    image = picture(cli, path, "--tracks", "id", "--axes", "x,y", "--line-width", 5)
    column = np.unique(image[:, image.shape[1] // 2], axis=0)
    hues = sorted(colorsys.rgb_to_hsv(*color / 255)[0] for color in column if color.max() == 255)
    assert np.count_nonzero(np.diff([*hues, hues[0] + 1]) > 0.1) == 5


def test_exported_lines_keep_their_dimensions_and_the_way_that_is_up(cli):
    names = [write(cli, f"{x}.obj", f"v {x} 0 0\nv 0 1 0\nv 0 2 1\nl 1 2 3\n") for x in (1, 2)]
    exported(cli, *names, "--sequence", "stage")
    view = ("--slice", "stage=1")
    assert np.array_equal(picture(cli, "back.ply", *view), picture(cli, "lines.zarr", *view))


def test_the_radii_of_a_skeleton_are_scaled_with_it_but_exported_as_they_were(cli):
    voxels = write(cli, "a.swc", "1 1 0 0 0 16 -1\n2 3 80 0 40 8 1\n3 3 80 80 0 8 2\n")
    microns = write(cli, "b.swc", "1 1 0 0 0 2 -1\n2 3 10 0 5 1 1\n3 3 10 10 0 1 2\n")
    scale = ("--scale", "0.125,0.125,0.125")
    assert np.array_equal(picture(cli, voxels, *scale), picture(cli, microns))
    assert pairs(*exported(cli, voxels, *scale), "radius") == [(8, 8), (16, 8)]


def test_obj_lines_at_map_coordinates_have_z_up_as_meshes_do(cli):
    path = write(
        cli, "a.obj", "v 410000 6718000 0\nv 410100 6718000 0\nv 410100 6718100 9\nl 1 2 3"
    )
    assert np.array_equal(picture(cli, path), picture(cli, path, "--up", "z"))
