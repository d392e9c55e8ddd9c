"""Makes meshes, and writes and reads their files."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image
from ply_files import PLY_TYPES, read_elements

UNLIT = ("--shading", "none")
SQUARE = np.array([(0, 0, 0), (100, 0, 0), (100, 100, 0), (0, 100, 0)], float)
SQUARE_FACES = np.array([(0, 1, 2), (0, 2, 3)])


def grid_faces(rows, columns, *, wrap=False):
    """Two triangles for each cell of a grid of vertices, which may close on itself both ways."""
    i, j = np.mgrid[: rows - (not wrap), : columns - (not wrap)]
    a, b, c, d = (
        (i + x) % rows * columns + (j + y) % columns for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    return np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def sheet(cells, *, jitter=0.0, relief=0.0):
    """The square from 0 to 100, with its inner vertices moved by up to `jitter` cells."""
    xy = np.stack(np.mgrid[: cells + 1, : cells + 1], -1).astype(float)
    xy[1:-1, 1:-1] += np.random.default_rng(0).uniform(-jitter, jitter, (cells - 1, cells - 1, 2))
    x, y = xy.reshape(-1, 2).T * (100 / cells)
    z = relief * np.sin(0.12 * x) * np.cos(0.09 * y)
    return np.column_stack([x, y, z]), grid_faces(cells + 1, cells + 1)


def ball(cells):
    """Closed and bumpy, of radius 0.95 to 1.05. Its seam and poles have vertices in one place."""
    around, down = np.mgrid[: cells + 1, : cells + 1].reshape(2, -1)
    u, v = 2 * np.pi * (around % cells) / cells, np.pi * down / cells
    ring = np.where(down % cells == 0, 0, np.sin(v))
    points = np.column_stack([ring * np.cos(u), ring * np.sin(u), np.cos(v)])
    radius = 1 + 0.05 * np.sin(17 * points).prod(axis=1, keepdims=True)
    return points * radius, grid_faces(cells + 1, cells + 1)


def write_ply(path, points, faces, *, color=None, dtype="f8", of_faces=None, **of_vertices):
    columns = dict(zip("xyz", np.asarray(points, dtype).T, strict=True))
    if color is not None:
        channels = np.broadcast_to(np.asarray(color, "u1"), (len(points), 3)).T
        columns |= zip(("red", "green", "blue"), channels, strict=True)
    columns |= of_vertices
    of_faces = of_faces or {}

    def declared(values):
        return "".join(f"property {PLY_TYPES[v.dtype.str[1:]]} {n}\n" for n, v in values.items())

    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n{declared(columns)}"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\n"
        f"{declared(of_faces)}end_header\n"
    )
    lists = [np.full(len(faces), 3, "u1"), *np.asarray(faces, "i4").T, *of_faces.values()]
    rows = [np.rec.fromarrays(list(arrays)).tobytes() for arrays in (columns.values(), lists)]
    path.write_bytes(header.encode() + b"".join(rows))
    return path


def read_ply(path):
    """The vertices and the triangles of a binary file, as structured arrays."""
    vertices, triangles = read_elements(path)
    return vertices, triangles


def write_obj(path, points, faces):
    lines = [f"v {x!r} {y!r} {z!r}" for x, y, z in np.asarray(points, float).tolist()]
    lines += ["f " + " ".join(str(i + 1) for i in face) for face in faces]
    path.write_text("\n".join(lines) + "\n")
    return path


def write_stl(path, points, faces):
    facets = np.zeros(len(faces), [("normal", "f4", 3), ("corners", "f4", (3, 3)), ("more", "u2")])
    facets["corners"] = np.asarray(points)[faces]
    path.write_bytes(b"solid".ljust(80) + struct.pack("<I", len(faces)) + facets.tobytes())
    return path


def image_file(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(file, kind)
    return file.getvalue()


def quarters(side=64):
    """Red at the top left, green right of it, blue below it, and white that is transparent."""
    colors = [[(255, 0, 0, 255), (0, 255, 0, 255)], [(0, 0, 255, 255), (255, 255, 255, 0)]]
    return np.repeat(np.repeat(colors, side // 2, 0), side // 2, 1)


def data_uri(content):
    return "data:application/octet-stream;base64," + base64.b64encode(content).decode()


def gltf(points=SQUARE, faces=SQUARE_FACES, *, material=None, image=None, sampler=None, **values):
    """A document of one mesh, and its buffer. `values` are further attributes of the vertices."""
    arrays = [np.asarray(v, "f4") for v in (points, *values.values())]
    arrays.append(np.asarray(faces, "u4").reshape(-1, 1))
    views, accessors, buffer = [], [], b""
    for array in arrays:
        views.append({"buffer": 0, "byteOffset": len(buffer), "byteLength": array.nbytes})
        accessors.append(
            {
                "bufferView": len(accessors),
                "count": len(array),
                "componentType": 5126 if array.dtype == "f4" else 5125,
                "type": ["SCALAR", "VEC2", "VEC3", "VEC4"][array.shape[1] - 1],
            }
        )
        buffer += array.tobytes()
    attributes = {name: i for i, name in enumerate(["POSITION", *values])}
    primitive = {"attributes": attributes, "indices": len(attributes), "material": 0}
    document = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive]}],
        "materials": [material or {}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": len(buffer), "uri": data_uri(buffer)}],
    }
    if image is not None:
        uri = image if isinstance(image, str) else data_uri(image)
        textures = [{"source": 0, "sampler": 0}]
        document |= {"images": [{"uri": uri}], "textures": textures, "samplers": [sampler or {}]}
    return document, buffer


def write_gltf(path, document):
    path.write_text(json.dumps(document))
    return path
