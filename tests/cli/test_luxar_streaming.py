"""Luxar stores, read in place: their levels, slices and budget, from any storage."""

import json
import re
import time
import zipfile

import numpy as np
import pytest
from luxar_scenes import (
    FIXTURES,
    SIZE,
    XYZ,
    claim_rows,
    each,
    gaussian,
    group,
    leaf,
    levels,
    linear,
    point,
    square,
    write_store,
)
from scenes import MIB, above, covered, film, picture
from servers import NO_PROXY, Reply, serve

import zarr

TOPOLOGIES = FIXTURES / "topologies.luxar.zarr.zip"
TIME = {"name": "time", "discrete": True, "range": [0, 9], "step": 1}


def colored_levels(thresholds, **more):
    """Red, green and blue: squares from -1 to 1, which glow."""
    look = {"shading": "none", "blending_mode": "additive"}
    return levels([square(1, colors=each(c, 4), **look) for c in np.eye(3)], thresholds, **more)


def cloud(count, centre=(0, 0, 0), seed=0):
    places = np.random.default_rng(seed).uniform(-1, 1, (count, 3)) + centre
    return leaf("points", places, radii=each(0.01, count), max_radius=0.01, intensity=0.01)


def test_info_lists_each_object_with_its_finest_level(cli):
    layers = {layer["name"]: layer for layer in cli("info", TOPOLOGIES, "--json").json()["layers"]}
    found = {name: (each["kind"], each["count"], each["levels"]) for name, each in layers.items()}
    assert len(found) == 12
    assert found["stream"] == found["tiles"] == ("points", 100, 1)
    assert found["levels"] == found["overview"] == ("points", 100, 3)
    assert found["adaptive"] == ("points", 200, 3)
    assert (found["line_tiles"], found["mesh_levels"]) == (("lines", 80, 1), ("mesh", 128, 3))
    assert layers["mesh_levels"]["bounds"]["min"][:2] == pytest.approx([-14, -14])
    dimensions = cli("info", FIXTURES / "timelapse_v2.luxar.zarr.zip", "--json").json()[
        "dimensions"
    ]
    assert [d["name"] for d in dimensions] == ["x", "y", "z", "time", "channel", "depth"]
    assert (dimensions[3]["steps"], dimensions[4]["labels"]) == (6, ["red", "green", "blue"])


@pytest.mark.sanitized
def test_the_finest_picture_has_every_element_once(cli):
    layers = cli("info", TOPOLOGIES, "--json").json()["layers"]
    movie = film(cli, TOPOLOGIES, "--level", "finest")
    assert movie.each("drawn")[0] == sum(layer["count"] for layer in layers)


def test_what_is_not_drawn_is_named_once(cli):
    movie = film(cli, FIXTURES / "kinds.luxar.zarr.zip", "--orbit", "--frames", 3)
    assert movie.stderr.count("warning") == movie.stderr.count("overlays") == 1


@pytest.mark.parametrize(
    ("selector", "thresholds", "heights", "expected"),
    [
        # From a height h, the square takes 1 / h^2 of the picture. Levels are kept 10% longer.
        ("screen-area", [0, 0.125, 0.5], [3, 2.8, 1.4, 1.45, 1.5, 2.9, 3], [0, 1, 2, 2, 1, 1, 0]),
        # Its diagonal is 2 * sqrt(2) / h of half the picture.
        ("coverage", [0, 0.5, 2], [5.7, 5.6, 1.42, 1.41, 1.5, 1.55], [0, 1, 1, 2, 2, 1]),
    ],
)
def test_each_selector_picks_by_its_thresholds(cli, selector, thresholds, heights, expected):
    store = write_store(
        cli.folder / "s.luxar.zarr", s=colored_levels(thresholds, selector=selector)
    )
    movie = film(cli, store, "--fps", 1, size=SIZE, path=[above(0, 0, h) for h in heights])
    assert movie.frames[:, 48, 48].argmax(-1).tolist() == expected
    assert picture(cli, store, "--level", 2, size=SIZE)[48, 48].tolist() == [0, 255, 0]


def test_levels_dissolve_with_their_light_kept_and_any_range_is_the_same(cli):
    store = write_store(cli.folder / "s.luxar.zarr", s=colored_levels([0, 0.5, 2]))
    options = {"size": SIZE, "path": [above(0, 0, 7), above(0, 0, 4)]}
    frames = film(cli, store, **options).frames
    light = linear(frames[:, 48, 48])
    assert light.sum(-1) == pytest.approx(1, abs=0.02)
    assert ((light[:, 1] > 0.01) & (light[:, 1] < 0.99)).sum() >= 5
    assert np.array_equal(film(cli, store, "--range", "16:20", **options).frames, frames[16:20])


def test_parts_out_of_view_are_not_read_and_the_budget_holds(cli):
    parts = [
        levels([cloud(100, (4 * i, 0, 0)), cloud(40_000, (4 * i, 0, 0))], [0, 0.01])
        for i in range(6)
    ]
    store = write_store(cli.folder / "row.luxar.zarr", row=group(*parts, kind="partition"))
    near = film(cli, store, size=SIZE, path=[above(0, 0, 1.5)])
    assert (near.each("drawn")[0], near.each("loads")[0]) == (40_000, 2)
    assert film(cli, store, size=SIZE, path=[above(10, 0, 20)]).each("drawn")[0] == 240_000

    flight = [above(0, 0, 6), above(20, 0, 6), above(10, 0, 20)]
    tight = film(cli, store, "--budget", "3MiB", "--fps", 8, size=SIZE, path=flight)
    assert 2 * MIB < tight.report["peak_bytes"] <= 3 * MIB
    assert tight.each("state")[-1] == "budget-limited"
    assert tight.each("evictions").sum() > 0
    least = re.search(
        r"--budget (\S+)", cli("render", store, "--budget", "1KiB", "-o", "x.png", status=1).stderr
    )
    assert (
        film(cli, store, "--budget", least[1], size=SIZE, path=flight[2:]).each("drawn")[0] == 600
    )


@pytest.mark.sanitized
def test_a_large_leaf_is_the_same_on_any_threads_and_as_a_ladder(cli):
    whole = cloud(140_000)
    rungs = {
        f"additive_{i}": leaf("points", places, radii=each(0.01, len(places)))
        for i, places in enumerate(np.split(whole["positions"], [1000, 70_000]))
    }
    ladder = {"type": "points", "n_additive_sublods": 3, "intensity": 0.01, **rungs}
    plain = write_store(cli.folder / "plain.luxar.zarr", cloud=whole)
    one, many = (film(cli, plain, "--threads", n, size=SIZE) for n in (1, 5))
    assert one.each("drawn")[0] == 140_000
    assert np.array_equal(one.frames, many.frames)
    in_rungs = picture(cli, write_store(cli.folder / "rungs.luxar.zarr", cloud=ladder), size=SIZE)
    assert np.abs(in_rungs.astype(int) - one.frames[0]).max() <= 1


def series(**more):
    """At each time t, 8192 points at x = t - 4.5, with the bounds of each such run."""
    times = np.repeat(np.arange(10), 8192)
    places = np.column_stack([times - 4.5, 0 * times, 0 * times, times]).astype("f4")
    bounds = np.stack([places[::8192]] * 2, -1)
    index = {"ordering": "morton", "chunk_size": 8192, "chunk_bounds": bounds}
    return leaf("points", places, radii=each(0.05, len(times)), **index, **more)


def times_in(pixels):
    return np.nonzero(covered(pixels)[48, 3::10])[0].tolist()


@pytest.mark.sanitized
def test_playing_needs_room_for_one_slice_only(cli):
    still = point((0, 3, 0, 0), radius=0.1, extend_to_all=["time"])
    store = write_store(cli.folder / "t.luxar.zarr", [*XYZ, TIME], dots=series(), still=still)
    movie = film(cli, store, "--play", "time", "--budget", "256KiB", size=SIZE)
    assert [times_in(frame) for frame in movie.frames] == [[t] for t in range(10)]
    assert covered(movie.frames)[:, 18, 48].all()
    assert movie.each("loads").tolist() == [2] + [1] * 9


@pytest.mark.sanitized
def test_a_leaf_for_each_step_costs_the_other_steps_nothing(cli):
    steps = [leaf("points", [(t - 4.5, 0, 0, t)] * 8192, radii=each(0.05, 8192)) for t in range(10)]
    nodes = {"early": group(*steps[:5]), "late": group(*steps[5:], kind="partition")}
    store = write_store(cli.folder / "t.luxar.zarr", [*XYZ, TIME], **nodes)
    movie = film(cli, store, "--play", "time", "--budget", "256KiB", size=SIZE)
    assert [times_in(frame) for frame in movie.frames] == [[t] for t in range(10)]


def test_slices_are_values_or_ranges_through_the_nd_transform(cli):
    def shown(*args, config=None, **more):
        store = write_store(cli.folder / "t.luxar.zarr", [*XYZ, TIME], config, dots=series(**more))
        return times_in(picture(cli, store, *args, size=SIZE))

    assert shown(config={"dimensions": {"current_step": [0, 0, 0, 7]}}) == [7]
    assert shown("--slice", "time=2:4") == [2, 3, 4]
    stretched = {"nd_transform": {"time": {"scale": 2, "offset": 1}}}
    assert shown("--slice", "time=5", **stretched) == [2]
    assert shown("--slice", "time=4", **stretched) == []
    assert shown("--slice", "time=2:7", **stretched) == [1, 2, 3]


def test_categories_are_sliced_by_name_through_their_permutation(cli):
    channel = {"name": "channel", "categories": ["gfp", "dapi", "rfp"]}
    dots = leaf("points", [(i - 4.5, 0, 0, i) for i in range(3)], radii=each(0.05, 3))
    dots["nd_transform"] = {"channel": {"permutation": [1, 2, 0]}}
    store = write_store(cli.folder / "c.luxar.zarr", [*XYZ, channel], dots=dots)
    for value, expected in {"gfp": [2], "dapi": [0], ":": [0, 1, 2]}.items():
        assert times_in(picture(cli, store, "--slice", f"channel={value}", size=SIZE)) == expected


def test_a_continuum_cuts_balls_and_dims_splats(cli):
    depth = {"name": "depth", "spatial": True, "range": [-1, 1]}

    def draw(node, at):
        store = write_store(cli.folder / "d.luxar.zarr", [*XYZ, depth], node=node)
        return picture(cli, store, "--slice", f"depth={at}", size=SIZE).astype(int)

    cut = draw(point((0, 0, 0, 0), radius=1), 0.6)
    assert np.abs(cut - draw(point((0, 0, 0, 0), radius=0.8), 0)).max() <= 1
    factor = each([0.3, 0, 0.3, 0, 0, 0.3, 0.3, 0, 0, 0.4])  # a deviation of 0.5 in depth
    splat = leaf("gsplats", (0, 0, 0, 0), amplitudes=each(0.5), cholesky_factors=factor)
    left = linear(draw(splat, 0.6)).sum() / linear(draw(splat, 0)).sum()
    assert left == pytest.approx(gaussian(1.2), rel=0.01)


def test_any_dimensions_can_be_displayed(cli):
    dots = leaf("points", [(1, 2, 3, 4)], radii=each(0.1))
    store = write_store(cli.folder / "a.luxar.zarr", [*XYZ, TIME], dots=dots)
    for axes, right, up in (("z,x", 3, 1), ("y,time", 2, 4), ("time,z,y", 4, 3)):
        options = ("--axes", axes, *(() if "time" in axes else ("--slice", "time=4")))
        pixels = picture(cli, store, *options, size=SIZE, path=[above(right, up, 4.8)])
        assert covered(pixels)[47:49, 47:49].all(), axes


@pytest.mark.sanitized
@pytest.mark.parametrize("name", ["topologies.luxar", "timelapse_v2.luxar", "adaptive.gsplats"])
def test_a_folder_a_zip_and_their_urls_give_one_film(cli, name):
    archive = FIXTURES / f"{name}.zarr.zip"
    with zipfile.ZipFile(archive) as members:
        members.extractall(cli.folder / archive.stem)
    (cli.folder / archive.name).write_bytes(archive.read_bytes())
    moves = ("--orbit", "--frames", 4, *(("--play", "time") if "time" in name else ()))
    expected = film(cli, archive, *moves).frames
    assert expected.any()
    assert np.array_equal(film(cli, archive.stem, *moves, "--threads", 1).frames, expected)
    with serve(cli.folder) as server:
        server.tamper = lambda request, _: time.sleep(len(request.path) % 5 / 500)
        for url in (server.url(archive.stem), server.url(archive.name)):
            assert np.array_equal(film(cli, url, *moves, env=NO_PROXY).frames, expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_chunks_of_shards_come_together_from_a_server(cli):
    header = {"type": "scene", "format_version": "0.2"}
    root = zarr.create_group(cli.folder / "s.luxar.zarr", attributes=header)
    bounds = {"min": [-1, -1, -1], "max": [1, 1, 1]}
    dots = root.create_group("dots", attributes={"type": "points", "position_bounds": bounds})
    values = np.random.default_rng(0).uniform(0, 1, (2, 4000, 3)).astype("f4")
    for name, data in zip(("positions", "colors"), values, strict=True):
        dots.create_array(name, data=data, chunks=(100, 3), shards=(1000, 3))
    zarr.consolidate_metadata(root.store)
    with serve(cli.folder) as server:
        remote = film(cli, server.url("s.luxar.zarr"), env=NO_PROXY).frames
    assert remote.any()
    assert np.array_equal(remote, film(cli, "s.luxar.zarr").frames)
    # The index of each of 8 shards, and its 10 chunks as one range.
    assert sum("/c/" in request.path for request in server.requests) <= 2 * 8


def test_a_refused_chunk_is_an_error_and_never_fill(cli):
    write_store(cli.folder / "p.luxar.zarr", dot=point())
    with serve(cli.folder) as server:
        server.tamper = lambda request, _: Reply(403) if "radii" in request.path else None
        refusal = cli("render", server.url("p.luxar.zarr"), "-o", "x.png", env=NO_PROXY, status=1)
    assert "dot/radii" in refusal.stderr
    assert not (cli.folder / "x.png").exists()


@pytest.mark.sanitized
def test_validate_names_the_group_that_render_mends(cli):
    assert "valid" in cli("validate", TOPOLOGIES).stderr
    store = write_store(cli.folder / "s.luxar.zarr", outer=group(colored_levels([0, 2, 0.5])))
    assert "outer/child_0" in cli("validate", store, status=1).stderr
    assert film(cli, store).stderr.count("warning") == 1


@pytest.mark.sanitized
def test_values_that_are_not_finite_are_left_out(cli):
    bad = np.array([np.nan, np.inf, -1, 1e38, 0, 1], "f4")
    places = np.zeros((6, 3))
    colors = np.column_stack([bad] * 4)
    pairs = np.array([[i, (i + 1) % 6] for i in range(6)], np.uint8)
    shared = {"colors": colors, "position_bounds": {"min": [0, 0, 0], "max": [1e300, 0, 0]}}
    nodes = [
        leaf("points", places, radii=bad, sharpnesses=bad),
        leaf("gsplats", places, amplitudes=bad, cholesky_factors=np.column_stack([bad] * 6)),
        leaf("lines", places, widths=bad, segments=pairs, sharpnesses=bad),
        leaf("mesh", colors[:, :3], faces=np.array([[0, 1, 2], [2, 3, 4]], np.uint8)),
    ]
    store = write_store(cli.folder / "n.luxar.zarr", all=group(*(n | shared for n in nodes)))
    assert picture(cli, store, size=SIZE)[48, 48].all()


def test_many_dimensions_take_no_more_memory_to_decode(cli):
    dimensions = XYZ + [{"name": f"d{i}", "range": [0, 1]} for i in range(61)]
    factors = each(np.eye(64)[np.tril_indices(64)], 256)
    splats = leaf("gsplats", np.zeros((256, 64)), amplitudes=each(1, 256), cholesky_factors=factors)
    store = write_store(cli.folder / "wide.luxar.zarr", dimensions, splats=splats)
    claim_rows(store, dict.fromkeys(("centers", "amplitudes", "cholesky_factors"), 32768))
    movie = film(cli, store, "--threads", 2, size=SIZE)
    assert movie.each("drawn").tolist() == [256]
    assert movie.peak_rss < 100 * MIB  # all the factors together take 260 MiB


@pytest.mark.sanitized
def test_indexes_that_are_too_large_together_are_refused(cli):
    bounds = np.zeros((4, 4, 2), "f4")
    dots = leaf("points", np.zeros((4, 4)), chunk_size=1, chunk_bounds=bounds)
    store = write_store(cli.folder / "s.luxar.zarr", [*XYZ, TIME], all=group(*[dots] * 5))
    claim_rows(store, {"positions": 2**21, "chunk_bounds": 2**21})  # 64 MiB of bounds each
    assert "chunk_bounds together" in cli("render", store, "-o", "x.png", status=1).stderr


@pytest.mark.sanitized
def test_links_that_multiply_the_groups_are_refused(cli):
    store = write_store(cli.folder / "s.luxar.zarr")
    root = json.loads((store / "zarr.json").read_text())
    del root["consolidated_metadata"]
    for depth in range(30):
        (store / f"g{depth}").mkdir()
        for folder in store, store / f"g{depth}":
            (folder / "zarr.json").write_text(json.dumps(root))
        for name in "ab" if depth else "":
            (store / f"g{depth - 1}" / name).symlink_to(f"../g{depth}")
    assert "a link behind another" in cli("info", store, status=1, timeout=30).stderr
