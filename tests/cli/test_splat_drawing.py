"""Splats are drawn by their formulas, in one order, in every blend mode."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import UNLIT, above, picture, pose, psnr, read_picture, write_npy, write_path
from splat_files import random_splats, spz
from splat_scenes import by_the_formula, carpet, footprints, splats, write

SIZE = (250, 141)  # two tiles each way
ASIDE = pose((2, -3, 4), (0.5, 0.5, 0.5), up=[0, 0, 1], fov=40)
DOWN = above(0, 0, 4)
MIDDLE = (70, 125)


def draw(cli, *args, camera=DOWN):
    return picture(cli, *args, path=[camera], size=SIZE).astype(float)


@pytest.mark.sanitized
@pytest.mark.parametrize("deviation", [0.001, (0.4, 0.1, 0.02), (30, 0.01, 0.01), 50])
def test_a_single_splat_matches_its_formula(cli, deviation):
    one = splats((0.4, 0.7, 0.3), deviation, (0.9, 0.5, 0.2), rotation=(0.8, 0.1, -0.5, 0.3))
    expected, _ = by_the_formula(one, ASIDE, SIZE)
    assert expected.max() > 70
    assert np.abs(draw(cli, write(cli.folder / "a.ply", one), camera=ASIDE) - expected).max() < 1.6


@pytest.mark.sanitized
@pytest.mark.parametrize("degree", [0, 1, 2, 3])
@pytest.mark.parametrize("eye", [(2, -3, 4), (0.2, 0.3, 0.9)], ids=["outside", "inside"])
def test_a_crowd_matches_the_formula_with_its_harmonics(cli, degree, eye):
    crowd, camera = random_splats(150, degree), {**ASIDE, "position": eye}
    drawn = draw(cli, write(cli.folder / "a.ply", crowd), camera=camera)
    assert psnr(drawn, by_the_formula(crowd, camera, SIZE)[0], box=1) > 50


def test_no_background_gives_straight_alpha(cli):
    crowd = random_splats(150)
    view = ("--path", write_path(cli.folder / "p.json", [ASIDE]), "--size", "250x141")
    cli("render", write(cli.folder / "a.ply", crowd), *view, "--background", "none", "-o", "a.png")
    drawn = read_picture(cli.folder / "a.png").astype(float)
    color, alpha = by_the_formula(crowd, ASIDE, SIZE)
    assert np.abs(drawn[..., 3] - alpha).max() < 3
    assert np.abs(drawn[..., :3] * drawn[..., 3:] / 255 - color).max() < 3


@pytest.mark.parametrize("antialiased", [False, True])
def test_small_splats_dim_only_if_the_file_asks(cli, antialiased):
    one = splats((0, 1 / 32, 0), np.exp(-4), 0.5, opacity=1)  # exact in SPZ's steps
    (cli.folder / "a.spz").write_bytes(spz(one, 2, antialiased))
    expected, _ = by_the_formula(one, DOWN, SIZE, antialiased)
    assert np.abs(draw(cli, "a.spz") - expected).max() < 2


def test_layers_are_drawn_in_one_order(cli):
    crowd = random_splats(150)
    halves = [write(cli.folder / f"{i}.ply", crowd[i::2]) for i in (0, 1)]
    assert psnr(draw(cli, *halves, camera=ASIDE), by_the_formula(crowd, ASIDE, SIZE)[0], 1) > 50


@pytest.mark.parametrize("level", [False, True], ids=["at many depths", "at one depth"])
def test_a_pile_too_large_to_sort_at_once_loses_nothing_and_keeps_its_order(cli, level):
    """200,000 splats on one tile, each block of which spans most of their depth."""
    rng = np.random.default_rng(3)
    position = rng.uniform(-1, 1, (200_000, 3)) * (1.5, 1.5, 0 if level else 1e-4) - (1, -0.3, 0)
    front = position[:, 2:] >= 0
    scene = splats(position, 0.001, np.where(front, (1, 0, 0), (0, 0, 1)), opacity=0.02)
    drawn = draw(cli, write(cli.folder / "a.ply", scene), "--level", "finest")
    red, _, blue = drawn[50:80, 90:125].mean(axis=(0, 1)) / 255
    # Each splat hides 2 pi 0.3 (0.02 - 1/255) square pixels.
    depth = 200_000 / (3 * 141 / 8) ** 2 * 2 * np.pi * 0.3 * (0.02 - 1 / 255)
    clear = np.exp(-depth * front.mean())
    assert red == pytest.approx(1 - clear, abs=0.02)
    assert blue == pytest.approx(0 if level else clear * (1 - clear), abs=0.02)


def wall(path, height, color):
    grid = np.mgrid[-2:2:0.02, -2:2:0.02].reshape(2, -1).T
    return write_npy(path, np.column_stack([grid, np.full(len(grid), height)]), color=color)


@pytest.mark.sanitized
def test_opaque_points_hide_the_splats_behind_them_and_show_through_those_in_front(cli):
    pair = splats([(0, 0, 1), (0, 0, -1)], 1, [(1, 0, 0), (0, 1, 0)], opacity=0.5)
    sources = write(cli.folder / "a.ply", pair), wall(cli.folder / "w.npy", 0, (0, 0, 200))
    drawn = draw(cli, *sources, *UNLIT)
    assert drawn[MIDDLE] == pytest.approx((127.5, 0, 100), abs=1.5)
    assert drawn[70, 125 + 40, 1] > 0  # beside the wall


PAIR = splats([(0, 0, 1), (0.5, 0, -1)], 0.5, [(0.9, 0.2, 0), (0.1, 0.6, 0.8)], (0.6, 0.9))


def alphas(summed):
    """Nearest first. Summed light is kept as a footprint is widened, whatever the ray."""
    for i, gaussian, ratio in footprints(PAIR, DOWN, SIZE):
        yield PAIR.color[i], (PAIR.opacity[i] * gaussian * (ratio if summed else 1))[..., None]


@pytest.mark.sanitized
@pytest.mark.parametrize("absorption", [0, 0.1, 1, 4])
def test_volumetric_splats_glow_and_absorb(cli, absorption):
    expected = 0
    for color, a in reversed(list(alphas(summed=True))):
        q = absorption * a + 1e-12
        expected = color * a * -np.expm1(-q) / q + np.exp(-q) * expected
    options = ("--blend", "volumetric", "--absorption", absorption)
    drawn = draw(cli, write(cli.folder / "a.ply", PAIR), *options)
    assert np.abs(drawn - 255 * np.minimum(expected, 1)).max() < 2


@pytest.mark.sanitized
def test_the_brightest_splat_wins_under_max_and_the_nearest_under_opaque(cli):
    source = write(cli.folder / "a.ply", PAIR)
    near, far = (255 * color * a for color, a in alphas(summed=False))
    assert np.abs(draw(cli, source, "--blend", "max") - np.maximum(near, far)).max() < 1.6
    opaque = draw(cli, source, "--blend", "opaque")
    assert np.abs(opaque - near)[66:75, 121:129].max() < 1.6
    assert np.abs(opaque - far)[70, 136].max() < 1.6  # through the faint rim of the nearer


@pytest.mark.sanitized
@pytest.mark.parametrize("blend", ["additive", "luminous"])
def test_summed_splats_add_their_light(cli, blend):
    drawn = draw(cli, write(cli.folder / "a.ply", PAIR), "--blend", blend, "--exposure", 0.5)
    light = 4 * ((1 - drawn / 255) ** -0.25 - 1)  # undoes the tone curve
    expected = sum(color * a for color, a in alphas(summed=True))
    assert np.abs(light * expected.sum() / light.sum() - expected).max() < 0.02


def test_opacity_scales_every_splat(cli):
    faded = by_the_formula(replace(PAIR, opacity=0.4 * PAIR.opacity), DOWN, SIZE)[0]
    assert np.abs(draw(cli, write(cli.folder / "a.ply", PAIR), "--opacity", 0.4) - faded).max() < 2


@pytest.mark.sanitized
@pytest.mark.parametrize(("blend", "hidden"), [("normal", 0.5), ("volumetric", 1 - np.exp(-0.5))])
def test_soft_points_veil_those_behind_whatever_their_order(cli, blend, hidden):
    for order in (slice(None), slice(None, None, -1)):
        points, colors = np.array([(0, 0, 1), (0, 0, -1)]), np.array([(255, 0, 0), (0, 255, 0)])
        source = write_npy(cli.folder / "a.npy", points[order], color=colors[order], radius=1.0)
        drawn = draw(cli, source, "--blend", blend, "--opacity", 0.5)
        assert drawn[MIDDLE] / 255 == pytest.approx((hidden, hidden * (1 - hidden), 0), abs=0.01)


@pytest.mark.sanitized
def test_the_picture_does_not_depend_on_threads(cli):
    source = write(cli.folder / "a.ply", carpet(40_000))
    one, three = (draw(cli, source, "--threads", n, camera=ASIDE) for n in (1, 3))
    assert one.any()
    assert (one == three).all()


def test_clip_colormaps_and_flat_views_apply_to_splats(cli):
    source = write(cli.folder / "a.ply", PAIR)
    upper = by_the_formula(PAIR[:1], DOWN, SIZE)[0]
    assert np.abs(draw(cli, source, "--clip=-1,-1,0,1,1,2") - upper).max() < 1.6
    gray = by_the_formula(replace(PAIR, color=np.array([[1] * 3, [0] * 3])), DOWN, SIZE)[0]
    assert np.abs(draw(cli, source, "--color-by", "z", "--colormap", "gray") - gray).max() < 1.6
    lower = draw(cli, source, "--axes", "x,y", "--slice", "z=-2:0")
    assert lower[70, 133] == pytest.approx(255 * 0.9 * PAIR.color[1], abs=2)
