"""docs/store-format.md is enough to read a store: its reader gives the input back."""

import contextlib
import io
import re

import line_files
import mesh_files
import numpy as np
import pandas as pd
import pytest
import splat_files
from las_files import random_las
from manual import Page
from PIL import Image

import zarr

PAGE = Page("docs/store-format.md")


@pytest.fixture(scope="module")
def survey(module_cli):
    las = random_las(6, offset=(500_000, 6_000_000, 0))
    las.write(module_cli.folder / "survey.las")
    module_cli("build", "survey.las", "-o", "survey.zarr")
    return las


@pytest.fixture(scope="module")
def read_layer(module_cli, survey):
    (code,), names = PAGE.blocks("python"), {}
    with contextlib.chdir(module_cli.folder):
        exec(code, names)
    return names["read_layer"]


@pytest.fixture
def built(cli, read_layer):
    """Builds a store, and returns its fields, its layer's attributes and its layer's group."""

    def build(*args):
        cli("build", *args, "-o", "s.zarr")
        store = zarr.open_group(cli.folder / "s.zarr", mode="r")
        (layer,), group = store.attrs["lodestream"]["layers"], store["0"]
        named = set(re.findall(r"`([\w/]+)`", PAGE.text))
        arrays = {*group.array_keys(), *(f"nodes/{key}" for key in group["nodes"].array_keys())}
        assert {*layer, *layer["fields"][0], *arrays} <= named
        return read_layer(cli.folder / "s.zarr"), layer, group

    return build


def in_order(fields, key):
    order = np.argsort(key)
    return {name: values[order] for name, values in fields.items()}


def test_a_survey_comes_back_in_map_coordinates_with_its_bit_fields(module_cli, survey, read_layer):
    fields = read_layer(module_cli.folder / "survey.zarr")
    fields = in_order(fields, fields["gps_time"].view("u8"))
    order = np.argsort(np.asarray(survey.gps_time).view("u8"))
    np.testing.assert_array_equal(fields.pop("position"), survey.xyz[order])
    assert set(fields) == set(survey.point_format.dimension_names) - set("XYZ")
    for name, values in fields.items():
        np.testing.assert_array_equal(values, np.asarray(survey[name])[order], name)


def test_a_table_comes_back_with_its_dimensions_labels_and_texts(cli, built):
    random, rows = np.random.default_rng(1), np.arange(70_000)
    table = pd.DataFrame(
        {
            "x": rows,
            "y": random.integers(0, 50_000, len(rows)),
            "time": random.choice([0.5, 1, 1.5], len(rows), p=[0.9, 0.05, 0.05]),
            "channel": random.choice(["c10", "c9"], len(rows), p=[0.1, 0.9]),
            "cell name": [f"é{row}" for row in rows],
        }
    )
    table.to_csv(cli.folder / "a.csv", index=False)
    fields, layer, group = built("a.csv", "--dim", "channel")
    fields = in_order(fields, fields["position"][:, 0])
    np.testing.assert_array_equal(fields.pop("position"), np.c_[table.x, table.y, 0 * rows])
    assert {name: list(v) for name, v in fields.items()} == table.iloc[:, 2:].to_dict("list")

    dimensions = [(layer["fields"][d["field"]]["name"], d["kind"]) for d in layer["dimensions"]]
    assert dimensions == [("time", "discrete"), ("channel", "categorical")]
    counts = table.groupby(["time", table.channel.map({"c9": 0, "c10": 1})]).size()
    assert group["slices"][:].tolist() == [[count, *key] for key, count in counts.items()]

    nodes = {name: array[:] for name, array in group["nodes"].arrays()}

    def finest_below(node):
        children = nodes["first_child"][node] + np.arange(nodes["child_count"][node])
        assert all(nodes["error"][children] <= nodes["error"][node])
        return sum(map(finest_below, children)) or nodes["count"][node]

    assert layer["levels"] > 1
    assert [finest_below(root) for root in range(layer["slices"])] == list(counts)


def test_splats_come_back_to_within_the_steps_of_their_fields(cli, built):
    splats = splat_files.random_splats(300, degree=2)
    (cli.folder / "a.ply").write_bytes(splat_files.inria(splats))
    splats.rotation[splats.rotation[:, 0] < 0] *= -1
    fields, _, _ = built("a.ply")
    fields = in_order(fields, fields["position"][:, 0])
    steps = {"position": 1e-6, "log_scale": 1 / 1024, "rotation": 1 / 32767, "opacity": 1 / 65535}
    steps |= {"color": 1 / 2048, "harmonics": 1 / 2048}
    assert list(fields) == list(steps)
    for name, step in steps.items():
        expected = getattr(splats, name).reshape(fields[name].shape)
        np.testing.assert_allclose(fields[name], expected, rtol=0, atol=step, err_msg=name)


def test_tracks_come_back_as_segments_with_labels_at_both_ends(cli, built):
    rows = ["cell,time,x,y,z,state", "a,1,0,0,0,new", "b,4,7,8,9,old", "a,2,1,2,3,old"]
    (cli.folder / "a.csv").write_text("\n".join([*rows, "b,2,4,5,6,mid"]))
    fields, _, group = built("a.csv", "--tracks", "cell")
    fields = {name: v.tolist() for name, v in in_order(fields, fields["time"]).items()}
    for name, starts, ends in [
        ("position", [[0, 0, 0], [4, 5, 6]], [[1, 2, 3], [7, 8, 9]]),
        ("time", [1, 2], [2, 4]),
        ("cell", ["a", "b"], ["a", "b"]),
        ("state", ["new", "mid"], ["old", "old"]),
    ]:
        assert (fields[name], fields[f"line:end:{name}"]) == (starts, ends)
    assert fields["line:starts"] == [1, 1]
    # Two dimensions and one period, their three ranges, and the steps.
    header = np.frombuffer(group["header"][:], "<f8")
    assert header.tolist() == [2, 1, 1, 4, 0, 0, 1, 4, 1, 2, 4]


def test_lines_come_back_with_their_radii(cli, built):
    points, radius = np.random.default_rng(2).random((50, 3)) + 1e6, np.arange(50.0)
    line_files.write_polylines(cli.folder / "a.ply", [points], radius=radius)
    fields, _, _ = built("a.ply")
    fields = in_order(fields, fields["radius"])
    np.testing.assert_array_equal(fields["position"], points[:-1])
    np.testing.assert_array_equal(fields["line:end:position"], points[1:])
    np.testing.assert_array_equal(fields["line:end:radius"], radius[1:])
    assert fields["line:starts"].tolist() == [1] + 48 * [0]


def corners(fields, name):
    return np.stack([fields[prefix + name] for prefix in ("", "corner2_", "corner3_")], axis=1)


def test_triangles_come_back_with_the_values_of_their_corners(cli, built):
    points, faces = mesh_files.sheet(20, jitter=0.3, relief=5)
    number = np.arange(len(points), dtype="i4")
    mesh_files.write_ply(cli.folder / "a.ply", points, faces, color=(9, 99, 199), number=number)
    fields, _, _ = built("a.ply")
    stored = corners(fields, "number").astype(int)

    def from_least_corner(triangles):
        return sorted(np.roll(row, -row.argmin()).tolist() for row in triangles)

    assert from_least_corner(stored) == from_least_corner(faces)
    np.testing.assert_array_equal(corners(fields, "position"), points[stored])
    assert (corners(fields, "color") == (9, 99, 199)).all()
    np.testing.assert_allclose(np.linalg.norm(corners(fields, "normal"), axis=2), 1, atol=0.01)


def test_a_texture_comes_back_from_the_header(cli, built):
    image, square = mesh_files.image_file(mesh_files.quarters()), mesh_files.SQUARE
    document, _ = mesh_files.gltf(
        material={"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}},
        image=image,
        sampler={"wrapS": 33071, "wrapT": 33648},  # clamped, mirrored
        TEXCOORD_0=square[:, :2] / 100,
    )
    mesh_files.write_gltf(cli.folder / "a.gltf", document)
    fields, _, group = built("a.gltf")
    assert fields["texture"].tolist() == [1, 1]
    from_top_left = corners(fields, "position")[..., :2] / 100
    np.testing.assert_allclose(corners(fields, "uv"), from_top_left * (1, -1) + (0, 1))

    header = group["header"][:].tobytes()
    layout = {
        "names": ["size", "wrap", "levels", "starts"],
        "formats": ["2<u4", "2u1", "u1", "17<u8"],
        "offsets": [0, 8, 11, 16],
    }
    (entry,) = np.frombuffer(header, layout, int.from_bytes(header[:8], "little"), offset=8)
    assert (entry["size"].tolist(), entry["wrap"].tolist()) == ([64, 64], [1, 2])
    images, starts = header[8 + 152 :], entry["starts"]
    levels = [images[starts[i] : starts[i + 1]] for i in range(entry["levels"])]
    assert levels[0] == image
    assert Image.open(io.BytesIO(levels[1])).size == (32, 32)
