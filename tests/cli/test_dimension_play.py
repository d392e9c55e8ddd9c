"""Each frame of a played dimension shows its own step, and nothing of another."""

import numpy as np
import pytest
from scenes import (
    UNLIT,
    above,
    color_of,
    contents,
    covered,
    film,
    hills,
    picture,
    span_of,
    steps_in,
    write_las,
    write_npy,
)

import zarr

SIZES = [150_000, 1, 70_000, 300, 220_000, 12]


def write_series(path, sizes, times=None, seed=0):
    """Shuffled rows, coloured by step, with every step on the same hills."""
    steps = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    time = steps if times is None else np.asarray(times)[steps]
    return write_npy(path, hills(len(steps), seed), color=color_of(steps), time=time)


def played(cli, *args, **options):
    frames = film(cli, *args, *UNLIT, "--play", "time", **options).frames
    return [steps_in(frame) for frame in frames]


def alone(steps):
    return [[step] for step in steps]


@pytest.fixture(scope="module")
def uneven(module_cli):
    write_series(module_cli.folder / "uneven.npy", SIZES)
    module_cli("build", "uneven.npy", "-o", "uneven.zarr")
    return module_cli.folder / "uneven.zarr"


@pytest.fixture(scope="module")
def ten(module_cli):
    write_series(module_cli.folder / "ten.npy", [200] * 10)
    module_cli("build", "ten.npy", "-o", "ten.zarr")
    return module_cli.folder / "ten.zarr"


def test_no_level_mixes_steps_however_unequal_their_sizes(cli, uneven):
    (layer,) = cli("info", uneven, "--json").json()["layers"]
    assert layer["levels"] > 1
    for level in ["auto", "finest", *range(1, layer["levels"] + 1)]:
        assert played(cli, uneven, "--level", level) == alone(range(6)), level


@pytest.mark.parametrize("budget", ["1MiB", "2MiB", "64MiB"])
def test_no_budget_mixes_steps_or_is_exceeded(cli, uneven, budget):
    options = ("--play", "time", "--level", "finest", "--frames", 18, "--budget", budget)
    result = film(cli, uneven, *UNLIT, *options)
    assert [steps_in(frame) for frame in result.frames] == alone(np.repeat(range(6), 3))
    assert result.report["peak_bytes"] <= result.report["budget_bytes"]


def test_the_finest_level_of_a_step_is_exactly_its_points(cli, uneven):
    assert film(cli, uneven, "--play", "time", "--level", "finest").each("drawn").tolist() == SIZES


def test_a_zoom_through_the_levels_mixes_no_steps(cli, uneven):
    path = [above(50, 50, 2000), above(50, 50, 50)]
    shown = played(cli, uneven, "--frames", 36, path=path)
    assert shown == alone(np.repeat(range(6), 6))


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "times",
    [
        [-2, -1, 0, 1],
        [0, 0.1, 0.2, 0.1 * 3],
        np.float32([0.1, 0.2, 0.3, 0.4]),
        [0, 0.333, 0.667, 1],
        [0, 0.7, 1.9, 40],
        [1e-9, 2e-9, 3e-9, 4e-9],
        [1.7e9, 1.7e9 + 0.04, 1.7e9 + 0.08, 1.7e9 + 0.12],
        1_700_000_000_000 + np.array([0, 33, 67, 100]),
    ],
    ids=["negative", "tenths", "floats", "thirds", "uneven", "tiny", "epoch", "milliseconds"],
)
def test_each_time_gets_one_frame_in_order(cli, times):
    write_series(cli.folder / "a.npy", [50] * 4, times)
    assert played(cli, "a.npy") == alone(range(4))


def test_a_missing_step_is_an_empty_frame(cli):
    write_series(cli.folder / "a.npy", [50] * 4, [10, 20, 50, 60])
    assert played(cli, "a.npy") == [[0], [1], [], [], [2], [3]]


@pytest.mark.sanitized
def test_a_folder_plays_in_natural_order_with_an_empty_frame_for_an_empty_file(cli):
    (cli.folder / "steps").mkdir()
    for step, (number, count) in enumerate([(1, 90), (2, 40), (9, 0), (10, 70), (100, 5)]):
        write_las(cli.folder / f"steps/scan{number}.las", hills(count), color=color_of(step))
    assert played(cli, "steps", "--sequence", "time") == [[0], [1], [], [3], [4]]


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        (("--frames", 20), np.repeat(range(10), 2)),
        (("--frames", 4), [0, 3, 6, 9]),
        (("--frames", 1), [0]),
        (("--range", "7:10"), [7, 8, 9]),
        (("--frames", 20, "--range", "3:6"), [1, 2, 2]),
        (("--slice", "time=2:4"), [2, 3, 4]),
        (("--slice", "time=8"), [8, 9]),
        (("--orbit", "--frames", 10), range(10)),
    ],
)
def test_frames_are_spread_evenly_over_the_steps(cli, ten, options, steps):
    assert played(cli, ten, *options) == alone(steps)


@pytest.mark.parametrize("blend", ["opaque", "additive"])
def test_a_played_orbit_is_the_same_in_parts_and_on_any_threads(cli, uneven, blend):
    movie = (uneven, "--play", "time", "--orbit", "--frames", 18, "--blend", blend)
    whole = film(cli, *movie, "--threads", 1).frames
    assert not np.array_equal(whole[0], whole[1])
    assert np.array_equal(film(cli, *movie, "--threads", 5).frames, whole)
    assert np.array_equal(film(cli, *movie, "--range", "7:14").frames, whole[7:14])


def test_the_framing_holds_still_and_covers_every_step(cli):
    ball = np.random.default_rng(1).random((3000, 3))
    steps = [ball, np.add(ball, (6, 0, 0)), np.add(ball[:3], (0, 9, 4)), ball * 3 - 3, ball]
    time = np.repeat(range(5), [len(step) for step in steps])
    write_npy(cli.folder / "a.npy", np.vstack(steps), time=time)
    frames = film(cli, "a.npy", "--play", "time", size=(320, 180)).frames
    assert np.array_equal(frames[0], frames[4])
    assert covered(frames).any(axis=(1, 2)).all()
    assert max(span_of(frames.max(axis=0))) > 0.8
    for step, frame in enumerate(frames):
        still = picture(cli, "a.npy", "--slice", f"time={step}", size=(320, 180))
        assert np.array_equal(still, frame)


def test_ten_thousand_small_steps_make_few_files(cli):
    write_series(cli.folder / "a.npy", [10] * 10_000)
    cli("build", "a.npy", "-o", "s.zarr")
    assert len(contents(cli.folder / "s.zarr")) < 200
    cli("validate", "s.zarr")
    frames = film(cli, "s.zarr", *UNLIT, "--play", "time", "--range", "9997:10000").frames
    assert [steps_in(frame, 10_000) for frame in frames] == alone([9997, 9998, 9999])


def test_a_sliced_store_is_valid_and_the_same_for_any_memory(cli, uneven):
    for name, memory in (("small.zarr", "16MiB"), ("large.zarr", "1GiB")):
        cli("build", uneven.with_suffix(".npy"), "-o", name, "--threads", 1, "--memory", memory)
    assert contents(cli.folder / "small.zarr") == contents(cli.folder / "large.zarr")
    cli("validate", "small.zarr")
    cli("validate", uneven)


def test_zarr_python_finds_one_step_in_each_node_and_every_point_in_a_leaf(uneven):
    layer = zarr.open_group(uneven, mode="r")["0"]
    nodes = {name: array[:] for name, array in layer["nodes"].arrays()}
    assert layer["slices"][:].tolist() == [[size, step] for step, size in enumerate(SIZES)]
    leaves = nodes["child_count"] == 0
    assert np.bincount(nodes["slice"][leaves], nodes["count"][leaves]).tolist() == SIZES
    for step, first, count in zip(
        nodes["slice"], nodes["first_child"], nodes["child_count"], strict=True
    ):
        assert (nodes["slice"][first : first + count] == step).all()
    for step, slot, count in zip(nodes["slice"], nodes["slot"], nodes["count"], strict=True):
        assert (layer["fields/time"][slot, :count] == step).all()


def test_the_embryo_divides_with_no_option_but_play(cli, data):
    source = data["tables/celegans_embryo_4d.csv"].path
    times = np.loadtxt(source, int, delimiter=",", skiprows=1, usecols=2)
    result = film(cli, source, "--play", "time", size=(320, 180))
    assert result.each("drawn").tolist() == np.bincount(times)[1:].tolist()
    area = covered(result.frames).sum(axis=(1, 2))
    assert 4 * 9 < area[0] < area[50] < area[100] < area[149]


@pytest.mark.parametrize(("steps", "size"), [(30, 2), (20_000, 50)])
def test_uneven_times_that_repeat_are_steps(cli, steps, size):
    times = np.cumsum(np.random.default_rng(0).uniform(0.5, 1.5, steps))
    write_series(cli.folder / "a.npy", [size] * steps, times)
    assert cli("info", "a.npy", "--json").json()["dimensions"][3]["steps"] == steps


@pytest.mark.parametrize(("part", "steps"), [("0.1:0.3", [1, 2, 3]), ("0.7", [7, 8, 9])])
def test_playing_part_of_single_precision_times_keeps_both_ends(cli, part, steps):
    write_series(cli.folder / "a.npy", [50] * 10, np.float32(np.arange(10) / 10))
    assert played(cli, "a.npy", "--slice", f"time={part}") == alone(steps)


@pytest.mark.parametrize("width", [0, 1])
def test_a_sliding_window_always_holds_as_many_steps(cli, width):
    write_series(cli.folder / "a.npy", [50] * 10)
    path = [{**above(50, 50, 90), "slice": {"time": [t, t + width]}} for t in (0, 4)]
    frames = film(cli, "a.npy", *UNLIT, "--frames", 13, path=path).frames
    assert [len(steps_in(frame)) for frame in frames] == [width + 1] * 13


def test_the_embryo_fills_the_picture(cli, data):
    frames = film(cli, data["tables/celegans_embryo_4d.csv"].path, "--play", "time").frames
    assert max(span_of(frames.max(axis=0))) > 0.85
