"""Screenshots, keyframes, films and the files for `render`."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from inputs import ABOVE_SERIES, ABOVE_SITE, RED, YELLOW
from playwright.sync_api import expect
from tab import area, place, read_picture

FFMPEG = Path(__file__).resolve().parents[2] / ".env/bin/ffmpeg"


def set_size(tab, width, height):
    tab.button("Capture").click()
    tab.enter("Width", width)
    tab.enter("Height", height)


def test_a_screenshot_is_the_view_at_any_size(serve, visit, site):
    tab = visit(serve(site) + ABOVE_SITE)
    set_size(tab, 700, 1200)
    plain = read_picture(tab.download("Save screenshot").path())
    assert plain.shape == (1200, 700, 3)
    assert place(plain, RED) == pytest.approx([350 - 20 * 8, 600 + 15 * 8], abs=2)

    tab["Common sizes"].select_option("window")
    tab["Scale bar"].check()
    marked = read_picture(tab.download("Save screenshot").path())
    assert np.array_equal(marked[:500], tab.picture()[:500])
    assert marked[500:, :300].max() > 200


def test_keyframes_are_previewed_filmed_and_saved_for_render(
    serve, visit, series, lodestream, tmp_path
):
    tab = visit(serve(*series) + ABOVE_SERIES)
    tab["Colour by"].select_option("solid colour")
    tab["Solid colour"].fill("#ffff00")
    first = tab.place(YELLOW)
    tab.press("k", "Shift+ArrowUp", "k")
    tab["time"].fill("4")
    tab.press("Shift+ArrowUp")
    tab.button("Set to this view").click()
    last = tab.place(YELLOW)
    tab.enter("Time of the keyframe", 0.5)
    tab.button("Add keyframe").click()
    tab["Delete keyframe"].click()
    expect(tab.find(".keyframe")).to_have_count(2)

    tab["Keyframe 1 at 0 s"].click()
    assert tab.place(YELLOW) == pytest.approx(first, abs=1)
    tab["Playhead"].fill("0.5")
    tab.picture_once(lambda now: abs(place(now, YELLOW) - (first + last) / 2).max() < 4)
    tab["Preview"].click()
    expect(tab.find("#clock")).to_have_text("0.5 / 0.5 s")
    assert tab.place(YELLOW) == pytest.approx(last, abs=1)

    set_size(tab, 550, 300)
    tab.enter("Frames", 3)
    film = tab.download("Render film")
    assert film.suggested_filename.endswith(".mp4")
    decode = [FFMPEG, "-v", "error", "-i", film.path(), "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    filmed = np.frombuffer(subprocess.check_output(decode), np.uint8).reshape(3, 300, 550, 3)

    scene, path = tmp_path / "scene.json", tmp_path / "path.json"
    tab.download("Scene file").save_as(scene)
    tab.download("Path file").save_as(path)
    assert [key["time"] for key in json.loads(path.read_text())["keyframes"]] == [0, 0.5]
    options = ("--path", path, "--frames", 3, "--size", "550x300", "-o", "-")
    raw, _ = lodestream("render", scene, *options, stdout=subprocess.PIPE).communicate()
    rendered = np.frombuffer(raw, np.uint8).reshape(3, 300, 550, 3)
    for frames in filmed, rendered:
        assert 2 * place(frames[0], YELLOW) == pytest.approx(first, abs=4)
        assert 2 * place(frames[2], YELLOW) == pytest.approx(last, abs=4)


def test_a_keyframe_is_dragged_to_another_time(serve, visit, series):
    tab = visit(serve(*series))
    tab.press("k", "k", "k")
    track = tab.find("#keyframes").bounding_box()
    tab["Keyframe 2 at 3 s"].hover()
    tab.page.mouse.down()
    tab.page.mouse.move(track["x"] + track["width"] / 4, track["y"])
    tab.page.mouse.up()
    tab["Keyframe 2 at 1.5 s"].press("ArrowRight")
    expect(tab["Keyframe 2 at 1.6 s"]).to_be_focused()


def test_a_film_shows_its_progress_beside_the_picture_and_can_be_cancelled(serve, visit, site):
    tab = visit(serve(site, "--budget", "256MiB") + ABOVE_SITE)
    set_size(tab, 160, 90)
    tab.enter("Frames", 1_000_000)
    tab.button("Render film").click()
    expect(tab.find("#job-text")).to_contain_text("of 1000000")
    expect(tab.find("#state")).to_have_text("capturing")
    tab.press("+")
    assert area(tab.picture(), RED) == pytest.approx(40**2, rel=0.2)
    tab.button("Cancel").click()
    expect(tab.find("#made")).to_have_text("Cancelled.")
    expect(tab.find("#state")).to_have_text("settled")
