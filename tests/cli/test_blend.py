"""Soft points add their light or keep the brightest, and coarse levels keep the total."""

import numpy as np
import pytest
from scenes import (
    GREEN,
    RED,
    UNLIT,
    above,
    color_of,
    covered,
    film,
    mapped,
    picture,
    psnr,
    read_picture,
    steps_in,
    write_npy,
    write_path,
)

WHITE = (255, 255, 255)
ADDITIVE = ("--blend", "additive")
SIZE = (320, 180)


def light_of(pixels):
    """Undoes the tone mapping, 1 - (1 + light / 4)^-4."""
    assert pixels.max() < 255, "too bright to measure"
    return 4 * ((1 - pixels / 255) ** -0.25 - 1)


def total_light(frames):
    """Of each channel of each frame."""
    return light_of(frames).sum(axis=(-3, -2))


def profile(x, y, radius):
    """A soft point in a `mapped` picture: (1 - p^2)^4, where p is 1 at twice its radius."""
    rows, columns = np.mgrid[:200, :200] + 0.5
    distance = np.hypot(columns / 2 - x, 100 - rows / 2 - y)
    return np.maximum(1 - (distance / (2 * radius)) ** 2, 0) ** 4


def volume(kind, count, seed=0):
    """Fills about the cube from 0 to 100."""
    random = np.random.default_rng(seed)
    if kind == "uniform":
        return random.random((count, 3)) * 100
    if kind == "blob":
        return random.normal(50, 15, (count, 3))
    cluster = random.integers(40, size=count)
    spread = random.uniform(1, 6, (40, 1))[cluster]
    return random.uniform(10, 90, (40, 3))[cluster] + spread * random.normal(size=(count, 3))


@pytest.mark.sanitized
@pytest.mark.parametrize("blend", ["additive", "luminous"])
def test_overlapping_points_add_their_light_whatever_is_in_front(cli, blend):
    points = [(40, 50, 0), (55, 50, 0), (55, 60, 0)]
    write_npy(cli.folder / "a.npy", points, color=[RED, RED, GREEN], radius=[10.0, 15, 5])
    light = light_of(mapped(cli, "a.npy", "--blend", blend, "--exposure", 0.5)[0])
    red, green = profile(40, 50, 10) + profile(55, 50, 15), profile(55, 60, 5)
    expected = np.dstack([red, green, 0 * red])
    assert light == pytest.approx(expected * light.sum() / expected.sum(), abs=0.015)


@pytest.mark.sanitized
def test_max_keeps_the_brightest_of_each_channel(cli):
    points, colors = [(40, 50, 0), (55, 50, 0)], np.array([(255, 100, 0), (120, 200, 0)])
    write_npy(cli.folder / "a.npy", points, color=colors, radius=[10.0, 15])
    (frame,) = mapped(cli, "a.npy", "--blend", "max")
    first, second = profile(40, 50, 10)[..., None], profile(55, 50, 15)[..., None]
    assert np.abs(frame - np.maximum(first * colors[0], second * colors[1])).max() <= 1


def test_a_lone_point_is_round_and_soft_and_exposure_multiplies_its_light(cli):
    write_npy(cli.folder / "a.npy", [(50, 50, 0)], color=WHITE, radius=12.0)
    usual, dim = (light_of(mapped(cli, "a.npy", *ADDITIVE, "--exposure", e)[0]) for e in (1, 0.25))
    assert 1 < usual.max() < 3
    assert usual[..., 0] / usual.max() == pytest.approx(profile(50, 50, 12), abs=0.015)
    assert dim.sum() / usual.sum() == pytest.approx(0.25, rel=0.02)


@pytest.mark.parametrize("blend", ["additive", "max"])
def test_a_soft_point_is_cut_like_a_ball(cli, blend):
    points = [(50, 50, 0), (5, 5, -90), (95, 95, 90)]
    write_npy(cli.folder / "a.npy", points, color=WHITE, radius=10.0)
    (frame,) = mapped(cli, "a.npy", "--blend", blend, "--slice", "z=6")
    light = (frame if blend == "max" else light_of(frame))[..., 0]
    assert light / light.max() == pytest.approx(profile(50, 50, 8), abs=0.015)


def test_one_exposure_serves_a_whole_film_and_any_part_of_it(cli):
    copies = [1, 4, 2, 3]
    time = np.repeat(range(4), copies)
    write_npy(cli.folder / "a.npy", [(50, 50, 0)] * 10, color=WHITE, radius=12.0, time=time)
    movie = ("a.npy", *ADDITIVE, "--play", "time")
    frames = mapped(cli, *movie)
    totals = total_light(frames)[:, 0]
    assert totals / totals[0] == pytest.approx(copies, rel=0.02)
    assert np.array_equal(mapped(cli, *movie, "--range", "2:4"), frames[2:])
    assert np.array_equal(mapped(cli, "a.npy", *ADDITIVE, "--slice", "time=2")[0], frames[2])


@pytest.mark.parametrize("blend", ["additive", "max"])
def test_a_transparent_picture_laid_on_a_colour_is_the_picture_with_that_background(cli, blend):
    points = [(40, 50, 0), (55, 50, 0)]
    write_npy(cli.folder / "a.npy", points, color=[RED, (0, 200, 90)], radius=10.0)
    (on_blue,) = mapped(cli, "a.npy", "--blend", blend, "--background", "#204080")
    path = write_path(cli.folder / "path.json", [above(50, 50, 50)])
    view = ("--axes", "x,y", "--path", path, "--size", "200x200")
    cli("render", "a.npy", "--blend", blend, *view, "--background", "none", "-o", "a.png")
    color, alpha = np.split(read_picture(cli.folder / "a.png").astype(float), [3], axis=-1)
    assert (alpha[0, 0], on_blue[0, 0].tolist()) == (0, [32, 64, 128])
    assert alpha.max() > 200
    laid = color * alpha / 255 + np.array([32, 64, 128]) * (1 - alpha / 255)
    assert np.abs(laid - on_blue).max() <= 2


@pytest.fixture(scope="module", params=["plain", "radii"])
def series(request, module_cli):
    """Three steps of unequal size, with colours and a skewed attribute that vary point by point."""
    random = np.random.default_rng(2)
    sizes = {"uniform": 300_000, "blob": 150_000, "clustered": 100_000}
    points = np.vstack([volume(kind, size) for kind, size in sizes.items()])
    columns = {
        "color": random.integers(0, (256, 200, 120), (len(points), 3)),
        "time": np.repeat(range(3), list(sizes.values())),
        "signal": random.lognormal(size=len(points)),
    }
    if request.param == "radii":
        columns["radius"] = random.lognormal(-1, 0.5, len(points))
        columns["color"][columns["radius"] > 0.6] = (60, 250, 250)
    write_npy(module_cli.folder / "series.npy", points, **columns)
    module_cli("build", "series.npy", "-o", f"{request.param}.zarr", "--overwrite")
    return module_cli.folder / f"{request.param}.zarr"


@pytest.mark.parametrize("colors", [(), ("--color-by", "height")], ids=["rgb", "height"])
def test_every_level_keeps_the_light_of_every_step(cli, series, colors):
    def light(level):
        options = ("--play", "time", "--exposure", 0.3, "--level", level)
        return total_light(film(cli, series, *ADDITIVE, *colors, *options).frames)

    levels = cli("info", series, "--json").json()["layers"][0]["levels"]
    assert levels > 1
    finest = light("finest")
    for level in range(1, levels):
        assert light(level) / finest == pytest.approx(1, abs=0.02), level


def test_a_zoom_keeps_its_brightness_while_levels_dissolve(cli, series):
    movie = (series, *ADDITIVE, "--frames", 30, "--exposure", 0.5)
    path = [above(50, 50, 700), above(50, 50, 170)]
    auto, finest = (film(cli, *movie, "--level", n, path=path) for n in ("auto", "finest"))
    assert auto.each("drawn")[0] < auto.each("drawn")[-1]
    assert total_light(auto.frames) / total_light(finest.frames) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("blend", ["additive", "max"])
def test_soft_points_are_the_same_on_any_threads(cli, series, blend):
    one, many = (picture(cli, series, "--blend", blend, "--threads", n, size=SIZE) for n in (1, 7))
    assert covered(one).mean() > 0.1
    assert np.array_equal(one, many)


@pytest.fixture(scope="module", params=["uniform", "blob", "clustered"])
def filled(request, module_cli):
    write_npy(module_cli.folder / "filled.npy", volume(request.param, 1_000_000))
    module_cli("build", "filled.npy", "-o", f"{request.param}.zarr", "--overwrite")
    return module_cli.folder / f"{request.param}.zarr"


@pytest.mark.parametrize("blend", ["opaque", "additive", "max"])
def test_a_filled_volume_looks_like_its_finest_level(cli, filled, blend):
    view = (filled, "--blend", blend)
    coarse = film(cli, *view)
    # `max` refines sooner, and may be at the finest level already.
    assert blend == "max" or coarse.each("drawn")[0] < 1_000_000
    auto, finest = coarse.frames[0], picture(cli, *view, "--level", "finest")
    assert psnr(auto, finest) >= 32
    assert (covered(finest) & ~covered(auto)).sum() <= 0.005 * covered(finest).sum()


def write_two_steps(path, first, second):
    time = np.repeat([0, 1], [len(first), len(second)])
    return write_npy(path, np.vstack([first, second]), time=time)


def test_the_framing_covers_a_wide_step_of_few_points(cli):
    write_two_steps(cli.folder / "a.npy", volume("uniform", 2000), volume("uniform", 500_000) / 20)
    wide, _ = film(cli, "a.npy", "--play", "time", "--point-size", 1, size=(320, 180)).frames
    assert covered(wide).sum() > 1500


def test_a_still_of_a_thin_step_is_not_black(cli):
    write_two_steps(
        cli.folder / "a.npy", volume("uniform", 200_000) / 20, volume("uniform", 150_000)
    )
    assert picture(cli, "a.npy", *ADDITIVE, "--slice", "time=1").max() > 50


def test_a_played_continuum_is_as_bright_as_one_cut_of_it(cli):
    write_npy(cli.folder / "a.npy", volume("uniform", 300_000), color=WHITE)
    view = ("a.npy", *ADDITIVE, "--axes", "x,y")
    middle = film(cli, *view, "--play", "z", "--frames", 3).frames[1]
    assert middle.mean() == pytest.approx(picture(cli, *view, "--slice", "z=50").mean(), rel=0.3)


def test_a_cut_of_whole_numbered_planes_shows_one(cli):
    points = np.floor(volume("uniform", 400_000) * (5, 5, 2))
    write_npy(cli.folder / "a.npy", points, color=color_of(points[:, 2].astype(int)))
    assert steps_in(picture(cli, "a.npy", *UNLIT, "--axes", "x,y", "--slice", "z=50")) == [50]


def test_max_leaves_no_holes_in_a_uniform_volume(cli):
    write_npy(cli.folder / "a.npy", volume("uniform", 2_000_000))
    auto, finest = (
        picture(cli, "a.npy", "--blend", "max", "--level", n) for n in ("auto", "finest")
    )
    assert (covered(finest) & ~covered(auto)).sum() <= 0.005 * covered(finest).sum()
