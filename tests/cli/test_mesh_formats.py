"""Reading and exporting meshes."""

import json
import os

import numpy as np
import pytest
from conftest import MANIFEST
from mesh_files import (
    SQUARE,
    SQUARE_FACES,
    UNLIT,
    ball,
    gltf,
    image_file,
    quarters,
    read_ply,
    sheet,
    write_gltf,
    write_obj,
    write_ply,
    write_stl,
)
from scenes import BLUE, GREEN, RED, colors_in, covered, layer_of, mapped, picture, span_of

import zarr

WHITE, BLACK = (255, 255, 255), (0, 0, 0)
ON_MAP = (665_171.374_98, 5_648_340.499_471, 233.514_072)
UVS = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])  # of SQUARE, as glTF has them
TEXTURED_OBJ = (
    "mtllib {}\nv 0 0 0\nv 100 0 0\nv 100 100 0\nv 0 100 0\n"
    "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl a\nf 1/1 2/2 3/3 4/4\n"
)


def at_quarters(cli, *args):
    """The colours in the middle of each quarter of SQUARE, from the top left."""
    (frame,) = mapped(cli, *args, *UNLIT)
    return [tuple(frame[y, x].tolist()) for y in (50, 150) for x in (50, 150)]


def textured(**texture):
    return {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, **texture}}}


def triangles_of(points, faces):
    return sorted(map(bytes, (np.ascontiguousarray(points, float) + 0.0)[faces]))


@pytest.mark.parametrize("name", [n for n in MANIFEST if n.startswith("meshes/")] or ["none"])
def test_a_real_mesh_has_its_count_and_bounds_and_is_framed(cli, data, name):
    sample = data[name]
    layer = layer_of(cli, sample.path)
    assert (layer["kind"], layer["count"]) == ("mesh", sample.count)
    slack = 1e-7 * np.abs([sample.min, sample.max]).max()
    assert layer["bounds"]["min"] == pytest.approx(sample.min, abs=slack)
    assert layer["bounds"]["max"] == pytest.approx(sample.max, abs=slack)
    assert 0.6 < max(span_of(picture(cli, sample.path, size=(320, 180)))) < 1


@pytest.mark.sanitized
@pytest.mark.parametrize(("write", "name"), [(write_ply, "a.ply"), (write_obj, "a.obj")])
def test_map_coordinates_come_back_exactly_with_shared_vertices(cli, tmp_path, write, name):
    points, faces = sheet(40, jitter=0.3, relief=5)
    points += ON_MAP
    cli("build", write(tmp_path / name, points, faces), "-o", "a.zarr")
    cli("export", "a.zarr", "-o", "back.ply")
    vertices, triangles = read_ply(tmp_path / "back.ply")
    assert len(vertices) == len(points)
    back = np.column_stack([vertices[axis] for axis in "xyz"])
    assert triangles_of(back, triangles["corners"]) == triangles_of(points, faces)
    assert zarr.open(tmp_path / "a.zarr").attrs["lodestream"]["layers"][0]["up"] == "z"


def test_a_mesh_of_many_nodes_keeps_its_triangles_colours_and_attributes(cli, tmp_path):
    points, faces = sheet(160, relief=5)
    depth = np.float32(points[:, 0] + 2 * points[:, 1])
    write_ply(tmp_path / "a.ply", points, faces, color=points[:, [0, 1, 0]], depth=depth)
    cli("build", "a.ply", "-o", "a.zarr")
    cli("validate", "a.zarr")
    assert layer_of(cli, "a.zarr")["attributes"] == ["normal", "color", "depth"]
    cli("export", "a.zarr", "-o", "back.ply")
    vertices, _ = read_ply(tmp_path / "back.ply")
    assert len(vertices) == len(points)
    assert (vertices["depth"] == np.float32(vertices["x"] + 2 * vertices["y"])).all()
    assert (vertices["green"] == vertices["y"].astype("u1")).all()

    store = zarr.open(tmp_path / "a.zarr")
    nodes = zip(*(store["0/nodes"][n][:] for n in ("slot", "count", "child_count")), strict=True)
    fields = [store[f"0/fields/{corner}position"] for corner in ("", "corner2_", "corner3_")]
    leaves = [[f[slot, :, :count].T for f in fields] for slot, count, below in nodes if below == 0]
    assert len(leaves) > 1
    stored = np.concatenate([np.stack(leaf, 1) for leaf in leaves])
    assert triangles_of(stored, slice(None)) == triangles_of(points, faces)


@pytest.mark.sanitized
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_an_obj_is_read_however_it_is_spelt(cli, tmp_path, ending):
    lines = ["\ufeff# a square", "v 0 0 0 1", "v\t+100 0 0", "", "  v 1e2 100 \\", "0"]
    lines += ["v 0 100 0 # last", "vn 0 0 1", "g top", "f -4//1 -3//1 3//1 4//1"]
    (tmp_path / "a.OBJ").write_bytes(ending.join(lines).encode())
    layer = layer_of(cli, "a.OBJ")
    assert (layer["count"], layer["bounds"]["max"]) == (2, [100, 100, 0])


@pytest.mark.parametrize("first", range(6))
def test_a_concave_face_covers_only_itself(cli, tmp_path, first):
    corners = [(0, 0, 0), (100, 0, 0), (100, 20, 0), (20, 20, 0), (20, 100, 0), (0, 100, 0)]
    write_obj(tmp_path / "a.obj", corners, [np.roll(range(6), first)])
    assert covered(mapped(cli, "a.obj", "--up", "y")).sum() == 4 * (100 * 100 - 80 * 80)


def test_an_obj_with_lines_too_says_how_to_read_them(cli, tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nl 1 2\n")
    assert "--kind lines" in cli("info", "a.obj").stderr


def test_strips_in_a_ply_are_triangles_and_kind_points_gives_its_vertices(cli, tmp_path):
    (tmp_path / "a.ply").write_text(
        "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\n"
        "property float z\nelement tristrips 1\nproperty list int int vertex_indices\nend_header\n"
        "0 0 0\n100 0 0\n0 100 0\n100 100 0\n8 0 1 2 3 -1 0 1 2\n"
    )
    assert layer_of(cli, "a.ply")["count"] == 3
    assert covered(mapped(cli, "a.ply")).all()
    assert layer_of(cli, "a.ply", "--kind", "points")["count"] == 4


def test_a_triangle_with_a_vertex_that_is_not_finite_is_dropped_and_counted(cli, tmp_path):
    write_ply(tmp_path / "a.ply", [*SQUARE, (np.nan, 0, 0)], [(0, 1, 4), *SQUARE_FACES])
    layer = layer_of(cli, "a.ply")
    assert (layer["count"], layer["dropped"]) == (2, 1)


@pytest.mark.sanitized
def test_files_of_different_formats_merge_or_make_a_sequence(cli, tmp_path):
    write_ply(tmp_path / "1.ply", SQUARE / 2, SQUARE_FACES, color=RED, dtype="f4")
    write_stl(tmp_path / "2.stl", SQUARE / 2 + (50, 0, 0), SQUARE_FACES)
    write_ply(tmp_path / "10.ply", SQUARE / 2 + (0, 50.1, 0), SQUARE_FACES, color=BLUE)
    cli("build", "1.ply", "2.stl", "10.ply", "-o", "all.zarr")
    assert at_quarters(cli, "all.zarr") == [BLUE, BLACK, RED, (222, 216, 204)]
    cli("build", "10.ply", "1.ply", "2.stl", "--sequence", "t", "-o", "steps.zarr")
    assert at_quarters(cli, "steps.zarr", "--slice", "t=2") == [BLUE, BLACK, BLACK, BLACK]
    assert at_quarters(cli, "steps.zarr", "--slice", "t=0") == [BLACK, BLACK, RED, BLACK]


@pytest.mark.sanitized
def test_an_obj_has_its_texture_and_notices_when_that_changes(cli, tmp_path):
    (tmp_path / "a.obj").write_text(TEXTURED_OBJ.format("my materials.mtl"))
    (tmp_path / "my materials.mtl").write_text(
        "newmtl a\nKd 0 0 0\nmap_Kd -bm 1 C:\\art\\a b.png\n"
    )
    (tmp_path / "a b.png").write_bytes(image_file(quarters()))
    assert at_quarters(cli, "a.obj") == [RED, GREEN, BLUE, BLACK]
    (tmp_path / "a b.png").write_bytes(image_file(np.full((8, 8, 3), 128), "JPEG"))
    assert at_quarters(cli, "a.obj") == [(128, 128, 128)] * 4
    (tmp_path / "my materials.mtl").write_text("newmtl a\nKd 0 1 0\n")
    assert at_quarters(cli, "a.obj") == [GREEN] * 4


def test_a_ply_has_the_texture_that_its_header_names(cli, tmp_path):
    s, t = np.float32(SQUARE[:, :2].T / 100)
    path = write_ply(tmp_path / "a.ply", SQUARE, SQUARE_FACES, s=s, t=t)
    path.write_bytes(
        path.read_bytes().replace(b"element", b"comment TextureFile a.png\nelement", 1)
    )
    (tmp_path / "a.png").write_bytes(image_file(quarters()[..., :3]))
    assert at_quarters(cli, "a.ply") == [RED, GREEN, BLUE, WHITE]


def test_gltf_nodes_place_each_instance_and_y_is_up(cli, tmp_path):
    document, _ = gltf()
    quarter_turn = [0, 0, 0.5**0.5, 0.5**0.5]
    document["nodes"] = [
        {"children": [1, 2], "translation": [0, 0, 7], "scale": [2, 2, 2]},
        {"mesh": 0},
        {"mesh": 0, "rotation": quarter_turn, "translation": [-10, 0, 0]},
    ]
    cli("build", write_gltf(tmp_path / "a.gltf", document), "-o", "a.zarr")
    (layer,) = zarr.open(tmp_path / "a.zarr").attrs["lodestream"]["layers"]
    assert (layer["count"], layer["up"]) == (4, "y")
    assert layer["bounds"]["min"] == pytest.approx([-220, 0, 7], abs=1e-4)
    assert layer["bounds"]["max"] == pytest.approx([200, 200, 7], abs=1e-4)


def test_gltf_colours_are_linear_and_multiply(cli, tmp_path):
    material = {"pbrMetallicRoughness": {"baseColorFactor": [0.5, 1, 0, 1]}}
    write_gltf(tmp_path / "a.gltf", gltf(material=material, COLOR_0=[(1, 0.2, 1)] * 4)[0])
    assert at_quarters(cli, "a.gltf") == [(188, 124, 0)] * 4


TURNED = {"rotation": np.pi / 2, "scale": [1, 0.5], "offset": [0, 1]}
GLTF_TEXTURES = {
    "opaque": (textured(), {}, UVS, [RED, GREEN, BLUE, WHITE]),
    "masked": (textured() | {"alphaMode": "MASK"}, {}, UVS, [RED, GREEN, BLUE, BLACK]),
    "second set": (textured(texCoord=1), {}, UVS, [WHITE, BLUE, GREEN, RED]),
    "repeated": (textured(), {}, UVS + np.array([1, 0]), [RED, GREEN, BLUE, WHITE]),
    "clamped": (textured(), {"wrapS": 33071}, UVS + np.array([1, 0]), [GREEN, GREEN, WHITE, WHITE]),
    "mirrored": (textured(), {"wrapT": 33648}, UVS + np.array([0, 1]), [BLUE, WHITE, RED, GREEN]),
    # (u, v) becomes (v / 2, 1 - u).
    "turned": (textured(extensions={"KHR_texture_transform": TURNED}), {}, UVS, [BLUE, RED] * 2),
}


@pytest.mark.parametrize("case", GLTF_TEXTURES)
def test_a_gltf_texture_is_mapped_as_its_material_says(cli, tmp_path, case):
    material, sampler, uvs, expected = GLTF_TEXTURES[case]
    image = image_file(quarters())
    document, _ = gltf(
        material=material, image=image, sampler=sampler, TEXCOORD_0=uvs, TEXCOORD_1=1 - UVS
    )
    document["extensionsUsed"] = ["KHR_texture_transform"]
    assert at_quarters(cli, write_gltf(tmp_path / "a.gltf", document)) == expected


@pytest.mark.sanitized
def test_gltf_reads_its_buffer_and_image_from_its_folder(cli, tmp_path):
    document, buffer = gltf(material=textured(), image="maps/a%20b.png", TEXCOORD_0=UVS)
    document["buffers"][0]["uri"] = "./a%20b.bin"
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps/a b.png").write_bytes(image_file(quarters()))
    (tmp_path / "a b.bin").write_bytes(buffer)
    assert at_quarters(cli, write_gltf(tmp_path / "a.gltf", document))[:3] == [RED, GREEN, BLUE]


def names_outside(tmp_path, name):
    """Ways for a model in `tmp_path/model` to name the file `tmp_path/name`."""
    (tmp_path / "model").mkdir(exist_ok=True)
    (tmp_path / "model/link").symlink_to(tmp_path / name)
    (tmp_path / "model/up").symlink_to(tmp_path)
    whole = tmp_path / name
    direct = [f"../{name}", f"..\\{name}", str(whole), f"file://{whole}"]
    return [*direct, "link", f"up/{name}", "missing/../link"]


def test_a_buffer_outside_the_models_folder_is_refused(cli, tmp_path):
    document, buffer = gltf()
    (tmp_path / "a.bin").write_bytes(buffer)
    for uri in [*names_outside(tmp_path, "a.bin"), "%2e%2e%2fa.bin"]:
        document["buffers"][0]["uri"] = uri
        path = write_gltf(tmp_path / "model/a.gltf", document)
        assert "outside the model's folder" in cli("info", path, status=1).stderr


@pytest.mark.parametrize("outside", ["a.mtl", "a.png"])
def test_a_material_or_texture_outside_the_models_folder_is_not_read(cli, tmp_path, outside):
    (tmp_path / "a.mtl").write_text("newmtl a\nKd 1 0 0\n")
    (tmp_path / "a.png").write_bytes(image_file(quarters()))
    for i, name in enumerate(names_outside(tmp_path, outside)):
        (tmp_path / "model/own.mtl").write_text(f"newmtl a\nmap_Kd {name}\n")
        model = tmp_path / f"model/{i}.obj"
        model.write_text(TEXTURED_OBJ.format(name if outside == "a.mtl" else "own.mtl"))
        assert "outside the model's folder" in cli("build", model, "-o", f"{i}.zarr").stderr
        assert colors_in(mapped(cli, f"{i}.zarr", *UNLIT)) == {(222, 216, 204)}


def bad_gltf(change):
    def write(folder):
        document, _ = gltf()
        change(document)
        os.mkfifo(folder / "pipe")
        return write_gltf(folder / "a.gltf", document)

    return write


def cut_short(write, name):
    def cut(folder):
        path = write(folder / name, *sheet(4))
        path.write_bytes(path.read_bytes()[:-7])
        return path

    return cut


def text(name, content):
    def write(folder):
        (folder / name).write_text(content)
        return folder / name

    return write


BAD_FILES = {
    "ply index": (lambda d: write_ply(d / "a.ply", SQUARE, [(0, 1, 4)]), "out of range"),
    "ply negative": (lambda d: write_ply(d / "a.ply", SQUARE, [(0, -1, 2)]), "out of range"),
    "obj index": (lambda d: write_obj(d / "a.obj", SQUARE, [(0, 1, 4)]), "line 5 is out of range"),
    "obj zero": (lambda d: write_obj(d / "a.obj", SQUARE, [(0, 1, -1)]), "out of range"),
    "obj commas": (text("a.obj", "v 0,5 0 0\nf 1 1 1\n"), "line 1"),
    "gltf index": (
        lambda d: write_gltf(d / "a.gltf", gltf(faces=[(0, 1, 2), (0, 2, 4)])[0]),
        "out of range",
    ),
    "no buffer": (bad_gltf(lambda d: d["buffers"][0].update(uri="a.bin")), '"a.bin" is missing'),
    "pipe": (bad_gltf(lambda d: d["buffers"][0].update(uri="pipe")), '"pipe" is missing'),
    "long accessor": (bad_gltf(lambda d: d["accessors"][0].update(count=99)), "not valid glTF"),
    "vast accessor": (bad_gltf(lambda d: d["accessors"][0].update(count=2**40)), "does not fit"),
    "vast zeros": (
        bad_gltf(
            lambda d: d["accessors"][0].update(count=2**40) or d["accessors"][0].pop("bufferView")
        ),
        "--memory",
    ),
    "view that wraps round": (
        bad_gltf(lambda d: d["bufferViews"][0].update(byteOffset=2**64 - 1)),
        '"byteOffset" is no count',
    ),
    "short strip": (
        bad_gltf(
            lambda d: (
                d["meshes"][0]["primitives"][0].update(mode=5),
                d["accessors"][1].update(count=1),
            )
        ),
        "too few vertices",
    ),
    "strip of nothing": (
        bad_gltf(
            lambda d: d["meshes"][0].update(primitives=[{"attributes": {"NORMAL": 0}, "mode": 5}])
        ),
        "too few vertices",
    ),
    "short stride": (bad_gltf(lambda d: d["bufferViews"][0].update(byteStride=4)), "does not fit"),
    "vast index": (bad_gltf(lambda d: d.update(scene=1e19)), '"scene" is no count'),
    "flat positions": (bad_gltf(lambda d: d["accessors"][0].update(type="VEC2")), "POSITION"),
    "cycle": (bad_gltf(lambda d: d["nodes"][0].update(children=[0])), "cycle"),
    "draco": (
        bad_gltf(lambda d: d.update(extensionsRequired=["KHR_draco_mesh_compression"])),
        "KHR_draco_mesh_compression",
    ),
    "short gltf": (text("a.gltf", '{"asset": '), "truncated"),
    "short ply": (cut_short(write_ply, "a.ply"), "truncated"),
    "short stl": (cut_short(write_stl, "a.stl"), "truncated"),
    "short text stl": (text("a.stl", "solid\nfacet\nouter loop\nvertex 0 0 0\n"), "truncated"),
    "empty stl": (text("a.stl", "solid a\nendsolid a\n"), "empty"),
}


@pytest.mark.sanitized
@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_mesh_is_a_short_error_that_names_the_file_and_the_cause(cli, tmp_path, case):
    write, cause = BAD_FILES[case]
    path = write(tmp_path)
    message = cli("build", path, "-o", "a.zarr", status=1).stderr
    assert path.name in message
    assert cause in message
    assert len(message.splitlines()) <= 2
    assert not (tmp_path / "a.zarr").exists()


def test_a_mesh_too_large_for_the_memory_is_refused_before_it_is_read(cli, tmp_path):
    path = write_stl(tmp_path / "a.stl", *ball(4))
    with path.open("r+b") as file:
        file.seek(80)
        file.write((10**7).to_bytes(4, "little"))
        file.truncate(84 + 50 * 10**7)
    result = cli("build", path, "-o", "a.zarr", status=1)
    assert "--memory" in result.stderr
    assert result.peak_rss < 64 << 20


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("-o 0.5 0 0 skin/Q.png", [GREEN, RED, BLACK, BLUE]),
        ("-s 0.5 0.5 1 skin/Q.png", [BLUE] * 4),
        ('"skin/Q.png"', [RED, GREEN, BLUE, BLACK]),
        ("Skin\\q.PNG", [RED, GREEN, BLUE, BLACK]),
    ],
)
def test_an_obj_texture_is_found_and_placed_as_its_statement_says(
    cli, tmp_path, statement, expected
):
    (tmp_path / "skin").mkdir()
    (tmp_path / "skin/Q.png").write_bytes(image_file(quarters()))
    (tmp_path / "a.mtl").write_text(f"newmtl a\nmap_Kd {statement}\n")
    (tmp_path / "a.obj").write_text(TEXTURED_OBJ.format("A.MTL"))
    assert at_quarters(cli, "a.obj") == expected


@pytest.mark.sanitized
@pytest.mark.parametrize("roots", [[0], [3, 0]])
def test_gltf_transforms_keep_map_coordinates(cli, tmp_path, roots):
    document, _ = gltf()
    document["scenes"] = [{"nodes": roots}]
    matrix = [*np.eye(4)[:3].ravel(), *ON_MAP, 1]
    inner = {"mesh": 0, "translation": [1e6 + 0.001, 0, 0]}
    document["nodes"] = [{"matrix": matrix, "children": [1, 2]}, {}, inner, {"scale": [9, 9, 9]}]
    bounds = layer_of(cli, write_gltf(tmp_path / "a.gltf", document))["bounds"]
    assert bounds["min"] == pytest.approx(np.add(ON_MAP, inner["translation"]), abs=1e-6, rel=0)


@pytest.mark.sanitized
def test_an_obj_of_only_vertices_is_points_with_their_colours(cli, tmp_path):
    (tmp_path / "a.obj").write_text(f"v {ON_MAP[0]} 2 3 1 0 0\nvn 0 0 1\nv 4 5 6 0 0 1\n")
    layer = layer_of(cli, "a.obj")
    assert (layer["kind"], layer["count"], layer["attributes"]) == ("points", 2, ["color"])
    assert layer["bounds"] == {"min": [4, 2, 3], "max": [ON_MAP[0], 5, 6]}
    write_obj(tmp_path / "b.obj", SQUARE, SQUARE_FACES)
    assert layer_of(cli, "a.obj", "b.obj", "--kind", "points", "--sequence", "step")["count"] == 6


@pytest.mark.parametrize(("write", "suffix"), [(write_ply, "ply"), (write_obj, "obj")])
def test_a_sequence_may_have_steps_without_a_surface(cli, tmp_path, write, suffix):
    (tmp_path / "steps").mkdir()
    for step, count in enumerate([0, None, 0, None]):
        write(tmp_path / f"steps/{step}.{suffix}", SQUARE[:count], SQUARE_FACES[:count])
    layer = layer_of(cli, "steps", "--sequence", "time")
    assert (layer["kind"], layer["count"]) == ("mesh", 4)


def test_an_exported_mesh_keeps_the_way_that_is_up(cli, tmp_path):
    write_obj(tmp_path / "a.obj", SQUARE, SQUARE_FACES)
    cli("export", "a.obj", "-o", "a.ply")
    assert np.array_equal(picture(cli, "a.ply"), picture(cli, "a.obj"))


def test_copies_of_one_triangle_are_all_kept_and_the_coarsest_level_has_one(cli, tmp_path):
    write_ply(tmp_path / "a.ply", SQUARE, np.tile(SQUARE_FACES[0], (60_000, 1)))
    assert layer_of(cli, "a.ply")["count"] == 60_000
    cli("render", "a.ply", "--level", 1, "--size", "64x64", "-o", "a.png", "--report", "r.json")
    assert json.loads((tmp_path / "r.json").read_text())["frames"][0]["drawn"] == 1


@pytest.mark.sanitized
def test_a_skin_without_matrices_is_ignored(cli, tmp_path):
    document, _ = gltf()
    document |= {"nodes": [{"mesh": 0, "skin": 0}, {}], "skins": [{"joints": [1]}]}
    document["scenes"] = [{"nodes": [0, 1]}]
    assert layer_of(cli, write_gltf(tmp_path / "a.gltf", document))["count"] == 2


def test_an_obj_cut_short_before_its_faces_is_refused(cli, tmp_path):
    (tmp_path / "a.obj").write_text(TEXTURED_OBJ.split("usemtl", maxsplit=1)[0])
    assert "truncated" in cli("info", "a.obj", status=1).stderr


def test_a_binary_stl_whose_count_was_never_filled_in_is_read(cli, tmp_path):
    content = write_stl(tmp_path / "a.stl", SQUARE, SQUARE_FACES).read_bytes()
    (tmp_path / "a.stl").write_bytes(content[:80] + bytes(4) + content[84:])
    assert layer_of(cli, "a.stl")["count"] == 2


@pytest.mark.sanitized
def test_a_sparse_accessor_without_its_values_is_refused(cli, tmp_path):
    document, _ = gltf()
    indices = {"bufferView": 1, "componentType": 5125}
    document["accessors"][0]["sparse"] = {"count": 1, "indices": indices}
    assert "values" in cli("info", write_gltf(tmp_path / "a.gltf", document), status=1).stderr


@pytest.mark.sanitized
@pytest.mark.parametrize("letter", ["-", "\u00e9"])
def test_embedded_gltf_data_that_is_not_base64_is_refused(cli, letter):
    document = gltf()[0]
    uri = document["buffers"][0]["uri"]
    at = uri.index(",") + 5
    document["buffers"][0]["uri"] = uri[:at] + letter + uri[at + len(letter.encode()) :]
    write_gltf(cli.folder / "a.gltf", document)
    assert "not base64" in cli("info", "a.gltf", status=1).stderr


@pytest.mark.sanitized
def test_a_gltf_image_is_read_whatever_its_media_type(cli):
    material = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
    document = gltf(material=material, image=image_file(quarters()), TEXCOORD_0=SQUARE[:, :2])[0]
    image = document["images"][0]
    image |= {"mimeType": "png", "uri": "data:png;base64," + image["uri"].split(",")[1]}
    write_gltf(cli.folder / "a.gltf", document)
    assert "warning" not in cli("info", "a.gltf").stderr
    image["uri"] = "\x10zzzz"
    write_gltf(cli.folder / "a.gltf", document)
    assert "control character" in cli("info", "a.gltf", status=1).stderr
