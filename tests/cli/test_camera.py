"""Points land where a pinhole camera puts them, and the default views frame the scene."""

import numpy as np
import pytest
from scenes import (
    BLUE,
    GREEN,
    RED,
    UNLIT,
    above,
    centre_of,
    colors_in,
    covered,
    film,
    hills,
    picture,
    pose,
    span_of,
    write_las,
    write_npy,
)

MARKS = np.array([(0, 0, 0), (1.5, 0.25, 0.5), (-0.75, 1, -0.5)])
COLORS = [RED, GREEN, BLUE]
SIZE = (320, 180)


@pytest.fixture
def marks(tmp_path):
    return write_las(tmp_path / "marks.las", MARKS, color=COLORS)


def project(points, key):
    """Pixels from the top left corner."""
    forward = np.subtract(key["target"], key["position"])
    right = np.cross(forward, key.get("up", (0, 0, 1)))
    axes = np.array([right, np.cross(forward, right), forward])
    seen = (points - key["position"]) @ (axes / np.linalg.norm(axes, axis=1, keepdims=True)).T
    focal = SIZE[1] / 2 / np.tan(np.radians(key["fov"]) / 2)
    return np.divide(SIZE, 2) + focal * seen[:, :2] / seen[:, 2:]


@pytest.mark.parametrize("shift", [0, 1e7])
def test_a_long_lens_is_exact_to_a_tenth_of_a_pixel_at_map_coordinates(cli, shift):
    # Only a point within 0.1 of a pixel's edge may land on the far side of it.
    random = np.random.default_rng(0)
    points = random.uniform(-1, 1, (200, 3)).round(3) + shift
    colors = [(i + 1, 255, 0) for i in range(len(points))]
    write_las(cli.folder / "a.las", points, color=colors, offset=[shift] * 3)
    key = pose(np.array([11.3, -17.7, 9.1]) + shift, [shift] * 3, fov=10)
    pixels = picture(cli, "a.las", *UNLIT, "--point-size", 1, path=[key], size=SIZE)
    rows, columns = np.nonzero(covered(pixels))
    assert len(rows) > 190
    expected = project(points, key)[pixels[rows, columns, 0] - 1]
    assert np.abs(np.column_stack([columns, rows]) + 0.5 - expected).max() <= 0.6


def test_a_scene_of_many_levels_looks_the_same_ten_million_units_away(cli):
    def view(shift):
        write_las(cli.folder / "a.las", hills(200_000).round(3) + shift, offset=[shift] * 3)
        key = pose(np.add((50, -300, 300), shift), np.add((50, 50, 0), shift), fov=10)
        return picture(cli, "a.las", path=[key], size=SIZE).astype(int)

    near = view(0)
    assert covered(near).mean() > 0.5
    assert np.abs(view(1e7) - near).mean() < 0.05


@pytest.mark.sanitized
def test_a_path_passes_through_its_keyframes_and_holds_still_between_equal_ones(cli, marks):
    first = pose((0, -8, 2), (0, 0, 0), fov=45)
    held = pose((7, -3, 4), (0.5, 0, 0), fov=30)
    last = pose((1, 2, 9), (0, 0.5, 0), fov=60, up=[1, 0, 0])
    path = [first, held, held, last]
    frames = film(cli, marks, *UNLIT, "--point-size", 1, "--fps", 4, path=path, size=SIZE).frames
    assert len(frames) == 13
    for frame, key in zip(frames[::4], path, strict=True):
        found = [centre_of(frame, color) for color in COLORS]
        assert np.abs(found - project(MARKS, key)).max() <= 0.6
    assert (frames[4:9] == frames[4]).all()
    assert not np.array_equal(frames[3], frames[4])


def test_a_path_takes_a_corner_without_a_jolt(cli, marks):
    path = [above(-4, -4, 10), above(4, -4, 10), above(4, 4, 10)]
    frames = film(cli, marks, *UNLIT, "--point-size", 1, "--fps", 10, path=path, size=SIZE).frames
    steps = np.diff([centre_of(frame, RED) for frame in frames], axis=0)
    # A sharp corner would change the step by 1.4 times its length.
    assert np.linalg.norm(np.diff(steps, axis=0), axis=1).max() < 0.7 * np.abs(steps).max()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "JSON"),
        ('{"keyframes": []}', "keyframe"),
        ('{"keyframes": [{"time": 0, "position": [0, 0, 1]}]}', "target"),
        ('{"keyframes": [{"time": 0, "position": [1, 1, 1], "target": [1, 1, 1]}]}', "differ"),
    ],
)
def test_a_bad_path_is_refused_by_name(cli, marks, text, cause):
    (cli.folder / "bad.json").write_text(text)
    message = cli("render", marks, "--path", "bad.json", "-o", "a.png", status=1).stderr
    assert "bad.json" in message
    assert cause in message


@pytest.mark.parametrize("size", [(160, 90), (90, 160)])
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 0.1, 1), (0.1, 0.1, 10)])
def test_an_orbit_keeps_the_whole_scene_in_a_well_filled_frame(cli, shape, size):
    write_las(cli.folder / "a.las", hills(10_000) * shape)
    frames = film(cli, "a.las", "--orbit", "--frames", 24, "--point-size", 1, size=size).frames
    assert len({frame.tobytes() for frame in frames}) == 24
    shown = covered(frames)
    assert not shown[:, [0, -1]].any()
    assert not shown[:, :, [0, -1]].any()
    assert max(span_of(frames.max(axis=0))) > 0.85


def test_the_balls_of_a_sparse_cloud_are_whole_in_the_frame(cli):
    write_npy(cli.folder / "a.npy", np.random.default_rng(1).random((60, 3)))
    shown = covered(film(cli, "a.npy", "--orbit", "--frames", 24, size=(160, 90)).frames)
    assert shown.any()
    assert not shown[:, [0, -1]].any()


def test_an_orbit_is_one_turn_of_240_frames(cli, marks):
    whole, quarters = (film(cli, marks, "--orbit", *args).frames for args in [(), ("--frames", 4)])
    assert len(whole) == 240
    assert np.array_equal(whole[::60], quarters)


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_the_up_axis_points_up_the_picture(cli, up):
    tip = np.eye(3)["xyz".index(up[-1])] * (-1 if "-" in up else 1)
    write_las(cli.folder / "a.las", [tip, -tip], color=[RED, BLUE])
    pixels = picture(cli, "a.las", *UNLIT, "--up", up)
    across, down = centre_of(pixels, BLUE) - centre_of(pixels, RED)
    assert abs(across) <= 1
    assert down > 70


@pytest.mark.sanitized
def test_the_nearest_point_in_front_of_the_camera_hides_the_rest(cli):
    write_las(cli.folder / "a.las", [(0, 0, 0), (0, 0, 1), (0, 0, 2)], color=COLORS)
    eyes = {5: BLUE, 1.5: GREEN, -3: RED}
    for height, color in eyes.items():
        pixels = picture(cli, "a.las", *UNLIT, "--point-size", 5, path=[above(0, 0, height)])
        assert colors_in(pixels) == {color}


def test_a_camera_that_looks_away_gets_a_warning(cli, marks):
    away = film(cli, marks, path=[pose((0, -10, 0), (0, -20, 0))])
    assert not away.frames.any()
    assert "nothing is in view" in away.stderr


def test_the_up_axis_is_not_ignored_for_a_store(cli):
    write_las(cli.folder / "a.las", hills(2000))
    cli("build", "a.las", "-o", "s.zarr")
    assert np.array_equal(picture(cli, "s.zarr", "--up", "y"), picture(cli, "a.las", "--up", "y"))
