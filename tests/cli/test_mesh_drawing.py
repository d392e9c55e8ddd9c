"""Drawing meshes, and their levels."""

import numpy as np
import pytest
from mesh_files import (
    SQUARE,
    SQUARE_FACES,
    UNLIT,
    ball,
    gltf,
    grid_faces,
    image_file,
    quarters,
    sheet,
    write_gltf,
    write_ply,
    write_stl,
)
from scenes import (
    BLUE,
    GREEN,
    MIB,
    RED,
    above,
    centre_of,
    colors_in,
    covered,
    film,
    mapped,
    picture,
    pose,
    psnr,
)

WHITE = (255, 255, 255)
FINEST = ("--level", "finest")
HALF_CLEAR = (*UNLIT, "--opacity", 0.5)
TEXTURED = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}


@pytest.fixture(scope="module")
def large_ball(module_cli):
    """Of 320,000 triangles, from four files that each have a part of it."""
    points, faces = ball(400)
    parts = [
        write_ply(module_cli.folder / f"{i}.ply", points, some, dtype="f4")
        for i, some in enumerate(np.array_split(faces, 4))
    ]
    module_cli("build", *parts, "-o", "ball.zarr")
    return module_cli.folder / "ball.zarr"


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("cells", "jitter"), [(2, 0), (8, 0.2), (20, 0.2), (40, 0), (40, 0.2), (100, 0.2)]
)
def test_triangles_that_share_edges_cover_each_pixel_once(cli, tmp_path, cells, jitter):
    points, faces = sheet(cells, jitter=jitter)
    faces[::3] = faces[::3, ::-1]
    # Without jitter, the edges go through the centres of pixels.
    write_ply(tmp_path / "a.ply", points + np.array([0.25, 0.25, 0]), faces, color=(200, 200, 200))
    assert mapped(cli, "a.ply", *UNLIT)[0, :-1, 1:].min() == 200
    assert np.unique(mapped(cli, "a.ply", *HALF_CLEAR)[0, :-1, 1:]).tolist() == [100]


@pytest.mark.sanitized
@pytest.mark.parametrize("cells", [4, 60])
def test_from_inside_a_closed_mesh_every_pixel_is_covered_once(cli, tmp_path, cells):
    points, faces = ball(cells)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    write_ply(tmp_path / "a.ply", points, faces, color=(200, 200, 200))
    rng = np.random.default_rng(1)
    eyes = [(0.02, 0.01, 0.95), (0.96, 0.01, 0), *rng.uniform(-0.2, 0.2, (4, 3))]
    path = [pose(eye, eye + rng.normal(size=3), fov=fov) for eye in eyes for fov in (0.1, 120)]
    view = {"path": path, "size": (250, 140)}
    for look, level in (UNLIT, 200), (HALF_CLEAR, 100):
        frames = film(cli, "a.ply", *look, "--frames", len(path), **view).frames
        assert np.unique(frames).tolist() == [level]


def test_a_closed_mesh_has_no_crack_at_any_mix_of_levels(cli, large_ball):
    # From inside, there is no far side to hide a crack.
    path = [pose((0.8, 0, 0.2), target, fov=130) for target in ((0, 1, 0), (-1, 0, 0), (0, 0, -1))]
    path.append(pose((-0.7, 0.3, -0.4), (0, 0, 1), fov=130))
    drawn = set()
    for limit in ("--budget", "3MiB"), ("--detail", 0.1), ("--detail", 0.2), ("--detail", 0.4):
        result = film(cli, large_ball, *limit, "--frames", 24, path=path, size=(400, 300))
        assert covered(result.frames).all()
        assert result.report["peak_bytes"] <= result.report["budget_bytes"]
        drawn |= set(result.each("drawn"))
    assert len(drawn) > 8


def test_coarse_levels_look_like_the_finest(cli, large_ball):
    default, finest = (film(cli, large_ball, *level, size=(320, 180)) for level in ((), FINEST))
    assert default.each("drawn") < finest.each("drawn") / 3
    assert psnr(default.frames[0], finest.frames[0]) > 36
    assert (covered(finest.frames) & ~covered(default.frames)).sum() < 0.005 * covered(
        finest.frames
    ).sum()


def test_the_picture_is_the_same_on_any_number_of_threads(cli, large_ball):
    for look in (), ("--opacity", 0.4):
        one, many = (
            picture(cli, large_ball, *look, "--threads", n, size=(500, 300)) for n in (1, 3)
        )
        assert (one == many).all()


@pytest.mark.parametrize("carrier", ["colour", "attribute", "texture"])
def test_a_pattern_on_a_flat_mesh_survives_its_levels(cli, tmp_path, carrier):
    points, faces = sheet(200)
    wave = np.sin(0.3 * points[:, 0]) * np.sin(0.2 * points[:, 1])
    if carrier == "texture":
        uvs = points[:, :2] / 50 + 0.1 * wave[:, None]
        document, _ = gltf(
            points, faces, material=TEXTURED, image=image_file(quarters()), TEXCOORD_0=uvs
        )
        source = [write_gltf(tmp_path / "a.gltf", document)]
    elif carrier == "colour":
        source = [write_ply(tmp_path / "a.ply", points, faces, color=128 + 120 * wave[:, None])]
    else:
        source = [write_ply(tmp_path / "a.ply", points, faces, wave=wave), "--color-by", "wave"]
    coarsest, finest = (mapped(cli, *source, "--level", level)[0] for level in (1, "finest"))
    assert finest.std() > 30
    assert psnr(coarsest, finest) > 32


def test_a_soup_of_separate_triangles_keeps_its_cover(cli, tmp_path):
    rng = np.random.default_rng(2)
    count = 150_000
    points = (rng.random((count, 1, 3)) * 100 + rng.normal(0, 0.2, (count, 3, 3))) * (1, 1, 0.1)
    write_stl(tmp_path / "a.stl", points.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))
    coarsest, finest = (covered(mapped(cli, "a.stl", "--level", n)).mean() for n in (1, "finest"))
    assert 0.2 < finest < 0.8
    assert coarsest == pytest.approx(finest, rel=0.1)


def test_a_fan_around_one_vertex_keeps_its_cover(cli, tmp_path):
    rim = np.arange(40_000)
    turn = np.exp(2j * np.pi * rim / len(rim))
    points = np.vstack([50 + 40 * np.c_[turn.real, turn.imag, -turn.real], (50, 50, 60)])
    write_ply(tmp_path / "a.ply", points, np.c_[rim, np.roll(rim, -1), np.full_like(rim, len(rim))])
    coarsest, finest = (mapped(cli, "a.ply", "--level", level) for level in (1, "finest"))
    assert covered(finest).mean() > 0.2
    assert (covered(coarsest) != covered(finest)).mean() < 0.002


def test_a_tangle_that_cannot_be_simplified_still_builds(cli, tmp_path):
    rng = np.random.default_rng(3)
    faces = np.vstack([rng.integers(0, 9000, (90_000, 3)), np.zeros((40_000, 3), int)])
    cli("build", write_ply(tmp_path / "a.ply", rng.random((9000, 3)), faces), "-o", "a.zarr")
    cli("validate", "a.zarr")
    assert covered(picture(cli, "a.zarr", "--level", 1, size=(32, 18))).any()


@pytest.mark.parametrize("stray", [False, True])
def test_a_mesh_at_map_coordinates_lands_where_it_does_at_the_origin(cli, tmp_path, stray):
    points, faces = sheet(10, jitter=0.3, relief=5)
    colors = np.random.default_rng(4).integers(1, 256, (len(points) + 3, 3))
    pictures = []
    for name, shift in ("near.ply", np.zeros(3)), ("far.ply", np.full(3, 1e7)):
        more = np.eye(3) - (5e6 if stray else 0)
        write_ply(
            tmp_path / name,
            np.vstack([points / 100, more]) + shift,
            [*faces, *([len(points) + np.arange(3)] if stray else [])],
            color=colors,
        )
        path = [pose(shift + np.array([3, -2, 5]), shift + np.array([0.5, 0.5, 0]), fov=10)]
        pictures.append(picture(cli, name, "--frames", 1, path=path, size=(400, 400)))
    assert covered(pictures[0]).mean() > 0.3
    assert (covered(pictures[0]) != covered(pictures[1])).sum() < 10
    assert psnr(*pictures, box=1) > 45


def test_a_texture_is_right_in_perspective_and_averaged_in_the_distance(cli, tmp_path):
    checks = 255 * (np.indices((512, 512)).sum(axis=0) % 2)
    uvs = SQUARE[:, :2] / 100 * (1, -1)
    for name, pixels in ("quarters", quarters(512)), ("checks", checks):
        document, _ = gltf(material=TEXTURED, image=image_file(pixels), TEXCOORD_0=uvs)
        write_gltf(tmp_path / f"{name}.gltf", document)
    view = {"path": [pose((50, -30, 30), (50, 50, 0), up=[0, 0, 1])], "size": (100, 100)}
    frame = picture(cli, "quarters.gltf", *UNLIT, "--frames", 1, **view)
    assert frame[[48, 48, 51, 51], [48, 51, 48, 51]].tolist() == [
        *map(list, (RED, GREEN, BLUE, WHITE))
    ]
    assert np.abs(mapped(cli, "checks.gltf", *UNLIT) - 127.5).max() < 2


def test_textures_count_against_the_budget(cli, tmp_path):
    image = image_file(quarters(2048))
    document, _ = gltf(material=TEXTURED, image=image, TEXCOORD_0=SQUARE[:, :2] / 100)
    write_gltf(tmp_path / "a.gltf", document)
    ample, tight = (film(cli, "a.gltf", "--budget", budget) for budget in ("64MiB", "2MiB"))
    assert ample.report["peak_bytes"] > 4 * 2048**2
    assert tight.report["peak_bytes"] <= 2 * MIB
    assert "--budget" in tight.stderr
    assert psnr(ample.frames[0], tight.frames[0]) > 40


def test_triangles_that_cross_hide_each_other_pixel_by_pixel(cli, tmp_path):
    slope = SQUARE + np.outer(SQUARE[:, 0] - 25, (0, 0, 0.2))
    write_ply(tmp_path / "level.ply", SQUARE, SQUARE_FACES, color=RED)
    write_ply(tmp_path / "slope.ply", slope, SQUARE_FACES, color=GREEN)
    (frame,) = mapped(cli, "level.ply", "slope.ply", *UNLIT)
    assert (frame[:, :50] == RED).all()
    assert (frame[:, 50:] == GREEN).all()


def test_clear_surfaces_blend_from_front_to_back_and_summed_ones_add(cli, tmp_path):
    points = np.vstack([SQUARE, SQUARE + np.array([0, 0, 5])])
    faces = np.vstack([SQUARE_FACES, SQUARE_FACES + 4])
    write_ply(tmp_path / "a.ply", points, faces, color=[(200, 0, 0)] * 4 + [(0, 200, 0)] * 4)
    assert colors_in(mapped(cli, "a.ply", *HALF_CLEAR)) == {(50, 100, 0)}
    assert colors_in(mapped(cli, "a.ply", *UNLIT, "--blend", "max")) == {(200, 200, 0)}
    ((red, green, blue),) = colors_in(mapped(cli, "a.ply", *UNLIT, "--blend", "additive"))
    assert red == green > blue


def test_lighting_is_smooth_on_a_curve_but_keeps_creases_whichever_way_faces_wind(cli, tmp_path):
    angles = np.linspace(0.3, np.pi - 0.3, 13)
    arch = [(50 - 50 * np.cos(a), y, 50 * np.sin(a)) for a in angles for y in (0, 100)]
    roof = [(x, y, 25 - abs(x - 50) / 2) for x in (0, 50, 100) for y in (0, 100)]
    write_stl(tmp_path / "arch.stl", arch, grid_faces(13, 2))
    write_stl(tmp_path / "inverted.stl", arch, grid_faces(13, 2)[:, ::-1])
    write_stl(tmp_path / "roof.stl", roof, grid_faces(3, 2))
    smooth = mapped(cli, "arch.stl")
    assert len(colors_in(smooth)) > 50
    assert 6 < len(colors_in(mapped(cli, "arch.stl", "--shading", "flat"))) <= 12
    assert np.abs(mapped(cli, "inverted.stl") - smooth.astype(int)).max() <= 1
    assert len(colors_in(mapped(cli, "roof.stl"))) == 2


def test_clips_and_slices_cut_through_triangles(cli, tmp_path):
    write_ply(tmp_path / "a.ply", SQUARE + np.outer(SQUARE[:, 0], (0, 0, 1)), SQUARE_FACES)
    expected = np.zeros((200, 200), bool)
    expected[:, 20:60] = True
    for cut in ("--clip", "10,0,0,30,100,100"), ("--where", "x=10:30"), ("--slice", "z=10:30"):
        assert (covered(mapped(cli, "a.ply", *cut)[0]) == expected).all()


def test_an_attribute_of_faces_filters_and_colours_them(cli, tmp_path):
    points, faces = sheet(10)
    part = np.int32(points[faces, 0].mean(axis=1) // 50)
    write_ply(tmp_path / "a.ply", points, faces, of_faces={"part": part})
    (frame,) = mapped(cli, "a.ply", "--where", "part=1")
    assert covered(frame).mean(axis=0).tolist() == [0] * 100 + [1] * 100
    assert len(colors_in(mapped(cli, "a.ply", "--color-by", "part", "--colormap", "classes"))) == 2


def test_a_colormap_runs_through_all_its_colours_on_one_large_triangle(cli, tmp_path):
    write_ply(tmp_path / "a.ply", SQUARE, SQUARE_FACES)
    (frame,) = mapped(cli, "a.ply", *UNLIT, "--color-by", "x", "--colormap", "viridis")
    assert frame[100, 100] == pytest.approx((33, 145, 140), abs=6)


def test_a_vertex_lands_where_the_camera_puts_it(cli, tmp_path):
    write_ply(tmp_path / "a.ply", SQUARE / 5 + (60, 20, 25), SQUARE_FACES, color=RED)
    frame = picture(cli, "a.ply", *UNLIT, "--frames", 1, path=[above(50, 50, 75)], size=(200, 200))
    assert centre_of(frame, RED).tolist() == [140, 140]
    assert covered(frame).sum() == 40 * 40
