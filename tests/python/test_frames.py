"""Building from pandas, polars and pyarrow, and from files."""

import datetime
import decimal

import laspy
import lodestream as ls
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import by_row, cloud, same_rows

COUNT = 40
XYZ = cloud(COUNT, dtype="f8")
ROWS = np.arange(COUNT)
WORDS = [[None, "short", "longer than twelve bytes: µ"][row % 3] for row in ROWS]
HOLES = [None if row % 4 == 0 else int(row) for row in ROWS]


def arrow_table():
    start = datetime.datetime(2024, 3, 1, 12, tzinfo=datetime.UTC)
    return pa.table(
        {
            **dict(zip("xyz", XYZ.T, strict=True)),
            "row": ROWS,
            "flag": ROWS % 3 == 0,
            "holes": pa.array(HOLES, pa.int16()),
            "text": WORDS,
            "large": pa.array(WORDS, pa.large_string()),
            "category": pa.array(WORDS).dictionary_encode(),
            "seen": [start + datetime.timedelta(seconds=int(row)) for row in ROWS],
            "price": [decimal.Decimal(int(row)).scaleb(-2) for row in ROWS],
            "pair": [[int(row), -int(row)] for row in ROWS],
        }
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        lambda table: pa.concat_tables([table[:7], table[7:7], table[7:]]),
        lambda table: pa.RecordBatchReader.from_batches(table.schema, table.to_batches(9)),
        lambda table: iter(table.to_batches(11)),
        lambda table: table.to_pandas(),
        lambda table: table.to_pandas().set_index("row"),
        lambda table: table.to_pandas().convert_dtypes(),
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        lambda table: dict(table.to_pandas().items()),
        pl.from_arrow,
        lambda table: pl.from_arrow(table).iter_slices(13),
    ],
)
def test_every_type_of_column_comes_back(convert):
    found = by_row(ls.build(convert(arrow_table()[3:]), "a.zarr"))
    assert np.array_equal(found["position"], XYZ[3:])
    assert found["flag"].tolist() == (ROWS % 3 == 0)[3:].tolist()
    assert np.array_equal(found["holes"], np.array(HOLES, float)[3:], equal_nan=True)
    for name in ("text", "large", "category"):
        assert found[name].tolist() == [word or "" for word in WORDS[3:]], name
    assert np.array_equal(found["seen"], (1709294400 + ROWS[3:]) * 10**6)
    assert np.array_equal(found["price"], ROWS[3:] / 100)
    assert np.array_equal(found["pair_1"], -ROWS[3:])


@pytest.mark.parametrize(
    "kind",
    [pa.list_(pa.float64(), 3), pa.large_list(pa.float64()), "struct"],
)
def test_a_position_may_be_one_column_and_null(kind):
    rows = [None if row == 5 else list(xyz) for row, xyz in enumerate(XYZ)]
    if kind == "struct":
        rows, kind = [row and dict(zip("xyz", row, strict=True)) for row in rows], None
    table = pa.table({"position": pa.array(rows, kind)})[2:]
    with pytest.warns(ls.LodestreamWarning, match="^1 rows"):
        scene = ls.build(table, "a.zarr")
    assert same_rows(scene.read()["position"], np.delete(XYZ, [0, 1, 5], axis=0))


@pytest.mark.parametrize("convert", [lambda table: table, pa.Table.to_pandas])
def test_a_column_of_no_use_is_left_out_with_one_warning(convert):
    table = pa.table({"x": [1, 2], "y": [3, 4], "ragged": [[1], [1, 2]]})
    with pytest.warns(ls.LodestreamWarning, match='"ragged" is left out') as caught:
        scene = ls.build(convert(pa.concat_tables([table, table])), "a.zarr")
    assert (len(caught), scene.layers[0].attributes) == (1, [])


def test_arrays_go_with_a_table_in_chunks():
    table = pa.Table.from_batches(arrow_table().select(["x", "y", "z", "row"]).to_batches(7))
    found = by_row(ls.build(table, "a.zarr", attributes={"twice": 2 * ROWS}))
    assert np.array_equal(found["twice"], 2 * ROWS)
    assert same_rows(ls.build(table, "b.zarr", edges=[[0, 39]]).read()["row"], [[0, 39]])
    assert ls.build(table, "c.zarr", kind="lines").layers[0].count == COUNT - 1
    for length in (COUNT - 1, COUNT + 1):
        with pytest.raises(ValueError, match=f"radius has {length} rows"):
            ls.build(table, "d.zarr", radii=np.ones(length))


def test_dates_and_categories_are_dimensions_that_their_own_values_slice():
    scene = ls.build(arrow_table().to_pandas(), "a.zarr", dims=["seen", "category"])
    when = pd.Timestamp("2024-03-01 13:00:04+01:00")
    assert scene.read(slice={"seen": when})["row"].tolist() == [4]
    cut = {"seen": (None, when.to_pydatetime()), "category": "short"}
    assert by_row(scene, slice=cut)["row"].tolist() == [1, 4]


def test_a_frame_that_numbers_its_columns_is_taken_at_its_word():
    frame = pd.DataFrame(np.column_stack([ROWS, XYZ]))
    assert same_rows(ls.build(frame, "a.zarr", columns=[1, 2, 3]).read()["position"], XYZ)


def test_a_broken_arrow_stream_gives_its_cause():
    def batches():
        yield from arrow_table().to_batches()
        raise RuntimeError("the disk fell out")

    with pytest.raises(ls.Error, match="the disk fell out"):
        ls.build(pa.RecordBatchReader.from_batches(arrow_table().schema, batches()), "a.zarr")


def test_a_survey_reads_back_as_laspy_reads_it(data):
    path = data["points/las14_pf6_two_crs.las"].path
    las = laspy.read(path)
    low, high = np.quantile(las.xyz, [0.2, 0.7], axis=0, method="nearest")
    wanted = ((las.xyz >= low) & (las.xyz <= high)).all(axis=1) & (las.intensity >= 20_000)
    found = ls.build(path, "a.zarr").read((low, high), where={"intensity": (20_000, None)})
    assert 0 < wanted.sum() < len(las)
    assert same_rows(
        np.column_stack([found["position"], found["classification"], found["gps_time"]]),
        np.column_stack([las.xyz, las.classification, las.gps_time])[wanted],
    )


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_frame_looks_like_its_file(data, read):
    path = data["tables/celegans_embryo_4d.csv"].path
    look = {"size": (160, 120), "slice": {"time": 100}}
    picture = ls.build(read(path), "a.zarr").render(**look)
    assert picture.any()
    assert np.array_equal(picture, ls.open(path).render(**look))
