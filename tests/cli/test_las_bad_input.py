"""Damaged LAS and LAZ files: a short error that names the file, and nothing left behind."""

import math
import struct

import pytest
from las_files import random_las

pytestmark = pytest.mark.sanitized

# Offsets in the header of LAS 1.2.
POINTS_OFFSET, RECORD_SIZE, COUNT, SCALE, BOUNDS = 96, 105, 107, 131, 179


@pytest.fixture(params=["las", "laz"])
def scan(request, tmp_path):
    path = tmp_path / f"scan.{request.param}"
    random_las(3, count=2000, version="1.2").write(path)
    return path


def patch(path, offset, layout, *values):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, offset, *values)
    path.write_bytes(content)


def refusal(cli, path):
    result = cli("build", path.name, "-o", "s.zarr", status=1)
    assert path.name in result.stderr
    assert len(result.stderr.splitlines()) <= 2
    assert list(cli.folder.iterdir()) == [path]
    return result.stderr


def test_a_truncated_file_is_refused(cli, scan):
    whole = scan.read_bytes()
    for size in (100, 240, len(whole) // 2, len(whole) - 1):
        scan.write_bytes(whole[:size])
        assert "truncated" in refusal(cli, scan)


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"<html>" * 99, "not a LAS")])
def test_an_empty_or_foreign_file_is_refused(cli, content, cause):
    path = cli.folder / "scan.laz"
    path.write_bytes(content)
    assert cause in refusal(cli, path)


@pytest.mark.parametrize("count", [0, 1999, 2001, 2**32 - 1])
def test_a_wrong_count_is_refused(cli, scan, count):
    patch(scan, COUNT, "<I", count)
    assert f"{count} points" in refusal(cli, scan)


@pytest.mark.parametrize(
    ("offset", "layout", "value", "cause"),
    [
        (SCALE, "<d", 0, "x scale"),
        (SCALE + 16, "<d", math.nan, "z scale"),
        (RECORD_SIZE, "<H", 3, "too few"),
        (POINTS_OFFSET, "<I", 2**32 - 1, "truncated"),
    ],
)
def test_an_absurd_header_is_refused(cli, scan, offset, layout, value, cause):
    patch(scan, offset, layout, value)
    assert cause in refusal(cli, scan)


@pytest.mark.parametrize("scan", ["laz"], indirect=True)
def test_a_damaged_chunk_is_refused(cli, scan):
    patch(scan, 5000, "64s", b"damage" * 10)
    assert "the chunk at byte" in refusal(cli, scan)


@pytest.mark.parametrize("scan", ["las"], indirect=True)
def test_header_bounds_make_no_difference(cli, scan):
    def scene():
        cli("build", scan, "-o", "s.zarr", "--overwrite")
        cli("export", "s.zarr", "-o", "out.las")
        exported = (cli.folder / "out.las").read_bytes()
        (cli.folder / "out.las").unlink()
        return cli("info", "s.zarr", "--json").json(), exported

    expected = scene()
    for wrong in (0, 1e-3, 1e30, math.nan):
        patch(scan, BOUNDS, "<6d", *[wrong, -wrong] * 3)
        assert scene() == expected
