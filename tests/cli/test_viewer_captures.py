"""`lodestream view` makes screenshots and films."""

import io
import json
import socket

import numpy as np
import pytest
from PIL import Image
from scenes import (
    MIB,
    UNLIT,
    above,
    film,
    picture,
    pose,
    steps_in,
)
from viewer_fixtures import ENDLESS, MAP


@pytest.mark.sanitized
def test_a_screenshot_is_what_render_makes_of_the_saved_files(view, cli, series):
    tab = view(series).tab()
    tab.look({"color_by": "y", "colormap": "magma"}, levels=[1], background="#203040")
    camera = pose((0, -60, 90), (50, 50, 0), fov=50)
    before = tab.settle(camera=camera, slice={"t": 4})
    tab.send("budget", bytes=4 * tab.status["wanted"])  # so that the screenshot takes all of it
    shot = Image.open(io.BytesIO(tab.download("screenshot", width=301, height=200)))
    assert np.array_equal(tab.frame().pixels, before)

    (cli.folder / "scene.json").write_bytes(tab.download("save", what="scene"))
    saved = tab.download("save", what="path", keyframes=[{"time": 0, **camera}])
    (cli.folder / "saved.json").write_bytes(saved)
    expected = picture(cli, "scene.json", "--path", "saved.json", size=(301, 200))
    assert np.array_equal(np.asarray(shot), expected)
    assert json.loads((cli.folder / "scene.json").read_text())["slice"] == {"t": 4}


def test_a_preview_has_the_cameras_and_slices_of_the_film(view, cli, series):
    keyframes = [
        {"time": 0, **pose((0, -60, 90), (50, 50, 0)), "slice": {"t": 0}},
        {"time": 1, **pose((90, -20, 40), (50, 50, 0), fov=70), "slice": {"t": 4}},
    ]
    tab = view(series).tab()
    frames = tab.ask("preview", keyframes=keyframes, fps=4)["frames"]
    assert [frame["slice"] for frame in frames] == [{"t": step} for step in range(5)]
    filmed = film(cli, series, "--fps", 4, path=keyframes).frames
    assert np.array_equal(tab.settle(**frames[1]), filmed[1])

    movie = tab.download("film", width=64, height=48, keyframes=keyframes, fps=4)
    assert movie[4:8] == b"ftyp"
    assert tab.messages["progress"][-1]["done"] == 5


@pytest.mark.sanitized
def test_tabs_carry_on_beside_a_film_under_an_ample_budget(view, series):
    viewer = view(series, *UNLIT, "--budget", "64MiB")
    tab, other = viewer.tab(), viewer.tab()
    tab.settle()
    job = tab.start("film", **ENDLESS)
    tab.expect("status", state="capturing", paused=False, budget=64 * MIB)
    assert steps_in(other.settle(**MAP, slice={"t": 3})) == [3]
    assert other.ask("pick", x=100, y=100)["type"] == "picked"
    tab.send("cancel", id=job)
    tab.expect("cancelled", id=job)


@pytest.mark.sanitized
def test_a_film_takes_a_tight_budget_until_it_is_cancelled_or_the_viewer_ends(view, series):
    viewer = view(series)
    tab = viewer.tab()
    before = tab.settle()
    tab.send("budget", bytes=4 * tab.status["wanted"])
    job = tab.start("film", **ENDLESS)
    assert tab.expect("status", state="capturing", paused=True)["resident"] == 0
    assert "being made" in tab.ask("screenshot", width=9, height=9)["message"]
    tab.send("cancel", id=job)
    tab.expect("cancelled", id=job)
    assert np.array_equal(tab.settle(), before)

    tab.expect("progress", id=tab.start("film", **ENDLESS), total=1_000_000)
    with socket.create_connection(("127.0.0.1", viewer.port)):  # one that never asks for anything
        viewer.stop()


def test_what_a_screenshot_warns_of_names_no_option_of_the_command_line(view, series):
    tab = view(series).tab()
    tab.settle(camera=above(900, 900, 50))
    tab.download("screenshot", width=200, height=100, scale_bar=True, color_bar=True)
    tab.look({"color_by": "y"})
    tab.download("screenshot", width=9, height=9, color_bar=True)
    warnings = " ".join(each["message"] for each in tab.messages["warning"])
    for cause in ["nothing is in view", "its unit", "no colormap"]:
        assert cause in warnings
    assert "--" not in warnings
