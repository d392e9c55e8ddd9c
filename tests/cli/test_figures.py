"""Supersampling, and the scale bar, colour bar and time stamp."""

import numpy as np
import pytest
from scenes import (
    RED,
    UNLIT,
    above,
    colors_in,
    covered,
    film,
    hills,
    picture,
    pose,
    read_picture,
    write_las,
    write_npy,
    write_path,
)

SIZE = (600, 400)
STAMP = np.s_[:60, :300]
KEYS = np.s_[:, -200:]


@pytest.fixture
def dots(cli):
    """Two black points, which leave the picture to what is drawn over it."""
    (cli.folder / "dots.csv").write_text("x,y,z,red,green,blue\n0,0,0,0,0,0\n100,100,0,0,0,0\n")
    return "dots.csv", "--color", "black"


def bar_length(pixels):
    """In pixels, from the lowest row with anything in it."""
    row = np.nonzero(covered(pixels[:, :300]).any(axis=1))[0][-1]
    return pixels[row, :300, 0].sum() / 255


@pytest.mark.sanitized
@pytest.mark.parametrize(("factor", "background"), [(2, "#204060"), (3, "none"), (8, "none")])
def test_a_supersampled_picture_is_the_mean_of_a_larger_one(cli, factor, background):
    write_npy(cli.folder / "a.npy", hills(2000))
    write_path(cli.folder / "path.json", [above(50, 50, 40)])

    def render(times, *options):
        look = ("--background", background, "--opacity", 0.6, "--point-size", 3 * times)
        output = ("--size", f"{53 * times}x{37 * times}", "-o", "a.png", "--overwrite")
        cli("render", "a.npy", "--path", "path.json", *look, *output, *options)
        return read_picture(cli.folder / "a.png").astype(float)

    small = render(1, "--supersample", factor)
    squares = render(factor).reshape(37, factor, 53, factor, -1)
    expected = squares.mean(axis=(1, 3))
    if background == "none":
        alpha = squares[..., 3:]
        weighted = (squares[..., :3] * alpha).sum(axis=(1, 3))
        expected[..., :3] = weighted / np.maximum(alpha.sum(axis=(1, 3)), 1)
    assert np.abs(small - expected).max() < 0.501


def test_supersampling_keeps_sizes_in_pixels_and_the_levels(cli):
    write_npy(cli.folder / "one.npy", [(0, 0, 0)], color=RED)
    disc = picture(cli, "one.npy", "--point-size", 12, "--supersample", 4, *UNLIT)
    assert disc[..., 0].sum() / 255 == pytest.approx(np.pi * 6**2, rel=0.02)
    assert len(colors_in(disc)) > 1

    write_npy(cli.folder / "many.npy", hills(200_000))
    plain, one, three = (
        film(cli, "many.npy", "--supersample", factor, "--threads", threads)
        for factor, threads in ((1, 1), (3, 1), (3, 3))
    )
    assert plain.each("drawn") == one.each("drawn") < 200_000
    assert np.array_equal(one.frames, three.frames)


@pytest.mark.parametrize("source", ["a.npy", "a.obj"])
def test_supersampling_keeps_the_least_sizes(cli, source):
    write_npy(cli.folder / "a.npy", hills(30) / 2 - (25, 25, 0))
    (cli.folder / "a.obj").write_text("v 0 0 0\nv 9 4 0\nl 1 2\n")
    options = (source, "--color", "white", *UNLIT, "--supersample")
    plain, smooth = (picture(cli, *options, n, path=[above(0, 0, 30)]).sum() for n in (1, 4))
    assert smooth == pytest.approx(plain, rel=0.1)


@pytest.mark.parametrize(
    "options",
    [
        ("--supersample", 0),
        ("--supersample", 9),
        ("--supersample", 4, "--size", "4097x10"),
        ("--color", "none"),
        ("--color-range", "3:3"),
        ("--color-range", "3"),
        ("--color", "white", "--color-by", "z"),
        ("--scale-bar", "dots.csv"),
    ],
)
def test_wrong_usage_names_the_option(cli, dots, options):
    assert options[0] in cli("render", "dots.csv", *options, "-o", "a.png", status=2).stderr


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("options", "height", "pixels"),
    [
        ((), 47, 20 * 200 / 47),
        (("--axes", "x,y"), 47, 20 * 200 / 47),
        (("--supersample", 2), 0.9, 0.5 * 200 / 0.9),
        (("--scale", "3,3,3"), 47, 50 * 200 / (3 * 47)),
    ],
)
def test_the_scale_bar_is_a_round_length_at_the_target(cli, dots, options, height, pixels):
    view = {"path": [above(50, 50, height)], "size": SIZE}
    drawn = picture(cli, *dots, *options, "--scale-bar", "m", **view)
    assert bar_length(drawn) == pytest.approx(pixels, abs=0.02)


def test_the_scale_bar_takes_the_unit_of_the_data_or_converts_from_it(cli, dots):
    (cli.folder / "um.csv").write_text("x (um),y (um),z (um)\n0,0,0\n100,100,0\n")

    def bar(source, *unit, height=47):
        view = {"path": [above(50, 50, height)], "size": SIZE}
        return film(cli, source, "--color", "black", "--scale-bar", *unit, **view)

    assert np.array_equal(bar("um.csv").frames, bar("dots.csv", "µm").frames)
    assert np.array_equal(bar("um.csv", "nm").frames, bar("dots.csv", "nm", height=47e3).frames)
    assert "unit" in bar("dots.csv").stderr
    assert "unit" not in bar("um.csv").stderr


def test_the_scale_bar_holds_still_in_an_orbit_and_does_not_flicker_on_a_path(cli, dots):
    orbit = film(cli, *dots, "--scale-bar", "m", "--orbit", "--frames", 7, size=SIZE).frames
    assert covered(orbit[0]).any()
    assert (orbit == orbit[0]).all()
    # From 50 / 3 on, ten units fit in a fifth of the width.
    path = [pose((0, -distance, 0), (0, 0, 0), fov=90) for distance in (16.5, 16.8, 16.5, 16.8)]
    options = (*dots, "--scale-bar", "m", "--frames", 4)
    frames = film(cli, *options, path=path, size=SIZE).frames
    assert [round(bar_length(frame) / 10) for frame in frames] == [6] * 4
    assert np.array_equal(
        film(cli, *options, "--range", "3:4", path=path, size=SIZE).frames[0], frames[3]
    )


def keys_of(cli, *args):
    """The colour bars alone: the camera looks away from the data."""
    away = [pose((0, 0, 500), (0, 0, 600))]
    return picture(cli, *args, "--color-bar", path=away, size=SIZE)[KEYS]


def test_the_colour_bar_has_its_ticks_where_their_values_are(cli):
    write_npy(cli.folder / "a.npy", hills(100), size=np.arange(100.0))
    keys = keys_of(cli, "a.npy", "--color-by", "size", "--color-range=-10:90")
    in_color = np.ptp(keys, axis=-1) > 20
    rows, columns = np.nonzero(in_color)
    left, length = columns.min(), np.ptp(columns) + 1
    assert np.abs(keys[rows[0], left].astype(int) - (0x44, 0x01, 0x54)).max() < 3
    assert np.abs(keys[rows[0], columns.max()].astype(int) - (0xFD, 0xE7, 0x25)).max() < 3
    (ticks,) = np.nonzero(keys[rows.max() + 2, :, 0])
    assert ticks + 0.5 == pytest.approx(left + length * np.arange(10, 100, 20) / 100, abs=0.51)


def test_each_distinct_mapping_has_one_bar(cli):
    for name in "ab":
        write_npy(cli.folder / f"{name}.npy", hills(100), size=np.arange(100.0))
    write_npy(cli.folder / "c.npy", hills(100))

    def bars(*sources):
        rows = (np.ptp(keys_of(cli, *sources, "--color-by", "size"), axis=-1) > 20).any(axis=1)
        return np.count_nonzero(np.diff(rows.astype(int)) == 1)

    assert (bars("a.npy"), bars("a.npy", "b.npy"), bars("a.npy", "b.npy", "c.npy")) == (1, 1, 2)


def test_a_legend_lists_the_categories_that_are_shown(cli):
    write_las(cli.folder / "a.las", hills(3000), classification=np.resize([2, 5, 6], 3000))
    options = ("a.las", "--color-by", "classification", "--where", "classification=2,6")
    swatches = {color for color in colors_in(keys_of(cli, *options)) if np.ptp(color) > 0}
    assert swatches == colors_in(picture(cli, *options, *UNLIT))
    assert len(swatches) == 2


def test_a_legend_lists_a_type_that_only_the_tips_of_a_skeleton_have(cli):
    (cli.folder / "a.swc").write_text("1 2 0 0 0 1 -1\n2 2 9 0 0 1 1\n3 6 9 9 9 1 2\n")
    colors = colors_in(keys_of(cli, "a.swc", "--color-by", "type"))
    assert len({color for color in colors if np.ptp(color) > 0}) == 2


def test_the_time_stamp_tells_each_step_as_its_still_does(cli):
    rows = "".join(f"{i},0,0,{0.5 * i}\n" for i in range(3))
    (cli.folder / "a.csv").write_text("x,y,z,time (min)\n" + rows)
    options = ("a.csv", "--color", "black", "--time-stamp")
    frames = film(cli, *options, "--play", "time", size=SIZE).frames
    assert len({frame[STAMP].tobytes() for frame in frames}) == 3
    assert np.array_equal(picture(cli, *options, "--slice", "time=0.55", size=SIZE), frames[1])
    (cli.folder / "a.csv").write_text("x,y,z,time\n" + rows)
    without_unit = picture(cli, *options, "--slice", "time=0.5", size=SIZE)
    end = np.nonzero(covered(without_unit))[1].max() + 1
    assert np.array_equal(frames[1][:, :end], without_unit[:, :end])
    assert covered(frames[1][:, end:]).any()


@pytest.mark.sanitized
@pytest.mark.parametrize("size", [(1, 1), (40, 300), (300, 25), SIZE])
def test_any_text_is_drawn_at_any_size(cli, size):
    label = "{0} %s \\n 細胞 µ" + "w" * 200
    (cli.folder / "a.csv").write_text(f"x,y,z,dye\n0,0,0,{label}\n1,1,1,b\n", encoding="utf-8")
    figure = ("--time-stamp", "--color-bar", "--scale-bar", "{}\udcff\t" + "\u0301" * 5000)
    options = ("--dim", "dye", "--slice", "dye=:", "--color-by", "dye")
    assert picture(cli, "a.csv", *options, *figure, size=size).shape == (size[1], size[0], 3)


@pytest.mark.parametrize(("background", "dark"), [("#101030", 0), ("white", 1), ("none", 1)])
def test_the_ink_stands_out_from_the_background(cli, dots, background, dark):
    write_path(cli.folder / "path.json", [above(50, 50, 10)])
    output = ("--path", "path.json", "--size", "600x400", "-o", "a.png")
    cli("render", *dots, "--background", background, "--scale-bar", "m", *output)
    pixels = read_picture(cli.folder / "a.png")
    on_bar, beside = pixels[-14, 20], pixels[-10, 20]
    assert (on_bar[:3].max() < 40) if dark else (on_bar.min() == 255)
    assert abs(int(on_bar[0]) - int(beside[0])) > 200
    if background == "none":
        assert on_bar[3] == 255
        assert not pixels[:300, :, 3].any()


def test_a_figure_with_nothing_to_tell_says_so(cli):
    write_npy(cli.folder / "a.npy", hills(10), color=RED)
    warnings = film(cli, "a.npy", "--color-bar", "--time-stamp").stderr
    assert "no colour bar" in warnings
    assert "no time stamp" in warnings
