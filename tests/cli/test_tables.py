"""Tables through the command line, with pyarrow and NumPy as independent writers and readers."""

import csv
import datetime
import decimal
import json
import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scenes import layer_of

pytestmark = pytest.mark.sanitized


def exported(cli, *build_args):
    """The columns of the scene as CSV text, with the rows in the order of x."""
    cli("build", *build_args, "-o", "s.zarr", "--overwrite")
    cli("export", "s.zarr", "-o", "out.csv", "--overwrite")
    with (cli.folder / "out.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    rows.sort(key=lambda row: float(row[0]))
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize(
    "name",
    [
        "points/agisoft_utm.xyz",
        "points/autzen_utm_double.pcd",
        "points/crlf_header_binary.ply",
        "points/lamppost_ascii.pcd",
        "points/table_mug_nan.pcd",
        "tables/autzen_geoparquet.parquet",
        "tables/celegans_embryo_4d.csv",
        "tables/las_records.npy",
    ],
)
def test_real_files_and_their_exports_give_the_count_and_bounds_of_other_readers(cli, data, name):
    sample = data[name]
    cli("build", sample.path, "-o", "s.zarr")
    assert layer_of(cli, "s.zarr")["dropped"] == (307_200 - sample.count if "nan" in name else 0)
    cli("export", "s.zarr", "-o", "out.csv")
    cli("export", "s.zarr", "-o", "out.ply")
    # CSV has the shortest digits that mean the same 32-bit float.
    for source, tolerance in ("s.zarr", 1e-12), ("out.ply", 1e-12), ("out.csv", 1e-7):
        layer = layer_of(cli, source)
        assert layer["count"] == sample.count
        assert layer["bounds"]["min"] == pytest.approx(sample.min, rel=tolerance)
        assert layer["bounds"]["max"] == pytest.approx(sample.max, rel=tolerance)


def test_every_cell_of_a_real_table_comes_back(cli, data):
    path = data["tables/celegans_embryo_4d.csv"].path
    columns = exported(cli, path)
    with path.open(newline="") as file:
        expected = {row["cellTime"]: row for row in csv.DictReader(file)}
    assert sorted(columns["cellTime"]) == sorted(expected)
    for name, cells in columns.items():
        parse = str if name.startswith("cell") else float
        wanted = [parse(expected[key][name]) for key in columns["cellTime"]]
        assert list(map(parse, cells)) == wanted


def test_a_table_with_no_header_is_read_by_column_numbers(cli, data):
    tracks = data["lines/t_cell_tracks.txt"]
    assert "--columns" in cli("build", tracks.path, "-o", "s.zarr", status=1).stderr
    cli("build", tracks.path, "--columns", "4,5,6", "--dim", "1", "-o", "s.zarr")
    assert layer_of(cli, "s.zarr")["bounds"] == {"min": list(tracks.min), "max": list(tracks.max)}


def test_parquet_values_of_every_type_are_kept(cli):
    cents = [decimal.Decimal("-1.25"), None, decimal.Decimal("0.07")]
    day = datetime.datetime(1970, 1, 2)
    table = {
        "xyz": pa.array([[1, 2, 3], [4, 5, 6], [7, 8, 9]], pa.list_(pa.float32())),
        "flag": [True, False, True],
        "small": pa.array([-128, 0, 127], pa.int8()),
        "wide": pa.array([0, 2**63, 2**64 - 1], pa.uint64()),
        "gaps": pa.array([2**32 - 1, None, 3], pa.uint32()),
        "ids": [2**60 + 1, None, 3],
        "price": pa.array(cents, pa.decimal128(20, 2)),
        "half": np.array([0.5, -2, 1024], np.float16),
        "kind": pa.array(["é", None, "1,2"]).dictionary_encode(),
        "seen": pa.array([day] * 3, pa.timestamp("ms")),
        "box": [{"w": 1.5}, None, {"w": None}],
        "ragged": [[1], [1, 2], []],
    }
    pq.write_table(pa.table(table), cli.folder / "a.parquet", row_group_size=2)
    assert '"ragged" is left out' in cli("build", "a.parquet", "-o", "s.zarr").stderr
    assert exported(cli, "a.parquet") == {
        "x": ["1", "4", "7"],
        "y": ["2", "5", "8"],
        "z": ["3", "6", "9"],
        "flag": ["1", "0", "1"],
        "small": ["-128", "0", "127"],
        "wide": ["0", str(2**63), str(2**64 - 1)],
        "gaps": [str(2**32 - 1), "", "3"],
        "ids": [str(2**60 + 1), "", "3"],
        "price": ["-1.25", "", "0.07"],
        "half": ["0.5", "-2", "1024"],
        "kind": ["é", "", "1,2"],
        "seen [ms]": ["86400000"] * 3,
        "box.w": ["1.5", "", ""],
    }


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("nulls", [False, True])
def test_parquet_columns_stay_in_step_across_pages_and_row_groups(cli, version, nulls):
    count = 30_000
    kept = [i for i in range(count) if not (nulls and i % 7 == 0)]
    points = dict.fromkeys(range(count)) | {i: [i, -i, 0.5] for i in kept}
    table = pa.table(
        {
            "position": list(points.values()),
            "name": [f"n{i % 1000}" for i in range(count)],
            "twice": [None if i % 5 == 0 else 2 * i for i in range(count)],
        }
    )
    options = {"row_group_size": 11_000, "data_page_size": 999, "write_batch_size": 97}
    pq.write_table(table, cli.folder / "a.parquet", data_page_version=version, **options)
    columns = exported(cli, "a.parquet")
    assert layer_of(cli, "s.zarr")["dropped"] == count - len(kept)
    assert columns["y"] == [str(-i) for i in kept]
    assert columns["name"] == [f"n{i % 1000}" for i in kept]
    assert columns["twice"] == ["" if i % 5 == 0 else str(2 * i) for i in kept]


def test_a_long_row_group_is_read_in_parts(cli):
    count = 1_100_000
    x = np.arange(count, dtype=np.float32)
    table = pa.table({"x": x, "y": np.where(x % 1000 == 0, np.nan, -x)})
    pq.write_table(table, cli.folder / "a.parquet", row_group_size=count)
    layer = layer_of(cli, "a.parquet")
    assert (layer["count"], layer["dropped"]) == (count - 1100, 1100)
    assert layer["bounds"] == {"min": [1, 1 - count, 0], "max": [count - 1, -1, 0]}


@pytest.mark.parametrize(
    ("encoding", "points"),
    [
        ("WKB", [struct.pack("<BI3d", 1, 1001, 1, 2, 3), None, struct.pack(">BI2d", 0, 1, 4, 5)]),
        ("point", [{"x": 1.0, "y": 2.0, "z": 3.0}, None, {"x": 4.0, "y": 5.0, "z": 0.0}]),
    ],
)
def test_geoparquet_points_are_the_position(cli, encoding, points):
    geo = {"primary_column": "geom", "columns": {"geom": {"encoding": encoding}}}
    table = pa.table({"geom": points}, metadata={"geo": json.dumps(geo)})
    pq.write_table(table, cli.folder / "a.parquet")
    assert exported(cli, "a.parquet") == {"x": ["1", "4"], "y": ["2", "5"], "z": ["3", "0"]}


@pytest.mark.parametrize("end", ["", "\r\n", "\n,,,\n\n"])
def test_a_last_row_of_sums_does_not_become_a_point(cli, end):
    rows = "name,x,y,z\ntotal,1,2,3\nb,4,5,6\n"
    (cli.folder / "a.csv").write_text(f'{rows}"TOTAL",5,7,9{end}')
    message = cli("build", "a.csv", "-o", "s.zarr", status=1).stderr
    assert "a.csv: line 4 starts with 'TOTAL'" in message
    (cli.folder / "a.csv").write_text(f"{rows}summit,5,7,9{end}")
    assert exported(cli, "a.csv")["name"] == ["total", "b", "summit"]


def test_bad_parquet_is_refused_by_name(cli):
    path = cli.folder / "a.parquet"

    def refusal():
        message = cli("build", "a.parquet", "-o", "s.zarr", status=1).stderr
        assert "a.parquet" in message
        assert message.count("\n") <= 2
        return message

    pq.write_table(pa.table({"xyz": [[1.0, 2, 3], [1.0, 2], [1.0, 2, 3, 4]]}), path)
    assert "different lengths" in refusal()
    x = np.arange(10_000.0)
    pq.write_table(pa.table({"x": x, "y": x}), path, write_page_checksum=True)
    whole = path.read_bytes()
    for damaged in whole[:-20], whole[:5000] + bytes(9) + whole[5009:], b"":
        path.write_bytes(damaged)
        refusal()
    pq.write_table(pa.table({"x": x[:100], "y": x[:100]}), path)
    # In the header of a dictionary, 100 values become 8,000.
    path.write_bytes(path.read_bytes().replace(b"\x4c\x15\xc8\x01", b"\x4c\x15\x80\x7d"))
    assert "a dictionary counts more" in refusal()


def test_arrays_are_read_as_numpy_saves_them(cli):
    points = np.arange(60.0).reshape(20, 3)
    named = np.rec.fromarrays(points.T[::-1], names="Z,Y,X")
    for array in points, np.asfortranarray(points), points.T, points.T.copy().astype(">i2"), named:
        np.save(cli.folder / "a.npy", array)
        assert np.array_equal(np.array(list(exported(cli, "a.npy").values()), float).T, points)


def test_a_folder_of_clouds_is_a_sequence(cli):
    (cli.folder / "steps").mkdir()
    for step in range(12):
        np.save(cli.folder / f"steps/t{step}.npy", np.array([[step, 0, 0]], np.float32))
    columns = exported(cli, "steps", "--sequence", "time")
    assert columns["time"] == columns["x"] == [str(step) for step in range(12)]


def test_a_column_of_unique_texts_builds_and_is_exported_whole(cli):
    ids = [f"cell-{index}" for index in range(70_000)]
    rows = "".join(f"{index},0,{name}\n" for index, name in enumerate(ids))
    (cli.folder / "a.csv").write_text("x,y,id\n" + rows)
    assert exported(cli, "a.csv")["id"] == ids
