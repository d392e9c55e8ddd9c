"""`lodestream view` changes the look of what it shows."""

from pathlib import Path

import numpy as np
from scenes import (
    BLUE,
    GREEN,
    UNLIT,
    above,
    colors_in,
    covered,
    picture,
)
from viewer_fixtures import LARGE, MAP


def test_a_look_changes_without_an_empty_frame_and_ends_as_render_draws_it(view, cli, land):
    tab = view(land).tab()
    tab.settle(**MAP)
    first = len(tab.frames)
    for layer, scene, args in [
        ({"color_by": "intensity"}, {}, ["--color-by", "intensity"]),
        ({"opacity": 0.8}, {}, ["--opacity", 0.8]),
        ({"opacity": 0.6, "point_size": 5}, {}, ["--opacity", 0.6, "--point-size", 5]),
        ({"where": {"classification": 1}}, {}, ["--where", "classification=1"]),
        ({}, {"clip": [0, 0, -9, 60, 100, 9]}, ["--clip", "0,0,-9,60,100,9"]),
        ({}, {"axes": ["x", "y"]}, ["--axes", "x,y"]),
    ]:
        tab.look(layer, **scene)
        expected = picture(cli, land, *args, path=[MAP["camera"]], size=(200, 200))
        assert np.array_equal(tab.settle(), expected), args
    assert all(covered(frame.pixels > 20).any() for frame in tab.frames[first:])


def test_only_a_layer_whose_buffers_change_is_read_again(view, cli, land, series):
    own = cli.folder / "own.zarr"
    cli("build", land.with_suffix(".las"), "-o", own)
    viewer = view(own, series)
    tab = viewer.tab()
    tab.settle(**LARGE, camera=above(50, 50, 60))

    def bytes_read_for(*layers, **keys):
        def read():
            return int(Path(f"/proc/{viewer.process.pid}/io").read_text().split()[1])

        before = read()
        tab.look(*layers, **keys)
        tab.settle()
        return read() - before

    assert (
        bytes_read_for({"point_size": 2}, {}, background="white") < 100
    )  # the heap may ask the system
    # Styling reads the samples either way.
    other = bytes_read_for({}, {"color": "#ff0000"})
    assert bytes_read_for({"color_by": "intensity"}, {"color": "#ff0000"}) > 2 * other


def test_layers_hide_lock_and_tint_and_say_which_level_they_show(view, land, series):
    tab = view(land, series, *UNLIT).tab()
    levels = tab.scene["layers"][0]["levels"]
    hidden = {"visible": False}
    unlit = {"shading": "none"}
    tints = set()
    for level in range(1, levels + 1):
        assert tab.look(unlit, hidden, levels=[level, None])["levels"] == [level, None]
        tints |= colors_in(tab.settle(**MAP, tint=True))
        assert [layer["readout"] for layer in tab.status["layers"]] == [f"L{level}/{levels}", ""]
    assert len(tints) == levels
    assert tab.status["drawn"] == 400_000
    assert colors_in(tab.settle(tint=False)) == {GREEN}

    tab.look(hidden, hidden, background="#0000ff")
    assert colors_in(tab.settle()) == {BLUE}
    tab.look(unlit, unlit)
    assert not covered(tab.settle(camera=above(900, 900, 50))).any()
    assert tab.status["layers"][0]["readout"] == f"L1/{levels} (off-screen)"


def test_a_failure_names_its_cause_and_retry_clears_it(view, cli, land):
    own = cli.folder / "own.zarr"
    cli("build", land.with_suffix(".las"), "-o", own)
    tab = view(own).tab()
    tab.settle(camera=above(50, 50, 400))
    shards = {p: p.read_bytes() for p in own.rglob("*") if p.is_file() and "position" in p.parts}
    for path, whole in shards.items():
        path.write_bytes(bytes(len(whole)))
    tab.view(camera=above(50, 50, 10))
    assert "own.zarr" in tab.expect("status", state="failed")["failure"]
    for path, whole in shards.items():
        path.write_bytes(whole)
    tab.send("retry")
    tab.expect("status", state="settled")
