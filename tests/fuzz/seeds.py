"""Small valid inputs for each target of the fuzzer. Each is a dictionary of files by name."""

import io
import json
import struct
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import laspy
import numcodecs
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import zarr

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
import line_files
import luxar_scenes
import mesh_files
import splat_files
from las_files import random_las

STORES = Path(__file__).resolve().parents[1] / "fixtures/stores"
XYZ = np.array([(0, 0, 0), (4, 0, 1), (4, 3, 0), (0, 3.5, 2), (2, 1, 5)])
FACES = np.array([(0, 1, 2), (0, 2, 3), (1, 2, 4)])
PNG = mesh_files.image_file(mesh_files.quarters(4))
WKT = (
    'PROJCS["UTM",GEOGCS["WGS 84",UNIT["degree",0.017]],UNIT["metre",1],AUTHORITY["EPSG","32632"]]'
)


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def written(write, *args, **options):
    """The files that `write` makes of a path, which is in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, args[0]), *args[1:], **options)
        files = sorted(Path(folder).rglob("*"), key=lambda path: len(path.parts))
        return {str(f.relative_to(folder)): f.read_bytes() for f in files if f.is_file()}


def las():
    def one(name, point_format, version, **options):
        file = random_las(point_format, count=6, version=version, **options)
        if version == "1.4":
            file.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(WKT))
            file.evlrs = laspy.vlrs.vlrlist.VLRList([laspy.VLR("notes", 7, "", b"abc")])
        else:
            keys = struct.pack("<12H", 1, 1, 0, 2, 3072, 0, 1, 32632, 3076, 0, 1, 9001)
            file.vlrs.append(laspy.VLR("LASF_Projection", 34735, "", keys))
        return written(file.write, name)

    for suffix in ("las", "laz"):
        for point_format, version in ((0, "1.2"), (3, "1.2"), (5, "1.3"), (7, "1.4"), (10, "1.4")):
            yield one(f"a.{suffix}", point_format, version)
        yield one(f"dim.{suffix}", 6, "1.4", extra=[("height", "f4"), ("n", "3i2")])
    yield one("a.las", 2, "1.2") | one("b.las", 6, "1.4", scale=0.003, extra=[("n", "u2")])


def ply():
    vertex = dict(zip("xyz", XYZ.T, strict=True)) | line_files.rgb(40 * XYZ)
    for encoding in ("ascii", "binary_little_endian", "binary_big_endian"):
        yield {"a.ply": splat_files.ply({"vertex": vertex}, encoding, ["lodestream up y"])}
        more = {"radius": 0.5, "time": np.arange(5), "of_edges": {"flow": [1.0, 2, 3]}}
        yield written(line_files.write_ply, "a.ply", XYZ, FACES[:, 1:], encoding=encoding, **more)
    more = {"color": (9, 8, 7), "of_faces": {"label": np.arange(3, dtype="u1")}}
    yield written(mesh_files.write_ply, "a.ply", XYZ, FACES, **more)
    head = "ply\nformat ascii 1.0\ncomment TextureFile a.png\nelement vertex 4\n"
    head += "".join(f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz"))
    body = "end_header\n0 0 0 0 0 1\n1 0 0 0 0 1\n1 1 0 0 1 1\n0 1 1 0 0 1\n"
    lists = "property list int int vertex_indices\n"
    faces = f"element face 1\n{lists}property list uchar float texcoord\nproperty int texnumber\n"
    yield {"a.ply": f"{head}{faces}{body}4 0 1 2 3 8 0 0 1 0 1 1 0 1 0\n", "a.png": PNG}
    yield {"a.ply": f"{head}element tristrips 1\n{lists}{body}8 0 1 2 -1 0 2 3 1\n"}


def splat_ply():
    for degree in (0, 1):
        splats = splat_files.random_splats(3, degree)
        yield {"a.ply": splat_files.inria(splats, encoding="ascii")}
        yield {"a.ply": splat_files.inria(splats, "f8", comments=["SplatRenderMode: mip"])}
        yield {"a.ply": splat_files.compressed_ply(splats, color_ranges=degree)}
    yield {"steps1.ply": splat_files.inria(splats), "steps2.ply": splat_files.inria(splats[:1])}


def pcd():
    head = "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z rgb normal\nSIZE 4 4 4 4 2\nTYPE F F F U I\n"
    head += "COUNT 1 1 1 1 2\nWIDTH 5\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS 5\nDATA "
    yield {"a.pcd": head + "ascii\n" + "".join(f"{x} {y} {z} 99 1 -2\n" for x, y, z in XYZ)}
    rows = np.pad(XYZ.astype("f4"), ((0, 0), (0, 2)))
    yield {"a.pcd": f"{head}binary\n".encode() + rows.tobytes()}
    planes = rows.T.tobytes()
    # Two runs of literals, then a copy of 36 zeros from the byte before.
    lzf = b"\x1f" + planes[:32] + b"\x1f" + planes[32:64] + b"\xe0\x1b\x00"
    yield {"a.pcd": f"{head}binary_compressed\n".encode() + struct.pack("<II", len(lzf), 100) + lzf}


def npy():
    fields = [("xyz", ">f4", 3), ("name", "U2"), ("tag", "S3"), ("time", "M8[s]"), ("h", "f2")]
    table = np.zeros(5, [*fields, ("more", [("a", "u1"), ("b", "i8")])])
    table["xyz"], table["name"], table["time"] = XYZ, list("abcab"), np.arange(5)
    for array in (XYZ, np.asfortranarray(XYZ, "i2"), np.tile(XYZ.T, 4).astype("f2"), table):
        yield written(np.save, "a.npy", array)


def parquet():
    def one(table, **options):
        file = io.BytesIO()
        pq.write_table(table, file, compression="none", store_schema=False, **options)
        return {"a.parquet": file.getvalue()}

    plain = {"write_statistics": False, "use_dictionary": False}
    columns = dict(zip("xyz", XYZ.T, strict=True))
    yield one(pa.table(columns | {"name": ["a", None, "b", "a", ""]}), row_group_size=3)
    more = {"time": pa.array(range(5), pa.timestamp("ms")), "on": [True, None, False, True, True]}
    yield one(pa.table({"xyz": XYZ.tolist(), **more}), data_page_version="2.0", **plain)
    geo = {"primary_column": "g", "columns": {"g": {"encoding": "WKB"}}}
    table = pa.table({"g": [struct.pack("<BI3d", 1, 1001, *point) for point in XYZ]})
    file = io.BytesIO()
    with pq.ParquetWriter(file, table.schema, compression="none", store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"geo": compact(geo)})
    yield {"a.parquet": file.getvalue()}


def text():
    yield {"a.csv": 'x [um],y [um],z [nm],time,name,radius\n1,2.5,3,0,"a,\nb",1\n4,5,6e2,1,NA,2\n'}
    yield {
        "a.csv": "Survey\r\n\r\nlon;lat;alt;r;g;b\r\n8,1;47,2;400;1;2;3\r\n8,2;47,3;410;4;5;6\r\n"
    }
    yield {"a.xyz": "# scan\n0.5 1.5 2.5 255 0 0\n1.5 2.5 3.5 0 255 0\n2 1 0 1 2 3\n"}
    yield {"a.pts": "2\n0.5 1.5 2.5 -9 255 0 0\n1.5 2.5 3.5 7 0 255 0\n"}
    yield {"steps1.tsv": "x\ty\tn\nmm\tmm\t\n1\t2\t007\n", "steps2.tsv": "y\tx\tm\n1\t3\t0.5\n"}
    yield {"tracks.csv": "id,time,x,y,z\n1,0,1,2,3\n1,1,2,3,4\n2,0,5,5,5\n2,2,6,5,4\n1,2,0,0,1\n"}
    yield {"tracks.csv": "id,t,x,y\na,2024-03-01 12:30,1,2\na,2024-03-01T12:30:05.25+01:00,2,3\n"}


def swc():
    yield {"a.swc": "# cell\n1 1 0 0 0 2.5 -1\n2 3 1 0 0 1 1\n4 3 2 1 0 0.5 2\n3 2 0 4 1 1 1\n"}
    yield {"a.swc": "id;type;x;y;z;r;parent\r\n1;1;0,5;0;0;NA;0\r\n2;3;1;0;0;1;1\r\n"}


def obj():
    vertices = "".join(f"v {x} {y} {z} 0.5 0.2 1\n" for x, y, z in XYZ)
    yield {"a.obj": vertices}
    yield {"a.obj": vertices + "l 1 2/1 -1\nl 3 4\n"}
    faces = "vt 0 0\nvt 1 0.5\nvn 0 0 1\nusemtl a\nf 1/1/1 2/2/1 3/2/1 \\\n4/1/1\nusemtl b\n"
    yield {
        "a.obj": f"mtllib a.mtl\n{vertices}{faces}f -1 -2 -3 -4 -5\n",
        "a.mtl": "newmtl a\nmap_Kd -s 2 2 -o 0.5 0 -clamp on a.png\nnewmtl b\nKd 1 0 0.5\n",
        "a.png": PNG,
    }


def stl():
    yield written(mesh_files.write_stl, "a.stl", XYZ, FACES)
    corners = "".join(f"vertex {x} {y} {z}\n" for x, y, z in XYZ[:3])
    facet = f"facet normal 0 0 1\nouter loop\n{corners}endloop\nendfacet\n"
    yield {"a.stl": f"solid a\n{facet}{facet}endsolid a\n"}


def gltf():
    moved = {"KHR_texture_transform": {"offset": [0.5, 0], "rotation": 1, "texCoord": 0}}
    colors = {
        "baseColorFactor": [1, 0.5, 1, 1],
        "baseColorTexture": {"index": 0, "extensions": moved},
    }
    material = {"pbrMetallicRoughness": colors, "alphaMode": "MASK", "alphaCutoff": 0.5}
    values = {"NORMAL": XYZ, "COLOR_0": XYZ / 5, "TEXCOORD_0": XYZ[:, :2]}
    document, buffer = mesh_files.gltf(XYZ, FACES, material=material, image="a.png", **values)
    document["extensionsUsed"] = ["KHR_texture_transform"]
    document["nodes"] = [
        {"children": [1], "translation": [1, 2, 3], "rotation": [0, 0, 0, 1], "mesh": 0},
        {"matrix": np.eye(4, dtype=int).ravel().tolist(), "mesh": 0},
    ]
    document["buffers"][0]["uri"] = "a.bin"
    yield {"a.gltf": compact(document), "a.bin": buffer, "a.png": PNG}

    document, buffer = mesh_files.gltf(
        XYZ, FACES, material=material, image=PNG, TEXCOORD_0=XYZ[:, :2]
    )
    document["accessors"][0]["sparse"] = {
        "count": 2,
        "indices": {"bufferView": 2, "byteOffset": 4, "componentType": 5125},
        "values": {"bufferView": 0, "byteOffset": 12},
    }
    document["bufferViews"][0]["byteStride"] = 12
    document["meshes"][0]["primitives"][0]["mode"] = 5
    yield {"a.gltf": compact(document)}

    document["bufferViews"].append({"buffer": 0, "byteOffset": len(buffer), "byteLength": len(PNG)})
    document["images"] = [{"bufferView": 3, "mimeType": "image/png"}]
    buffer += PNG + bytes(-len(PNG) % 4)
    document["buffers"] = [{"byteLength": len(buffer)}]
    head = compact(document).encode()
    head += b" " * (-len(head) % 4)
    chunks = struct.pack("<I4s", len(head), b"JSON") + head
    chunks += struct.pack("<I4s", len(buffer), b"BIN") + buffer
    yield {"a.glb": struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks}


def spz():
    splats = splat_files.random_splats(3, 1)
    axes = struct.pack("<III", 0xADBE0003, 4, 6)
    yield {"a.splat": splat_files.dot_splat(splats)}
    yield {"a.spz": splat_files.spz(splats, 3)}
    yield {"a.spz": splat_files.spz(splats, 4, extensions=axes)}
    for version in (2, 3):
        packed = splat_files.spz(splats, version, extensions=axes * (version - 2))
        yield {"gzip": numcodecs.GZip().decode(packed)}


def sog():
    for version in (1, 2, 3):
        files = splat_files.sog_files(splat_files.random_splats(3, version % 2), version)
        meta = compact(json.loads(files.pop("meta.json"), parse_float=lambda x: round(float(x), 1)))
        yield {"meta.json": meta, **files}
    yield {"a.sog": splat_files.zipped({"meta.json": meta, **files}, zipfile.ZIP_DEFLATED)}


def archive():
    files = {"zarr.json": "{}" * 9, "0/c.0": "abcd" * 9}
    yield {"archive.zip": splat_files.zipped(files)}
    yield {"archive.zip": splat_files.zipped({f"a/{k}": v for k, v in files.items()}, 8)}
    file, usual = io.BytesIO(), zipfile.ZIP64_LIMIT
    zipfile.ZIP64_LIMIT = 8
    with zipfile.ZipFile(file, "w") as packed:
        packed.comment = b"note"
        for name, content in files.items():
            with packed.open(name, "w", force_zip64=True) as member:
                member.write(content.encode())
    zipfile.ZIP64_LIMIT = usual
    yield {"archive.zip": file.getvalue()}

    # The harness fills in the checksums.
    chunk = numcodecs.Zstd().encode(bytes(range(64)) + bytes(192)) + bytes(4)
    yield {"shard": 2 * chunk + struct.pack("<4Q4x", 0, *[len(chunk)] * 3)}


def store():
    """The frozen stores, with a few elements left in each node."""
    for path in sorted(STORES.glob("*.zip")):
        with zarr.storage.ZipStore(path) as packed:
            root = zarr.open_group(packed, mode="r")
            own = root.attrs["lodestream"]
            members = root["0"].members(max_depth=None)
            arrays = {name: node[...] for name, node in members if isinstance(node, zarr.Array)}
        (layer,) = own["layers"]
        counts = arrays["nodes/count"] = np.minimum(arrays["nodes/count"], 4)
        if layer["levels"] > 1 or len(counts) == 1:
            layer["count"] = arrays["slices"][0, 0] = int(
                counts[arrays["nodes/child_count"] == 0].sum()
            )
        if layer["kind"] == "mesh":
            vertices = arrays["fields/corner_vertex"][arrays["nodes/slot"]]
            arrays["nodes/vertices"][:] = [
                v[:, :n].max() + 1 for v, n in zip(vertices, counts, strict=True)
            ]
            arrays["nodes/blocks"][:] = 1
        layer |= {"capacity": 256, "slots_per_shard": layer["slots"]}
        layer["sample"]["count"] = 4
        files = {"zarr.json": compact({"attributes": {"lodestream": own}})}
        for name, values in sorted(arrays.items()):
            by_slot = name.startswith(("fields/", "spacing", "weight"))
            chunks = values[..., :4].reshape(-1, 4) if by_slot else [values]
            files |= {f"0/{name}/{i}": c.tobytes() for i, c in enumerate(chunks) if c.any()}
        yield files


def plain_zarr():
    def write(path, zarr_format, **options):
        header = {"type": "scene", "format_version": "0.2"}
        root = zarr.create_group(path, zarr_format=zarr_format, attributes=header)
        bounds = {"min": [0, 0, 0], "max": [4, 4, 5]}
        cloud = root.create_group("a", attributes={"type": "points", "position_bounds": bounds})
        cloud.create_array(
            "positions", shape=(5, 3), **{"dtype": "f4", "chunks": (4, 3), **options}
        )[:] = XYZ

    unchecked = zarr.codecs.ShardingCodec(
        chunk_shape=(2, 3), index_codecs=[zarr.codecs.BytesCodec()], index_location="start"
    )
    layouts = [
        *((2, {"compressors": c()}) for c in (numcodecs.Blosc, numcodecs.LZ4, numcodecs.Zlib)),
        *((2, {"compressors": c()}) for c in (numcodecs.BZ2, numcodecs.LZMA)),
        (2, {"dtype": ">f8", "compressors": None, "filters": [numcodecs.Shuffle(8)]}),
        (3, {"dtype": "f2", "compressors": [zarr.codecs.ZstdCodec(), zarr.codecs.Crc32cCodec()]}),
        (3, {"chunks": (2, 2), "shards": (4, 4), "compressors": None}),
        (3, {"serializer": unchecked, "compressors": None}),
    ]
    for zarr_format, options in layouts:
        files = written(write, "a.luxar.zarr", zarr_format, **options)
        yield {k: compact(json.loads(v)) if v[:1] == b"{" else v for k, v in files.items()}


def luxar():
    def one(*args, encodings=(), **nodes):
        files = written(luxar_scenes.write_store, "a.luxar.zarr", *args, **nodes)
        root = json.loads(files["a.luxar.zarr/zarr.json"])
        for name in encodings:
            root["consolidated_metadata"]["metadata"][name]["attributes"] = {
                "encoding": encodings[name]
            }
        return files | {"a.luxar.zarr/zarr.json": compact(root)}

    leaf, each, point = luxar_scenes.leaf, luxar_scenes.each, luxar_scenes.point
    moved = {"transform": np.eye(4).ravel().tolist(), "opacity": 0.5, "gamma": 2, "intensity": 1}
    yield one(a=luxar_scenes.levels([point(), point(radius=2)], [0, 0.5], **moved))
    yield one(a=luxar_scenes.group(point(), point((1, 1, 0)), kind="partition"))
    texture = {"texture": np.ones((2, 2, 3), "u1"), "uvs": each((0.5, 0.5), 4)}
    texture |= {"texture_width": 2, "texture_height": 2, "texture_channels": 3}
    yield one(a=luxar_scenes.square(normals=each((0, 0, 1), 4), **texture))
    yield one(a=leaf("lines", XYZ, segments=FACES[:, 1:].astype("u4"), widths=each(0.2, 5)))
    factors = each((1, 0.1, 1, 0, 0.2, 1), 5)
    yield one(a=leaf("gsplats", XYZ, amplitudes=each(1, 5), cholesky_factors=factors))

    time = {"name": "t", "discrete": True, "range": [0, 4], "step": 1}
    channel = {"name": "c", "categories": ["red", "green"]}
    places = np.pad(XYZ, ((0, 0), (0, 2)))
    index = {"chunk_bounds": each([(0, 5)] * 5, 2), "chunk_size": 3}
    shifted = {"nd_transform": {"t": {"scale": 2, "offset": 1}, "c": {"permutation": [1, 0]}}}
    yield one([*luxar_scenes.XYZ, time, channel], a=leaf("points", places, **index, **shifted))

    codes = np.arange(5, dtype="u1")
    origin = {"original_dtype": "float32"}
    encodings = {
        "a/colors": {"name": "lut_uint8", "lut_mode": "row", "lut": (XYZ / 5).tolist(), **origin},
        "a/radii": {"name": "geolog_scalar_uint8", "min_log": 0, "max_log": 1, "bits": 8, **origin},
        "a/sharpnesses": {"name": "broadcasted", "n_elements": 5, "value": [0.5]},
        "a/scalars": {"name": "bounded_scalar_uint8", "min": 0, "max": 9, "bits": 8, **origin},
    }
    arrays = {"colors": codes, "radii": codes, "sharpnesses": each(0.5), "scalars": codes}
    yield one(a=leaf("points", XYZ, colormap="viridis", **arrays), encodings=encodings)


POSE = {"position": [50, -90, 80], "target": [50, 50, 0], "up": [0, 0, 1], "fov": 40}
KEYFRAMES = [
    {"time": 0, **POSE, "slice": {"time": 0}},
    {"time": 1.5, **POSE, "position": [9, 9, 9], "slice": {"time": [1, 3]}, "orthographic": False},
]
MOVE = {"scale": [1, 2, 1], "rotate": [0, 0, 90], "pivot": [1, 1, 1], "translate": [3, 2, 1]}
MATRIX = {"matrix": np.eye(4, dtype=int).tolist()}
LOOKS = [
    {
        "color_by": "z",
        "colormap": "magma",
        "color_range": [0, 2],
        "point_size": 3,
        "transform": MOVE,
    },
    {"line_width": 2, "blend": "additive", "exposure": 2, "where": {"x": [[0, 90], 12, "1:9"]}},
    {"opacity": 0.5, "absorption": 2, "blend": "volumetric", "transform": MATRIX, "level": 1},
    {"color": "#d03020", "shading": "flat", "visible": True, "transform": MOVE},
]
SETTINGS = {"background": "#101418", "clip": [0, 0, 0, 90, 90, 9], "trail": 2, "up": "z"}


def scene():
    layers = [{"source": "a.csv", **look} for look in LOOKS]
    layers[0] |= {"columns": [1, 2, "z"], "dims": ["t"], "scale": 2, "name": "a", "kind": "points"}
    yield {"scene.json": compact({"layers": layers, "slice": {"time": 1}, **SETTINGS}), "a.csv": ""}
    flat = {"layers": [{"source": ["a.csv"]}], "axes": ["x", "y"], "slice": {"z": [0, None]}}
    yield {"scene.json": compact(flat), "a.csv": ""}
    yield {"path.json": compact({"keyframes": KEYFRAMES})}


def message():
    size = {"width": 16, "height": 16}
    for each in (
        {
            "type": "view",
            "input": 1,
            **size,
            "camera": POSE,
            "slice": {"time": 2},
            "playing": "time",
        },
        {"type": "look", "id": 4, "look": {"layers": LOOKS, **SETTINGS}, "levels": [None, 1]},
        {"type": "preview", "keyframes": KEYFRAMES, "fps": 30, "frames": 3},
        {
            "type": "film",
            **size,
            "orbit": True,
            "format": "webm",
            "supersample": 2,
            "scale_bar": True,
        },
        {"type": "save", "what": "path", "keyframes": KEYFRAMES[:1]},
        {"type": "pick", "x": 1, "y": 2},
        {"type": "budget", "bytes": 1000},
    ):
        yield {"message": compact(each)}
    yield {"url": "https://user:word@[::1]:8443/a b/city.zip/?key=1#part"}


TARGETS = {
    make.__name__: make
    for make in (
        *(las, ply, splat_ply, pcd, npy, parquet, text, swc, obj, stl, gltf, spz, sog),
        *(archive, store, plain_zarr, luxar, scene, message),
    )
}


def write(target, folder):
    """Returns the paths of the seeds."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for files in TARGETS[target]():
            parts = (
                f"@@@ {name}\n".encode() + (part.encode() if isinstance(part, str) else part)
                for name, part in files.items()
            )
            paths.append(folder / f"seed-{len(paths)}")
            paths[-1].write_bytes(b"\n".join(parts))
    return paths
