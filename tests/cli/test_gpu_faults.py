"""Choosing a device, and GPUs that are missing, full or lost.

tests/render/faulty_driver.cpp is a Vulkan driver around lavapipe, so wgpu meets these faults just
as it would on hardware.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from lavapipe import LAVAPIPE, ON_LAVAPIPE
from line_files import write_polylines
from places import BINARY
from scenes import MIB, above, film, hills, names_in, picture, psnr, write_las
from viewer_client import Viewer

pytestmark = pytest.mark.skipif("tsan" in BINARY.parts, reason="lavapipe is not instrumented")

VIEW = above(50, 50, 50)
MAP = {"width": 160, "height": 90, "camera": VIEW}
NO_DRIVER = {"VK_DRIVER_FILES": "/dev/null/none.json"}


@pytest.fixture(scope="module")
def land(module_cli):
    """Some 10 MiB at its finest level."""
    module_cli("build", write_las(module_cli.folder / "land.las", hills(1_000_000)), "-o", "a.zarr")
    return module_cli.folder / "a.zarr"


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """The variables for a discrete GPU with some faults."""
    manifest = json.loads(LAVAPIPE.read_text())
    real = manifest["ICD"]["library_path"]
    manifest["ICD"]["library_path"] = str(BINARY.with_name("libfaulty_driver.so"))
    path = tmp_path_factory.mktemp("driver") / "faulty.json"
    path.write_text(json.dumps(manifest))

    def variables(**faults):
        own = {name.upper(): str(value) for name, value in faults.items()}
        return ON_LAVAPIPE | {"VK_DRIVER_FILES": path, "REAL_DRIVER": real} | own

    return variables


def test_auto_takes_hardware_and_otherwise_the_cpu_without_a_word(cli, land, faulty):
    assert film(cli, land, env=faulty()).report["device"].startswith("gpu: ")
    for env in ON_LAVAPIPE, NO_DRIVER:
        drawn = film(cli, land, env=env)
        assert drawn.report["device"] == "cpu"
        assert len(drawn.stderr.splitlines()) == 1  # the summary


def test_auto_leaves_a_gpu_that_draws_wrongly_alone(cli, land, faulty):
    assert film(cli, land, env=faulty(most_groups=10)).report["device"] == "cpu"


@pytest.mark.skipif(
    any(Path("/dev", name).exists() for name in ("dri", "nvidiactl", "dxg"))
    or any(name.startswith("VK_") for name in os.environ),
    reason="this machine may have a GPU",
)
def test_auto_loads_no_part_of_vulkan_on_a_machine_without_a_gpu(cli, land):
    loaded = film(cli, land, env={"LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded
    assert "wgpu" not in loaded
    assert "vulkan" not in loaded


@pytest.mark.sanitized
def test_asking_for_a_gpu_that_is_not_there_is_a_clear_error(cli):
    write_las(cli.folder / "a.las", hills(10))
    refused = cli("render", "a.las", "--device", "gpu", "-o", "a.png", env=NO_DRIVER, status=1)
    assert "no GPU" in refused.stderr
    assert "--device cpu" in refused.stderr
    assert names_in(cli.folder) == ["a.las"]


def test_a_failed_allocation_lowers_the_budget_and_the_film_is_that_of_the_lower_one(
    cli, land, faulty
):
    args = (land, "--device", "gpu", "--detail", 30, "--frames", 3)
    full = film(cli, *args, path=[VIEW, VIEW], env=faulty(video_bytes=7 * MIB))
    budget = full.report["budget_bytes"]
    assert 0 < full.report["peak_bytes"] <= budget < 7 * MIB
    assert "memory is full" in full.stderr
    assert set(full.each("state")) == {"budget-limited"}
    assert (full.frames == film(cli, *args, "--budget", budget, path=[VIEW, VIEW]).frames).all()


def test_a_small_budget_takes_little_memory_to_work_in(cli, faulty):
    """With room to spare, these long lines would be cut into pieces that take 35 MiB."""
    ends = np.random.default_rng(0).uniform(0, 100, (8192, 2, 3)) * (1, 1, 0.01)
    write_polylines(cli.folder / "a.ply", ends)
    args = ("a.ply", "--budget", "1MiB", "--level", "finest")
    options = {"path": [VIEW], "size": (640, 360)}
    drawn = film(cli, *args, "--device", "gpu", env=faulty(video_bytes=28 * MIB), **options)
    assert drawn.report["budget_bytes"] == MIB
    assert psnr(drawn.frames[0], picture(cli, *args, "--device", "cpu", **options), box=2) > 30


def test_a_gpu_with_no_room_for_the_picture_leaves_auto_to_the_cpu(cli, land, faulty):
    env = faulty(video_bytes=MIB)
    drawn = film(cli, land, env=env, size=(640, 360))
    assert drawn.report["device"] == "cpu"
    assert "the CPU draws" in drawn.stderr
    assert (drawn.frames == film(cli, land, "--device", "cpu", size=(640, 360)).frames).all()
    refused = cli("render", land, "--device", "gpu", "-o", "a.png", env=env, status=1)
    assert "too little free memory" in refused.stderr


@pytest.mark.sanitized
def test_a_lost_device_ends_a_capture_with_an_error_and_keeps_the_finished_frames(cli, faulty):
    write_las(cli.folder / "a.las", hills(1000))
    args = ("a.las", "--orbit", "--frames", 60, "--size", "64x36", "-o", "f/%02d.png")
    lost = cli("render", *args, "--device", "gpu", env=faulty(lose_after=30), status=1)
    last = lost.stderr.splitlines()[-1]
    assert "was lost" in last
    assert "--device cpu" in last
    assert "frame " in last
    assert 0 < len(names_in(cli.folder / "f")) < 30


def test_the_viewer_opens_a_lost_device_again(cli, land, faulty):
    trigger = cli.folder / "lose"
    env = faulty(lose_file=trigger)
    viewer = Viewer(cli.start("view", land, "--device", "gpu", "--no-open", env=env))
    tab = viewer.tab()
    tab.settle(**MAP)
    for height in 40, 45, 55, 60:
        trigger.touch()
        camera = above(50, 50, height)
        shown = tab.settle(camera=camera)
        assert not trigger.exists()
        assert psnr(shown, picture(cli, land, "--device", "cpu", path=[camera])) > 30
    viewer.stop()


def test_the_viewer_lowers_its_budget_on_a_full_gpu(cli, land, faulty):
    args = (land, "--device", "gpu", "--detail", 30, "--no-open")
    viewer = Viewer(cli.start("view", *args, env=faulty(video_bytes=7 * MIB)))
    tab = viewer.tab()
    assert tab.settle(**MAP).any()
    if tab.status["state"] != "budget-limited":
        tab.expect("status", state="budget-limited")
    assert tab.status["budget"] < 7 * MIB
    viewer.stop()
