"""The layers, clip and display panels change the picture as they say."""

import json
from pathlib import Path

import numpy as np
import pytest
from inputs import (
    ABOVE_SERIES,
    ABOVE_SITE,
    BLACK,
    BLUE,
    CENTRE,
    GREEN,
    GREY,
    RED,
    YELLOW,
)
from playwright.sync_api import expect
from tab import area, mask


def patches_in(picture):
    return [color for color in (RED, GREEN, BLUE, GREY) if area(picture, color) > 0]


def test_colour_by_attribute_with_colormap_and_range(serve, visit, site):
    tab = visit(serve(site) + ABOVE_SITE)
    tab["Colour by"].select_option("intensity")
    tab["Colormap"].select_option("gray")
    tab.enter("Colour range from", 0)
    tab.enter("Colour range to", 800)
    # The intensity is 200, 400 and 600 in these columns.
    assert tab.picture()[300, [470, 550, 630], 0] == pytest.approx([64, 128, 191], abs=5)
    tab.enter("Colour range to", 400)
    assert tab.picture()[300, [470, 630], 0] == pytest.approx([128, 255], abs=5)
    tab["Automatic range"].click()
    assert float(tab.rest()["Colour range to"].input_value()) == pytest.approx(792, abs=10)

    tab["Colour by"].select_option("solid colour")
    tab["Solid colour"].fill("#ffff00")
    assert tab.area(YELLOW) == pytest.approx(320**2, rel=0.05)


def test_opacity_blend_and_point_size(serve, visit, series):
    tab = visit(serve(*series) + ABOVE_SERIES)
    tab["Point size"].fill("2")
    small = tab.area(RED)
    tab["Point size"].fill("12")
    assert tab.area(RED) > 4 * small > 0
    expect(tab.find(".layer")).to_contain_text("12 px")

    tab["Blend"].select_option("max")
    full = tab.picture().max()
    tab["Opacity"].fill("0.5")
    assert tab.picture().max() == pytest.approx(full / 2, abs=12)
    tab["Blend"].select_option("additive")
    light = tab.picture().sum()
    tab["Exposure"].fill("-2")
    assert 0 < tab.picture().sum() < light


def test_each_layer_is_hidden_by_its_own_switch(serve, visit, site, tmp_path):
    layers = [
        {"source": str(site), "name": name, "where": {"classification": number}}
        for name, number in (("reds", 3), ("greens", 4))
    ]
    (tmp_path / "scene.json").write_text(json.dumps({"layers": layers}))
    tab = visit(serve(tmp_path / "scene.json") + ABOVE_SITE)
    assert patches_in(tab.picture()) == [RED, GREEN]
    for name, left in ("greens", [RED]), ("reds", []), ("greens", [GREEN]):
        tab[name].get_by_label("Visible").click()
        assert patches_in(tab.picture()) == left


def test_levels_are_locked_read_out_and_tinted(serve, visit, site):
    tab = visit(serve(site) + ABOVE_SITE)
    readout = tab.find(".level")
    auto, *locks = tab["Level"].locator("option").all_text_contents()
    assert auto == "auto"
    assert locks == [str(level + 1) for level in range(len(locks))]
    finest = locks[-1]

    tab["Level"].select_option(finest)
    fine = tab.picture()
    expect(readout).to_contain_text(f"L{finest}/{finest}")
    tab["Tint by level"].check()
    fine_tint = tab.picture()[300, 550]
    tab["Level"].select_option("1")
    assert not np.array_equal(tab.picture()[300, 550], fine_tint)
    expect(readout).to_contain_text(f"L1/{finest}")
    tab["Tint by level"].uncheck()
    coarse = tab.picture()
    assert tuple(coarse[300, 550]) == GREY != tuple(fine_tint)
    assert not np.array_equal(coarse, fine)

    tab["Level"].select_option("auto")
    tab.page.mouse.move(550, 300)
    tab.page.keyboard.down("Shift")
    tab.page.mouse.wheel(0, 3000)
    expect(readout).to_contain_text("(off-screen)")
    assert patches_in(tab.picture()) == []


def test_filters_and_the_clip_box_narrow_the_picture(serve, visit, site):
    tab = visit(serve(site) + ABOVE_SITE)
    tab["Add a filter"].select_option("classification")
    tab.enter("classification values", "3, 4:5")
    assert patches_in(tab.picture()) == [RED, GREEN, BLUE]
    tab["Add a filter"].select_option("intensity")
    tab["intensity to"].fill("500")
    assert patches_in(tab.picture()) == [RED, BLUE]

    tab.enter("classification values", "tall")
    expect(tab.find("#notices")).to_contain_text("tall")
    expect(tab["classification values"]).to_have_value("3, 4:5")
    for name in "classification", "intensity":
        tab[f"Remove the filter on {name}"].click()

    tab.unfold("#clip")
    expect(tab.find("#marks .clip")).to_be_visible()
    tab["Clip x from"].fill("500")
    tab.enter("Clip y at least", CENTRE[1] + 5)
    rows, columns = np.nonzero(~mask(tab.picture(), BLACK))
    edges = [columns.min(), columns.max(), rows.min(), rows.max()]
    assert edges == pytest.approx([550, 710, 140, 280], abs=3)
    tab.button("Show everything").click()
    assert patches_in(tab.picture()) == [RED, GREEN, BLUE, GREY]

    tab.unfold("#display")
    tab["Background"].fill("#ffff00")
    assert tuple(tab.picture()[0, 0]) == YELLOW


def test_names_from_data_stay_text(serve, visit, series):
    tab = visit(serve(*series) + ABOVE_SERIES)
    whole = tab.area(RED)
    tab["Add a filter"].select_option("<i>tag</i>")
    tab["south"].uncheck()
    assert 0 < tab.area(RED) < 0.7 * whole
    tab.page.mouse.click(*tab.place(RED))
    expect(tab.find("#inspector")).to_be_visible()
    assert tab.inspected()["<i>tag</i>"] == "<b>north</b>"
    assert tab.find("b, i").count() == 0


def test_each_layer_of_a_luxar_store_has_a_row(serve, visit):
    tab = visit(serve(Path(__file__).parents[1] / "fixtures/luxar/kinds.luxar.zarr.zip"))
    expect(tab.find(".layer .name")).to_have_text(
        ["points", "lines", "splats", "mesh", "raw", "png"]
    )
    expect(tab["lines"]).to_contain_text("99 segments")
    whole = tab.picture()
    tab["splats"].get_by_label("Visible").click()
    # They lie up and to the right.
    changed = (tab.picture() != whole).any(axis=-1)
    assert changed[:300, 550:].sum() == changed.sum() > 0
