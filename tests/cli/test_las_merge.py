"""Several LAS files as one layer, with laspy as the independent writer and reader."""

import laspy
import numpy as np
import pytest
from las_files import bounds_of, random_las, sorted_records


def save_tiles(cli, tiles):
    """Numbers the points of all tiles in `point_source_id`, so that an export can be matched up."""
    (cli.folder / "tiles").mkdir()
    first = 0
    for index, las in enumerate(tiles):
        las.point_source_id = np.arange(first, first + len(las))
        first += len(las)
        las.write(cli.folder / "tiles" / f"{index}.{'LAS' if index % 2 else 'laz'}")


def export_in_order(cli):
    result = cli("export", "s.zarr", "-o", "out.laz")
    las = laspy.read(cli.folder / "out.laz")
    las.points = las.points[np.argsort(las.point_source_id)]
    return las, result.stderr


def joined(tiles, name):
    def values(las):
        has_it = name in "xyz" or name in las.point_format.dimension_names
        return np.asarray(las[name]) if has_it else np.zeros(len(las), np.uint8)

    return np.concatenate([values(las) for las in tiles])


def test_like_tiles_come_back_byte_for_byte_and_empty_ones_are_reported(cli):
    tiles = [random_las(3, seed=1), random_las(3, count=0), random_las(3, seed=2)]
    save_tiles(cli, tiles)
    assert "1.LAS: the file is empty" in cli("build", "tiles", "-o", "s.zarr").stderr
    (layer,) = cli("info", "s.zarr", "--json").json()["layers"]
    assert layer["count"] == 1000
    assert "source_file" in layer["attributes"]

    whole = random_las(3, count=1000)
    whole.points.array = np.concatenate([las.points.array for las in tiles])
    assert np.array_equal(sorted_records(export_in_order(cli)[0]), sorted_records(whole))


@pytest.mark.sanitized
def test_unlike_tiles_keep_every_coordinate_and_attribute(cli):
    tiles = [
        random_las(1, version="1.2", offset=(500_000, 4_000_000, 0), extra=[("a", "u2")]),
        random_las(2, version="1.2", offset=(501_000.5, 4_000_000, 7), scale=0.001, seed=1),
        random_las(6, offset=(502_000, 4_001_000.25, 0), extra=[("b", "i4"), ("a", "u2")], seed=2),
    ]
    save_tiles(cli, tiles)
    cli("build", "tiles", "-o", "s.zarr")
    (layer,) = cli("info", "s.zarr", "--json").json()["layers"]
    low, high = bounds_of(*tiles)
    assert layer["bounds"]["min"] == pytest.approx(low, rel=0, abs=2e-9)
    assert layer["bounds"]["max"] == pytest.approx(high, rel=0, abs=2e-9)

    merged, messages = export_in_order(cli)
    assert "move" not in messages
    assert merged.point_format.id == 7
    for axis in "xyz":
        np.testing.assert_allclose(merged[axis], joined(tiles, axis), rtol=0, atol=2e-9)
    names = {name for las in tiles for name in las.point_format.dimension_names}
    for name in names - set("XYZ"):
        assert np.array_equal(merged[name], joined(tiles, name), equal_nan=True), name


def test_arbitrary_offsets_are_exported_far_finer_than_their_scale_with_a_warning(cli):
    offsets = np.random.default_rng(0).uniform(4e6, 4e6 + 1000, (3, 3))
    tiles = [random_las(0, offset=offset, seed=seed) for seed, offset in enumerate(offsets)]
    save_tiles(cli, tiles)
    cli("build", "tiles", "-o", "s.zarr")
    merged, messages = export_in_order(cli)
    assert "move by up to 5e-07" in messages
    for axis in "xyz":
        np.testing.assert_allclose(merged[axis], joined(tiles, axis), rtol=0, atol=5.1e-7)


def test_8_bit_and_16_bit_colours_are_exported_at_one_depth(cli):
    shallow, deep = random_las(2, seed=1), random_las(2, seed=2)
    for channel in ("red", "green", "blue"):
        shallow[channel] = shallow[channel] % 256
    save_tiles(cli, [shallow, deep])
    cli("build", "tiles", "-o", "s.zarr")
    merged, messages = export_in_order(cli)
    assert "multiplied by 256" in messages
    assert np.array_equal(merged.green, np.concatenate([shallow.green * 256, deep.green]))


def test_different_coordinate_systems_are_refused(cli, data):
    files = [data[f"points/{name}.las"].path for name in ("las12_pf0_degrees", "las14_pf6_two_crs")]
    result = cli("build", *files, "-o", "s.zarr", status=1)
    assert f"{files[0]} and {files[1]} are in different coordinate systems" in result.stderr
    assert list(cli.folder.iterdir()) == []
