"""`lodestream view` sends the right frames, at the pace of the link."""

import io
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scenes import (
    BLUE,
    GREEN,
    RED,
    UNLIT,
    above,
    centre_of,
    covered,
    picture,
    write_las,
)
from viewer_fixtures import LARGE, MAP, until


@pytest.mark.sanitized
def test_the_picture_at_rest_is_the_one_that_render_draws(view, cli, series):
    args = (series, "--color-by", "x", "--point-size", 3, "--where", "y=20:", "--slice", "t=2")
    tab = view(*args).tab()
    assert np.array_equal(tab.settle(), picture(cli, *args))
    assert tab.status["state"] == "settled"
    assert tab.frames[-1].lossless
    assert not any(frame.lossless for frame in tab.frames if frame.number == 1)
    assert tab.scene["look"]["layers"][0]["color_by"] == "x"
    fitted = tab.settle(camera=tab.status["fit"])
    assert (fitted != picture(cli, *args)).any(axis=-1).mean() < 0.001


def test_at_rest_it_sends_nothing_and_takes_no_processor_time(view, land):
    viewer = view(land)
    tab = viewer.tab()
    tab.settle()

    def ticks():
        return Path(f"/proc/{viewer.process.pid}/stat").read_text().split()[13:15]

    def idles():
        before = ticks()
        time.sleep(0.6)
        return ticks() == before

    until(idles)
    frames = len(tab.frames)
    tab.ask("nothing")
    assert len(tab.frames) == frames


@pytest.mark.sanitized
def test_the_newest_view_wins_over_those_that_waited(view, series):
    tab = view(series, *UNLIT).tab()
    tab.settle(**MAP)
    tab.acknowledges = False
    acknowledged = len(tab.frames)
    for step in range(50):
        tab.view(camera=above(50, 50, 51 + step))
        if step == 0:
            tab.frame()
    tab.ask("pick", x=0, y=0)  # so that all of those have been read
    assert len(tab.frames) - acknowledged <= 2
    tab.acknowledges = True
    tab.send("ack", frame=tab.frames[-1].number)
    tab.frame(lambda frame: frame.input == 51)
    assert len(tab.frames) - acknowledged <= 3


def test_a_slow_link_lowers_quality_and_size_but_never_the_selection(view, land):
    tab = view(land).tab()
    rest = tab.settle(**LARGE, camera=above(50, 50, 60))
    drawn = tab.status["drawn"]
    tab.acknowledges = False
    # The link gets ever slower, since a busy machine makes its round trip look long too.
    for step in range(1, 40):
        tab.view(camera=above(50, 50 + step / 1000, 60.001), moving=True)
        while True:
            tab.send("ack", frame=tab.frames[-1].number)
            if (moving := tab.frame()).input == tab.state["input"]:
                break
        # JPEG's first divisor is 16 at a quality of 50, and larger below.
        if not moving.lossless and Image.open(io.BytesIO(moving.file)).quantization[0][0] >= 20:
            break
        time.sleep(0.25 + step / 20)
    else:
        pytest.fail("the quality never dropped")
    assert (moving.width, moving.height) == (320, 180)
    assert tab.status["drawn"] == drawn
    half = covered(moving.pixels > 40).mean()
    assert half == pytest.approx(covered(rest).mean(), abs=0.02)


@pytest.mark.parametrize("axes", ["x,y,z", "x,y"])
def test_the_fit_keeps_clear_of_what_covers_the_picture(view, series, axes):
    tab = view(series, "--axes", axes, "--point-size", 1).tab()
    whole = tab.settle(width=400, height=200)
    assert np.array_equal(tab.settle(covered=[1, 0, 0, 0]), whole)
    rows, columns = np.nonzero(covered(tab.settle(covered=[220, 0, 20, 10])))
    assert [columns.min(), columns.max()] == pytest.approx([223, 377], abs=3)
    assert rows.max() < 190


def test_an_orthographic_view_draws_near_and_far_at_one_scale(view, cli):
    points = [(25, 50, 0), (75, 50, 30), (50, 25, 70)]  # the last is behind the camera
    source = write_las(cli.folder / "a.las", points, color=np.array([RED, GREEN, BLUE]))
    args = (source, *UNLIT, "--point-size", 4)
    camera = above(50, 50, 50) | {"orthographic": True}
    pixels = view(*args).tab().settle(**MAP | {"camera": camera})
    for color, (x, y, _) in zip((RED, GREEN, BLUE), points, strict=True):
        assert centre_of(pixels, color) == pytest.approx((2 * x, 200 - 2 * y), abs=0.6)
    assert np.array_equal(pixels, picture(cli, *args, path=[camera], size=(200, 200)))
