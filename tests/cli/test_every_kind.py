"""What is promised of points holds for splats, lines and meshes too."""

import contextlib
import json
import re
import shutil
import signal
import time

import line_files
import mesh_files
import numpy as np
import pytest
import splat_scenes
from scenes import (
    MIB,
    UNLIT,
    above,
    color_of,
    contents,
    covered,
    film,
    mapped,
    names_in,
    picture,
    pose,
    psnr,
    span_of,
)
from servers import NO_PROXY, Reply, serve
from splat_files import inria
from test_interruptions import disk_of

KINDS = ["splats", "lines", "mesh"]
CELLS = 300
SIZE = (240, 135)
NEAR = pose((50, -10, 25), (50, 30, 0))
FAR = pose((50, -900, 700), (50, 50, 0))


def write(path, kind, points, faces, color=(200, 120, 60)):
    """An element for each face."""
    if kind == "mesh":
        return mesh_files.write_ply(path, points, faces, color=color)
    if kind == "lines":
        return line_files.write_ply(path, points, faces[:, :2], color=color)
    corners = points[faces]
    size = np.linalg.norm(corners[:, 0] - corners[:, 1], axis=1, keepdims=True) / 2
    splats = splat_scenes.splats(corners.mean(1), size, np.divide(color, 255), 0.99)
    path.write_bytes(inria(splats))
    return path


def land(cells):
    return mesh_files.sheet(cells, jitter=0.3, relief=5)


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def source(module_cli, kind):
    return write(module_cli.folder / f"{kind}.ply", kind, *land(CELLS))


@pytest.fixture(scope="module")
def store(module_cli, source):
    module_cli("build", source, "-o", source.with_suffix(".zarr"))
    return source.with_suffix(".zarr")


@pytest.fixture(scope="module")
def demand(module_cli, store):
    return shot(module_cli, store, path=[NEAR]).report["peak_bytes"]


def shot(cli, store, *args, **options):
    """With so much detail that these small pictures want the finest level from near by."""
    return film(cli, store, "--detail", 8, *args, size=SIZE, **options)


# ---- The budget


def test_a_grazing_view_that_wants_many_budgets_keeps_within_one_and_says_so(cli, store, demand):
    budget = demand // 4
    path = [pose((x, -5, 6), (50, 50, 6), fov=90) for x in (40, 60)]
    tight = shot(cli, store, "--frames", 3, "--budget", budget, path=path)
    assert tight.each("wanted_bytes").min() >= 3 * budget
    assert set(tight.each("state")) == {"budget-limited"}
    assert tight.report["peak_bytes"] <= budget
    assert re.search(r"--budget \S+", tight.stderr)
    idle = shot(cli, store, "--frames", 3, "--level", 1, path=path)
    assert tight.peak_rss < idle.peak_rss + budget + 16 * MIB


@pytest.mark.parametrize(("share", "spare"), [(0.5, 0), (1, -1), (1, 1)])
def test_a_parked_or_shaking_camera_loads_evicts_and_flips_nothing(
    cli, store, demand, share, spare
):
    budget = int(demand * share) + spare
    shaken = pose(np.add(NEAR["position"], 0.002), NEAR["target"])
    parked = shot(cli, store, "--budget", budget, "--fps", 1, path=[NEAR, NEAR, shaken, NEAR])
    assert parked.report["peak_bytes"] <= budget
    assert not parked.each("loads")[1:].any()
    assert not parked.each("evictions").any()
    assert len(set(parked.each("drawn"))) == 1


def test_one_pose_reached_two_ways_settles_to_like_detail(cli, store, demand):
    args = (store, "--budget", demand // 2, "--fps", 2)
    direct = shot(cli, *args, path=[NEAR])
    for start in (FAR, above(90, 90, 5)):
        arrived = shot(cli, *args, path=[start, NEAR, NEAR])
        assert arrived.each("drawn")[-1] == pytest.approx(direct.each("drawn")[0], rel=0.25)


def test_turning_back_reads_nothing_when_the_budget_has_room(cli, store):
    ahead, aside = (pose((50, 50, 9), (x, 50, 0)) for x in (20, 80))
    loads = shot(cli, store, "--level", "finest", "--fps", 1, path=[ahead, aside, ahead])
    assert loads.each("loads")[0] > 0
    assert loads.each("loads")[2] == 0


def test_memory_levels_off_over_many_places(cli, store):
    layers = [{"source": str(store), "transform": {"translate": [x, 0, 0]}} for x in (0, 1000)]
    (cli.folder / "two.json").write_text(json.dumps({"layers": layers}))
    path = [above(x, 50, 50) for x in (50, 1050)] * 12
    args = ("two.json", "--fps", 1, "--level", "finest", "--threads", 2)
    args += (
        "--budget",
        film(cli, *args, path=path[:1], size=(16, 16)).report["peak_bytes"] * 5 // 4,
    )
    few, many = (film(cli, *args, path=path[:count], size=(16, 16)) for count in (6, 24))
    assert many.each("evictions").sum() > 20
    assert many.peak_rss < few.peak_rss + 8 * MIB


# ---- Films


def test_frames_are_the_same_on_any_threads_and_from_a_slow_server_that_fails_now_and_then(
    cli, store, demand
):
    args = ("--budget", demand * 3 // 4, "--frames", 4)
    expected = shot(cli, store, *args, "--threads", 1, path=[NEAR, FAR]).frames
    assert covered(expected).any(axis=(1, 2)).all()
    with serve(store.parent) as server:
        server.latency = 0.005
        server.tamper = lambda request, reply: (
            Reply(503) if "fields/position" in request.path and request.earlier == 0 else None
        )
        remote = shot(
            cli, server.url(store.name), *args, "--threads", 5, path=[NEAR, FAR], env=NO_PROXY
        )
    assert np.array_equal(remote.frames, expected)


def test_a_missing_file_of_chunks_ends_a_film_with_its_name(cli, store):
    shutil.copytree(store, cli.folder / "s.zarr")
    (cli.folder / "s.zarr/0/fields/position/c.0.0.0").unlink()
    failed = cli("render", "s.zarr", "--orbit", "--size", "64x36", "-o", "a.mp4", status=1)
    assert "0/fields/position/c.0.0.0" in failed.stderr
    assert names_in(cli.folder) == ["s.zarr"]


def test_each_frame_shows_its_own_step_and_an_empty_file_is_an_empty_one(cli, kind):
    points, faces = land(6)
    for step in (0, 2, 3):
        write(cli.folder / f"{step}.ply", kind, points, faces, color_of(step))
    write(cli.folder / "1.ply", kind, points[:0], faces[:0])
    args = (*(f"{step}.ply" for step in range(4)), "--sequence", "time", "--play", "time")
    frames = mapped(cli, *args, *UNLIT, "--line-width", 6, "--frames", 4)
    np.testing.assert_allclose(
        frames.max(axis=(1, 2)), color_of(range(4)) * [[1], [0], [1], [1]], atol=4
    )


# ---- Odd data


def test_elements_in_one_place_are_all_kept_in_bounded_nodes(cli, kind):
    points, faces = land(10)
    write(cli.folder / "a.ply", kind, points, np.vstack([faces, faces[:1].repeat(150_000, 0)]))
    cli("build", "a.ply", "-o", "s.zarr")
    cli("validate", "s.zarr")  # which refuses a node of over 65,536
    (layer,) = cli("info", "s.zarr", "--json").json()["layers"]
    assert (layer["count"], layer["dropped"]) == (150_200, 0)


def test_a_far_outlier_spoils_neither_framing_nor_detail(cli, kind):
    points, faces = land(40)
    write(cli.folder / "clean.ply", kind, points, faces)
    stray = np.vstack([points, points[faces[0]] + (1e8, 0, 0)])
    write(cli.folder / "stray.ply", kind, stray, np.vstack([faces, len(points) + np.arange(3)]))
    clean, stray = (picture(cli, name, size=SIZE) for name in ("clean.ply", "stray.ply"))
    assert span_of(stray) == pytest.approx(span_of(clean), abs=0.05)
    view = {"path": [above(50, 50, 15)], "size": SIZE}
    assert psnr(*(picture(cli, name, **view) for name in ("clean.ply", "stray.ply"))) > 32


def test_a_truncated_file_is_an_error(cli, kind):
    whole = write(cli.folder / "a.ply", kind, *land(4)).read_bytes()
    for size in (len(whole) // 2, len(whole) - 3):
        (cli.folder / "a.ply").write_bytes(whole[:size])
        assert "truncated" in cli("build", "a.ply", "-o", "s.zarr", status=1).stderr


@pytest.mark.parametrize("element", ["face", "edge"])
def test_colour_depth_goes_by_the_file_and_black_stands_for_none(cli, element):
    def seen(color):
        head = "ply\nformat ascii 1.0\nelement vertex 3\n"
        head += "".join(f"property float {axis}\n" for axis in "xyz")
        head += "".join(f"property ushort {name}\n" for name in ("red", "green", "blue"))
        lists = "property list uchar int vertex_indices\n"
        ends = "property int vertex1\nproperty int vertex2\n"
        rows = "".join(f"{place} {color}\n" for place in ("9 9 0", "90 9 1", "50 90 2"))
        last = (lists, "3 0 1 2") if element == "face" else (ends, "0 1")
        text = f"{head}element {element} 1\n{last[0]}end_header\n{rows}{last[1]}\n"
        (cli.folder / "a.ply").write_text(text)
        return mapped(cli, "a.ply", *UNLIT, "--line-width", 6).max(axis=(0, 1, 2)).tolist()

    assert seen("200 100 10") == seen("51400 25700 2570") == [200, 100, 10]
    assert max(seen("0 0 0")) > 100


@pytest.mark.parametrize("high", [0, 1e30])
def test_the_bounds_that_a_gltf_file_states_make_no_difference(cli, high):
    document, _ = mesh_files.gltf()
    expected = picture(cli, mesh_files.write_gltf(cli.folder / "a.gltf", document))
    document["accessors"][0] |= {"min": [-high] * 3, "max": [high] * 3}
    assert np.array_equal(
        picture(cli, mesh_files.write_gltf(cli.folder / "b.gltf", document)), expected
    )


def test_tracks_in_degrees_with_heights_in_metres_keep_their_proportions(cli):
    turn = np.linspace(0, 12, 200)
    metres = np.column_stack([900 * np.cos(turn), 500 * np.sin(turn), 30 * turn])
    degrees = metres / (111_195 / 2, 111_195, 1) + (8, 60, 0)
    for name, header, rows in [("a", "x,y,z", metres), ("b", "lon,lat,alt", degrees)]:
        table = np.column_stack([rows, np.ones(200)])
        np.savetxt(
            cli.folder / f"{name}.csv", table, delimiter=",", header=f"{header},id", comments=""
        )
    expected, shown = (picture(cli, name, "--tracks", "id") for name in ("a.csv", "b.csv"))
    assert span_of(shown) == pytest.approx(span_of(expected), abs=0.02)


# ---- Builds that do not end well


@pytest.fixture
def old(cli, kind, tmp_path_factory):
    """Puts a small store at s.zarr, and returns what the folder then holds."""
    small = write(tmp_path_factory.mktemp("small") / "a.ply", kind, *land(2))

    def build():
        cli("build", small, "-o", "s.zarr", "--overwrite")
        return contents(cli.folder)

    return build


def stopped_build(cli, source, old, stage, number):
    """Signals a build at `stage`, and tries again if it was too quick. Returns the old files."""
    for _ in range(20):
        before = old()
        process = cli.start("build", source, "-o", "s.zarr", "--overwrite", "--threads", 1)
        with contextlib.suppress(FileNotFoundError):
            while process.poll() is None and not any(cli.folder.glob(stage)):
                time.sleep(0.001)
        process.send_signal(number)
        process.communicate(timeout=60)
        count = cli("info", "s.zarr", "--json").json()["layers"][0]["count"]
        if count < 2 * CELLS**2:
            assert process.returncode == -number
            return before
        cli("validate", "s.zarr")
    pytest.fail("the build always ended before the signal")


@pytest.mark.parametrize("stage", [".*/.lock", ".*/store/0/fields/position/c.*"])
def test_a_killed_build_leaves_the_old_store_and_the_next_run_sweeps_up(cli, source, old, stage):
    before = stopped_build(cli, source, old, stage, signal.SIGKILL)
    assert before.items() <= contents(cli.folder).items()
    old()
    assert names_in(cli.folder) == ["s.zarr"]


def test_an_interrupted_build_leaves_only_the_old_store(cli, source, old):
    assert stopped_build(cli, source, old, ".*/.lock", signal.SIGINT) == contents(cli.folder)


@pytest.mark.parametrize("size", [100, 100_000])
def test_a_full_disk_ends_a_build_and_leaves_the_old_store(cli, source, old, size):
    before = old()
    failed = cli("build", source, "-o", "s.zarr", "--overwrite", status=1, preexec_fn=disk_of(size))
    (message,) = failed.stderr.splitlines()
    assert "s.zarr" in message or f"a temporary file in {cli.folder}" in message
    assert "free some space" in message
    assert contents(cli.folder) == before


def test_a_full_disk_leaves_the_old_export(cli, store):
    (cli.folder / "a.ply").write_text("old")
    failed = cli("export", store, "-o", "a.ply", "--overwrite", status=1, preexec_fn=disk_of(9000))
    assert "a.ply" in failed.stderr
    assert contents(cli.folder) == {(cli.folder / "a.ply").relative_to(cli.folder): b"old"}
