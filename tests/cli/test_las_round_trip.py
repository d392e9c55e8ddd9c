"""LAS and LAZ through `build`, `info` and `export`, with laspy as the independent reader."""

import laspy
import numpy as np
import pytest
from las_files import bounds_of, random_las, sorted_records

LAST_FORMATS = {"1.0": 1, "1.1": 1, "1.2": 3, "1.3": 5, "1.4": 10}
OLD_LASZIP = "old_laszip_1.2r0.laz"


def records_about_the_data(las):
    records = [*las.header.vlrs, *(las.header.evlrs or [])]
    return [
        (vlr.user_id, vlr.record_id, vlr.record_data_bytes())
        for vlr in records
        if vlr.user_id not in ("copc", "laszip encoded")
    ]


def assert_same_file(copy, original):
    assert copy.header.version == original.header.version
    assert copy.point_format == original.point_format
    assert list(copy.header.scales) == list(original.header.scales)
    assert list(copy.header.offsets) == list(original.header.offsets)
    assert records_about_the_data(copy) == records_about_the_data(original)
    assert np.array_equal(sorted_records(copy), sorted_records(original))

    low, high = bounds_of(original)
    assert list(copy.header.mins) == pytest.approx(low, rel=1e-14)
    assert list(copy.header.maxs) == pytest.approx(high, rel=1e-14)
    by_return = np.bincount(original.return_number, minlength=6)[1:6]
    assert list(copy.header.number_of_points_by_return[:5]) == list(by_return)


def test_real_files_give_their_count_and_bounds_and_come_back_whole(cli, las_sample):
    if las_sample.count == 0:
        result = cli("build", las_sample.path, "-o", "s.zarr", status=1)
        assert f"{las_sample.path.name}: the file is empty: it holds no points" in result.stderr
        assert list(cli.folder.iterdir()) == []
        return
    cli("build", las_sample.path, "-o", "s.zarr")
    (layer,) = cli("info", "s.zarr", "--json").json()["layers"]
    assert (layer["count"], layer["dropped"]) == (las_sample.count, 0)
    assert layer["bounds"]["min"] == pytest.approx(las_sample.min, rel=0, abs=2e-8)
    assert layer["bounds"]["max"] == pytest.approx(las_sample.max, rel=0, abs=2e-8)

    if las_sample.path.name == OLD_LASZIP:
        return  # laspy cannot read it; the next test checks it
    original = laspy.read(las_sample.path)
    for name in ["out.las", "out.laz"] if las_sample.count < 1_000_000 else ["out.las"]:
        cli("export", "s.zarr", "-o", name)
        assert_same_file(laspy.read(cli.folder / name), original)


def test_the_oldest_laz_comes_back_as_its_uncompressed_twin(cli, data):
    cli("build", data[f"points/{OLD_LASZIP}"].path, "-o", "s.zarr")
    cli("export", "s.zarr", "-o", "out.laz")
    twin = laspy.read(data["points/las14_pf3_extrabytes.las"].path)
    copy = laspy.read(cli.folder / "out.laz")
    assert np.array_equal(sorted_records(copy), sorted_records(twin, first_bytes=34))


@pytest.mark.parametrize("suffix", ["las", "laz"])
@pytest.mark.parametrize(
    ("version", "point_format"),
    [(version, number) for version, last in LAST_FORMATS.items() for number in range(last + 1)],
)
def test_every_bit_of_every_version_and_format_comes_back(cli, version, point_format, suffix):
    extra = [("a", "i1"), ("b", "3u2"), ("c", "f8")] if point_format % 2 else []
    path = cli.folder / f"in.{suffix}"
    # laspy does not write LAS 1.0, which differs from 1.1 only in what some bytes mean.
    random_las(point_format, version=max(version, "1.1"), extra=extra).write(path)
    with path.open("r+b") as file:
        file.seek(25)
        file.write(bytes([int(version[-1])]))
    cli("build", path, "-o", "s.zarr")
    cli("export", "s.zarr", "-o", f"out.{suffix}")
    copy = laspy.read(cli.folder / f"out.{suffix}")
    assert copy.header.are_points_compressed == (suffix == "laz")
    assert_same_file(copy, laspy.read(path))


@pytest.mark.sanitized
@pytest.mark.parametrize("point_format", [3, 8])
def test_several_chunks_come_back_with_their_attributes_named(cli, point_format):
    original = random_las(point_format, count=100_001, extra=[("Höhe / m", "f4")])
    original.write(cli.folder / "in.laz")
    cli("build", "in.laz", "-o", "s.zarr")
    (layer,) = cli("info", "s.zarr", "--json").json()["layers"]
    names = set(original.point_format.dimension_names) - {"X", "Y", "Z", "red", "green", "blue"}
    assert names <= set(layer["attributes"])
    cli("export", "s.zarr", "-o", "out.laz")
    assert_same_file(laspy.read(cli.folder / "out.laz"), laspy.read(cli.folder / "in.laz"))
