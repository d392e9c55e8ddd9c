"""Layers of every kind land where their transforms put them, and keep their look."""

from dataclasses import replace

import numpy as np
import pytest
import splat_files
from scenes import (
    RED,
    UNLIT,
    centre_of,
    covered,
    film,
    hills,
    mapped,
    picture,
    pose,
    psnr,
    write_npy,
)
from test_scene_files import write_scene

SIZE = (200, 150)
KINDS = ["surface", "balls", "glow", "splats", "glowing splats", "lines", "mesh"]


def write_layer(cli, kind, shift=0.0):
    """Something about 4 wide around the origin, moved by `shift`; returns its keys."""
    rng = np.random.default_rng(1)
    points = (hills(20_000) - (50, 50, 0)) / 25 + shift
    path = cli.folder / f"{kind}{shift:.0f}"
    if "splats" in kind:
        splats = splat_files.random_splats(300, degree=3)
        splats = replace(splats, position=splats.position + shift)
        path = splat_files.save(path.with_suffix(".ply"), splat_files.inria(splats, "f8"))
    elif kind == "lines":
        path = path.with_suffix(".swc")
        rows = [
            f"{i + 1} 3 {x} {y} {z} {0.02 + i / 500} {i or -1}\n"
            for i, (x, y, z) in enumerate(points[:30])
        ]
        path.write_text("".join(rows))
    elif kind == "mesh":
        path = path.with_suffix(".obj")
        faces = "".join(f"f {i} {i + 1} {i + 2}\n" for i in range(1, 30, 3))
        path.write_text("".join(f"v {x} {y} {z}\n" for x, y, z in points[:30]) + faces)
    elif kind == "balls":
        path = write_npy(path.with_suffix(".npy"), points[:80], radius=rng.uniform(0.05, 0.2, 80))
    else:
        path = write_npy(path.with_suffix(".npy"), points)
    return {"source": path.name, **({"blend": "additive"} if "glow" in kind else {})}


def turn(axis, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.roll([[1, 0, 0], [0, cos, -sin], [0, sin, cos]], (axis, axis), (0, 1))


def seen(cli, layer, linear=None, shift=0.0, distance=1, fov=40):
    """From one camera, after the same map as the layer's."""
    linear = np.eye(3) if linear is None else linear
    eye = linear @ (distance * np.array([2, -5, 5])) + shift
    camera = pose(eye, np.zeros(3) + shift, up=list(linear @ (0, 0, 1)), fov=fov)
    pixels = picture(cli, write_scene(cli, layer), path=[camera], size=SIZE)
    assert covered(pixels).mean() > 0.02
    return pixels


@pytest.mark.parametrize("kind", KINDS)
def test_turning_and_scaling_a_layer_and_the_camera_together_changes_nothing(cli, kind):
    layer = write_layer(cli, kind)
    if "glow" in kind:  # additive light is exposed from the default view, which does not turn
        layer["blend"] = "volumetric"
    transform = {"scale": 8, "rotate": [30, -70, 125], "pivot": [1, 2, 3], "translate": [5, 0, -9]}
    linear = 8 * turn(2, 125) @ turn(1, -70) @ turn(0, 30)
    shift = (1, 2, 3) - linear @ (1, 2, 3) + (5, 0, -9)
    still = seen(cli, layer)
    assert psnr(seen(cli, {**layer, "transform": transform}, linear, shift), still, 1) > 40
    matrix = {"matrix": np.column_stack([linear, shift]).tolist()}
    assert psnr(seen(cli, {**layer, "transform": matrix}, linear, shift), still, 1) > 40


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scale", [1e-3, 37])
def test_the_default_picture_of_a_scaled_layer_is_the_same(cli, kind, scale):
    layer = write_layer(cli, kind)
    scaled = write_scene(cli, {**layer, "transform": {"scale": scale}}, name="scaled.json")
    assert psnr(picture(cli, scaled), picture(cli, write_scene(cli, layer)), 1) > 40


def centroid(pixels):
    light = pixels.sum(axis=-1, dtype=float)
    return np.array([(light * at).sum() for at in np.indices(light.shape)]) / light.sum()


@pytest.mark.parametrize("kind", KINDS)
def test_ten_million_away_everything_lands_within_a_tenth_of_a_pixel(cli, kind):
    lens = {"distance": 4, "fov": 10}
    layer = write_layer(cli, kind)
    near = seen(cli, layer, **lens)
    for far in ({**layer, "transform": {"translate": [1e7] * 3}}, write_layer(cli, kind, 1e7)):
        pixels = seen(cli, far, shift=1e7, **lens)
        assert np.abs(centroid(pixels) - centroid(near)).max() < 0.1
        assert psnr(pixels, near, 1) > 35


@pytest.mark.parametrize("first", ["splats", "lines", "mesh"])
@pytest.mark.parametrize("kind", ["surface", "glow"])
def test_points_look_the_same_after_a_layer_of_another_kind(cli, first, kind):
    other = {**write_layer(cli, first), "transform": {"scale": 0.3}}
    points = write_layer(cli, kind)
    orders = [(other, points), (points, other)]
    a, b = (picture(cli, write_scene(cli, *order, up="z")) for order in orders)
    assert psnr(a, b, 1) > 45


def test_points_keep_their_size_beside_a_layer_of_another_scale(cli):
    write_npy(cli.folder / "a.npy", [(20, 20, 0), (20, 80, 0)], radius=5.0)
    write_npy(cli.folder / "b.npy", [(8, 2, 0), (8, 8, 0)], radius=0.5)
    scene = write_scene(cli, {"source": "a.npy"}, {"source": "b.npy", "transform": {"scale": 10}})
    (pixels,) = mapped(cli, scene, "--slice", "z=:")
    for half in (pixels[:, :100], pixels[:, 100:]):
        assert covered(half).sum() == pytest.approx(2 * np.pi * 10**2, rel=0.03)


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("keys", "place"),
    [
        ({"transform": {"translate": [30, 5, 900]}}, (40, 25)),
        ({"transform": {"rotate": [0, 0, 90], "pivot": [50, 50, 0]}}, (80, 10)),
        ({"transform": {"rotate": [90, 0, 0], "translate": [0, 90, 0]}}, (10, 60)),
        ({"transform": {"scale": [-2, 3, 1], "translate": [100, 0, 0]}}, (80, 60)),
    ],
)
def test_a_flat_view_shows_a_layer_where_arithmetic_puts_it(cli, keys, place):
    write_npy(cli.folder / "a.npy", [(10, 20, 30)], color=RED)
    (pixels,) = mapped(
        cli, write_scene(cli, {"source": "a.npy", **keys}), "--point-size", 6, *UNLIT
    )
    assert centre_of(pixels, RED) == pytest.approx((2 * place[0], 200 - 2 * place[1]), abs=0.1)


def test_a_turn_is_rigid_whatever_the_voxels(cli):
    write_npy(cli.folder / "a.npy", [(10, 0, 0)], color=RED)
    layer = {"source": "a.npy", "scale": [4, 1, 1], "transform": {"rotate": [0, 0, 90]}}
    view = {"path": [pose((0, 0, 50), (0, 0, 0), up=[0, 1, 0], fov=90)]}
    (pixels,) = mapped(cli, write_scene(cli, layer), "--point-size", 6, *UNLIT, **view)
    assert centre_of(pixels, RED) == pytest.approx((100, 100 - 2 * 40), abs=0.1)


def test_a_turn_into_an_axis_that_is_not_displayed_is_refused(cli):
    write_npy(cli.folder / "a.npy", hills(10), t=np.arange(10))
    scene = write_scene(cli, {"source": "a.npy", "transform": {"rotate": [45, 0, 0]}})
    assert "--axes" in cli("render", scene, "--axes", "x,y,t", "-o", "a.png", status=1).stderr


def test_splats_with_another_up_are_warned_of_until_they_are_turned(cli):
    splats = splat_files.random_splats(50)
    splat_files.save(cli.folder / "a.ply", splat_files.inria(splats))
    splat_files.save(cli.folder / "b.spz", splat_files.spz(splats, 2))
    assert 'give b "transform": {"rotate": [180, 0, 0]}' in film(cli, "a.ply", "b.spz").stderr
    turned = {"source": "b.spz", "transform": {"rotate": [180, 0, 0]}}
    assert "warning" not in film(cli, write_scene(cli, {"source": "a.ply"}, turned)).stderr


def test_info_lists_the_attributes_of_one_vertex(cli):
    sources = [write_layer(cli, kind)["source"] for kind in ("lines", "mesh")]
    lines, mesh = cli("info", *sources, "--json").json()["layers"]
    assert [name for name in lines["attributes"] if "radius" in name] == ["radius"]
    assert mesh["attributes"] == ["normal"]


def test_the_index_of_a_sog_scene_is_an_input(cli):
    splat_files.save(cli.folder / "s", splat_files.sog_files(splat_files.random_splats(50, 2)))
    for source in ("s/meta.json", write_scene(cli, {"source": "s/meta.json"})):
        (layer,) = cli("info", source, "--json").json()["layers"]
        assert (layer["count"], layer["harmonic_degree"]) == (50, 2)
