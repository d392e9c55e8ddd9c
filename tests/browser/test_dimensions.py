"""Dimensions are scrubbed, played and displayed."""

import threading

import numpy as np
import pytest
import servers
from inputs import ABOVE_SERIES, GREEN, RED, STEPS, write_dense_series
from playwright.sync_api import expect
from tab import PATIENCE_MS, area, mask, place


def step_shown(picture, color=RED):
    """A step is 40 pixels to the right of the one before."""
    return (place(picture, color)[0] - 470) / 40


def test_sliders_and_menus_choose_the_slice(serve, visit, series):
    tab = visit(serve(*series) + ABOVE_SERIES)
    readout = tab.find(".dimension .readout").first
    assert step_shown(tab.picture()) == pytest.approx(0, abs=0.1)
    tab["time"].fill("3")
    assert step_shown(tab.picture()) == pytest.approx(3, abs=0.1)
    expect(readout).to_have_text("3")

    tab["channel"].select_option("b")
    tab.press(",")
    picture = tab.picture()
    assert area(picture, RED) == 0
    assert step_shown(picture, GREEN) == pytest.approx(2, abs=0.1)

    tab["Show a range of time"].click()
    expect(readout).to_have_text("all")
    assert tab.area(GREEN) == pytest.approx(STEPS * area(picture, GREEN), rel=0.1)
    tab["time from"].fill("3")
    expect(readout).to_have_text("3 \N{EN DASH} 4")
    assert step_shown(tab.picture(), GREEN) == pytest.approx(3.5, abs=0.1)


def test_playing_shows_each_step_in_turn(serve, visit, series):
    tab = visit(serve(*series) + ABOVE_SERIES)
    readout = tab.find(".dimension .readout").first
    tab["Steps of time a second"].select_option("60/s")
    seen = readout.evaluate(
        """readout => new Promise(resolve => {
          const seen = [];
          new MutationObserver(() => {
            if (seen.at(-1) !== readout.textContent) seen.push(readout.textContent);
            if (seen.length === 6) resolve([...seen]);
          }).observe(readout, { childList: true });
          document.querySelector("[aria-label='Play time']").click();
        })"""
    )
    assert seen == ["1", "2", "3", "4", "0", "1"]
    tab.press("Space")
    assert step_shown(tab.picture()) == pytest.approx(int(readout.text_content()), abs=0.1)


def test_a_stalled_store_holds_the_last_step_and_playing_waits_for_the_next(
    serve, visit, lodestream, tmp_path
):
    table = write_dense_series(tmp_path / "series.npy")
    assert lodestream("build", table, "-o", tmp_path / "series.zarr").wait() == 0
    flowing = threading.Event()
    with servers.serve(tmp_path) as storage:
        tab = visit(serve(storage.url("series.zarr"), "--color", "#ff0000") + ABOVE_SERIES)
        readout = tab.find(".dimension .readout").first
        storage.tamper = lambda request, reply: flowing.wait(PATIENCE_MS / 1000) and None
        tab["Steps of time a second"].select_option("60/s")
        tab["Play time"].click()
        expect(tab.find("#state")).to_have_text("loading")
        for row in 276, 252, 228:
            tab.press("Shift+ArrowUp")
            held = tab.picture_once(lambda now, row=row: now[row, :, 0].max() > 200, at_rest=False)
            assert np.nonzero(held[row, :, 0] > 200)[0].mean() == pytest.approx(470, abs=3)
        assert readout.text_content() == "1"

        tab["Play time"].click()
        flowing.set()
        assert step_shown(tab.picture()) == pytest.approx(1, abs=0.1)


def test_any_dimensions_can_be_the_axes(serve, visit, series):
    tab = visit(serve(*series))
    one_step = tab.area(RED)
    tab.unfold("#layers")
    tab.unfold("#display")
    tab["Third axis"].select_option("time")
    expect(tab["View from +time"]).to_be_visible()
    expect(tab["Play z"]).to_be_visible()
    assert tab.area(RED) > 2 * one_step

    tab["Second axis"].select_option("time")
    tab["Third axis"].select_option("none")
    expect(tab["Fly"]).to_be_disabled()
    expect(tab.find("[aria-label=Camera] option")).to_have_text(["still", "keyframes"])
    # x against time is a staircase that rises to the right.
    rows, columns = np.nonzero(mask(tab.picture(), RED))
    assert np.corrcoef(rows, columns)[0, 1] < -0.9

    before = tab.picture()
    tab.page.mouse.move(550, 300)
    tab.page.mouse.down()
    tab.page.mouse.move(560, 305)
    tab.page.mouse.up()
    moved = tab.picture()
    assert place(moved, RED) - place(before, RED) == pytest.approx([10, 5], abs=1)

    assert np.array_equal(visit(serve(*series) + tab.fragment()).picture(), moved)
