"""A zipped store is read in place, and nothing in a store leads out of it."""

import shutil
import struct
import zipfile

import numpy as np
import pytest
from scenes import hills, names_in, picture, write_las
from zips import zip_store

POSITIONS = "0/fields/position/c.0.0.0"


@pytest.fixture(scope="module")
def store(module_cli):
    write_las(module_cli.folder / "in.las", hills(100_000))
    module_cli("build", "in.las", "-o", "s.zarr")
    return module_cli.folder / "s.zarr"


@pytest.fixture(scope="module")
def expected(module_cli, store):
    return picture(module_cli, store, "--level", "finest")


def patch_entry(path, name, offset, layout, value):
    """Changes a field of a member's entry in the central directory."""
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, data.rindex(name.encode()) - 46 + offset, value)
    path.write_bytes(data)


@pytest.mark.sanitized
@pytest.mark.parametrize("folder", ["", "s.zarr/"])
@pytest.mark.parametrize("deflate", [False, True])
def test_a_zipped_store_gives_the_same_picture(cli, store, expected, deflate, folder):
    with zipfile.ZipFile(
        zip_store(store, cli.folder / "s.ZIP", deflate=deflate, folder=folder), "a"
    ) as archive:
        archive.writestr("__MACOSX/._s.zarr", "litter")
        archive.comment = b"PK\5\6 in a comment, with enough after it to look like a record"
    assert np.array_equal(picture(cli, "s.ZIP", "--level", "finest"), expected)
    cli("validate", "s.ZIP")


def test_zip64_records_are_read(cli, store, expected, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    assert b"PK\6\6" in zip_store(store, cli.folder / "s.zip").read_bytes()
    assert np.array_equal(picture(cli, "s.zip", "--level", "finest"), expected)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_the_last_of_two_members_with_one_name_counts(cli, store):
    with zipfile.ZipFile(zip_store(store, cli.folder / "s.zip"), "a") as archive:
        archive.writestr("zarr.json", (store / "zarr.json").read_text().replace('"in"', '"later"'))
    assert cli("info", "s.zip", "--json").json()["layers"][0]["name"] == "later"


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("deflate", "offset", "layout", "value", "cause"),
    [
        (True, 24, "<I", 1000, "more than its stated size"),
        (True, 24, "<I", 300_000, "more than its stated size"),
        (True, 24, "<I", 50_000_000, "checksum"),
        (True, 20, "<I", 1000, "checksum"),
        (True, 16, "<I", 0, "checksum"),
        (False, 24, "<I", 1 << 31, "two different sizes"),
        (False, 42, "<I", 1 << 31, "damaged"),
        (False, 42, "<I", 1, "damaged"),
        (False, 8, "<H", 1, "encrypted"),
        (False, 10, "<H", 14, "neither stored nor deflated"),
        (False, 40, "<H", 0o120777, "a link"),
    ],
)
def test_a_bad_member_is_refused(cli, store, deflate, offset, layout, value, cause):
    path = zip_store(store, cli.folder / "s.zip", deflate=deflate)
    patch_entry(path, POSITIONS, offset, layout, value)
    assert cause in cli("render", "s.zip", "-o", "p.png", status=1).stderr
    assert names_in(cli.folder) == ["s.zip"]


@pytest.mark.sanitized
@pytest.mark.parametrize("kept", [0, 10, 5000, -30, -1])
def test_a_truncated_zip_is_refused(cli, store, kept):
    path = zip_store(store, cli.folder / "s.zip")
    path.write_bytes(path.read_bytes()[:kept])
    assert "s.zip: the file is truncated" in cli("info", "s.zip", status=1).stderr


@pytest.mark.parametrize("key", [POSITIONS, "0/fields"])
def test_a_link_may_lead_within_a_store_but_not_out(cli, store, key):
    copy = shutil.copytree(store, cli.folder / "s.zarr")
    (copy / key).rename(copy / "moved")
    (copy / key).symlink_to(copy / "moved")
    cli("validate", "s.zarr")
    (copy / key).unlink()
    (copy / key).symlink_to(store / key)
    assert "leads out of the store" in cli("validate", "s.zarr", status=1).stderr
