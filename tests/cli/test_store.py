"""A store is plain Zarr that holds every point, and damage to it is found and named."""

import json
import re
import shutil

import laspy
import numpy as np
import pytest
from las_files import random_las
from scenes import contents, names_in

import zarr

COUNT = 150_000


@pytest.fixture(scope="module")
def survey(module_cli):
    random_las(3, count=COUNT, version="1.2").write(module_cli.folder / "survey.las")
    module_cli("build", "survey.las", "-o", "survey.zarr")
    return module_cli.folder / "survey.las"


@pytest.fixture
def store(survey, tmp_path):
    """A copy, to damage."""
    return shutil.copytree(survey.with_suffix(".zarr"), tmp_path / "s.zarr")


def test_zarr_python_reads_every_array_and_the_leaves_hold_the_input(survey):
    layer = zarr.open_group(survey.with_suffix(".zarr"), mode="r")["0"]
    members = layer.members(max_depth=None)
    arrays = {name: node[...] for name, node in members if isinstance(node, zarr.Array)}
    is_leaf = arrays["nodes/child_count"] == 0
    leaves = list(zip(arrays["nodes/slot"][is_leaf], arrays["nodes/count"][is_leaf], strict=True))
    assert len(leaves) > 1

    las = laspy.read(survey)
    parts = {"position": ("X", "Y", "Z"), "color": ("red", "green", "blue")}
    stored = {}
    for name in layer["fields"].array_keys():
        rows = [arrays[f"fields/{name}"][slot, ..., :count] for slot, count in leaves]
        columns = np.atleast_2d(np.concatenate(rows, axis=-1))
        stored.update(zip(parts.get(name, [name]), columns, strict=True))
    assert set(stored) == set(las.point_format.dimension_names)
    ours, theirs = (np.lexsort([points[axis] for axis in "XYZ"]) for points in (stored, las))
    for name, values in stored.items():
        np.testing.assert_array_equal(values[ours], np.asarray(las[name])[theirs], name)


def test_an_export_holds_the_same_points_whatever_the_threads_and_memory(cli, survey):
    cli("build", survey, "-o", "s.zarr", "--threads", 1, "--memory", "16MiB")
    cli("export", "s.zarr", "-o", "a.las")
    cli("export", survey.with_suffix(".zarr"), "-o", "b.las", "--threads", 3)
    assert (cli.folder / "a.las").read_bytes() == (cli.folder / "b.las").read_bytes()


def test_info_describes_a_store_and_its_input_alike(cli, survey, store):
    las = laspy.read(survey)
    described = cli("info", store, "--json").json()
    assert described == cli("info", survey, "--json").json()
    (layer,) = described["layers"]
    assert (layer["name"], layer["kind"]) == ("survey", "points")
    assert (layer["count"], layer["dropped"]) == (COUNT, 0)
    assert layer["bounds"]["min"] == pytest.approx(las.header.mins)
    assert layer["bounds"]["max"] == pytest.approx(las.header.maxs)
    assert {"intensity", "classification", "gps_time"} < set(layer["attributes"])
    assert b"150,000" in cli("info", store).stdout


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.write_bytes(content)


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def remove(path):
    path.unlink()


@pytest.mark.parametrize("damage", [flip_a_bit, cut_in_half, remove])
def test_validate_names_any_damaged_file_of_chunks(cli, store, damage):
    cli("validate", store)
    shards = sorted(store.rglob("c.*"))
    assert len(shards) > 20
    for shard in shards:
        whole = shard.read_bytes()
        damage(shard)
        assert str(shard.relative_to(store)) in cli("validate", store, status=1).stderr
        shard.write_bytes(whole)


@pytest.mark.sanitized
@pytest.mark.parametrize("damage", [flip_a_bit, cut_in_half, remove])
def test_a_damaged_chunk_ends_a_film_with_its_frame_and_name_and_no_output(cli, store, damage):
    damage(store / "0/fields/intensity/c.0.0")
    args = ("--orbit", "--frames", 3, "--size", "64x36", "--level", "finest")
    failed = cli("render", store, *args, "--color-by", "intensity", "-o", "a.mp4", status=1)
    assert "0/fields/intensity/c.0.0" in failed.stderr
    if damage is flip_a_bit:  # the others are met before the first frame
        assert re.search(r"frame 0: .*chunk \d+", failed.stderr)
    assert len(failed.stderr.splitlines()) <= 2
    cli("export", store, "-o", "a.las", status=1)
    assert names_in(cli.folder) == ["s.zarr"]


def set_version(store, version):
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"]["lodestream"]["format_version"] = version
    (store / "zarr.json").write_text(json.dumps(root))


def test_a_newer_major_version_is_refused_by_name_and_a_newer_minor_is_read(cli, store):
    set_version(store, [1, 99])
    cli("validate", store)
    set_version(store, [7, 3])
    for command in [("info",), ("validate",), ("render", "-o", "a.png")]:
        message = cli(*command, store, status=1).stderr
        assert "7.3" in message
        assert "upgrade" in message


@pytest.mark.parametrize("name", [".git", "notes"])
def test_a_folder_that_was_put_in_a_store_is_never_lost(cli, name):
    random_las(0, count=10).write(cli.folder / "small.las")
    cli("build", "small.las", "-o", "a.zarr")
    (cli.folder / "a.zarr" / name).mkdir()
    refusal = cli("build", "small.las", "-o", "a.zarr", "--overwrite", status=1)
    assert f"{name}: is not part of the store" in refusal.stderr


def test_a_store_is_replaced_only_on_request_and_nothing_else_ever(cli, store):
    random_las(0, count=10).write(cli.folder / "small.las")
    zarr.create_array(cli.folder / "foreign.zarr", data=np.arange(5))
    before = contents(cli.folder)
    assert "--overwrite" in cli("build", "small.las", "-o", store, status=1).stderr
    for other in ("foreign.zarr", "small.las", "."):
        cli("build", "small.las", "-o", other, "--overwrite", status=1)
    assert contents(cli.folder) == before
    cli("build", "small.las", "-o", store, "--overwrite")
    assert cli("info", store, "--json").json()["layers"][0]["count"] == 10
