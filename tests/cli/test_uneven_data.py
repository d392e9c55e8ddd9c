"""Coincident points, outliers, wrong bounds and degrees spoil neither the tree nor the picture."""

import math
import struct

import laspy
import numpy as np
import pytest
from scenes import (
    MIB,
    above,
    covered,
    hills,
    picture,
    psnr,
    span_of,
    write_las,
)

import zarr

COUNT = 200_000
SIZE = (320, 180)


def node_counts(store):
    nodes = zarr.open_group(store, mode="r")["0/nodes"]
    return nodes["count"][:], nodes["child_count"][:] == 0


def test_ten_million_identical_points_are_all_kept_in_bounded_nodes_and_memory(cli):
    copies = 10_000_000
    ordinary = laspy.read(write_las(cli.folder / "ordinary.las", hills(COUNT)))
    same = laspy.PackedPointRecord(ordinary.points.array[:1].repeat(100_000), ordinary.point_format)
    with laspy.open(cli.folder / "a.las", "w", header=ordinary.header) as writer:
        writer.write_points(ordinary.points)
        for _ in range(copies // len(same)):
            writer.write_points(same)
    built = cli("build", "a.las", "-o", "s.zarr", "--memory", "64MiB")
    assert built.peak_rss < (64 + 100) * MIB
    counts, is_leaf = node_counts(cli.folder / "s.zarr")
    assert counts[is_leaf].sum() == COUNT + copies
    assert counts.max() <= 65536
    assert len(counts) < 4 * (COUNT + copies) / 65536
    cli("validate", "s.zarr")
    view = {"path": [above(50, 50, 45)], "size": (200, 200)}
    assert covered(picture(cli, "s.zarr", "--budget", "16MiB", **view)).mean() > 0.99


def test_a_far_outlier_spoils_neither_framing_nor_detail_nor_precision(cli):
    points = hills(COUNT) / 50
    write_las(cli.folder / "clean.las", points)
    write_las(cli.folder / "stray.las", np.vstack([points, (2e6, 0, 0)]))
    (layer,) = cli("info", "stray.las", "--json").json()["layers"]
    assert (layer["count"], layer["bounds"]["max"][0]) == (COUNT + 1, 2e6)
    clean, stray = (picture(cli, name, size=SIZE) for name in ("clean.las", "stray.las"))
    assert span_of(stray) == pytest.approx(span_of(clean), abs=0.03)
    for height in (2, 0.3):
        view = {"path": [above(1, 1, height)], "size": SIZE}
        clean, stray = (picture(cli, name, **view) for name in ("clean.las", "stray.las"))
        assert psnr(clean, stray) > 32


@pytest.mark.parametrize("high", [0, 1e-3, 1e30, math.nan])
def test_wrong_header_bounds_give_the_same_picture(cli, high):
    right = write_las(cli.folder / "right.las", hills(2000))
    content = bytearray(right.read_bytes())
    struct.pack_into("<6d", content, 179, *[high, -high] * 3)
    (cli.folder / "wrong.las").write_bytes(content)
    assert np.array_equal(picture(cli, "wrong.las"), picture(cli, "right.las"))


def test_degrees_with_heights_in_metres_keep_the_proportions_of_the_land(cli):
    points = hills(COUNT) * (20, 10, 20)
    write_las(cli.folder / "metres.las", points)
    corner = (8, 60, 0)  # where a degree of longitude is half a degree of latitude
    degrees = points / (111_195 / 2, 111_195, 1) + corner
    write_las(cli.folder / "degrees.las", degrees, scale=(1e-7, 1e-7, 0.001), offset=corner)
    cli("build", "degrees.las", "-o", "s.zarr")
    assert node_counts(cli.folder / "s.zarr")[0].max() <= 65536
    (layer,) = cli("info", "s.zarr", "--json").json()["layers"]
    assert layer["bounds"]["max"] == pytest.approx(degrees.max(axis=0), abs=1e-3)
    shown, expected = (covered(picture(cli, name, size=SIZE)) for name in ("s.zarr", "metres.las"))
    assert (shown & expected).sum() / (shown | expected).sum() > 0.95


def test_every_real_file_fills_the_picture_with_no_options(cli, las_sample):
    if las_sample.count == 0:
        assert "no points" in cli("render", las_sample.path, "-o", "a.png", status=1).stderr
    elif las_sample.count == 1:
        assert covered(picture(cli, las_sample.path)).any()
    else:
        assert max(span_of(picture(cli, las_sample.path))) > 0.85


def test_a_far_outlier_does_not_spoil_the_coarsest_level(cli):
    points = hills(200_000) / 50
    write_las(cli.folder / "clean.las", points)
    write_las(cli.folder / "stray.las", np.vstack([points, (2e6, 0, 0)]))
    clean, stray = (picture(cli, name, "--level", 1) for name in ("clean.las", "stray.las"))
    assert covered(stray).sum() == pytest.approx(covered(clean).sum(), rel=0.1)


def test_points_without_a_fix_at_the_origin_do_not_spoil_the_framing(cli):
    points = np.vstack([np.add(hills(200_000), (5e5, 4e6, 100)), np.zeros((4000, 3))])
    write_las(cli.folder / "a.las", points, scale=0.01)
    assert covered(picture(cli, "a.las")).mean() > 0.2


@pytest.mark.parametrize(("factor", "cause"), [(1e300, "beyond 1e+40"), (1e-300, "--scale")])
def test_coordinates_past_the_limits_are_refused(cli, factor, cause):
    np.save(cli.folder / "a.npy", hills(2000) * factor)
    assert cause in cli("build", "a.npy", "-o", "a.zarr", status=1).stderr
    assert not (cli.folder / "a.zarr").exists()
