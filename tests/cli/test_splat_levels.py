"""Coarse splats stand in for the finest: in moments, coverage, light and time."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import MIB, above, color_of, covered, film, picture, pose, psnr, span_of
from splat_files import inria
from splat_scenes import by_the_formula, carpet, splats, write

import zarr

FINEST = ("--level", "finest")


@pytest.fixture(scope="module")
def store(module_cli):
    module_cli("build", write(module_cli.folder / "a.ply", carpet(400_000)), "-o", "a.zarr")
    return module_cli.folder / "a.zarr"


def test_the_root_keeps_the_opacity_and_the_spread_of_all_splats(cli, store):
    cli("validate", store)
    scene, layer = carpet(400_000), zarr.open(store, mode="r")["0"]
    slot, count = int(layer["nodes/slot"][0]), int(layer["nodes/count"][0])
    position = layer["fields/position"][slot, :, :count].T
    crowd = layer["weight"][slot, 1, :count]
    assert count < len(scene) / 10
    assert crowd.sum() == pytest.approx((scene.opacity - 1 / 255).sum(), rel=0.002)
    assert np.average(position**2, 0, crowd)[:2] == pytest.approx(1 / 3, rel=0.01)


@pytest.mark.parametrize("camera", [above(0, 0, 2), pose((0, -3, 1), (0, 0, 0), up=[0, 0, 1])])
def test_a_distant_scene_looks_as_it_does_at_the_finest_level(cli, store, camera):
    auto, finest = (film(cli, store, *level, path=[camera]) for level in ((), FINEST))
    assert auto.each("drawn")[0] < finest.each("drawn")[0] / 2
    assert psnr(auto.frames[0], finest.frames[0]) > 38
    assert auto.frames.mean() == pytest.approx(finest.frames.mean(), rel=0.02)
    assert covered(auto.frames[0])[finest.frames[0].min(axis=-1) > 40].all()


def test_a_thin_haze_keeps_its_brightness(cli):
    source = write(cli.folder / "a.ply", carpet(100_000, opacity=0.03))
    coarse, finest = (picture(cli, source, "--level", n, path=[above(0, 0, 1.2)]) for n in (1, 9))
    assert 30 < finest[20:70, 50:110].mean() < 110
    assert coarse.mean() == pytest.approx(finest.mean(), rel=0.04)


@pytest.mark.parametrize("blend", [("additive", "--exposure", 0.3), ("volumetric",)])
def test_summed_light_is_the_same_at_every_level(cli, store, blend):
    view = {"path": [above(0, 0, 1.2)]}
    coarse, finest = (picture(cli, store, "--blend", *blend, "--level", n, **view) for n in (1, 9))
    assert coarse.mean(axis=(0, 1)) == pytest.approx(finest.mean(axis=(0, 1)), rel=0.02)


def test_a_zoom_through_the_levels_neither_pops_nor_dims(cli, store):
    zoom = {"path": [above(0, 0, 3 / 2**i) for i in range(4)], "size": (240, 136)}
    auto, finest = (film(cli, store, "--frames", 60, *level, **zoom) for level in ((), FINEST))
    assert len(set(auto.each("drawn"))) > 3

    def changes(movie):
        return np.abs(np.diff(movie.frames.astype(int), axis=0)).mean(axis=(1, 2, 3))

    assert (changes(auto) <= 1.5 * changes(finest) + 0.25).all()
    assert auto.frames.mean((1, 2, 3)) == pytest.approx(finest.frames.mean((1, 2, 3)), rel=0.02)


def test_a_tight_budget_holds_and_leaves_no_hole(cli, store):
    view = {"path": [above(0, 0, 0.5)], "size": (640, 640)}
    tight = film(cli, store, "--budget", "4MiB", **view)
    assert tight.report["peak_bytes"] <= 4 * MIB
    assert tight.each("state")[0] == "budget-limited"
    assert (tight.frames[0].sum(-1) < 0.5 * picture(cli, store, **view).sum(-1)).mean() < 0.005


def test_a_huge_splat_shows_from_outside_the_picture_at_every_level(cli):
    huge, camera = splats((9, 0, 0), 4, (1, 0, 0)), above(5, 0, 1)
    source = write(cli.folder / "a.ply", carpet(80_000) + huge)
    for level in (1, "finest"):
        drawn = picture(cli, source, "--level", level, path=[camera])
        assert np.abs(drawn - by_the_formula(huge, camera, (160, 90))[0]).max() < 2


def test_far_floaters_stay_visible_but_do_not_spoil_the_framing(cli):
    rng = np.random.default_rng(1)
    floaters = splats(rng.normal(0, 300, (4000, 3)), 0.5, (0, 0, 0)) + splats((0, 0, 900), 5, 1)
    source = write(cli.folder / "a.ply", carpet(20_000) + floaters)
    assert max(span_of(picture(cli, source, "--up", "z") > 60)) > 0.7
    assert picture(cli, source, path=[above(0, 0, 920)])[45, 80].min() > 150


@pytest.mark.sanitized
def test_each_frame_of_a_sequence_shows_its_own_step(cli):
    (cli.folder / "steps").mkdir()
    for step in range(11):
        scene = replace(
            carpet(2000, step, opacity=1), color=np.tile(color_of(step) / 255, (2000, 1))
        )
        write(cli.folder / "steps" / f"step{step}.ply", scene)
    movie = film(cli, "steps", "--sequence", "time", "--play", "time", "--up", "z")
    middles = movie.frames[:, 35:55, 70:90].max(axis=(1, 2))
    assert np.abs(middles - color_of(range(11))).max() <= 2


def test_map_coordinates_do_not_move_the_picture(cli):
    drawn = []
    for shift in (0, 1e7):
        scene = carpet(300)
        (cli.folder / "a.ply").write_bytes(
            inria(replace(scene, position=scene.position + shift), "f8")
        )
        camera = pose(np.add((3, -9, 8), shift), np.full(3, shift), up=[0, 0, 1], fov=10)
        drawn.append(picture(cli, "a.ply", path=[camera]))
    assert drawn[0].any()
    assert psnr(*drawn, box=1) > 55


def test_the_default_camera_shows_the_whole_of_a_lone_splat(cli):
    drawn = picture(cli, write(cli.folder / "a.ply", splats((5, 5, 5), 40, 1)))
    assert 0.3 < span_of(drawn > 10)[1] < 1
