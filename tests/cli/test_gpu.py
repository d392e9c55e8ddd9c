"""The GPU draws what the CPU does, and keeps its geometry on the device.

conftest.py runs the tests of pictures and of the budget on both devices too.
"""

import numpy as np
import pytest
import splat_scenes
from line_files import write_polylines
from luxar_scenes import FIXTURES
from places import BINARY
from scenes import GREEN, MIB, above, covered, film, hills, pose, psnr, write_las
from viewer_client import Viewer

pytestmark = pytest.mark.skipif("tsan" in BINARY.parts, reason="lavapipe is not instrumented")

GPU = ("--device", "gpu")
MAP = {"width": 200, "height": 200, "camera": above(50, 50, 50)}


def assert_alike(cli, *args, size=(320, 180), **options):
    expected = film(cli, *args, "--device", "cpu", size=size, **options).frames
    drawn = film(cli, *args, *GPU, size=size, **options).frames
    assert covered(expected[-1]).any()
    assert min(psnr(a, b, box=2) for a, b in zip(drawn, expected, strict=True)) >= 40


@pytest.fixture(scope="module")
def land(module_cli):
    points = hills(400_000)
    path = write_las(module_cli.folder / "land.las", points, color=(points * (2, 2, 0)).astype(int))
    module_cli("build", path, "-o", "land.zarr")
    return module_cli.folder / "land.zarr"


@pytest.fixture
def every_kind(cli):
    write_las(cli.folder / "dots.las", [(20, 80, 0), (50, 50, 5), (90, 10, 0)], color=GREEN)
    write_polylines(cli.folder / "line.ply", [[(10, 20, 0), (30, 20, 0), (30, 40, 0)]])
    splat_scenes.write(
        cli.folder / "blob.ply", splat_scenes.splats((80, 80, 0), (6, 1, 1), (1, 1, 1))
    )
    (cli.folder / "sheet.obj").write_text("v 40 40 0\nv 70 40 0\nv 40 70 0\nf 1 2 3\n")
    return "dots.las", "line.ply", "blob.ply", "sheet.obj"


@pytest.mark.parametrize(
    "name",
    [
        "points/lion_takanawa.copc.laz",
        "points/las14_pf6_two_crs.las",
        "splats/guitar.compressed.ply",
        "splats/playbot_31k_v4.spz",
        "lines/hemibrain_neuron.swc",
        "lines/capillary_networks.obj",
        "meshes/ankylosaurus_ascii.ply",
        "meshes/house.glb",
        "tables/celegans_embryo_4d.csv",
    ],
)
def test_the_devices_agree_on_real_files(cli, data, name):
    assert_alike(cli, data[name].path)


def test_the_devices_agree_on_a_luxar_store_of_every_kind(cli):
    assert_alike(cli, FIXTURES / "kinds.luxar.zarr.zip")


def test_the_devices_agree_through_dissolves(cli, land):
    path = [pose((50, -d, d), (50, 50, 0)) for d in (900, 10)]
    assert_alike(cli, land, "--frames", 12, path=path, size=(161, 91))


@pytest.mark.sanitized
def test_the_devices_agree_on_all_kinds_together(cli, every_kind):
    assert_alike(cli, *every_kind, path=[above(50, 50, 50)], size=(100, 100))


def test_the_report_names_the_device_and_a_still_scene_uploads_nothing(cli, land):
    still = film(cli, land, *GPU, "--frames", 5, path=[above(50, 50, 50)] * 2)
    assert still.report["device"].startswith("gpu: llvmpipe")
    first, *later = still.each("uploaded_bytes")
    assert 0.9 * still.each("resident_bytes")[0] <= first <= still.each("resident_bytes")[0]
    assert later == [0] * 4


def test_a_view_that_wants_ten_budgets_stays_within_one(cli, land):
    tight = film(cli, land, *GPU, "--budget", 400_000, "--detail", 50, "--orbit", "--frames", 4)
    assert tight.each("wanted_bytes").min() >= 10 * 400_000
    assert 0 < tight.report["peak_bytes"] <= 400_000


def test_the_pool_keeps_the_right_nodes_through_evictions(cli, land):
    places = np.random.default_rng(0).uniform(5, 95, (40, 2))
    path = [above(x, y, 60) | {"fov": 2} for x, y in places]
    args = (land, "--budget", 3 * MIB, "--fps", 1)
    drawn = film(cli, *args, *GPU, path=path, size=(48, 48))
    expected = film(cli, *args, "--device", "cpu", path=path, size=(48, 48))
    assert drawn.each("evictions").sum() > 20
    assert drawn.report["peak_bytes"] <= 3 * MIB
    assert min(psnr(a, b, box=2) for a, b in zip(drawn.frames, expected.frames, strict=True)) >= 40


def test_frames_are_the_same_for_any_threads_and_any_range(cli, land):
    splat_scenes.write(cli.folder / "carpet.ply", splat_scenes.carpet(20_000))
    args = (land, "carpet.ply", *GPU, "--orbit", "--frames", 5, "--budget", 3 * MIB)
    whole = film(cli, *args, "--threads", 1, env={"LP_NUM_THREADS": "1"})
    part = film(cli, *args, "--threads", 4, "--range", "3:5", env={"LP_NUM_THREADS": "4"})
    assert len(np.unique(whole.frames, axis=0)) == 5
    assert (part.frames == whole.frames[3:]).all()


def test_the_viewer_picks_every_kind_from_video_memory_and_restyles(cli, every_kind):
    viewer = Viewer(cli.start("view", *every_kind, *GPU, "--no-open"))
    tab = viewer.tab()
    on_cpu = Viewer(cli.start("view", *every_kind, "--device", "cpu", "--no-open"))
    expected = tab.settle(**MAP)
    assert psnr(on_cpu.tab().settle(**MAP), expected, box=2) > 40
    on_cpu.stop()
    for layer, (x, y) in enumerate([(20, 80), (30, 30), (80, 80), (45, 60)]):
        picked = tab.ask("pick", x=2 * x, y=199 - 2 * y)
        assert picked["layer"] == layer
        assert picked["position"][:2] == pytest.approx([x, y], abs=6)
    tab.look({"color": "#ff0000", "shading": "none"}, {}, {}, {})
    restyled = tab.settle(**MAP)
    assert tuple(restyled[40, 40]) == (255, 0, 0)
    assert (restyled[110:, :70] == expected[110:, :70]).all()
    viewer.stop()
