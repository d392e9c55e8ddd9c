"""The budget holds, and streaming comes to rest inside it."""

import re

import numpy as np
import pytest
from scenes import (
    MIB,
    film,
    picture,
    pose,
    psnr,
)

CENTRE = np.array([412_000, 6_720_000, 0])  # of the demo's island, which is 2,000 across
SIZE = (320, 180)


def at(position, target, **more):
    return pose(CENTRE + position, CENTRE + target, **more)


NEAR = at((0, -700, 200), (0, -300, 0))
FAR = at((0, -9000, 6000), (0, 0, 0))


@pytest.fixture(scope="module")
def island(module_cli):
    module_cli("demo", "--points", 6_000_000, "-o", "island.zarr")
    return module_cli.folder / "island.zarr"


@pytest.fixture(scope="module")
def demand(module_cli, island):
    """The bytes that the view from NEAR takes when it is given all it wants."""
    return film(module_cli, island, path=[NEAR], size=SIZE).report["peak_bytes"]


def test_a_grazing_view_that_wants_ten_budgets_keeps_pool_and_process_within_one(cli, island):
    budget = 4 * MIB
    path = [at((x, -1100, 30), (0, 0, 30), fov=70) for x in (-300, 300)]
    args = (island, "--frames", 12, "--detail", 8, "--threads", 2)
    tight = film(cli, *args, "--budget", budget, path=path, size=SIZE)
    assert tight.each("wanted_bytes").min() >= 10 * budget
    assert 0.7 * budget < tight.each("resident_bytes").max() <= tight.report["peak_bytes"] <= budget
    idle = film(cli, *args, "--level", 1, path=path, size=SIZE)
    assert tight.peak_rss < idle.peak_rss + budget + 8 * MIB


@pytest.mark.parametrize("percent", [5, 10, 25, 50, 75, 90, 100, 110, 200])
def test_a_parked_camera_loads_and_evicts_nothing_once_settled(cli, island, demand, percent):
    budget = demand * percent // 100
    parked = film(cli, island, "--budget", budget, "--frames", 12, path=[NEAR, NEAR], size=SIZE)
    assert parked.report["peak_bytes"] <= budget
    assert not parked.each("loads")[1:].any()
    assert not parked.each("evictions").any()
    assert (parked.frames == parked.frames[0]).all()


@pytest.mark.parametrize("level", [2, 3])
@pytest.mark.parametrize("spare", [-1, 0, 1])
def test_a_budget_within_a_byte_of_a_level_comes_to_rest(cli, island, level, spare):
    budget = film(cli, island, "--level", level, path=[NEAR]).report["peak_bytes"] + spare
    args = (island, "--level", level, "--budget", budget, "--frames", 12)
    parked = film(cli, *args, path=[NEAR, NEAR])
    assert parked.report["peak_bytes"] <= budget
    assert not parked.each("loads")[1:].any()
    assert not parked.each("evictions").any()


def test_one_pose_reached_three_ways_settles_to_like_detail(cli, island, demand):
    args = (island, "--budget", demand // 2, "--fps", 10)
    starts = [FAR, at((600, 600, 60), (500, 500, 0)), at((0, -450, 60), (0, -400, 0))]
    direct = film(cli, *args, path=[NEAR], size=SIZE)
    for start in starts:
        arrived = film(cli, *args, path=[start, NEAR, NEAR, NEAR], size=SIZE)
        assert arrived.each("drawn")[-1] == pytest.approx(direct.each("drawn")[0], rel=0.2)
        assert np.abs(arrived.frames[-1].astype(int) - direct.frames[0]).mean() < 1


def test_turning_back_reads_nothing_when_the_budget_has_room(cli, island):
    ahead, aside = (at((0, -500, 100), target) for target in [(-500, -500, 0), (500, -400, 0)])
    loads = film(cli, island, "--fps", 10, path=[ahead, aside, ahead], size=SIZE).each("loads")
    assert loads[1:11].sum() > 0
    assert loads[11:].sum() == 0


def test_memory_levels_off_over_a_thousand_places(cli, island):
    places = np.random.default_rng(0).uniform(-700, 700, (1000, 2))
    path = [at((x, y, 420), (x, y + 1, 0), fov=5) for x, y in places]
    args = (island, "--budget", "8MiB", "--fps", 1, "--threads", 2)
    few, many = (film(cli, *args, path=path[:count], size=(48, 48)) for count in (100, 1000))
    assert many.each("evictions").sum() > 1000
    assert many.report["peak_bytes"] <= 8 * MIB
    assert many.peak_rss < few.peak_rss + 4 * MIB


@pytest.mark.parametrize("percent", [30, 60, 300])
def test_a_shake_of_less_than_a_pixel_flips_nothing(cli, island, demand, percent):
    shakes = np.random.default_rng(0).uniform(-0.05, 0.05, (30, 3))
    path = [pose(NEAR["position"] + shake, NEAR["target"] + shake) for shake in shakes]
    args = (island, "--budget", demand * percent // 100, "--fps", 1)
    shaken = film(cli, *args, path=path, size=SIZE)
    assert len(set(shaken.each("drawn"))) == 1
    assert not shaken.each("loads")[1:].any()


def test_motion_alone_does_not_lower_detail(cli, island):
    args = (island, "--fps", 10)
    there, here = (at((x, -700, 200), (x, -300, 0)) for x in (-100, 0))
    moving = film(cli, *args, path=[there, here], size=SIZE)
    resting = film(cli, *args, path=[here], size=SIZE)
    assert psnr(moving.frames[-1], resting.frames[0]) > 40


def test_a_film_over_budget_finishes_and_names_a_budget_that_lifts_the_limit(cli, island):
    args = (island, "--frames", 20)
    tight = film(cli, *args, "--budget", "2MiB", path=[FAR, NEAR], size=SIZE)
    assert len(tight.frames) == 20
    assert (tight.each("state")[0], tight.each("state")[-1]) == ("settled", "budget-limited")
    (enough,) = re.findall(r"--budget (\S+)", tight.stderr)
    lifted = film(cli, *args, "--budget", enough, path=[FAR, NEAR], size=SIZE)
    assert set(lifted.each("state")) == {"settled"}
    assert "warning" not in lifted.stderr


def test_a_budget_too_small_for_anything_is_refused_with_one_that_works(cli, island):
    refused = cli("render", island, "--budget", "1KiB", "-o", "a.png", status=1)
    assert not any(cli.folder.iterdir())
    (least,) = re.findall(r"--budget (\S+)", refused.stderr)
    assert film(cli, island, "--budget", least, "--orbit", "--frames", 3).each("drawn").all()


@pytest.mark.parametrize(("text", "size"), [("2GB", 2e9), ("1.5MiB", 1.5 * MIB), ("900000", 9e5)])
def test_sizes_are_decimal_or_binary_as_written(cli, island, text, size):
    assert film(cli, island, "--budget", text).report["budget_bytes"] == size


def test_a_moving_camera_gets_as_much_detail_as_one_at_rest(cli, island):
    moving = film(cli, island, "--frames", 4, path=[FAR, NEAR], size=SIZE)
    resting = film(cli, island, path=[NEAR], size=SIZE)
    assert moving.each("drawn")[-1] >= 0.8 * resting.each("drawn")[0]


def test_an_approach_under_a_tight_budget_stays_evenly_detailed(cli, island):
    path = [pose(CENTRE + np.array((0, -d, d)), CENTRE) for d in (6400, 3200, 1600, 800, 400, 200)]
    tight = film(cli, island, "--budget", "8MiB", "--range", "150:151", path=path, size=(480, 270))
    finest = picture(cli, island, "--level", "finest", path=path[-1:], size=(480, 270))
    assert psnr(tight.frames[0], finest) > 25
