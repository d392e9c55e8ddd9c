"""Building from NumPy arrays and streams of them."""

import os
import subprocess
import sys
from pathlib import Path

import lodestream as ls
import numpy as np
import pytest
from samples import by_row, cloud, grid_mesh, same_rows

import zarr

SMALL = (96, 64)


def files_of(store):
    return {f.relative_to(store): f.read_bytes() for f in Path(store).rglob("*") if f.is_file()}


@pytest.mark.parametrize(
    "dtype",
    ["u1", "i1", "<u2", ">i2", "u4", ">i4", "i8", ">u8", "f2", ">f2", ">f4", "f8", "g", "O"],
)
def test_positions_of_any_type_come_back_exactly(dtype):
    xyz = cloud().astype(dtype)
    assert same_rows(ls.build(xyz, "a.zarr").read()["position"], xyz.astype(float))


def unaligned(xyz):
    return np.frombuffer(b"\0" + xyz.tobytes(), xyz.dtype, offset=1).reshape(xyz.shape)


def mapped(xyz):
    np.save("xyz.npy", xyz)
    return np.load("xyz.npy", mmap_mode="r")


@pytest.mark.parametrize(
    "lay_out",
    [
        np.asfortranarray,
        lambda xyz: xyz[::-1],
        lambda xyz: np.repeat(np.repeat(xyz, 2, axis=0), 2, axis=1)[::2, ::2],
        lambda xyz: xyz[:, ::-1].copy()[:, ::-1],
        lambda xyz: xyz.T.copy(),
        lambda xyz: tuple(xyz.T),
        lambda xyz: xyz.tolist(),
        lambda xyz: np.rec.fromarrays(xyz.T, names="x,y,z"),
        lambda xyz: {"positions": xyz},
        unaligned,
        mapped,
    ],
)
def test_positions_in_any_layout_come_back_exactly(lay_out):
    xyz = cloud(7000)
    assert same_rows(ls.build(lay_out(xyz), "a.zarr").read()["position"], xyz)


def test_the_store_is_that_of_the_command_line_however_the_rows_are_cut(cli):
    xyz = cloud(150_000)
    np.save("a.npy", xyz)
    cli("build", "a.npy", "-o", "file/a.zarr", "--threads", 1)
    pieces = np.split(xyz, [0, 1, 5, 70_000, 70_001, 149_000])
    for name, data in {"whole": xyz, "list": pieces, "stream": iter(pieces)}.items():
        ls.build(data, f"{name}/a.zarr", threads=1)
        assert files_of(f"{name}/a.zarr") == files_of("file/a.zarr"), name


def test_attributes_keep_their_values_and_types():
    rng = np.random.default_rng(1)
    words = np.array(["gfp", "µ-tubulin", "a,b=c", ""])[rng.integers(0, 4, 500)]
    attributes = {
        "row": np.arange(500, dtype=">u2"),
        "id": rng.integers(2**62, 2**63, 500, dtype="u8"),
        "good": rng.random(500) < 0.5,
        "unicode": words,
        "objects": words.astype(object),
        "variable": words.astype("T"),
    }
    seen = np.datetime64("2024-03-01T12:00:00.000000001") + np.arange(500)
    more = {"bytes": np.char.encode(words), "seen": seen, "normal": cloud(seed=2), "one": 7}
    colors = rng.integers(0, 256, (500, 3), "u1")
    found = by_row(
        ls.build(cloud(), "a.zarr", colors=colors, radii=0.5, attributes=attributes | more)
    )
    for name, values in attributes.items():
        assert found[name].tolist() == values.tolist(), name
    assert (found["row"].dtype, found["id"].dtype) == ("u2", "u8")
    assert found["bytes"].tolist() == words.tolist()
    assert np.array_equal(found["seen"].view("M8[ns]"), seen)
    assert np.array_equal(found["normal_1"], more["normal"][:, 1])
    assert np.array_equal(found["color"], colors)
    assert (set(found["one"]), set(found["radius"])) == ({7}, {0.5})


def test_more_texts_than_labels_are_kept_in_a_stream():
    names = np.char.add("cell ", np.arange(70_000).astype(str))
    batch = {"xyz": cloud(70_000), "name": names, "row": np.arange(70_000)}
    assert np.array_equal(by_row(ls.build(iter([batch]), "a.zarr"))["name"], names)


@pytest.mark.parametrize(
    "orange",
    [np.array([255, 102, 0], t) for t in ("u1", "i8", "f4")]
    + [np.array([65535, 102 * 257, 0], "u2"), np.array([1, 0.4, 0, 1])],
)
def test_colours_are_bytes_shorts_or_fractions(orange):
    scene = ls.build(cloud(), "a.zarr", colors=np.tile(orange, (500, 1)))
    picture = scene.render(size=SMALL, shading="none", point_size=4)
    assert np.unique(picture.reshape(-1, 3), axis=0).tolist() == [[0, 0, 0], [255, 102, 0]]


def test_rows_without_a_place_are_dropped_counted_and_warned_of_at_the_call():
    xyz = np.ma.masked_array(cloud())
    xyz[0, 0], xyz[1, 1], xyz[2, 2] = np.nan, np.inf, np.ma.masked
    days = np.datetime64("2024-01-01") + np.arange(500) % 5
    days[3] = np.datetime64("NaT", "D")
    with pytest.warns(ls.LodestreamWarning, match="^4 rows without finite") as caught:
        scene = ls.build(xyz, "a.zarr", dims={"day": days})
    assert caught[0].filename == __file__
    assert (scene.layers[0].count, scene.layers[0].dropped) == (496, 4)
    second = scene.read(slice={"day": np.datetime64("2024-01-02")})
    assert same_rows(second["position"], xyz.data[6::5])


def test_a_stream_may_reuse_its_buffer_and_change_its_types_and_the_order_of_its_columns():
    buffer = np.zeros((1000, 3), "f4")

    def batches():
        yield {"xyz": np.zeros((1, 3), "i2"), "value": np.array([-1], "i1")}
        yield {"xyz": np.zeros((0, 3)), "value": []}
        for step in range(3):
            buffer[:] = cloud(1000, step) * 10**step
            yield {"value": np.full(1000, step + 0.5), "xyz": buffer}

    found = ls.build(batches(), "a.zarr").read()
    expected = [np.zeros((1, 3)), *(cloud(1000, step) * 10**step for step in range(3))]
    assert same_rows(found["position"], np.concatenate(expected))
    assert set(found["value"]) == {-1, 0.5, 1.5, 2.5}


def test_a_stream_far_larger_than_memory_keeps_within_it():
    script = """
import numpy as np, lodestream as ls
def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
base = np.random.default_rng(0).integers(0, 100, (100_000, 3)).astype(float)
values = np.zeros((100_000, 12))
before = peak()
batches = ({"xyz": base + 100 * i, "v": values + i} for i in range(25))
print(ls.build(batches, "a.zarr", memory="16MiB").layers[0].count, peak() - before)
"""
    count, grown = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert count == 2_500_000  # of 120 bytes each
    assert grown < 16 + 100 + 20


def test_an_array_on_disk_is_read_a_piece_at_a_time(monkeypatch):
    monkeypatch.setattr("lodestream._batches._ROWS_AT_ONCE", 128)
    xyz = cloud()
    stored = zarr.create_array("xyz", data=xyz, chunks=(64, 3))
    found = by_row(ls.build(stored, "a.zarr", attributes={"row": np.arange(500)}))
    assert np.array_equal(found["position"], xyz)


def test_a_failing_stream_raises_its_own_error_and_leaves_the_old_store():
    def batches():
        yield cloud(9)
        raise ZeroDivisionError

    ls.build(cloud(), "a.zarr")
    with pytest.raises(ZeroDivisionError):
        ls.build(batches(), "a.zarr", overwrite=True)
    assert [path.name for path in Path().iterdir()] == ["a.zarr"]
    assert ls.open("a.zarr").layers[0].count == 500


def test_an_output_in_the_way_is_refused_before_a_stream_is_touched():
    ls.build(cloud(), "a.zarr")
    batches = iter([cloud()])
    with pytest.raises(FileExistsError, match="pass overwrite=True"):
        ls.build(batches, "a.zarr")
    assert len(list(batches)) == 1
    Path("notes").mkdir()
    with pytest.raises(FileExistsError, match="never replaced"):
        ls.build(cloud(), "notes", overwrite=True)


@pytest.mark.parametrize(
    "extra", [{}, {"scales": 1.0}, {"faces": [[0, 1, 2]]}, {"edges": [[0, 1]]}]
)
def test_each_batch_of_a_sequence_is_a_step(extra):
    steps = [{"positions": cloud(3, seed), **extra} for seed in range(4)]
    scene = ls.build(steps, "a.zarr", sequence="day")
    assert scene.dimensions[-1].steps == [0, 1, 2, 3]
    found = scene.read(slice={"day": 2})["position"].reshape(-1, 3)
    assert same_rows(found, cloud(3, 2)[: 2 if "edges" in extra else 3])


def test_two_coordinates_make_a_flat_layer_whatever_the_attributes_are_called():
    xy = cloud()[:, :2]
    scene = ls.build(xy, "a.zarr", attributes={"elevation": np.arange(500)})
    assert [each.name for each in scene.dimensions] == ["x", "y"]
    assert same_rows(scene.read(((0, 0), (50, 50)))["position"], xy[(xy <= 50).all(axis=1)])


def test_splats_keep_their_parameters_and_look_like_their_file(cli):
    rng = np.random.default_rng(3)
    xyz = cloud(300)
    xyz[:, 0] = np.arange(300) / 3
    turns = rng.normal(size=(300, 4))
    turns *= np.sign(turns[:, :1]) / np.linalg.norm(turns, axis=1, keepdims=True)
    given = {
        "scales": rng.uniform(1, 4, (300, 3)),
        "rotations": turns,
        "opacities": rng.random(300),
        "colors": rng.random((300, 3)),
        "harmonics": rng.normal(0, 0.2, (300, 3, 3)),
    }
    scene = ls.build(xyz, "a.zarr", **given)
    found = scene.read()
    order = np.argsort(found["position"][:, 0])
    found["scale"] = np.exp(found["log_scale"])
    names = ("scale", "rotation", "opacity", "color", "harmonics")
    for name, values in zip(names, given.values(), strict=True):
        assert np.allclose(found[name][order].reshape(values.shape), values, 1e-3, 1e-3), name
    assert (scene.layers[0].harmonic_degree, scene.layers[0].up) == (1, "z")
    scene.export("a.ply")
    raw = cli("render", "a.ply", "-o", "-", "--size", "96x64").stdout
    assert np.abs(scene.render(size=SMALL).ravel() - np.frombuffer(raw, "u1").astype(int)).max() < 3


def test_lines_follow_their_edges_or_else_their_rows():
    xyz, part = cloud(6), np.array(list("aabbcc"))
    edges = np.array([[0, 1], [1, 2], [1, 3], [4, 5]])
    found = ls.build(xyz, "a.zarr", edges=edges, attributes={"part": part}, radii=2).read()
    assert same_rows(found["position"], xyz[edges])
    assert sorted(found["part"].tolist()) == sorted(part[edges].tolist())
    found = ls.build([xyz[:4], xyz[4:]], "b.zarr", kind="lines").read()
    assert same_rows(found["position"], xyz[[[0, 1], [1, 2], [2, 3], [4, 5]]])


def test_tracks_join_rows_in_the_order_of_time():
    xyz, cell, time = cloud(12), np.arange(12) % 3, 3 - np.arange(12) // 3
    scene = ls.build(xyz, "a.zarr", dims={"time": time}, attributes={"cell": cell}, tracks="cell")
    assert same_rows(scene.read()["position"], np.stack([xyz[3:], xyz[:-3]], axis=1))
    assert sorted(scene.read(slice={"time": 1})["time"].tolist()) == [[0, 1]] * 3 + [[1, 2]] * 3


def test_tracks_are_joined_to_their_parents():
    xyz, family = cloud(3), {"cell": [1, 2, 3], "mother": [0, 1, 1]}
    scene = ls.build(xyz, "a.zarr", attributes=family, tracks=("cell", "mother"))
    assert same_rows(scene.read()["position"], xyz[[[0, 1], [0, 2]]])


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    ls.build(cloud(3), "~/a.zarr").export("~/a.ply")
    ls.build("~/a.ply", "~/b.zarr")
    ls.open("~/b.zarr").screenshot("~/a.png", size=(8, 8))
    assert {"a.png", "a.ply", "a.zarr", "b.zarr"} <= {p.name for p in (tmp_path / "home").iterdir()}


def test_a_mesh_keeps_its_faces_and_cuts_polygons():
    vertices, quads = grid_mesh(20)
    triangles = np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]]).astype(">u2")
    more = {"colors": vertices[:, [0, 1, 1]] / 19, "attributes": {"row": np.arange(400)}}
    found = ls.build(vertices, "a.zarr", faces=triangles, **more).read()
    assert same_rows(found["row"], triangles)
    assert np.array_equal(found["position"], vertices[found["row"]])
    assert np.array_equal(found["color"], np.rint(more["colors"] * 255)[found["row"]])
    assert ls.build(vertices, "b.zarr", faces=quads).layers[0].count == 2 * 19 * 19


XYZ = cloud(4)


@pytest.mark.parametrize(
    ("data", "more", "kind", "message"),
    [
        (np.zeros((0, 3)), {}, ValueError, "is empty"),
        ([], {}, ValueError, "no input"),
        (np.zeros(9), {}, ValueError, r"shape \(9,\)"),
        (np.zeros((4, 4, 3)), {}, ValueError, r"as in \(N, 3\)"),
        (XYZ * 1j, {}, ValueError, "real numbers"),
        (XYZ * np.nan, {}, ValueError, "no row has finite coordinates"),
        (np.ones((9, 5)), {}, ValueError, 'choose with columns="X,Y,Z"'),
        (42, {}, TypeError, "cannot build from int"),
        (XYZ, {"colors": np.zeros((3, 3))}, ValueError, "colors has 3 rows"),
        (XYZ, {"colors": np.zeros(4)}, ValueError, "pass them in attributes="),
        (XYZ, {"attributes": {"a": np.zeros(5)}}, ValueError, "a has 5 rows"),
        (XYZ, {"attributes": {"X": np.zeros(4)}}, ValueError, "two columns named 'x'"),
        (XYZ, {"dims": np.zeros(4)}, TypeError, "arrays by name"),
        (XYZ, {"faces": [[0, 1, 4]]}, ValueError, "names vertex 4"),
        (XYZ, {"edges": [[0, -1]]}, ValueError, "names vertex -1"),
        (XYZ, {"faces": np.zeros((0, 3))}, ValueError, "no edges or faces"),
        (XYZ, {"kind": "mesh"}, ValueError, "needs faces"),
        (XYZ, {"kind": "splats"}, ValueError, 'need "scales"'),
        (XYZ, {"scales": -XYZ}, ValueError, "not their logarithms"),
        (XYZ, {"scales": 1, "opacities": 3}, ValueError, "from 0 to 1"),
        (XYZ, {"tracks": "cell"}, ValueError, 'no column "cell"; give tracks='),
        (XYZ, {"memory": "1MiB"}, ValueError, "^memory= must be 16MiB"),
        (XYZ, {"color": "red"}, TypeError, "unexpected keyword argument 'color'"),
        ([XYZ, XYZ], {"colors": XYZ}, TypeError, "make each batch a dict"),
        ([XYZ, {"xyz": XYZ}], {}, ValueError, "make them alike"),
        ([{"xyz": XYZ, "a": 1}, {"xyz": XYZ, "a": "b"}], {}, ValueError, "has text from row 5"),
        ("missing.las", {}, FileNotFoundError, "missing.las"),
    ],
)
def test_bad_input_says_what_is_wrong_and_leaves_nothing(data, more, kind, message):
    with pytest.raises(kind, match=message):
        ls.build(data, "a.zarr", **more)
    assert os.listdir() == []  # noqa: PTH208
