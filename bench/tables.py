"""The row that times builds from tables and clouds, beside LAS and Arrow."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import laspy
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from bench.results import Result, at_most, millions
from bench.workspace import CORES, Workspace, remove

Records = NDArray[np.void]

PLY_TYPES = {"f8": "double", "f4": "float", "u2": "ushort", "u1": "uchar", "i1": "char"}


def _records(las: Path, coordinate: str) -> Records:
    """The survey's points, with the attributes that it fills in."""
    points = laspy.read(las)
    # Dividing gives the double nearest to each decimal, which is then short as text.
    columns = {
        axis: (np.round(np.asarray(points[axis]) / scale) / round(1 / scale)).astype(coordinate)
        for axis, scale in zip("xyz", points.header.scales, strict=True)
    }
    for name in list(points.point_format.dimension_names)[3:]:
        values = np.asarray(points[name])
        if values.min() != values.max():
            columns[name] = values
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def _fields(records: Records) -> dict[str, str]:
    return {name: records[name].dtype.str[1:] for name in records.dtype.names or ()}


def _save_ply(records: Records, path: Path) -> None:
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(records)}"]
    lines += [f"property {PLY_TYPES[code]} {name}" for name, code in _fields(records).items()]
    path.write_bytes("\n".join([*lines, "end_header\n"]).encode() + records.tobytes())


def _save_pcd(records: Records, path: Path) -> None:
    fields = _fields(records)
    lines = [
        "FIELDS " + " ".join(fields),
        "SIZE " + " ".join(code[1] for code in fields.values()),
        "TYPE " + " ".join(code[0].upper() for code in fields.values()),
        f"POINTS {len(records)}",
    ]
    path.write_bytes("\n".join([*lines, "DATA binary\n"]).encode() + records.tobytes())


def _seconds(work: Workspace, source: Path) -> float:
    seconds = work.build(source).seconds
    remove(work.store(source))
    source.unlink()
    return seconds


def _bare_read(work: Workspace, read: Callable[[Path], object], source: Path) -> float:
    times = []
    for _ in range(work.repeats):
        start = time.perf_counter()
        read(source)
        times.append(time.perf_counter() - start)
    return min(times)


def tables(work: Workspace) -> Iterator[Result]:
    """PLY, PCD, NPY, CSV and Parquet to a store, beside LAS and Arrow's bare read."""
    survey = work.survey(work.points)
    las = work.build(survey).seconds
    title = f"Build {millions(work.points)} points from"
    floats, doubles = _records(survey, "f4"), _records(survey, "f8")

    binaries: dict[str, tuple[str, Callable[[Path], None]]] = {
        "PLY of floats": ("ply", lambda path: _save_ply(floats, path)),
        "PCD of floats": ("pcd", lambda path: _save_pcd(floats, path)),
        "NPY of doubles": ("npy", lambda path: np.save(path, doubles)),
    }
    for name, (extension, save) in binaries.items():
        source = work.scratch / f"survey.{extension}"
        save(source)
        ours = _seconds(work, source)
        figures = f"{ours:.2f} s against {las:.2f} s"
        yield Result(f"{title} {name}, over LAS", ours / las, at_most(1, "x"), figures)

    pa.set_cpu_count(CORES)
    parquet = pyarrow.parquet.write_table, pyarrow.parquet.read_table
    for name, records, (write, read) in (
        ("CSV", doubles, (pyarrow.csv.write_csv, pyarrow.csv.read_csv)),
        ("Parquet of floats", floats, parquet),
        ("Parquet of doubles", doubles, parquet),
    ):
        source = work.scratch / f"survey.{name.split()[0].lower()}"
        write(pa.table({field: records[field] for field in _fields(records)}), source)
        arrow = _bare_read(work, read, source)
        ours = _seconds(work, source)
        yield Result(
            f"{title} {name}, over the slower of LAS and Arrow's read",
            ours / max(las, arrow),
            at_most(1.5, "x"),
            f"{ours:.2f} s against {las:.2f} s and {arrow:.2f} s",
        )
