"""Luxar's footprints, blends, colours and cameras, against the formulas of its format."""

import math

import numpy as np
import pytest
from luxar_scenes import (
    CAMERA,
    FIXTURES,
    SIZE,
    each,
    gaussian,
    group,
    leaf,
    linear,
    offsets,
    point,
    point_weight,
    square,
    srgb,
    write_store,
)
from scenes import UNLIT, colors_in, covered, film, picture, read_picture, write_npy

COLOR = np.array([0.8, 0.4, 0.2])


@pytest.fixture
def draw(cli):
    def draw(node, *args, **options):
        store = write_store(cli.folder / "scene.luxar.zarr", node=node, **options)
        return picture(cli, store, *args, size=SIZE)

    return draw


def assert_shows(pixels, light, within=1.5):
    assert np.abs(pixels - srgb(light)).max() <= within


@pytest.mark.parametrize(("radius", "sharpness"), [(1, 0.5), (1, 0), (1, 1), (0.03, 0.5)])
def test_a_point_has_its_profile_and_keeps_its_light_when_tiny(draw, radius, sharpness):
    pixels = draw(point(color=COLOR, radius=radius, sharpnesses=each(sharpness)))
    assert_shows(pixels, point_weight(radius, sharpness)[..., None] * COLOR)


@pytest.mark.sanitized
@pytest.mark.parametrize("blend", ["additive", "max", "normal"])
def test_a_splat_is_projected_through_its_transform(draw, blend):
    factor = np.array([[0.3, 0, 0], [0.2, 0.25, 0], [-0.1, 0.05, 0.15]])
    turn = np.array([[0, -1, 0, 0], [1.2, 0, 0.3, 0], [0, 0, 2, 0], [0, 0, 0, 1]])
    splat = leaf(
        "gsplats",
        (0, 0, 0),
        colors=each(COLOR / 2),
        amplitudes=each(1.5),
        cholesky_factors=each(factor[np.tril_indices(3)]),
        transform=turn.T.ravel().tolist(),
        blending_mode=blend,
    )
    in_world = turn[:3, :3] @ factor @ factor.T @ turn[:3, :3].T
    bare = 100 * in_world[:2, :2]
    widened = bare + 0.3 * np.eye(2)
    away = np.stack(offsets(), -1)
    weight = 1.5 * gaussian(np.sqrt(((away @ np.linalg.inv(widened)) * away).sum(-1)))
    if blend == "additive":
        depth = math.sqrt(2 * math.pi) * math.erf(2.75 / 2**0.5) - 5.5 * math.exp(-(2.75**2) / 2)
        kept = np.linalg.det(bare) / np.linalg.det(widened)
        weight *= depth * np.sqrt(kept / np.linalg.inv(in_world)[2, 2])
    assert_shows(draw(splat), weight[..., None] * COLOR / 2)


@pytest.mark.sanitized
@pytest.mark.parametrize("blend", ["additive", "max", "normal"])
def test_a_line_is_one_capsule_through_its_joints(draw, blend):
    line = leaf(
        "lines",
        [(x, 0, 0) for x in (-3, -1, -0.9, 3)],
        segments=np.array([[2, 3], [0, 1], [1, 2]], np.uint8),
        widths=each(0.5, 4),
        colors=each(COLOR, 4),
        opacity=0.6,
        blending_mode=blend,
    )
    right, up = offsets()
    share = np.hypot(np.maximum(abs(right) - 30, 0), up) / (0.6590102 * 2 * 0.5 * 10)
    assert_shows(draw(line), 0.6 * np.maximum(1 - share**2, 0)[..., None] ** 2 * COLOR)


def test_a_mesh_is_lit_and_hides_what_its_blend_lets_it(draw):
    to_light = np.array([-0.35, 0.55, 0.75]) / np.linalg.norm([-0.35, 0.55, 0.75])
    halfway = (to_light + np.eye(3)[2]) / np.linalg.norm(to_light + np.eye(3)[2])
    lit = COLOR * (0.25 + 0.75 * (0.5 + 0.5 * to_light[2]) ** 1.5) + 0.12 * halfway[2] ** 24
    wall = square(20, z=1, colors=each(COLOR, 4))
    assert_shows(draw(group(wall, point(blending_mode="luminous"))), lit, within=2)
    through = lit + point_weight()[..., None] * [0, 0, 0.5]
    assert_shows(draw(group(wall, point(color=(0, 0, 0.5)))), through, within=2)
    from_behind = np.diag([-1, 1, -1, 1]).ravel().tolist()
    assert not draw(wall | {"double_sided": False, "transform": from_behind}).any()
    assert draw(wall | {"double_sided": False}).all()


@pytest.mark.parametrize("blend", ["additive", "max", "normal", "volumetric"])
def test_blends_lay_a_point_over_the_background(draw, blend):
    node = point(color=COLOR, blending_mode=blend, opacity=0.5, absorption=3)
    alpha, behind = 0.5 * point_weight()[..., None], linear([0x20, 0x60, 0x80])
    thickness = np.maximum(3 * alpha, 1e-9)
    clear = np.exp(-thickness)
    expected = {
        "additive": behind + COLOR * alpha,
        "max": np.maximum(behind, COLOR * alpha),
        "normal": COLOR * alpha + (1 - alpha) * behind,
        "volumetric": COLOR * alpha * (1 - clear) / thickness + clear * behind,
    }
    assert_shows(draw(node, config={"background_color": "#206080"}), expected[blend])


def test_appearance_is_composed_down_the_tree_and_graded(draw):
    node = group(point(color=COLOR, intensity=3, offset=0.1), intensity=2, gamma=2, opacity=0.5)
    config = {"tone_mapping": "Reinhard", "exposure": 1, "global_offset": 0.05, "global_gamma": 1.5}
    light = 0.5 * point_weight()[..., None] * (6 * COLOR + 0.1) ** 0.5
    light = (2 * light + 0.05) ** (1 / 1.5)
    assert_shows(draw(node, config=config), light / (1 + light))


def test_aces_maps_greys_by_its_published_fit(draw):
    v = 8 * point_weight() / 0.6
    fit = (v * (v + 0.0245786) - 0.000090537) / (v * (0.983729 * v + 0.432951) + 0.238081)
    assert_shows(draw(point(intensity=8), config={"tone_mapping": "ACES"}), fit[..., None])


def test_colormaps_take_their_window_from_the_data_the_gain_or_the_user(draw):
    node = point(scalars=each(3), has_scalars=True, colormap="magenta", scalar_data_range=[2, 6])
    magenta = point_weight()[..., None] * [1, 0, 1]
    assert_shows(draw(node), 0.25 * magenta)
    assert_shows(draw(node | {"intensity": 0.2}), 0.6 * magenta)
    assert_shows(draw(node, "--color-range", "0:4"), 0.75 * magenta)
    assert_shows(draw(node, "--colormap", "gray"), 0.25 * point_weight()[..., None])


@pytest.mark.sanitized
@pytest.mark.parametrize("dtype", ["f4", "u2"])
def test_plain_values_span_the_colormap_over_all_layers(cli, dtype):
    def dot(x, value):
        return leaf("points", (x, 0, 0), scalars=np.array([value], dtype))

    store = write_store(cli.folder / "s.luxar.zarr", a=dot(0, 30), b=dot(50, 20), c=dot(60, 60))
    pixels = picture(cli, store, "--color-by", "scalars", "--colormap", "gray", size=SIZE)
    assert_shows(pixels, 0.25 * point_weight(0.5)[..., None])


@pytest.mark.sanitized
def test_textures_have_their_first_row_at_the_bottom(cli):
    pixels = picture(cli, FIXTURES / "kinds.luxar.zarr.zip", size=(360, 270))
    for middle in (180, 283):  # raw, and PNG
        corners = ((205, middle - 20), (205, middle + 20), (165, middle - 20))
        assert [pixels[at].argmax() for at in corners] == [0, 1, 2]


def test_options_outrank_the_store(cli, draw):
    node = point(color=COLOR, blending_mode="max")
    config = {"background_color": "#206080"}
    options = ("--color", "#ff0000", "--blend", "additive", "--opacity", 0.5, "--exposure", 0.5)
    pixels = draw(node, *options, "--background", "#000000", config=config)
    assert_shows(pixels, 0.25 * point_weight()[..., None] * [1, 0, 0])
    assert draw(node, "--background", "#123456", config=config)[0, 0].tolist() == [0x12, 0x34, 0x56]
    assert covered(draw(node, "--point-size", 10)).any(0).sum() == 10
    cli("render", "scene.luxar.zarr", "--background", "none", "--size", "96x96", "-o", "clear.png")
    alpha = read_picture(cli.folder / "clear.png")[..., 3]
    assert (alpha[0, 0], alpha[48, 48] > 200) == (0, True)


def test_filters_and_clipping_go_by_the_coordinates_of_the_scene(cli, draw):
    shift = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -100, 0, 0, 1]
    row = [(x, 0, 0) for x in (98, 100, 102)]
    node = leaf("points", row, scalars=np.arange(3, dtype="f4"), transform=shift)
    for options in (("--where", "scalars=1"), ("--where", "x=-1:1"), ("--clip", "-1,-1,-1,1,1,1")):
        store = write_store(cli.folder / "row.luxar.zarr", row=node)
        pixels = picture(cli, store, *options, size=SIZE, path=[CAMERA])
        assert_shows(pixels, point_weight(0.5)[..., None])
    refusal = cli("render", store, "--where", "mass=1", "-o", "x.png", status=1).stderr
    assert '"mass"' in refusal
    assert "scalars" in refusal


@pytest.mark.parametrize(
    ("camera", "right", "up"),
    [({}, 0, 1), ({"view_axis": "xz"}, 0, 2), ({"view_axis": "yz"}, 1, 2)],
)
def test_without_a_position_the_near_face_takes_three_quarters(draw, camera, right, up):
    corner = np.zeros(3)
    corner[[right, up]] = 1, 0.5
    corner += np.cross(np.eye(3)[right], np.eye(3)[up])
    bounds = {"min": [-1] * 3, "max": [1] * 3}
    node = point(corner, radius=0.05)
    pixels = draw(node, config={"camera": camera}, position_bounds=bounds)[..., 0].astype(float)
    assert [np.average(side, weights=pixels) for side in offsets()] == pytest.approx([36, 18], 0.01)


def test_native_layers_are_drawn_beside_a_store(cli):
    store = write_store(cli.folder / "wall.luxar.zarr", wall=square(2, colors=each((0, 0, 1), 4)))
    cloud = write_npy(cli.folder / "dots.npy", [(0, 0, -1), (1, 1, 1)], color=(255, 0, 0))
    options = (store, cloud, *UNLIT, "--point-size", 5)
    assert [layer["name"] for layer in cli("info", store, cloud, "--json").json()["layers"]] == [
        "wall",
        "dots",
    ]
    pixels = picture(cli, *options, size=SIZE, path=[CAMERA])
    assert pixels[48, 48].tolist() == pytest.approx([0, 0, 255], abs=2)
    assert pixels[35, 60].tolist() == [255, 0, 0]
    assert len(colors_in(film(cli, *options).frames[0])) == 2


def test_a_flat_layer_lacks_the_third_axis_of_a_store_beside_it(cli):
    store = write_store(cli.folder / "dot.luxar.zarr", dot=point((0, 0, 2), color=(0, 0, 1)))
    cloud = write_npy(cli.folder / "flat.npy", [(-4, -4), (4, 4)], color=(255, 0, 0))
    pixels = picture(cli, cloud, store, "--axes", "x,y", *UNLIT, size=SIZE, path=[CAMERA])
    assert (pixels[48, 48].argmax(), pixels[8, 88].tolist()) == (2, [255, 0, 0])
