"""Writes files of lines, and reads exported ones."""

import numpy as np
from ply_files import PLY_TYPES, read_elements


def _table(columns):
    columns = {name: np.asarray(values) for name, values in columns.items()}
    types = [(n, "i4" if v.dtype == np.int64 else v.dtype) for n, v in columns.items()]
    table = np.empty(len(next(iter(columns.values()))), types)
    for name, values in columns.items():
        table[name] = values
    return table


def rgb(color):
    return dict(zip(("red", "green", "blue"), np.asarray(color, np.uint8).T, strict=True))


def write_ply(path, points, edges, *, encoding="binary_little_endian", of_edges=None, **columns):
    """`color` and each other column are one value, or one for each vertex."""
    columns |= rgb(columns.pop("color", (255, 255, 255)))
    ends = dict(zip(("vertex1", "vertex2"), np.asarray(edges).T, strict=True))
    elements = {
        "vertex": _table(dict(zip("xyz", np.asarray(points, float).T, strict=True)) | columns),
        "edge": _table(ends | (of_edges or {})),
    }
    header = ["ply", f"format {encoding} 1.0"]
    for element, table in elements.items():
        header.append(f"element {element} {len(table)}")
        header += [f"property {PLY_TYPES[table[n].dtype.str[1:]]} {n}" for n in table.dtype.names]
    with path.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode())
        for table in elements.values():
            if encoding == "ascii":
                file.write("".join(" ".join(map(str, r)) + "\n" for r in table.tolist()).encode())
            else:
                file.write((table.byteswap() if "big" in encoding else table).tobytes())
    return path


def write_polylines(path, lines, **options):
    """`lines` is by line, vertex and axis."""
    count, length, _ = np.shape(lines)
    starts = np.arange(count * length).reshape(count, length)[:, :-1].ravel()
    edges = np.column_stack([starts, starts + 1])
    return write_ply(path, np.reshape(lines, (-1, 3)), edges, **options)


def read_ply(path):
    """The vertices, as a structured array, and the pairs of their indices."""
    vertices, edges = read_elements(path)
    return vertices, edges.view("i4").reshape(len(edges), 2)


def exported(cli, *build_args):
    cli("build", *build_args, "-o", "lines.zarr", "--overwrite")
    cli("export", "lines.zarr", "-o", "back.ply", "--overwrite")
    return read_ply(cli.folder / "back.ply")


def pairs(vertices, edges, name="x"):
    """The values of one column at the start and the end of each segment."""
    return sorted(map(tuple, vertices[name][edges].tolist()))
