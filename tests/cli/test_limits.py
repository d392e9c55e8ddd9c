"""The limits of docs/limits.md, under a cap on memory and on processor time."""

import itertools
import json
import resource
import struct
import zipfile
import zlib
from pathlib import Path
from unittest import mock

import line_files
import luxar_scenes
import mesh_files
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import splat_files
from las_files import random_las
from scenes import MIB, above, picture, write_npy

GIB = 1 << 30
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (GIB, GIB))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def capped(cli, *args, status):
    command = args if args[0] == "render" else ("info", *args)
    result = cli(*command, "--memory", "128MiB", "--threads", 2, status=status, preexec_fn=cap)
    assert result.peak_rss < 256 * MIB
    return result.stderr


def save(name, content, size=0):
    """Zeros that take no room on the disk follow, up to `size`."""
    path = splat_files.save(Path(name), content.encode() if isinstance(content, str) else content)
    with path.open("r+b") as file:
        file.truncate(max(size, path.stat().st_size))
    return name


def nest(depth):
    return "[" * depth + "]" * depth


def with_key(document, text):
    return json.dumps(document)[:-1] + f', "extras": {text}}}'


# Each of these writes an input that has `n` of something, and returns what to pass.


def columns(n):
    return [save("a.csv", "x,y,z" + ",a" * (n - 3) + "\n" + ",".join(["1.5"] * n) + "\n")]


def bytes_in_a_row(n):
    return [save("a.xyz", "1 2 3\n" * 300 + "4 5 6".ljust(n - 1) + "\n")]


def bytes_in_a_ply_header(n):
    start, end = "ply\nformat ascii 1.0\n", "element vertex 1\n"
    end += "".join(f"property float {axis}\n" for axis in "xyz") + "end_header\n"
    filler = "element a 0\n" * ((n - len(start + end)) // 12)
    return [save("a.ply", f"{start}{filler}{end}1 2 3\n")]


def slices(n):
    step = np.arange(n)
    return [write_npy(Path("a.npy"), np.zeros((n, 3)), time=step), "--dim", "time:discrete"]


def bytes_in_a_las_point(n):
    random_las(0, count=2).write("a.las")
    content = bytearray(Path("a.las").read_bytes())
    struct.pack_into("<H", content, 105, n)
    return [save("a.las", bytes(content), 375 + 2 * n)]


def extended_las_records(n):
    random_las(6, count=2).write("a.las")
    content = bytearray(Path("a.las").read_bytes())
    struct.pack_into("<QI", content, 235, len(content), n)
    return [save("a.las", bytes(content), len(content) + 60 * n)]


def bytes_in_a_line(n):
    return [save("a.obj", f"{TRIANGLE}f 1 2 3\n#", n)]


def items_in_a_ply_list(n):
    head = "ply\nformat binary_little_endian 1.0\nelement vertex 1\n"
    head += "".join(f"property uchar {axis}\n" for axis in "xyz")
    head += "element face 1\nproperty list uint uchar vertex_indices\nend_header\n123"
    return [save("a.ply", head.encode() + struct.pack("<I", n), len(head) + 4 + n)]


def triangles(n):
    return [save("a.stl", bytes(80) + struct.pack("<I", n), 84 + 50 * n)]


def edges(n):
    head = "ply\nformat binary_little_endian 1.0\nelement vertex 1\n"
    head += "".join(f"property uchar {axis}\n" for axis in "xyz")
    head += f"element edge {n}\nproperty uchar vertex1\nproperty uchar vertex2\nend_header\n123"
    return [save("a.ply", head, len(head) + 2 * n)]


def bytes_in_a_mesh_vertex(n):
    more = {f"a{i}": np.ones(4, "u1") for i in range(n - 27)}  # beside a position and a normal
    return [mesh_files.write_ply(Path("a.ply"), mesh_files.SQUARE + 0.1, [(0, 1, 2)], **more)]


def bytes_in_a_line_vertex(n):
    more = {f"a{i}": np.ones(2) for i in range((n - 27) // 8)}  # beside a position and a colour
    return [line_files.write_ply(Path("a.ply"), [(0, 0, 0), (1, 2, 3)], [(0, 1)], **more)]


def texels_across(n):
    png = bytearray(mesh_files.image_file(np.zeros((1, min(n, 40_000), 3))))
    struct.pack_into(">I", png, 16, n)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    save("a.png", bytes(png))
    save("a.mtl", "newmtl a\nmap_Kd a.png\n")
    return [save("a.obj", f"mtllib a.mtl\nusemtl a\n{TRIANGLE}vt 0 0\nf 1/1 2/1 3/1\n")]


def nodes_within_nodes(n):
    nodes = [*({"children": [i]} for i in range(1, n)), {"mesh": 0}]
    return [save("a.gltf", json.dumps(mesh_files.gltf()[0] | {"nodes": nodes}))]


def brackets_in_gltf(n):
    return [save("a.gltf", with_key(mesh_files.gltf()[0], nest(n - 1)))]


def sog_with(change):
    files = splat_files.sog_files(splat_files.random_splats(3))
    files["meta.json"] = change(json.loads(files["meta.json"])).encode()
    return [splat_files.save(Path("a"), files)]


def brackets_in_sog(n):
    return sog_with(lambda meta: with_key(meta, nest(n - 1)))


def bytes_in_a_sog_index(n):
    return sog_with(lambda meta: json.dumps(meta).ljust(n))


def bytes_of_spz_extensions(n):
    extension = struct.pack("<II", 7, n - 8).ljust(n, b"\0")
    return [save("a.spz", splat_files.spz(splat_files.random_splats(3), 3, extensions=extension))]


def bytes_in_a_zstd_window(n):
    def frame(_, content):  # of one raw block
        head = b"\x28\xb5\x2f\xfd\0" + bytes([(n.bit_length() - 11) << 3])
        return head + struct.pack("<I", len(content) << 3 | 1)[:3] + content

    with mock.patch.object(splat_files.Zstd, "encode", frame):
        return [save("a.spz", splat_files.spz(splat_files.random_splats(3), 4))]


def brackets_in_geoparquet(n):
    table = pa.table({"x": [1], "y": [2]}, metadata={"geo": with_key({"a": 1}, nest(n - 1))})
    pq.write_table(table, "a.parquet")
    return ["a.parquet"]


def layers(n):
    save("a.xyz", "1 2 3\n")
    return [save("a.json", json.dumps({"layers": [{"source": "a.xyz"}] * n}))]


def bytes_in_a_scene_file(n):
    return [save("a.json", Path(layers(1)[0]).read_text().ljust(min(n, 17 * MIB)), n)]


def along(path):
    save("a.xyz", "1 2 3\n")
    return ["render", "a.xyz", "--path", path, "--frames", 2, "--size", "8x8", "-o", "-"]


PATH = {"keyframes": [{"time": 0, **above(1, 2, 9)}]}


def brackets_in_a_path(n):
    return along(save("a.json", with_key(PATH, nest(n - 1))))


def keys_in_a_path(n):
    return along(save("a.json", json.dumps(PATH | dict.fromkeys(range(n - 1), 0))))


def bytes_in_a_path(n):
    return along(save("a.json", json.dumps(PATH).ljust(min(n, 17 * MIB)), n))


def frozen_store_with(change):
    with zipfile.ZipFile(luxar_scenes.FIXTURES.parent / "stores/timelapse.zarr.zip") as packed:
        packed.extractall("s.zarr")
    change(json.loads(Path("s.zarr/zarr.json").read_text()))
    return ["s.zarr"]


def brackets_in_a_store(n):
    return frozen_store_with(lambda root: save("s.zarr/zarr.json", with_key(root, nest(n - 1))))


def bytes_in_a_stores_root(n):
    return frozen_store_with(
        lambda root: save("s.zarr/zarr.json", json.dumps(root).ljust(min(n, 17 * MIB)), n)
    )


def bytes_in_a_zip_directory(n):
    with Path("a.zip").open("wb") as file:
        file.seek(n)
        file.write(struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, n, 0, 0))
    return ["a.zip"]


def luxar_with(dimensions=luxar_scenes.XYZ, **nodes):
    point = luxar_scenes.point((0,) * len(dimensions))
    return [luxar_scenes.write_store(Path("a.luxar.zarr"), dimensions, **nodes or {"a": point})]


def luxar_dimensions(n):
    return luxar_with(luxar_scenes.XYZ + [{"name": f"d{i}"} for i in range(n - 3)])


def luxar_steps(n):
    return luxar_with([*luxar_scenes.XYZ, {"name": "t", "range": [1, n]}])


def luxar_groups(n):
    node = luxar_scenes.point()
    for _ in range(n - 2):
        node = {"type": "group", "a": node}
    return luxar_with(a=node)


def bytes_in_a_luxar_root(n):
    return [Path(save("a.luxar.zarr/zarr.json", "{}", n)).parent]


def luxar_changed(store, change):
    """`change` is given the documents of all members."""
    root = json.loads((store / "zarr.json").read_text())
    change(root["consolidated_metadata"]["metadata"])
    (store / "zarr.json").write_text(json.dumps(root))
    return store


def drawn(source):
    return ["render", source, "--size", "8x8", "-o", "-"]


def luxar_references(n):
    def chain(members):
        names = ["a/radii", *(f"a/r{i}" for i in range(n))]
        array = members["a/radii"]
        members[names[-1]] = array
        for name, target in itertools.pairwise(names):
            encoding = {"name": "array_ref", "target": target}
            members[name] = array | {"attributes": {"encoding": encoding}}

    return drawn(luxar_changed(*luxar_with(), chain))


def luxar_positions(shape, chunk):
    def reshape(members):
        members["a/positions"]["shape"] = shape
        members["a/positions"]["chunk_grid"]["configuration"]["chunk_shape"] = chunk

    return [luxar_changed(*luxar_with(a=luxar_scenes.leaf("points", (0, 0, 0))), reshape)]


def luxar_rows(n):
    return luxar_positions([n, 3], [8192, 3])


def luxar_chunks(n):
    return luxar_positions([n, 3], [1, 3])


def bytes_in_a_luxar_chunk(n):
    return luxar_positions([1, 3], [n // 16, 4])


def luxar_texels_across(n):
    texture = {"texture": np.zeros((1, n), "u1"), "uvs": np.zeros((4, 2), "f4")}
    size = {"texture_width": n, "texture_height": 1, "texture_channels": 1}
    return drawn(*luxar_with(a=luxar_scenes.square(**texture, **size)))


def bytes_of_chunk_bounds(n, leaves=1):
    """All points are at time 0, which the slice misses."""
    runs = 8192
    bounds = np.zeros((runs, 4, 2), "f4")
    leaf = luxar_scenes.leaf("points", np.zeros((runs, 4)), chunk_size=1, chunk_bounds=bounds)
    time = {"name": "t", "discrete": True, "range": [1, 2], "step": 1}
    [store] = luxar_with([*luxar_scenes.XYZ, time], **{f"a{i}": leaf for i in range(leaves)})
    luxar_scenes.claim_rows(store, dict.fromkeys(("positions", "chunk_bounds"), n // 32))
    return drawn(store)


def leaves_with_the_most_chunk_bounds(n):
    return bytes_of_chunk_bounds(64 * MIB, n)


def sog_splats(n):
    return sog_with(lambda meta: json.dumps(meta | {"count": n}))


def coordinates(n):
    return [save("a.xyz", f"{-n} 0 0\n{n} {n} {n}\n")]


def width_of_a_layer(n):
    return [save("a.xyz", f"0 0 0\n{n} {n} {n}\n")]


def bytes_in_a_pcd_header(n):
    start = "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 1\nHEIGHT 1\nPOINTS 1\n"
    end = "\nDATA ascii\n"
    return [save("a.pcd", f"{start}#".ljust(n - len(end)) + f"{end}1 2 3\n")]


def bytes_in_an_npy_header(n):
    header = str({"descr": "<f4", "fortran_order": False, "shape": (1, 3)}).ljust(n - 13) + "\n"
    start = b"\x93NUMPY\2\0" + struct.pack("<I", len(header))
    return [save("a.npy", start + header.encode(), n + 12)]


def bytes_in_an_swc_line(n):
    return [save("a.swc", "1 1 0 0 0 1 -1\n2 1 1 0 0 1 1\n#", n)]


def labels(n):
    rows = "".join(f"{i},0,0,a{i}\n" for i in range(n))
    return [*drawn(save("a.csv", f"x,y,z,name\n{rows}")), "--color-by", "name"]


def objects_in_a_scene_file(n):
    return [save("a.json", json.dumps({"layers": [{}] * (n - 1)}))]


def brackets_in_a_scene_file(n):
    return [save("a.json", f'{{"layers": {nest(n)}}}')]


def supersamples(n):
    return [*pixels_across(2048), "--supersample", n]


def frames(n):
    save("a.xyz", "1 2 3\n4 5 6\n")
    return [
        "render",
        "a.xyz",
        "--orbit",
        "--frames",
        n,
        "--range",
        "0:1",
        "--size",
        "8x8",
        "-o",
        "-",
    ]


def frames_a_second(n):
    return [*frames(2), "--fps", n]


def seconds_a_frame(n):
    return frames_a_second(1 / n)


def pixels_across(n):
    return ["render", save("a.xyz", "1 2 3\n"), "--size", f"{n}x8", "-o", "-"]


# What is made, as many as are read (None if that takes gigabytes), too many, and the refusal.
LIMITS = [
    (columns, 4096, [4097, 200_000], "4096 columns"),
    (bytes_in_a_row, MIB, [3 * MIB], "longer than 1 MiB"),
    (bytes_in_a_ply_header, MIB, [MIB + 100], "header"),
    (slices, 64_000, [64_001], "64000 slices"),
    (bytes_in_a_las_point, 1024, [1025], "limit of 1024"),
    (extended_las_records, 65_536, [65_537, 2**31], "too many extended records"),
    (bytes_in_a_line, 60 * MIB, [64 * GIB], "longer than 64 MiB"),
    (items_in_a_ply_list, None, [2**24 + 1], "face 0 has a list of over 2^24"),
    (triangles, None, [2**31], "over a billion"),
    (triangles, None, [10**8], "--memory"),
    (edges, None, [2**30 + 1], "2^30"),
    (edges, None, [10**8], "--memory"),
    (bytes_in_a_mesh_vertex, 256, [257], "attributes"),
    (bytes_in_a_line_vertex, 507, [515], "507 bytes"),
    (texels_across, 32_768, [32_769, 10**6], "32768 pixels"),
    (nodes_within_nodes, 500, [501, 50_000], "500 deep"),
    (brackets_in_gltf, 250, [251, MIB], "250 deep"),
    (brackets_in_sog, 250, [251, MIB], "250 deep"),
    (bytes_in_a_sog_index, 4 * MIB, [4 * MIB + 1], "limit"),
    (bytes_of_spz_extensions, MIB, [2 * MIB], "a.spz"),
    (bytes_in_a_zstd_window, 128 * MIB, [256 * MIB], "a.spz"),
    (brackets_in_geoparquet, 250, [251, MIB], "nested"),
    (layers, 256, [257], "256 layers"),
    (bytes_in_a_scene_file, 16 * MIB, [64 * GIB], "limit"),
    (brackets_in_a_path, 250, [251, 4 * MIB], "250 deep"),
    (keys_in_a_path, 256, [257, 300_000], "256 keys"),
    (bytes_in_a_path, 16 * MIB, [64 * GIB], "limit"),
    (brackets_in_a_store, 250, [251, 7 * MIB], "damaged"),
    (bytes_in_a_stores_root, 16 * MIB, [64 * GIB], "limit"),
    (bytes_in_a_zip_directory, None, [256 * MIB + 1], "limit"),
    (luxar_dimensions, 256, [257], "limit of 256"),
    (luxar_steps, 2**20, [2**20 + 1, 10**15], "steps"),
    (luxar_groups, 100, [101], "100 deep"),
    (bytes_in_a_luxar_root, None, [256 * MIB + 1], "limit"),
    (luxar_references, 16, [17], "long chain"),
    (luxar_rows, 2**32 - 1, [2**32], "limit of 4294967295"),
    (luxar_chunks, 2**20, [2**20 + 1], "chunks are past the limit"),
    (bytes_in_a_luxar_chunk, 256 * MIB, [256 * MIB + 16], "bytes in a chunk"),
    (luxar_texels_across, 16_384, [16_385], "16384"),
    (bytes_of_chunk_bounds, 64 * MIB, [64 * MIB + 32], "past the limit"),
    (leaves_with_the_most_chunk_bounds, None, [5], "together are past the limit"),
    (sog_splats, None, [2**28 + 1], "no image can hold"),
    (coordinates, 1e40, [1.1e40], "beyond 1e+40"),
    (width_of_a_layer, 1e-25, [0.9e-25], "less than 1e-25 wide"),
    (bytes_in_a_pcd_header, MIB, [MIB + 100], "header"),
    (bytes_in_an_npy_header, MIB, [MIB + 100], "header"),
    (bytes_in_an_swc_line, None, [64 * GIB], "longer than 64 MiB"),
    (labels, 65_536, [65_537], "only for export"),
    (objects_in_a_scene_file, None, [8193], "8192 objects"),
    (brackets_in_a_scene_file, None, [9, MIB], "8 deep"),
    (supersamples, 8, [9], "8"),
    (frames_a_second, 1000, [1001], "1000"),
    (seconds_a_frame, 100, [101], "0.01"),
    (frames, 10**6, [10**6 + 1], "1000000"),
    (pixels_across, 16_384, [16_385], "16384"),
]
OPTIONS = (frames, frames_a_second, seconds_a_frame, pixels_across, supersamples)


@pytest.fixture(autouse=True)
def _in_its_folder(cli, monkeypatch):
    monkeypatch.chdir(cli.folder)


@pytest.mark.parametrize(
    ("make", "most", "too_many", "cause"), LIMITS, ids=[row[0].__name__ for row in LIMITS]
)
def test_input_is_read_up_to_a_limit_and_refused_past_it(cli, make, most, too_many, cause):
    if most is not None:
        capped(cli, *make(most), status=0)
    for count in too_many:
        message = capped(cli, *make(count), status=2 if make in OPTIONS else 1)
        assert cause in message
        assert message.count("\n") <= 2


def a_star_of_many_corners():
    turn = np.linspace(0, 2 * np.pi, 10_000, endpoint=False)
    star = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    star[::2] *= 0.9
    return [mesh_files.write_obj(Path("a.obj"), star, [range(len(star))])]


def a_long_neuron_from_its_tip():
    rows = (f"{i} 1 {i} 0 0 1 {i - 1 or -1}\n" for i in range(100_000, 0, -1))
    return [save("a.swc", "".join(rows))]


def many_keyframes():
    keys = [{"time": i, **above(i, 2, 9)} for i in range(20_000)]
    return along(save("a.json", json.dumps({"keyframes": keys})))


def many_instances():
    nodes = [{"children": [*range(1, 20_000)]}, *[{"mesh": 0}] * 19_999]
    return [save("a.gltf", json.dumps(mesh_files.gltf()[0] | {"nodes": nodes}))]


def a_hub_of_many_edges():
    spokes = np.column_stack([np.zeros(100_000, int), np.arange(100_000)])
    return [
        line_files.write_ply(Path("a.ply"), np.random.default_rng(0).random((100_000, 3)), spokes)
    ]


def a_fan_of_many_triangles():
    rim = np.arange(1, 70_000)
    turn = np.linspace(0, 6, 70_001)
    points = np.column_stack([np.cos(turn), np.sin(turn), turn == 0])
    return [mesh_files.write_ply(Path("a.ply"), points, np.column_stack([0 * rim, rim, rim + 1]))]


@pytest.mark.parametrize(
    "make",
    [
        a_star_of_many_corners,
        a_long_neuron_from_its_tip,
        many_keyframes,
        many_instances,
        a_hub_of_many_edges,
        a_fan_of_many_triangles,
    ],
)
def test_awkward_input_within_the_limits_keeps_within_the_caps(cli, make):
    capped(cli, *make(), status=0)


def test_columns_past_the_size_of_a_point_are_left_out_with_a_warning(cli):
    assert "left out" not in capped(cli, *columns(120), status=0)
    assert "left out" in capped(cli, *columns(300), status=0)


def test_many_textures_are_found_in_any_case_and_each_is_shown_in_its_place(cli):
    side = 24
    colors = np.random.default_rng(0).integers(40, 256, (side, side, 3))
    library, model = "", "mtllib a.mtl\nvt .5 .5\n"
    for y, x in np.ndindex(side, side):
        save(f"T{x}-{y}.png", mesh_files.image_file(np.tile(colors[y, x], (2, 2, 1))))
        library += f"newmtl {x}-{y}\nmap_Kd t{x}-{y}.PNG\n"
        corners = "".join(f"v {x + i} {-y - j} 0\n" for i, j in ((0, 0), (0, 1), (1, 1), (1, 0)))
        model += f"usemtl {x}-{y}\n{corners}f -4/1 -3/1 -2/1 -1/1\n"
    save("a.mtl", library)
    look = (save("a.obj", model), "--shading", "none", "--level", "finest", "--up", "z")
    shown = picture(cli, *look, size=(4 * side,) * 2, path=[above(side / 2, -side / 2, side / 2)])
    assert np.abs(shown[2::4, 2::4] - colors).max() <= 1


def test_a_line_may_not_grow_past_the_limit_by_going_on_in_the_next(cli):
    text = TRIANGLE + ("f 1 2 3".ljust(MIB) + "\\\n") * 65
    assert "longer than 64 MiB" in capped(cli, save("a.obj", text), status=1)


def test_a_gltf_scene_cannot_multiply_a_tree_by_listing_it_again(cli):
    nodes = [{"children": [*range(1, 5000)]}, *[{"mesh": 0}] * 4999]
    document = mesh_files.gltf()[0] | {"nodes": nodes, "scenes": [{"nodes": [0] * 5000}]}
    assert "do not form a tree" in capped(cli, save("a.gltf", json.dumps(document)), status=1)
