"""What the tests of `lodestream view` without a browser share. conftest.py offers the fixtures."""

import time

import numpy as np
import pytest
from scenes import (
    GREEN,
    above,
    color_of,
    hills,
    plain,
    write_las,
    write_npy,
)
from viewer_client import PATIENCE, Viewer

# The square from 0 to 100, where (x, y, 0) is at pixel (2x, 200 - 2y).
MAP = {"width": 200, "height": 200, "camera": above(50, 50, 50)}
LARGE = {"width": 640, "height": 360}
ENDLESS = {"width": 64, "height": 48, "orbit": True, "frames": 1_000_000}


@pytest.fixture
def view(cli, tmp_path_factory):
    """Starts viewers, and checks that each ends cleanly and leaves no file."""
    temporary = tmp_path_factory.mktemp("temporary")
    started = []

    def start(*args, env=None, opens=False):
        env = {"TMPDIR": temporary, **(env or {})}
        started.append(Viewer(cli.start("view", *args, *([] if opens else ["--no-open"]), env=env)))
        return started[-1]

    yield start
    for viewer in started:
        if viewer.process.poll() is None:
            viewer.stop()
    assert list(temporary.iterdir()) == []


def built(cli, path):
    cli("build", path, "-o", path.with_suffix(".zarr"))
    return path.with_suffix(".zarr")


@pytest.fixture(scope="module")
def land(module_cli):
    count = 400_000
    attributes = {"intensity": np.arange(count) % 60_000, "classification": np.arange(count) % 3}
    path = write_las(module_cli.folder / "land.las", hills(count), color=GREEN, **attributes)
    return built(module_cli, path)


@pytest.fixture(scope="module")
def series(module_cli):
    steps = np.repeat(np.arange(6), 2000)
    path = module_cli.folder / "series.npy"
    return built(module_cli, write_npy(path, plain(len(steps)), color=color_of(steps), t=steps))


def until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)
