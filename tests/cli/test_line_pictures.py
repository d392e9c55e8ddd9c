"""What lines and tracks look like, at the finest level and at coarser ones."""

import numpy as np
import pytest
from line_files import write_ply, write_polylines
from scenes import (
    BLUE,
    GREEN,
    RED,
    UNLIT,
    above,
    covered,
    film,
    mapped,
    picture,
    plain,
    pose,
    psnr,
    write_npy,
)

BLENDS = ("opaque", "normal", "additive", "luminous", "max", "volumetric")


def straight(start, end, segments=1):
    return np.linspace(start, end, segments + 1)


def flat(cli, *args):
    """(x, y) is at pixel (2x, 200 - 2y)."""
    (frame,) = mapped(cli, *args)
    return frame.astype(int)


def light_in(pixels):
    """Undoes the tone map of the summing modes."""
    return (4 / (1 - np.minimum(pixels, 254) / 255) ** 0.25 - 4).sum()


def lit_range(pixels):
    """The least and greatest x that something is drawn at."""
    columns = np.nonzero(covered(pixels).any(axis=0))[0]
    return (columns.min() + 0.5) / 2, (columns.max() + 0.5) / 2


@pytest.mark.parametrize("width", [0.5, 1, 2.5, 9])
def test_a_line_covers_its_width_times_its_length(cli, width):
    write_polylines(cli.folder / "a.ply", [straight((10, 20, 0), (90, 80, 0))])
    pixels = flat(cli, "a.ply", "--line-width", width)[..., 0]
    assert pixels.sum() / 255 == pytest.approx(200 * width + np.pi * width**2 / 4, rel=0.02)
    assert len(np.unique(pixels)) > 4


@pytest.mark.sanitized
@pytest.mark.parametrize("blend", BLENDS)
def test_joints_are_neither_lit_twice_nor_left_open(cli, blend):
    ends = (10, 20, 0), (90, 71, 0)
    write_polylines(cli.folder / "one.ply", [straight(*ends)])
    edges = [(i, i + 1)[:: 1 if i % 3 else -1] for i in range(300)]
    write_ply(cli.folder / "many.ply", straight(*ends, 300), edges)
    look = ("--blend", blend, "--line-width", 5, "--opacity", 1 if blend == "opaque" else 0.5)
    one, many = (flat(cli, name, *look) for name in ("one.ply", "many.ply"))
    assert one.max() > 60
    assert np.abs(one - many).max() <= 3


@pytest.mark.sanitized
def test_a_curve_of_segments_far_below_a_pixel_keeps_its_shape_gaps_and_colours(cli):
    turn = np.linspace(0, 2 * np.pi, 4001)
    circle = np.column_stack([50 + 30 * np.cos(turn), 50 + 30 * np.sin(turn), 0 * turn])
    dashes = [circle[start : start + 161] for start in range(0, 4000, 200)]
    write_polylines(cli.folder / "a.ply", dashes, color=([RED] * 80 + [BLUE] * 81) * 20)
    pixels = flat(cli, "a.ply", "--line-width", 2, "--level", "finest")
    rows, columns = np.indices(pixels.shape[:2]) + 0.5
    off_circle = np.abs(np.hypot(columns - 100, rows - 100) - 60)
    step = np.arctan2(100 - rows, columns - 100) / (2 * np.pi) * 4000 % 200
    lit = 255 * np.clip(1.5 - off_circle, 0, 1)[..., None]
    for first, last, color in (20, 60, (1, 0, 0)), (100, 140, (0, 0, 1)), (178, 182, (0, 0, 0)):
        assert np.abs(pixels - lit * color)[(first < step) & (step < last)].max() < 16


def test_a_sharp_bend_is_round_and_no_brighter(cli):
    write_polylines(cli.folder / "a.ply", [[(20, 20, 0), (50, 60, 0), (80, 20, 0)]])
    pixels = flat(cli, "a.ply", "--line-width", 20, "--opacity", 0.5)[..., 0]
    rows, columns = np.indices(pixels.shape) + 0.5
    from_bend = np.hypot(columns - 100, rows - 80)
    assert np.abs(pixels[from_bend < 9] - 127.5).max() < 2
    assert not pixels[(from_bend > 11) & (rows < 72)].any()


def test_width_and_colour_follow_the_vertices_and_nothing_is_thinner_than_a_pixel(cli):
    lines = [straight((20, 60, 0), (80, 60, 0)), straight((20, 20, 0), (80, 20, 0))]
    colors = [RED, BLUE, GREEN, GREEN]
    write_polylines(cli.folder / "a.ply", lines, color=colors, radius=[1, 4, 1e-6, 0])
    pixels = flat(cli, "a.ply", *UNLIT)
    for column in (60, 100, 140):
        share = (column + 0.5 - 40) / 120
        assert pixels[:120, column].sum() / 255 == pytest.approx(4 + 12 * share, abs=0.15)
        assert pixels[80, column] == pytest.approx((255 * (1 - share), 0, 255 * share), abs=2)
        assert pixels[120:, column].sum() / 255 == pytest.approx(1, abs=0.02)
    tube = flat(cli, "a.ply")[:, 150].sum(axis=-1)
    assert tube[80] > 1.3 * tube[86] > 0


@pytest.mark.parametrize("rise", [-5, 5])
def test_the_colour_of_a_wide_line_changes_evenly(cli, rise):
    line = straight((20, 50, -rise), (80, 50, rise))
    write_polylines(cli.folder / "a.ply", [line], color=[RED, BLUE])
    pixels = flat(cli, "a.ply", "--line-width", 30)
    share = np.clip((np.arange(30, 170) + 0.5 - 40) / 120, 0, 1)
    assert pixels[100, 30:170, 2] == pytest.approx(255 * share, abs=3)


def test_long_lines_cross_in_the_order_of_their_depth_there(cli):
    # Red is the farther on average, but the nearer where they cross.
    lines = [straight((0, 50, 10), (100, 50, -90)), straight((5, 0, 0), (5, 100, 0))]
    write_polylines(cli.folder / "a.ply", lines, color=[RED, RED, GREEN, GREEN])
    assert tuple(flat(cli, "a.ply", "--line-width", 4)[100, 10]) == RED


def test_opaque_points_hide_the_part_of_a_line_that_is_behind_them(cli):
    write_npy(cli.folder / "ground.npy", plain(60_000), color=BLUE)
    write_polylines(cli.folder / "a.ply", [straight((10, 50, -40), (90, 50, 40))], color=RED)
    pixels = flat(cli, "ground.npy", "a.ply", *UNLIT, "--line-width", 2)
    assert lit_range(pixels[..., :1]) == pytest.approx((50, 90), abs=1.5)


@pytest.mark.sanitized
def test_a_line_that_passes_the_camera_is_cut_at_the_near_plane(cli):
    write_polylines(cli.folder / "a.ply", [straight((0, -1000, 0), (0, 1, 0))])
    view = {"path": [pose((0, 0, 0.5), (0, 1, 0.5), fov=90)], "size": (100, 100)}
    pixels = picture(cli, "a.ply", "--line-width", 2, **view)[..., 0]
    assert (pixels[76:, 49:51] > 250).all()
    assert pixels.sum() / 255 == pytest.approx(2 * 25 + np.pi / 2, abs=1)


@pytest.mark.parametrize(
    "cut",
    [
        ("--clip", "30,0,-99,60,100,99"),
        ("--where", "heat=3:6"),
        ("--slice", "z=-20:10"),
        ("--dim", "heat", "--slice", "heat=3:6"),
    ],
)
def test_a_segment_is_cut_where_it_leaves_what_is_shown(cli, cut):
    line = straight((0, 50, -50), (100, 50, 50))
    write_polylines(cli.folder / "a.ply", [line], color=[RED, BLUE], heat=[0.0, 10.0])
    pixels = flat(cli, "a.ply", *cut, "--line-width", 2)
    assert lit_range(pixels) == pytest.approx((30, 60), abs=0.6)
    assert pixels[100, 61] == pytest.approx((0.7 * 255, 0, 0.3 * 255), abs=4)


def test_where_takes_the_segments_of_a_neuron_by_their_child(cli):
    nodes = ["1 1 50 50 0 0 -1", "2 2 20 50 0 0 1", "3 3 70 50 0 0 1", "4 3 80 50 0 0 3"]
    (cli.folder / "a.swc").write_text("\n".join(nodes))
    assert lit_range(flat(cli, "a.swc", "--where", "type=3")) == pytest.approx((50, 80), abs=0.6)


def test_lines_at_map_coordinates_land_where_they_do_at_the_origin(cli):
    lines = np.random.default_rng(0).random((5, 4, 3))
    pictures = []
    for shift in (0, 1e7):
        write_polylines(cli.folder / f"{shift}.ply", lines + shift)
        view = [pose(np.array([0.5, -7, 2]) + shift, np.full(3, 0.5 + shift), fov=10)]
        pictures.append(picture(cli, f"{shift}.ply", path=view, size=(300, 300)).astype(int))
    assert covered(pictures[0]).sum() > 1000
    assert np.abs(pictures[0] - pictures[1]).max() < 0.1 * 255


def test_the_default_view_has_both_ends_of_a_segment(cli):
    write_polylines(cli.folder / "a.ply", [straight((0, 0, 0), (9, 4, 3))])
    shown = covered(picture(cli, "a.ply"))
    assert shown.sum() > 60
    assert shown.sum() == shown[1:-1, 1:-1].sum()


class TestTracks:
    """Cell 0 is at x = time and y = 70, and cell 1 at y = 30, at every tenth time up to 90."""

    @pytest.fixture(autouse=True)
    def _table(self, cli):
        times, cells = (a.ravel() for a in np.meshgrid(np.arange(90, 0, -10), [0, 1]))
        points = np.column_stack([times, 70 - 40 * cells, 0 * cells])
        write_npy(cli.folder / "a.npy", points, time=times, cell=cells)
        cli("build", "a.npy", "--tracks", "cell", "-o", "tracks.zarr")

    @pytest.mark.sanitized
    def test_they_are_whole_by_default_and_each_has_its_own_colour(self, cli):
        pixels = flat(cli, "tracks.zarr", "--line-width", 2)
        assert lit_range(pixels) == pytest.approx((10, 90), abs=0.6)
        assert len(np.unique(pixels[60, 22:178], axis=0)) == 1
        assert np.abs(pixels[60, 100] - pixels[140, 100]).max() > 30

    def test_a_range_of_time_cuts_them_between_steps(self, cli):
        pixels = flat(cli, "tracks.zarr", "--slice", "time=25:62")
        assert lit_range(pixels) == pytest.approx((25, 62), abs=0.6)

    @pytest.mark.sanitized
    def test_a_trail_ends_at_each_step_and_fades_towards_its_tail(self, cli):
        frames = mapped(cli, "tracks.zarr", "--play", "time", "--trail", 25, "--line-width", 2)
        assert len(frames) == 9
        for time, frame in zip(range(10, 100, 10), frames, strict=True):
            assert lit_range(frame) == pytest.approx((max(time - 25, 10), time), abs=0.6)
        left = frames[5][60, 70:120].max(axis=-1) / 255
        assert left == pytest.approx((np.arange(50) + 0.5) / 50, abs=0.03)

    def test_their_heads_are_on_the_points_of_the_same_table(self, cli):
        cli("build", "a.npy", "-o", "nuclei.zarr")
        play = ("--play", "time", "--point-size", 6, "--trail", 0)
        nuclei = covered(mapped(cli, "nuclei.zarr", *play))
        both = covered(mapped(cli, "nuclei.zarr", "tracks.zarr", *play, "--line-width", 12))
        assert (both[nuclei]).all()
        for of_nuclei, of_both in zip(nuclei, both, strict=True):
            assert of_both.sum() > 3 * of_nuclei.sum()
            centres = [np.argwhere(mask).mean(axis=0) for mask in (of_nuclei, of_both)]
            assert centres[0] == pytest.approx(centres[1], abs=0.5)

    def test_continuous_time_is_swept(self, cli):
        tracks = ("a.npy", "--tracks", "cell", "--dim", "time:continuous")
        assert len(film(cli, *tracks, "--play", "time", size=(16, 9)).frames) == 240
        pixels = flat(cli, *tracks, "--slice", "time=44", "--trail", 10)
        assert lit_range(pixels) == pytest.approx((34, 44), abs=0.6)

    def test_time_can_be_an_axis(self, cli):
        rows, columns = np.nonzero(covered(flat(cli, "tracks.zarr", "--axes", "x,time")))
        assert np.ptp(columns) == pytest.approx(160, abs=2)
        assert np.abs(199 - rows - columns).max() <= 1


def test_playing_long_tracks_holds_only_what_is_near_the_present(cli):
    times, cells = (a.ravel() for a in np.indices((1000, 1500)))
    points = np.column_stack([times / 10, cells / 15, 0 * cells]).astype(np.float32)
    write_npy(cli.folder / "a.npy", points, time=times, cell=cells)
    cli("build", "a.npy", "--tracks", "cell", "-o", "a.zarr")
    cli("validate", "a.zarr")
    view = {"path": [above(50, 50, 50)], "size": (200, 200)}
    options = ("a.zarr", "--axes", "x,y", "--level", "finest")
    played = film(cli, *options, "--play", "time", "--frames", 28, "--trail", 50, **view)
    assert played.each("drawn").max() < 0.4 * len(times)
    for index, frame in enumerate(played.frames):
        now = 3.7 * index
        assert lit_range(frame) == pytest.approx((max(now - 5, 0), now), abs=0.8)
    whole = film(cli, "a.zarr", "--axes", "x,y", **view)
    assert whole.each("drawn")[0] < 0.2 * len(times)
    assert covered(whole.frames[0]).all()


def _bundles(rng):
    t = np.linspace(0, 1, 51)[:, None]
    ends = rng.random((3, 6, 1, 3)).repeat(500, axis=1) + rng.normal(0, 0.01, (3, 3000, 1, 3))
    return (1 - t) ** 2 * ends[0] + 2 * t * (1 - t) * ends[1] + t**2 * ends[2]


def _walks(rng, count=1500, steps=100):
    return rng.random((count, 1, 3)) + rng.normal(0, 0.002, (count, steps + 1, 3)).cumsum(axis=1)


def _separate(rng):
    return _walks(rng, 150_000, 1)


@pytest.mark.parametrize("make", [_bundles, _walks, _separate])
def test_coarse_levels_look_like_the_finest_and_keep_its_light(cli, make):
    lines = make(np.random.default_rng(0))
    write_polylines(cli.folder / "a.ply", lines, color=60 + 190 * lines.reshape(-1, 3).clip(0, 1))
    cli("build", "a.ply", "-o", "a.zarr")
    cli("validate", "a.zarr")
    view = {"path": [above(0.5, 0.5, 1.7)], "size": (32, 32) if make is _separate else (64, 64)}
    default, finest = (film(cli, "a.zarr", "--level", n, **view) for n in ("auto", "finest"))
    assert default.each("drawn")[0] < 0.5 * finest.each("drawn")[0]
    assert psnr(default.frames[0], finest.frames[0]) > 32
    assert (~covered(default.frames))[finest.frames.max(axis=-1) > 50].mean() < 0.005
    summed = ("a.zarr", "--blend", "additive", "--exposure", 0.3)
    lights = [light_in(picture(cli, *summed, "--level", n, **view)) for n in ("finest", "auto", 1)]
    assert lights[1] == pytest.approx(lights[0], rel=0.02)
    assert lights[2] == pytest.approx(lights[0], rel=0.02)


def test_small_loops_keep_their_light_at_the_coarsest_level(cli):
    angles = np.arange(8) * np.pi / 4
    ring = 0.003 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    points = (np.random.default_rng(0).random((20_000, 1, 3)) + ring).reshape(-1, 3)
    starts = np.arange(len(points)).reshape(-1, 8)
    edges = np.stack([starts, np.roll(starts, -1, axis=1)], axis=-1).reshape(-1, 2)
    write_ply(cli.folder / "a.ply", points, edges)
    summed = ("a.ply", "--blend", "additive", "--exposure", 0.3)
    view = {"path": [above(0.5, 0.5, 1.7)], "size": (64, 64)}
    coarsest, finest = (picture(cli, *summed, "--level", n, **view) for n in (1, "finest"))
    assert light_in(coarsest) == pytest.approx(light_in(finest), rel=0.02)


def test_supersampling_keeps_the_width_of_lines(cli):
    write_polylines(cli.folder / "a.ply", [straight((10, 20, 0), (90, 80, 0))])
    assert covered(flat(cli, "a.ply", "--supersample", 3)).sum() > 300
    assert flat(cli, "a.ply", "--supersample", 3).sum() > 0.95 * flat(cli, "a.ply").sum()


@pytest.mark.sanitized
def test_a_layer_of_several_levels_draws_in_a_small_budget(cli):
    lines = _walks(np.random.default_rng(0), 400)
    write_polylines(cli.folder / "a.ply", lines, radius=0.001)
    cli("build", "a.ply", "-o", "a.zarr")
    shot = film(cli, "a.zarr", "--budget", "1MiB", size=(64, 64))
    assert 0 < shot.each("drawn")[0] < 0.3 * 40_000
    assert covered(shot.frames).mean() > 0.1


def test_lines_that_all_coincide_still_build_into_bounded_nodes(cli):
    write_ply(cli.folder / "a.ply", np.eye(2, 3), np.tile([0, 1], (150_000, 1)))
    cli("build", "a.ply", "-o", "a.zarr")
    cli("validate", "a.zarr")
    assert cli("info", "a.zarr", "--json").json()["layers"][0]["count"] == 150_000
    assert covered(picture(cli, "a.zarr")).any()
