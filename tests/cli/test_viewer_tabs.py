"""`lodestream view` serves several tabs under one budget."""

import numpy as np
import pytest
from luxar_scenes import FIXTURES, point, write_store
from scenes import (
    RED,
    UNLIT,
    above,
    colors_in,
    covered,
    picture,
    steps_in,
)
from viewer_fixtures import LARGE, MAP


@pytest.mark.sanitized
def test_tabs_have_their_own_sizes_and_slices_and_share_the_look(view, series):
    viewer = view(series, *UNLIT)
    first, second = viewer.tab(), viewer.tab()
    assert steps_in(first.settle(slice={"t": 1}, playing="t")) == [1]
    assert steps_in(second.settle(slice={"t": [3, 4]}, **MAP)) == [3, 4]
    assert steps_in(first.settle()) == [1]
    assert first.frames[-1].pixels.shape == (90, 160, 3)

    first.look({"color": "#ff0000", "shading": "none"})
    assert second.expect("scene")["look"]["layers"][0]["color"] == "#ff0000"
    assert colors_in(second.settle()) == {RED}
    first.close()
    assert colors_in(second.settle(slice={"t": 5})) == {RED}


def test_tabs_take_turns_at_the_slice_of_a_luxar_store(view, cli):
    store = FIXTURES / "timelapse.luxar.zarr.zip"
    viewer = view(store)
    tabs = {1: viewer.tab(), 4: viewer.tab()}
    expected = {step: picture(cli, store, "--slice", f"time={step}") for step in tabs}
    assert not np.array_equal(*expected.values())
    for step in (1, 4, 1):
        pixels = tabs[step].settle(slice={"time": step})
        assert np.array_equal(pixels, expected[step])
    tabs[4].view(idle=True)
    tabs[4].ask("nothing")
    assert np.array_equal(tabs[1].settle(idle=True), expected[1])
    y, x = np.unravel_index(pixels.sum(axis=-1).argmax(), pixels.shape[:2])
    picked = tabs[1].ask("pick", x=int(x), y=int(y))
    assert not picked["exact"]
    centred = tabs[1].status["fit"] | {"target": picked["position"], "fov": 2}
    assert covered(tabs[1].settle(camera=centred))[45, 80]


@pytest.mark.sanitized
def test_each_layer_of_a_luxar_store_has_its_own_look_and_is_saved_so(view, cli, series):
    store = FIXTURES / "kinds.luxar.zarr.zip"
    viewer = view(store)
    tab = viewer.tab()
    assert [(layer["name"], layer["kind"], layer["count"]) for layer in tab.scene["layers"]] == [
        ("points", "points", 300),
        ("lines", "lines", 99),
        ("splats", "splats", 200),
        ("mesh", "mesh", 98),
        ("raw", "mesh", 98),
        ("png", "mesh", 98),
    ]
    assert [layer["shown"].get("color_by") for layer in tab.scene["layers"][::3]] == [
        None,
        "scalars",
    ]
    whole = tab.settle()
    assert np.array_equal(whole, picture(cli, store))

    tab.look({"point_size": 9}, {"visible": False}, {"opacity": 0.2}, {"colormap": "gray"}, {}, {})
    assert tab.scene["layers"][3]["shown"]["colormap"] == "gray"
    restyled = tab.settle()
    assert not np.array_equal(restyled, whole)
    (cli.folder / "scene.json").write_bytes(tab.download("save", what="scene"))
    assert np.array_equal(picture(cli, "scene.json"), restyled)
    assert viewer.stop().count("overlays") == 1

    beside = view(store, series).tab()
    assert [layer["name"] for layer in beside.scene["layers"]][5:] == ["png", "series"]
    assert np.array_equal(beside.settle(), picture(cli, store, series))


def test_each_layer_of_a_luxar_store_has_its_own_level(view):
    tab = view(FIXTURES / "topologies.luxar.zarr.zip").tab()
    names = [layer["name"] for layer in tab.scene["layers"]]
    for locks in ({"levels": 1, "adaptive": 3}, {"levels": 3, "adaptive": 2}):
        tab.look(*[{}] * len(names), levels=[locks.get(name) for name in names])
        tab.settle()
        readouts = {n: row["readout"] for n, row in zip(names, tab.status["layers"], strict=True)}
        assert readouts["levels"].startswith(f"L{locks['levels']}/3")
        assert readouts["adaptive"] == f"L{locks['adaptive']}/3 · 2 groups"
        assert readouts["stream"] == ""


def test_a_layer_that_a_luxar_store_hides_starts_hidden_and_can_be_shown(view, cli):
    red, blue = point((-2, 0, 0), (1, 0, 0)), point((2, 0, 0), (0, 0, 1), visible=False)
    tab = view(write_store(cli.folder / "two.luxar.zarr", a=red, b=blue)).tab()
    assert tab.scene["look"]["layers"] == [{}, {"visible": False}]
    assert tab.settle().any(axis=(0, 1)).tolist() == [True, False, False]
    tab.look({"visible": False}, {})
    pixels = tab.settle()
    assert pixels.any(axis=(0, 1)).tolist() == [False, False, True]
    (cli.folder / "scene.json").write_bytes(tab.download("save", what="scene"))
    assert np.array_equal(picture(cli, "scene.json"), pixels)


def test_two_tabs_get_their_own_detail_under_one_budget(view, land):
    viewer = view(land)
    near, far = viewer.tab(), viewer.tab()
    near.settle(**LARGE, camera=above(50, 50, 40))
    far.settle(camera=above(50, 50, 400))
    assert far.status["layers"][0]["levels"] == [1, 1]
    assert near.status["layers"][0]["levels"][0] > 1
    wanted = far.status["wanted"]

    near.send("budget", bytes=wanted // 2)
    limited = far.expect("status", state="budget-limited")
    assert (limited["budget"], limited["wanted"]) == (wanted // 2, wanted)
    for x, name in [(0, "x"), (100, "y"), (50, "z")]:
        near.settle(camera=above(x, x, 10))
        near.look({"color_by": name})
    statuses = near.messages["status"] + far.messages["status"]
    assert all(status["resident"] <= status["budget"] for status in statuses)
    near.send("budget", bytes=2 * wanted)
    near.settle(camera=above(50, 50, 40))
    assert near.status["state"] == "settled"
