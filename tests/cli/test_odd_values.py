"""Values that no sound file has are refused by name. The fuzzer found each of these."""

import json
import zipfile

import numpy as np
import pytest
from scenes import above
from test_frozen_stores import store

import zarr

pytestmark = pytest.mark.sanitized
SMALL = ("--size", "16x16", "-o", "-")


def refusal(cli, *args):
    (message,) = cli(*args, status=1).stderr.splitlines()
    return message


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"origin": [-1e308, 0, 0]}, "reaches too far"),
        ({"color_depths": [1e38]}, '"color_depths"'),
        ({"dropped": -1e19}, '"dropped"'),
    ],
)
def test_in_the_root_of_a_store(cli, change, cause):
    with zipfile.ZipFile(store("tracks")) as packed:
        packed.extractall(cli.folder / "s.zarr")
    root = json.loads((cli.folder / "s.zarr/zarr.json").read_text())
    root["attributes"]["lodestream"]["layers"][0] |= change
    (cli.folder / "s.zarr/zarr.json").write_text(json.dumps(root))
    message = refusal(cli, "render", "s.zarr", *SMALL)
    assert "s.zarr" in message
    assert cause in message


def test_in_the_sample_of_a_store(cli):
    with zipfile.ZipFile(store("timelapse")) as packed:
        packed.extractall(cli.folder / "s.zarr")
    root = zarr.open_group(cli.folder / "s.zarr")
    slot = root.attrs["lodestream"]["layers"][0]["sample"]["slot"]
    root["0/fields/position"][slot] *= 1e200
    assert "too far out to be framed" in refusal(cli, "render", "s.zarr", *SMALL)


@pytest.mark.parametrize(("change", "cause"), [({"time": 1e-320}, "time"), ({"fov": 1e-40}, "fov")])
def test_in_a_path(cli, change, cause):
    keys = [{"time": 0, **above(1, 2, 9)}, {"time": 1, **above(5, 2, 9), **change}]
    (cli.folder / "a.json").write_text(json.dumps({"keyframes": keys}))
    message = refusal(cli, "render", store("tracks"), "--path", "a.json", "--frames", 3, *SMALL)
    assert f"a.json: keyframe 2: its {cause}" in message


def test_in_the_shape_of_an_array(cli):
    np.save(cli.folder / "a.npy", np.zeros((2, 3)))
    whole = (cli.folder / "a.npy").read_bytes()
    (cli.folder / "a.npy").write_bytes(whole.replace(b"(2, 3), }    ", b"(1e308, 3), }"))
    assert "a.npy: the file is truncated" in refusal(cli, "info", "a.npy")


def test_in_the_size_of_a_lone_segment(cli):
    (cli.folder / "a.obj").write_text("v 0 0 0\nv 1e-315 0 0\nl 1 2\n")
    assert "enlarge it with --scale" in refusal(cli, "render", "a.obj", *SMALL)
