"""Films are repeatable, change level unseen, and look like the finest level."""

import numpy as np
import pytest
from scenes import (
    UNLIT,
    above,
    covered,
    film,
    picture,
    plain,
    pose,
    psnr,
    write_las,
)

CENTRE = np.array([412_000, 6_720_000, 0])  # of the demo's island, which is 2,000 across
DIVE = [pose(CENTRE + np.array((0, -d, d)), CENTRE + np.array((0, -300, 0))) for d in (4000, 500)]


@pytest.fixture(scope="module")
def island(module_cli):
    module_cli("demo", "--points", 1_500_000, "-o", "island.las")
    module_cli("build", "island.las", "-o", "island.zarr")
    return module_cli.folder / "island.zarr"


@pytest.mark.parametrize("budget", ["2MiB", "1GiB"])
def test_frames_are_the_same_whatever_the_cache_threads_and_build_memory(cli, island, budget):
    def frames(source, *args):
        return film(cli, source, "--budget", budget, *args, path=DIVE).frames

    expected = frames(island)
    assert covered(expected).any(axis=(1, 2)).all()
    survey = island.with_suffix(".las")
    cold = frames(survey, "--threads", 1, "--memory", "16MiB")
    warm = frames(survey, "--threads", 7)
    assert np.array_equal(cold, expected)
    assert np.array_equal(warm, expected)


@pytest.mark.sanitized
def test_a_small_film_is_the_same_on_one_thread_and_on_many(cli):
    cli("demo", "--points", 150_000, "-o", "s.zarr")
    args = ("s.zarr", "--budget", "3MiB", "--detail", 4, "--frames", 12)
    one, many = (film(cli, *args, "--threads", n, path=DIVE) for n in (1, 4))
    assert one.each("loads").sum() > 1
    assert np.array_equal(one.frames, many.frames)


@pytest.mark.parametrize("budget", ["1500KiB", "4MiB", "1GiB"])
def test_ranges_join_into_the_whole_movie(cli, island, budget):
    args = (island, "--budget", budget)
    path = [*DIVE, DIVE[0]]
    whole = film(cli, *args, path=path)
    assert len(set(whole.each("drawn"))) > 2
    # The pieces are shorter than a dissolve, so that some begin in the middle of one.
    for first in range(0, 60, 5):
        piece = film(cli, *args, "--range", f"{first}:{first + 5}", path=path)
        assert np.array_equal(piece.frames, whole.frames[first : first + 5]), first


@pytest.mark.parametrize("budget", ["4MiB", "1GiB"])
def test_a_slow_dissolve_shows_no_background_and_keeps_the_brightness(cli, budget):
    side = np.arange(1000) / 10
    grid = np.stack(np.meshgrid(side, side, [0]), axis=-1).reshape(-1, 3)
    write_las(cli.folder / "floor.las", grid, color=(200, 200, 200))
    path = [above(50, 50, height) for height in (45, 20, 10, 6, 10, 20, 45)]
    zoom = film(cli, "floor.las", *UNLIT, "--budget", budget, path=path, size=(96, 96))
    assert len(set(zoom.each("drawn"))) > 2
    assert (zoom.frames == 200).all()


def test_a_slow_zoom_changes_no_more_abruptly_than_at_the_finest_level(cli, island):
    path = [pose(CENTRE + np.array((0, -d, d)), CENTRE) for d in (3200, 1600, 800, 400)]
    auto = film(cli, island, path=path)
    finest = film(cli, island, "--level", "finest", path=path)
    assert auto.each("drawn").max() > 5 * auto.each("drawn")[0]

    def changes(frames):
        return np.abs(np.diff(frames.astype(np.int16), axis=0)).mean(axis=(1, 2, 3))

    assert (changes(auto.frames) <= 1.5 * changes(finest.frames) + 0.25).all()


@pytest.mark.parametrize("size", [(320, 180), (480, 270)])
def test_the_default_picture_is_close_to_the_finest_with_far_fewer_points(cli, island, size):
    auto = film(cli, island, size=size)
    finest = film(cli, island, "--level", "finest", size=size)
    assert auto.each("drawn")[0] < finest.each("drawn")[0] / 2
    assert psnr(auto.frames[0], finest.frames[0]) >= 32
    assert 1 - covered(auto.frames)[covered(finest.frames)].mean() <= 0.005


def test_each_level_draws_more_points_and_the_finest_all(cli, island):
    (layer,) = cli("info", island, "--json").json()["layers"]
    levels = [*range(1, layer["levels"] + 1), "finest"]
    *drawn, finest = (film(cli, island, "--level", level).each("drawn")[0] for level in levels)
    assert (np.diff(drawn) > 0).all()
    assert drawn[-1] == finest == 1_500_000
    assert "no level 99" in film(cli, island, "--level", 99).stderr


def test_detail_trades_points_for_fineness(cli, island):
    args = (island, "--detail")
    coarse, usual, fine = (film(cli, *args, f, size=(480, 270)) for f in (0.25, 1, 4))
    assert coarse.each("drawn") < usual.each("drawn") < fine.each("drawn")


def test_a_sparse_surface_is_closed_from_near_by(cli):
    write_las(cli.folder / "sparse.las", plain(20_000), color=(200, 200, 200))
    assert covered(picture(cli, "sparse.las", path=[above(50, 50, 20)])).mean() > 0.99


@pytest.mark.parametrize("budget", ["4MiB", "1GiB"])
def test_no_background_shows_while_levels_change(cli, budget):
    side = np.arange(1000) / 10
    grid = np.stack(np.meshgrid(side, side, [0]), axis=-1).reshape(-1, 3)
    write_las(cli.folder / "floor.las", grid, color=(200, 200, 200))
    path = [above(50, 50, height) for height in (45, 5, 45)]
    zoom = film(cli, "floor.las", *UNLIT, "--budget", budget, path=path, size=(96, 96))
    assert len(set(zoom.each("drawn"))) > 2
    assert (zoom.frames == 200).all()


def test_a_coarse_level_is_closed_from_near_by(cli):
    write_las(cli.folder / "a.las", plain(200_000), color=(200, 200, 200))
    assert covered(picture(cli, "a.las", "--level", 1, path=[above(50, 50, 5)])).mean() > 0.99
