"""The camera goes where mouse, trackpad, touch and keys send it, at map coordinates."""

import io
import time

import numpy as np
import pytest
from inputs import (
    ABOVE_SITE,
    BESIDE_SITE,
    BLUE,
    CENTRE,
    GREEN,
    GREY,
    PATCHES,
    PIXELS_PER_UNIT,
    RED,
)
from playwright.sync_api import expect
from tab import Tab, area, place, read_picture


def near(point, pixels=2.5):
    return pytest.approx(np.array(point, float), abs=pixels)


def from_above(color):
    """Where a patch is without perspective."""
    x, y, _ = PATCHES[color]
    return Tab.MIDDLE + np.array([x, -y]) * PIXELS_PER_UNIT


def test_the_mouse_orbits_pans_and_zooms_about_what_is_under_it(serve, visit, site):
    tab = visit(serve(site) + BESIDE_SITE)
    mouse = tab.page.mouse
    # The blue patch is well in front of the target, so the target's depth would not do.
    blue, green = tab.place(BLUE), tab.place(GREEN)
    tab.drag(blue, (60, 20))
    picture = tab.picture()
    assert place(picture, BLUE) == near(blue)
    assert np.linalg.norm(place(picture, GREEN) - green) > 30

    tab.drag(blue, (50, 40), button="right")
    picture = tab.picture()
    assert place(picture, BLUE) == near(blue + np.array([50, 40]))

    blue, size = place(picture, BLUE), area(picture, BLUE)
    mouse.move(*blue)
    mouse.wheel(0, -240)
    picture = tab.picture()
    assert place(picture, BLUE) == near(blue)
    assert area(picture, BLUE) > 1.5 * size

    size = area(picture, BLUE)
    mouse.dblclick(*blue)
    expect(tab.find("#inspector")).to_be_visible()
    picture = tab.picture_once(lambda now: np.linalg.norm(place(now, BLUE) - Tab.MIDDLE) < 6)
    assert area(picture, BLUE) > 2.5 * size


def test_a_trackpad_pinches_and_scrolls(serve, visit, site):
    tab = visit(serve(site) + ABOVE_SITE)
    red, size = tab.place(RED), tab.area(RED)
    tab.page.mouse.move(*red)
    tab.page.keyboard.down("Control")
    tab.page.mouse.wheel(0, -40)
    tab.page.keyboard.up("Control")
    assert tab.area(RED) > 1.5 * size
    tab.page.keyboard.down("Shift")
    tab.page.mouse.wheel(-30, 20)
    assert tab.place(RED) == near(red + np.array([30, -20]))


def test_axis_views_orthographic_and_fit(serve, visit, site):
    tab = visit(serve(site), reduced_motion="no-preference")
    fitted = tab.picture()
    sidebar, tools = (tab.find(panel).bounding_box() for panel in ("#sidebar", "#tools"))
    columns = np.nonzero(fitted.any(axis=(0, 2)))[0]
    assert sidebar["x"] + sidebar["width"] < columns.min() < columns.max() < tools["x"]
    tab.page.evaluate("fragment => { location.hash = fragment }", ABOVE_SITE)
    tab.picture_once(lambda now: np.linalg.norm(place(now, RED) - from_above(RED)) < 2)
    # 20 nearer than the ground, of 75.
    assert tab.place(BLUE) == near(Tab.MIDDLE + (from_above(BLUE) - Tab.MIDDLE) * 75 / 55)
    tab["Orthographic"].click()
    assert tab.place(BLUE) == near(from_above(BLUE))

    tab["View from +x"].click()
    assert tab.place(BLUE) == near(Tab.MIDDLE + np.array([15, -20]) * PIXELS_PER_UNIT)
    tab.press("Shift+Digit2")
    assert tab.place(BLUE) == near(Tab.MIDDLE + np.array([-20, -20]) * PIXELS_PER_UNIT)
    tab.press("Digit3")
    assert tab.place(GREEN) == near(from_above(GREEN))

    tab.press("o", "f")
    assert tab.place(BLUE) == near(place(fitted, BLUE), 1)


def test_keys_move_the_camera_and_fly_it(serve, visit, site):
    tab = visit(serve(site) + ABOVE_SITE)
    tab.press("Shift+ArrowRight", "Shift+ArrowUp")
    moved = from_above(RED) + np.array([24, -24])
    assert tab.place(RED) == near(moved)
    tab.press("+")
    assert tab.place(RED) == near(Tab.MIDDLE + (moved - Tab.MIDDLE) * 1.25)
    tab.press("-", "ArrowRight")
    assert tab.place(RED)[1] > moved[1] + 5

    tab = visit(tab.page.url.partition("#")[0] + BESIDE_SITE)
    before = tab.picture()
    tab["Fly"].click()
    tab.page.mouse.move(550, 300)
    tab.page.mouse.down()
    tab.page.mouse.move(610, 300)
    tab.page.mouse.up()
    # Looking to the right sends near and far alike to the left.
    turned = tab.picture()
    assert all(place(turned, color)[0] < place(before, color)[0] - 15 for color in PATCHES)
    # How far depends on how long the key is down, and forwards could go through the ground.
    tab.press("s", "s", "s", "s")
    assert tab.area(GREY) < area(turned, GREY)


def test_a_phone_gets_a_sharp_picture_touch_and_panels_that_fit(serve, visit, site):
    phone = {"viewport": {"width": 360, "height": 600}, "device_scale_factor": 2}
    tab = visit(serve(site) + ABOVE_SITE, **phone, has_touch=True, is_mobile=True)
    picture = tab.picture()
    assert picture.shape == (1200, 720, 3)
    on_screen = read_picture(io.BytesIO(tab.page.screenshot()))
    assert np.array_equal(on_screen[500:800, 100:600], picture[500:800, 100:600])

    devtools = tab.page.context.new_cdp_session(tab.page)

    def swipe(*poses):
        """Each pose is the places of the fingers."""
        for kind, fingers in zip(
            ["touchStart", "touchMove", "touchEnd"], [*poses, []], strict=True
        ):
            points = [{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(fingers)]
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    x, y = place(picture, RED) / 2
    swipe([(x - 30, y), (x + 30, y)], [(x - 20, y - 30), (x + 100, y - 30)])
    pinched = tab.picture()
    assert place(pinched, RED) / 2 == near((x + 40, y - 30))
    assert area(pinched, RED) == pytest.approx(4 * area(picture, RED), rel=0.15)
    swipe([(180, 300)], [(240, 300)])
    assert np.linalg.norm(tab.place(RED) - place(pinched, RED)) > 20

    # The taps carry their own time, so that a slow machine does not part them.
    x, y = tab.place(RED) / 2
    now = time.time()
    for kind, points in 2 * [("touchStart", [{"x": x, "y": y}]), ("touchEnd", [])]:
        touch = {"type": kind, "touchPoints": points, "timestamp": now}
        devtools.send("Input.dispatchTouchEvent", touch)
    tab.picture_once(lambda picture: abs(place(picture, RED) - (360, 600)).max() < 12)

    for opener in "Layers and display", "Timeline", "Capture":
        tab.button(opener).tap()
        expect(tab.button(opener)).to_have_attribute("aria-expanded", "true")
        for panel in tab.find("#panels .panel:visible").all():
            box = panel.bounding_box()
            assert 0 <= box["x"] <= box["x"] + box["width"] <= 360
            assert 0 <= box["y"] <= box["y"] + box["height"] <= 600


def test_clicks_read_elements_and_measure_between_them(serve, visit, site):
    tab = visit(serve(site) + ABOVE_SITE)
    tab.page.mouse.click(*from_above(GREEN).tolist())
    expect(tab.find("#inspector")).to_be_visible()
    values = tab.inspected()
    assert [float(values[axis]) for axis in "xyz"] == near(CENTRE + PATCHES[GREEN], 0.6)
    assert values["classification"] == "4"
    assert float(values["intensity"]) == near(600, 6)
    marker = tab.find("#marks .picked circle")
    assert [float(marker.get_attribute(key)) for key in ("cx", "cy")] == near(from_above(GREEN))

    tab["Measure"].click()
    for color in RED, GREEN:
        tab.page.mouse.click(*from_above(color).tolist())
    label = tab.find("#marks .picked text").text_content()
    assert float(label) == near(50, 1)
    values = tab.inspected()
    assert values["Distance"] == label
    assert [float(values[f"Δ{axis}"]) for axis in "xyz"] == near((40, 30, 0), 1)

    tab.press("Escape")
    expect(tab.find("#inspector")).to_be_hidden()
    tab.press("Enter")
    expect(tab.find("#inspector")).to_be_visible()
    assert tab.inspected()["classification"] == "2"


def test_help_opens_and_panels_fold_away(serve, visit, site):
    tab = visit(serve(site))
    tab.press("?")
    expect(tab.page.get_by_role("dialog")).to_contain_text("Zoom to the cursor")
    tab.page.keyboard.press("Escape")
    expect(tab.page.get_by_role("dialog")).to_be_hidden()
    tab.button("Layers and display").click()
    expect(tab.find("#sidebar")).to_be_hidden()
    tab.press("h")
    picture = tab.picture()
    on_screen = read_picture(io.BytesIO(tab.page.screenshot()))
    assert np.array_equal(on_screen[2:-2, 2:-2], picture[2:-2, 2:-2])
