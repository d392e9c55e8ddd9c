"""Exports for Luxar, read back with zarr-python and the formulas of its format."""

import io
import json
import signal
import time
import zipfile

import line_files
import luxar_scenes
import mesh_files
import numpy as np
import pytest
import splat_files
import splat_scenes
from PIL import Image
from scenes import contents, hills, names_in, picture, plain, psnr, write_las, write_npy

import zarr

pytestmark = pytest.mark.filterwarnings("ignore:Numcodecs codecs are not in the Zarr")

OUT = "out.luxar.zarr"
MAP = np.array([650_000, 5_200_000, 300])


def export(cli, *args, output=OUT):
    cli("export", *args, "-o", output, "--overwrite")
    return zarr.open_consolidated(cli.folder / output, mode="r")


def children(group):
    return sorted((child for _, child in group.groups()), key=lambda g: g.attrs["child_index"])


def finest(group):
    """The leaves that show everything once."""
    if group.attrs["type"] not in ("scene", "group"):
        return [group]
    below = children(group)[-1:] if group.attrs.get("kind") == "lod" else children(group)
    return [leaf for child in below for leaf in finest(child)]


def ladders(group):
    own = [group] if group.attrs.get("kind") == "lod" else []
    return own + [ladder for child in children(group) for ladder in ladders(child)]


def values(group, name):
    return np.concatenate([leaf[name][:] for leaf in finest(group)])


def srgb(leaf):
    light = np.array(leaf["colors"].attrs["encoding"]["lut"])[leaf["colors"][:]]
    return np.round(luxar_scenes.srgb(light))


def by_x(points):
    return np.lexsort(np.round(points[:, 2::-1].T, 3))


def dimensions(root):
    return root.attrs["scene_dimensions"]["dimensions"]


@pytest.mark.sanitized
def test_map_coordinates_and_colours_come_back(cli, tmp_path):
    points = np.round(hills(3000), 3) + MAP
    colors = np.random.default_rng(1).integers(0, 256, (3000, 3))
    root = export(cli, write_las(tmp_path / "a b.las", points, color=colors, offset=MAP))
    (layer,) = children(root)
    assert layer.basename == "a_b"
    placed = layer["positions"][:].astype(float) + layer.attrs["transform"][12:15]
    np.testing.assert_allclose(placed[by_x(placed)], points[by_x(points)], rtol=0, atol=1e-5)
    np.testing.assert_array_equal(srgb(layer)[by_x(placed)], colors[by_x(points)])
    np.testing.assert_allclose(
        root.attrs["position_bounds"]["min"], points.min(0), rtol=0, atol=1e-5
    )
    camera = root.attrs["viewer_config"]["camera"]
    assert camera["up"] == [0, 0, 1]
    assert np.linalg.norm(camera["target"] - points.mean(0)) < 30
    assert camera["position"][2] > points[:, 2].max()


@pytest.fixture(scope="module")
def survey(module_cli):
    """More points than a tile takes."""
    count = 3_600_000
    module_cli("demo", "--points", count, "-o", "survey.zarr")
    return module_cli.folder / "survey.zarr", count


def test_a_large_layer_becomes_tiles_under_derived_thresholds(cli, survey):
    store, count = survey
    root = export(cli, store)
    tiles = [leaf.attrs["n_points"] for leaf in finest(root)]
    assert sum(tiles) == count
    assert 1 < len(tiles) < 5
    assert max(tiles) <= 2**21
    assert len(ladders(root)) == 1 + len(tiles)
    for ladder in ladders(root):
        levels = children(ladder)
        assert ladder.attrs["selector"] == "screen-area"
        halving = [0, *(2.0**i for i in range(2 - len(levels), 1))]
        assert [level.attrs["coverage_fraction"] for level in levels] == halving
        counts = [sum(leaf.attrs["n_points"] for leaf in finest(level)) for level in levels]
        assert (np.diff(counts) > 0).all()
        # Coarse points grow to close the same surface.
        areas = [np.sum(values(level, "radii").astype(float) ** 2) for level in levels]
        assert max(areas) < 2.5 * min(areas)


def test_summed_light_is_the_same_at_every_level(cli, tmp_path):
    source = write_npy(tmp_path / "a.npy", hills(600_000))
    (ladder,) = ladders(export(cli, source, "--blend", "additive"))
    assert ladder.attrs["blending_mode"] == "additive"
    assert children(ladder)[-1].attrs["coverage_fraction"] == 0.5
    lights = [np.sum(level["radii"][:].astype(float) ** 2) for level in children(ladder)]
    np.testing.assert_allclose(lights, lights[-1], rtol=0.02)


def test_threads_change_nothing_and_other_data_changes_the_hash(cli, tmp_path, survey):
    one = export(cli, survey[0], "--threads", 1, output="one.luxar.zarr")
    export(cli, survey[0], "--threads", 3)
    assert contents(tmp_path / OUT) == contents(tmp_path / "one.luxar.zarr")
    other = export(cli, survey[0], "--color", "#102030")
    assert other.attrs["content_hash"] != one.attrs["content_hash"]


@pytest.mark.sanitized
def test_splats_keep_their_shape_under_a_transform(cli, tmp_path):
    rng = np.random.default_rng(2)
    scene = splat_scenes.splats(
        rng.uniform(-1, 1, (300, 3)),
        rng.uniform(0.01, 0.2, (300, 3)),
        rng.random((300, 3)),
        rng.uniform(0.1, 0.9, 300),
        rng.normal(size=(300, 4)),
    )
    splat_files.save(tmp_path / "a.ply", splat_files.inria(scene))
    linear = np.array([[0, -2, 0], [1, 0, 0.5], [0, 0, -1]])
    matrix = np.column_stack([linear, [1, 2, 3]]).tolist()
    layers = [{"source": "a.ply", "transform": {"matrix": matrix}}]
    (tmp_path / "a.json").write_text(json.dumps({"layers": layers}))
    (leaf,) = finest(export(cli, "a.json"))

    centres = scene.position @ linear.T + (1, 2, 3)
    ours, theirs = by_x(leaf["centers"][:]), by_x(centres)
    lower = np.zeros((300, 3, 3))
    lower[:, *np.diag_indices(3)] = leaf["cholesky_factors_diag"][:]
    lower[:, *np.tril_indices(3, -1)] = leaf["cholesky_factors_offdiag"][:]
    covariances = linear @ scene.covariance() @ linear.T
    np.testing.assert_allclose(leaf["centers"][:][ours], centres[theirs], atol=1e-5)
    np.testing.assert_allclose((lower @ lower.mT)[ours], covariances[theirs], atol=3e-4)
    np.testing.assert_allclose(leaf["amplitudes"][:][ours], scene.opacity[theirs], atol=1e-3)
    np.testing.assert_allclose(srgb(leaf)[ours], 255 * scene.color[theirs], atol=0.6)


@pytest.mark.sanitized
def test_lines_share_their_joints(cli, tmp_path):
    points = hills(50)
    edges = np.column_stack([np.arange(49), np.arange(1, 50)])
    (leaf,) = finest(export(cli, line_files.write_ply(tmp_path / "a.ply", points, edges)))
    assert (leaf.attrs["n_vertices"], leaf.attrs["n_segments"]) == (50, 49)
    middles = leaf["vertices"][:][leaf["segments"][:]].mean(1)
    expected = points[edges].mean(1)
    np.testing.assert_allclose(middles[by_x(middles)], expected[by_x(expected)], atol=1e-4)


@pytest.mark.sanitized
def test_a_mesh_keeps_its_triangles_and_its_texture(cli, tmp_path):
    square = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    document, _ = mesh_files.gltf(
        square,
        [[0, 1, 2], [0, 2, 3]],
        material={"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}, "alphaMode": "MASK"},
        image=mesh_files.image_file(mesh_files.quarters()),
        TEXCOORD_0=square[:, :2],
    )
    (leaf,) = finest(export(cli, mesh_files.write_gltf(tmp_path / "a.gltf", document)))
    corners = leaf["vertices"][:][leaf["faces"][:]]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert normals.tolist() == [[0, 0, 1]] * 2
    # Both formats have the image's top row at v = 0.
    np.testing.assert_allclose(leaf["uvs"][:], leaf["vertices"][:, :2], atol=1e-6)
    texture = np.asarray(Image.open(io.BytesIO(leaf["texture"][:].tobytes())))
    np.testing.assert_array_equal(texture[:32], mesh_files.quarters()[:32])
    np.testing.assert_array_equal(texture[..., 3], mesh_files.quarters()[..., 3])


def test_chunk_bounds_hold_their_rows_and_single_out_a_step(cli, tmp_path):
    time = np.arange(60_000) % 12 * 5 + 100
    root = export(
        cli, write_npy(tmp_path / "a.npy", hills(60_000), time=time), "--slice", "time=110"
    )
    assert dimensions(root)[3].items() >= {"name": "time", "step": 5, "range": [100, 155]}.items()
    assert root.attrs["viewer_config"]["dimensions"]["current_step"][3] == 110
    (leaf,) = finest(root)
    rows, bounds = leaf["positions"][:], leaf["chunk_bounds"][:]
    np.testing.assert_array_equal(rows[:, 3], np.sort(time))
    own = bounds[np.arange(len(rows)) // leaf.attrs["chunk_size"]]
    reach = leaf["radii"][:][:, None] * [1, 1, 1, 0]
    assert (own[..., 0] <= rows - reach).all()
    assert (own[..., 1] >= rows + reach).all()
    assert np.mean((bounds[:, 3, 0] <= 110) & (bounds[:, 3, 1] >= 110)) < 0.12


@pytest.mark.parametrize(
    ("stops", "labels"),
    [
        ([0.25, 0.5, 0.75], ["0.25", "0.5", "0.75"]),
        ([1, 2, 50], ["1", "2", "50"]),
        (["gfp", 'say "é"', "z\\"], ["gfp", 'say "é"', "z\\"]),
    ],
)
def test_stops_that_the_viewer_cannot_step_through_become_labels(cli, tmp_path, stops, labels):
    quoted = ['"' + str(stop).replace('"', '""') + '"' for stop in stops]
    rows = [f"{i % 3},{i},{i % 7},{quoted[i % 3]}" for i in range(60)]
    (tmp_path / "a.csv").write_text("\n".join(["x,y,z,w", *rows]), encoding="utf-8")
    root = export(cli, "a.csv", "--dim", "w")
    assert dimensions(root)[3]["categories"] == labels
    positions = values(root, "positions")
    np.testing.assert_allclose(positions[:, 3], positions[:, 0], atol=1e-6)


def test_a_continuum_is_divided_into_bins(cli, tmp_path):
    points = plain(2000)
    root = export(cli, write_npy(tmp_path / "a.npy", points, w=points[:, 0] / 7), "--dim", "w")
    middles = np.array(dimensions(root)[3]["categories"], float)
    positions = values(root, "positions")
    np.testing.assert_allclose(7 * middles[positions[:, 3].astype(int)], positions[:, 0], atol=1.1)


@pytest.mark.sanitized
def test_a_scene_file_gives_each_layer_its_look(cli, tmp_path):
    points = plain(40)
    write_npy(tmp_path / "cells.npy", points, time=np.arange(40) % 4, cell=np.arange(40) // 4)
    mesh_files.write_ply(tmp_path / "sheet.ply", *mesh_files.sheet(4))
    layers = [
        {"source": "cells.npy", "color": "#204080", "where": {"x": "0:50"}},
        {"source": "cells.npy", "tracks": "cell"},
        {"source": "cells.npy", "visible": False},
        {"source": "sheet.ply", "name": "../overlays", "opacity": 0.25},
    ]
    (tmp_path / "a.json").write_text(json.dumps({"background": "white", "layers": layers}))
    root = export(cli, "a.json")
    cells, tracks, sheet = children(root)
    assert [g.basename for g in (cells, tracks, sheet)] == ["cells", "cells_2", "layer___overlays"]
    assert root.attrs["viewer_config"]["background_color"] == "#ffffff"
    assert srgb(cells).tolist() == [[0x20, 0x40, 0x80]] * np.sum(points[:, 0] <= 50)
    assert "extend_to_all" not in cells.attrs
    assert tracks.attrs["extend_to_all"] == sheet.attrs["extend_to_all"] == ["time"]
    times = tracks["vertices"][:][tracks["segments"][:]][..., 3]
    assert sorted(times.tolist()) == sorted([[0, 1], [1, 2], [2, 3]] * 10)
    assert (sheet.attrs["opacity"], sheet.attrs["blending_mode"]) == (0.25, "normal")
    assert sheet.attrs["n_faces"] == 32


@pytest.mark.sanitized
def test_a_zip_holds_the_same_as_a_folder(cli, tmp_path):
    source = write_npy(tmp_path / "a.npy", hills(500))
    export(cli, source)
    cli("export", source, "-o", f"{OUT}.zip")
    with zipfile.ZipFile(tmp_path / f"{OUT}.zip") as archive:
        archive.extractall(tmp_path / "unpacked")
    assert contents(tmp_path / "unpacked") == contents(tmp_path / OUT)
    assert names_in(tmp_path) == ["a.npy", OUT, f"{OUT}.zip", "unpacked"]


def test_our_own_reader_validates_and_draws_it_as_the_source(cli, tmp_path):
    points, faces = mesh_files.sheet(20, relief=5)
    colors = np.column_stack([2 * points[:, 0], 2 * points[:, 1], np.full(len(points), 60)])
    mesh_files.write_ply(tmp_path / "a.ply", points + MAP, faces, color=colors)
    cli("export", "a.ply", "--shading", "none", "-o", f"{OUT}.zip")
    cli("validate", f"{OUT}.zip")
    assert cli("info", f"{OUT}.zip", "--json").json()["layers"][0]["count"] == 800
    assert psnr(picture(cli, f"{OUT}.zip"), picture(cli, "a.ply", "--shading", "none")) > 35
    assert "a Luxar store" in cli("export", f"{OUT}.zip", "-o", OUT, status=1).stderr


@pytest.mark.sanitized
def test_nothing_but_a_luxar_store_is_replaced(cli, tmp_path):
    source = write_npy(tmp_path / "a.npy", hills(100))
    export(cli, source)
    assert "--overwrite" in cli("export", source, "-o", OUT, status=1).stderr
    (tmp_path / OUT / "notes.txt").write_text("mine")
    (tmp_path / "b.luxar.zarr").mkdir()
    (tmp_path / "b.luxar.zarr/notes.txt").write_text("mine")
    before = contents(tmp_path)
    assert "would be lost" in cli("export", source, "-o", OUT, "--overwrite", status=1).stderr
    refusal = cli("export", source, "-o", "b.luxar.zarr/", "--overwrite", status=1)
    assert "not a Luxar store" in refusal.stderr
    assert contents(tmp_path) == before


def test_a_hidden_folder_in_a_store_is_never_lost(cli, tmp_path):
    source = write_npy(tmp_path / "a.npy", hills(100))
    export(cli, source)
    (tmp_path / OUT / ".git").mkdir()
    refusal = cli("export", source, "-o", OUT, "--overwrite", status=1)
    assert ".git: is not part of the store" in refusal.stderr
    (tmp_path / OUT / ".git").rmdir()
    (tmp_path / OUT / ".DS_Store").touch()
    cli("export", source, "-o", OUT, "--overwrite")


@pytest.mark.parametrize("name", ["A.LUXAR.ZARR", "a.luxar.zarr.ZIP"])
def test_an_export_opens_again_whatever_the_case_of_its_name(cli, tmp_path, name):
    cli("export", write_npy(tmp_path / "a.npy", hills(100)), "-o", name)
    assert [layer["count"] for layer in cli("info", name, "--json").json()["layers"]] == [100]


def test_a_failure_leaves_nothing(cli, tmp_path):
    source = write_npy(tmp_path / "a.npy", hills(100))
    cli("export", source, "--where", "x=500:600", "-o", OUT, status=1)
    refusal = cli("export", source, "--where", "x=0:50", "-o", "a.las", status=2)
    assert "--where goes only with a .luxar.zarr" in refusal.stderr
    assert "one source" in cli("export", source, source, "-o", "a.las", status=2).stderr
    assert names_in(tmp_path) == ["a.npy"]


def test_an_interrupted_export_leaves_nothing(cli, tmp_path, survey):
    process = cli.start("export", *[survey[0]] * 20, "-o", OUT, "--threads", 1)
    while not list(tmp_path.glob("*/0")) and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) != 0
    assert names_in(tmp_path) == []
