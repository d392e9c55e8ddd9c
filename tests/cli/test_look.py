"""Colours, filters, sizes, shading and layers."""

import numpy as np
import pytest
from scenes import (
    BLUE,
    GREEN,
    RED,
    UNLIT,
    above,
    colors_in,
    covered,
    film,
    hills,
    picture,
    plain,
    read_picture,
    span_of,
    write_las,
)

# The square from 0 to 100 fills the picture, one unit to a pixel.
MAP = {"path": [above(50, 50, 50)], "size": (100, 100)}
COUNT = 200_000
TAN = (200, 150, 40)


@pytest.fixture(scope="module")
def stripes(module_cli):
    """Classes 0 to 3 in stripes from west to east, and intensity that grows to the north."""
    points = plain(COUNT)
    stripe = (points[:, 0] // 25).astype(np.uint8)
    write_las(
        module_cli.folder / "stripes.las",
        points,
        color=np.array([RED, GREEN, BLUE, TAN])[stripe],
        classification=stripe,
        intensity=(points[:, 1] * 10).astype(np.uint16),
    )
    module_cli("build", "stripes.las", "-o", "stripes.zarr")
    return module_cli.folder / "stripes.zarr"


@pytest.mark.parametrize("bits", [8, 16])
def test_colour_is_shown_as_it_is_at_either_depth(cli, bits):
    write_las(cli.folder / "a.las", plain(1000), color=TAN, bits=bits)
    assert colors_in(picture(cli, "a.las", *UNLIT)) == {TAN}


def test_dark_points_of_a_16_bit_file_are_not_taken_for_8_bit_ones(cli):
    stored = np.tile((255, 255, 255), (COUNT, 1))
    stored[COUNT // 2 + 1] = (65535, 0, 0)
    write_las(cli.folder / "a.las", plain(COUNT), color=stored, bits=8)
    assert picture(cli, "a.las", *UNLIT, "--level", "finest", **MAP)[..., 1].max() <= 1


@pytest.mark.parametrize("color", [None, (0, 0, 0)])
def test_absent_or_black_colour_gives_way_to_height(cli, color):
    write_las(cli.folder / "a.las", hills(5000), color=color)
    pixels = picture(cli, "a.las", *UNLIT)
    assert len(colors_in(pixels)) > 50
    assert np.array_equal(pixels, picture(cli, "a.las", *UNLIT, "--color-by", "height"))


@pytest.mark.parametrize("level", [1, "finest"])
def test_merged_files_keep_their_own_colour_depths(cli, level):
    for seed, bits in enumerate((8, 16)):
        write_las(cli.folder / f"{bits}.las", plain(COUNT // 2, seed), color=TAN, bits=bits)
    cli("build", "8.las", "16.las", "-o", "s.zarr")
    assert colors_in(picture(cli, "s.zarr", *UNLIT, "--level", level)) == {TAN}


@pytest.mark.sanitized
def test_an_attribute_runs_through_the_colormap(cli, stripes):
    pixels = picture(cli, stripes, *UNLIT, "--color-by", "intensity", "--colormap", "gray", **MAP)
    assert np.abs(pixels.mean(axis=(1, 2)) - np.linspace(255, 0, 100)).max() < 8


def test_viridis_runs_between_its_published_ends(cli, stripes):
    pixels = picture(cli, stripes, *UNLIT, "--color-by", "x", "--colormap", "viridis", **MAP)
    assert np.median(pixels[:, 0], axis=0) == pytest.approx((0x44, 0x01, 0x54), abs=6)
    assert np.median(pixels[:, -1], axis=0) == pytest.approx((0xFD, 0xE7, 0x25), abs=6)


@pytest.mark.parametrize("level", [1, "finest"])
def test_classes_keep_one_colour_each_at_every_level(cli, stripes, level):
    pixels = picture(cli, stripes, *UNLIT, "--color-by", "classification", "--level", level, **MAP)
    assert len(colors_in(pixels)) == 4


def test_a_layer_that_is_all_but_flat_is_drawn_as_a_flat_one(cli):
    for name, height in ("flat.npy", 0), ("thin.npy", 1e-310):
        np.save(cli.folder / name, np.array([[0, 0, 0], [1, 2, height], [3, 1, 0]], float))
    flat, thin = (picture(cli, name, "--color", "#ffffff") for name in ("flat.npy", "thin.npy"))
    assert flat.any()
    assert np.array_equal(covered(flat), covered(thin))


def test_the_first_labels_of_a_text_differ_clearly(cli):
    rows = "".join(f"{x},{x % 3},0,{'abcdefgh'[x]}\n" for x in range(8))
    (cli.folder / "a.csv").write_text("x,y,z,kind\n" + rows)
    colors = np.array(list(colors_in(picture(cli, "a.csv", *UNLIT, "--color-by", "kind"))), int)
    assert len(colors) == 8
    assert np.sort(np.abs(colors - colors[:, None]).max(axis=-1))[:, 1].min() > 60


@pytest.mark.parametrize(
    ("args", "passes"),
    [
        (["--where", "classification=1,3"], lambda x, y: x // 25 % 2 == 1),
        (["--where", "classification=Unclassified,ground"], lambda x, y: abs(x - 50) < 25),
        (["--where", "intensity=200:599"], lambda x, y: (y >= 20) & (y < 60)),
        (["--where", "classification=0", "--where", "y=50:"], lambda x, y: (x < 25) & (y >= 50)),
        (["--clip", "10,20,-1,40,90,1"], lambda x, y: (abs(x - 25) < 15) & (abs(y - 55) < 35)),
    ],
)
def test_filters_keep_just_the_points_that_pass(cli, stripes, args, passes):
    finest = film(cli, stripes, *args, "--level", "finest", "--point-size", 1, **MAP)
    # The file rounds each coordinate, which moves a few points across an edge.
    assert finest.each("drawn")[0] == pytest.approx(passes(*plain(COUNT).T[:2]).sum(), abs=10)
    expected = passes(*np.meshgrid(np.arange(100) + 0.5, np.arange(99, -1, -1) + 0.5))
    assert (covered(finest.frames[0]) == expected).mean() > 0.995
    assert (covered(picture(cli, stripes, *args, **MAP)) == expected).mean() > 0.94


@pytest.mark.parametrize("args", [("--color-by", "heat"), ("--where", "heat=1")])
def test_an_unknown_attribute_is_refused_with_the_known_ones(cli, stripes, args):
    message = cli("render", stripes, *args, "-o", "a.png", status=1).stderr
    assert "heat" in message
    assert "intensity" in message


def test_the_background_is_a_colour_or_transparent(cli, stripes):
    black = picture(cli, stripes, *UNLIT)
    tinted = picture(cli, stripes, *UNLIT, "--background", "#123456")
    assert np.array_equal(tinted, np.where(covered(black)[..., None], black, (0x12, 0x34, 0x56)))
    cli("render", stripes, *UNLIT, "--size", "160x90", "--background", "none", "-o", "a.png")
    clear = read_picture(cli.folder / "a.png")
    assert np.array_equal(clear[..., 3], 255 * covered(black))
    assert np.array_equal(clear[..., :3], black)


@pytest.mark.parametrize("size", [1, 2, 3, 8, 25])
def test_a_point_is_as_wide_as_asked(cli, size):
    write_las(cli.folder / "a.las", [(50.3, 50.3, 0)], color=RED)
    shown = covered(picture(cli, "a.las", "--point-size", size, **MAP))
    assert shown.any(axis=0).sum() == shown.any(axis=1).sum() == size


def test_shading_darkens_the_foot_of_a_step(cli):
    points = plain(50_000)
    points[points[:, 0] > 50, 2] = 10
    write_las(cli.folder / "a.las", points, color=(200, 200, 200))
    assert colors_in(picture(cli, "a.las", *UNLIT, **MAP)) == {(200, 200, 200)}
    columns = picture(cli, "a.las", **MAP).mean(axis=(0, 2))
    assert 45 <= columns.argmin() <= 50
    assert columns.min() < 0.8 * columns[20]


@pytest.mark.sanitized
def test_sources_are_layers_of_one_scene(cli, stripes):
    roof = plain(5000) * 0.2 + (40, 40, 10)
    write_las(cli.folder / "roof.las", roof, color=(9, 9, 9), offset=(1000, -1000, 7), scale=0.01)
    layers = cli("info", stripes, "roof.las", "--json").json()["layers"]
    assert [(x["name"], x["count"]) for x in layers] == [("stripes", COUNT), ("roof", 5000)]
    for sources in [(stripes, "roof.las"), ("roof.las", stripes)]:
        pixels = picture(cli, *sources, *UNLIT, **MAP)
        assert colors_in(pixels[40:60, 40:60]) == {(9, 9, 9)}
        assert colors_in(pixels[:, :20]) == {RED}


def test_a_small_clip_fills_the_picture(cli):
    write_las(cli.folder / "a.las", hills(200_000))
    assert max(span_of(picture(cli, "a.las", "--clip", "50,50,-10,52,52,10"))) > 0.7


def test_flat_land_without_colour_is_shown_by_intensity(cli):
    points = plain(5000)
    write_las(cli.folder / "a.las", points, intensity=points[:, 0].astype(np.uint16))
    assert len(colors_in(picture(cli, "a.las", *UNLIT))) > 50
