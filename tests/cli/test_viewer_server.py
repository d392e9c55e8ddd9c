"""`lodestream view` without a browser: its protocol, its guards and its budget."""

import io
import json
import os
import signal
import socket
import stat
import threading
import time
from pathlib import Path

import laspy
import numpy as np
import pytest
import splat_scenes
from line_files import write_polylines
from luxar_scenes import FIXTURES, point, write_store
from PIL import Image
from scenes import (
    BLUE,
    GREEN,
    MIB,
    RED,
    UNLIT,
    above,
    centre_of,
    color_of,
    colors_in,
    covered,
    film,
    hills,
    picture,
    plain,
    pose,
    steps_in,
    write_las,
    write_npy,
)
from servers import Reply, serve
from soak import Soak, write_scene
from viewer_client import PATIENCE, UPGRADE, Viewer

# The square from 0 to 100, where (x, y, 0) is at pixel (2x, 200 - 2y).
MAP = {"width": 200, "height": 200, "camera": above(50, 50, 50)}
LARGE = {"width": 640, "height": 360}
ENDLESS = {"width": 64, "height": 48, "orbit": True, "frames": 1_000_000}


@pytest.fixture
def view(cli, tmp_path_factory):
    """Starts viewers, and checks that each ends cleanly and leaves no file."""
    temporary = tmp_path_factory.mktemp("temporary")
    started = []

    def start(*args, env=None, opens=False):
        env = {"TMPDIR": temporary, **(env or {})}
        started.append(Viewer(cli.start("view", *args, *([] if opens else ["--no-open"]), env=env)))
        return started[-1]

    yield start
    for viewer in started:
        if viewer.process.poll() is None:
            viewer.stop()
    assert list(temporary.iterdir()) == []


def built(cli, path):
    cli("build", path, "-o", path.with_suffix(".zarr"))
    return path.with_suffix(".zarr")


@pytest.fixture(scope="module")
def land(module_cli):
    count = 400_000
    attributes = {"intensity": np.arange(count) % 60_000, "classification": np.arange(count) % 3}
    path = write_las(module_cli.folder / "land.las", hills(count), color=GREEN, **attributes)
    return built(module_cli, path)


@pytest.fixture(scope="module")
def series(module_cli):
    steps = np.repeat(np.arange(6), 2000)
    path = module_cli.folder / "series.npy"
    return built(module_cli, write_npy(path, plain(len(steps)), color=color_of(steps), t=steps))


def until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


# ---- Guards


@pytest.mark.sanitized
def test_only_the_token_from_a_loopback_name_gets_in(view, series):
    viewer = view(series)
    page = viewer.get("")
    assert page.body == (Path(__file__).parents[2] / "web/index.html").read_bytes()
    assert "default-src 'none'" in page.getheader("Content-Security-Policy")
    assert page.getheader("Referrer-Policy") == "no-referrer"

    nearly = viewer.root[:-2] + ("0" if viewer.root[-2] != "0" else "1") + "/"
    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    for name, more, admitted in [("main.js", {}, 200), ("socket", UPGRADE, 101)]:
        assert viewer.get(name, more | tunnel).status == admitted
        for root in ["/", nearly, viewer.root[:-2] + "/"]:
            assert viewer.get(root + name, more).status == 403
        for headers in [
            {"Host": "example.org"},
            {"Host": f"localhost.example.org:{viewer.port}"},
            {"Origin": "http://example.org"},
            {"Origin": "http://127.0.0.1:9"},
            {"Origin": "null"},
        ]:
            assert viewer.get(name, more | headers).status == 403
    assert viewer.get("", method="POST").status == 403
    for name in ["../CMakeLists.txt", "download/1", "download/../main.js", "tsconfig.json"]:
        assert viewer.get(name).status == 404


def test_each_viewer_has_its_own_token_and_a_port_on_loopback_only(view, cli, series):
    first, second = view(series), view(series)
    assert first.root != second.root
    assert len(first.root.strip("/")) == 32
    rows = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()]
    assert {r[1] for r in rows if r[1].endswith(f":{first.port:04X}") and r[3] == "0A"} == {
        f"0100007F:{first.port:04X}"
    }
    assert f"port {first.port}" in cli("view", series, "--port", first.port, status=1).stderr
    first.stop()
    assert view(series, "--port", first.port).port == first.port


def test_the_browser_is_handed_a_private_file_and_not_the_token(view, cli, series):
    opener = cli.folder / "xdg-open"
    opener.write_text('#!/bin/sh\necho "$@" > "$0.part" && mv "$0.part" "$0.asked"\n')
    opener.chmod(0o700)
    env = {"PATH": f"{cli.folder}:{os.environ['PATH']}", "DISPLAY": ":none"}
    viewer = view(series, env=env, opens=True)
    asked = cli.folder / "xdg-open.asked"
    until(asked.exists)
    page = Path(asked.read_text().strip())
    assert viewer.root.strip("/") not in str(page)
    assert viewer.url in page.read_text()
    assert stat.S_IMODE(page.parent.stat().st_mode) == 0o700


@pytest.mark.sanitized
def test_a_bad_message_is_refused_and_changes_nothing(view, series):
    tab = view(series).tab()
    before = tab.settle()
    for text in [b"", b"[]", b"{", b'{"type": 3}', b'{"type": "shell"}', b"[" * 5000]:
        tab.send_text(text)
        assert tab.expect("error")["message"]
    same = pose((1, 1, 1), (1, 1, 1))
    for kind, keys, cause in [
        ("view", {"input": 9, "width": 0, "height": 9}, "width"),
        ("view", {"input": 9, "width": 9, "height": 1e9}, "height"),
        ("view", {"input": 9, "width": 9, "height": 9, "camera": same}, "must differ"),
        ("look", {"look": {"layers": [{"source": "other.las"}]}}, '"source" is unknown'),
        ("look", {"look": {"layers": [{"color_by": "nothing"}]}}, "no attribute"),
        ("look", {"look": {"layers": [{"opacity": 2}]}}, "from 0 to 1"),
        ("look", {"look": {"layers": [{}, {}]}}, "2 layers"),
        ("budget", {"bytes": 10}, "too small for even the coarsest picture of this scene; set it"),
        ("budget", {"bytes": -1}, "whole number"),
        ("screenshot", {"width": 20000, "height": 9}, "16384"),
        ("film", {"width": 9, "height": 9, "format": "../x"}, "mp4, webm"),
        ("preview", {"keyframes": []}, "at least one"),
    ]:
        error = tab.ask(kind, **keys)
        assert (error["type"], error["request"]) == ("error", kind)
        assert cause in error["message"]
    assert np.array_equal(tab.settle(), before)


@pytest.mark.sanitized
def test_an_overlong_message_or_a_seventeenth_tab_costs_only_its_own_connection(view, series):
    viewer = view(series)
    tabs = [viewer.tab() for _ in range(16)]
    assert all(tab.scene for tab in tabs)
    assert "too many" in viewer.tab().expect("error")["message"]

    def send_too_much():
        tabs[0].send("retry", padding="x" * MIB)
        tabs[0].receive()

    with pytest.raises(ConnectionError):
        send_too_much()
    assert covered(tabs[1].settle()).any()


def test_connections_that_come_together_do_not_wait_for_each_other(view, series):
    viewer = view(series)
    for _ in range(5):
        viewer.process.send_signal(signal.SIGSTOP)
        address = ("127.0.0.1", viewer.port)
        *silent, asking = (socket.create_connection(address, PATIENCE / 4) for _ in range(3))
        asking.sendall(f"GET {viewer.root} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        viewer.process.send_signal(signal.SIGCONT)
        assert asking.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        for each in *silent, asking:
            each.close()


def test_random_use_breaks_no_promise(view, cli):
    soak = Soak(view(write_scene(cli.folder, 3000)), seed=1)
    for _ in range(80):
        soak.act()
    soak.check_restored()
    assert not soak.unfair_refusals


def test_input_that_cannot_be_opened_ends_the_command_if_no_page_is_there(cli):
    (cli.folder / "bad.las").write_bytes(b"not a survey")
    for name in ["bad.las", "missing.las"]:
        result = cli("view", name, "--no-open", status=1, timeout=PATIENCE)
        assert name in result.stderr


@pytest.mark.sanitized
def test_the_page_is_served_while_the_scene_opens_and_can_retry_a_failure(view, series):
    answer = threading.Event()
    with serve(series.parent) as storage:
        storage.tamper = lambda request, reply: answer.wait(PATIENCE) and Reply(404)
        viewer = view(storage.url(series.name, user="ada:secret"))
        assert viewer.get("").status == 200
        tab = viewer.tab()
        assert "failure" not in tab.expect("opening", title=series.name)
        answer.set()
        assert series.name in tab.expect("opening")["failure"]
        storage.tamper = lambda request, reply: None
        tab.send("retry")
        assert covered(tab.settle()).any()
        assert "secret" not in json.dumps(tab.messages)

        storage.tamper = lambda request, reply: Reply(hang=True)
        asked = len(storage.requests)
        tab.view(slice={"t": 5})
        until(lambda: len(storage.requests) > asked)
        viewer.stop()


# ---- Frames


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


# ---- Tabs and the budget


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


# ---- Looks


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


# ---- Picking


def test_a_coarse_picture_picks_a_point_of_the_file_with_its_attributes(view, land):
    tab = view(land).tab()
    camera = above(50, 50, 50) | {"orthographic": True}
    tab.look({"where": {"classification": 2}}, levels=[1])
    tab.settle(**MAP | {"camera": camera})
    las = laspy.read(land.with_suffix(".las"))
    for x, y in [(20, 30), (101, 99), (190, 180)]:
        picked = tab.ask("pick", x=x, y=y)
        values = dict(picked["values"])
        place = [float(values[axis]) for axis in "xyz"]
        assert place[:2] == pytest.approx([x / 2, 100 - y / 2], abs=2)
        assert picked["position"] == pytest.approx(place, abs=1e-9)
        (row,) = np.nonzero(np.abs(las.xyz - place).max(axis=1) < 1e-9)[0]
        assert (values["intensity"], values["classification"]) == (str(las.intensity[row]), "2")


@pytest.mark.sanitized
def test_every_kind_can_be_picked_and_tinted_and_the_front_one_wins(view, cli):
    folder = cli.folder
    (folder / "cells.csv").write_text("x,y,z,name\n20,80,0,<b>Ada\n50,50,5,Bo\n90,10,0,Cy\n")
    write_polylines(
        folder / "line.ply", [[(10, 20, 0), (30, 20, 0), (30, 40, 0)]], flow=[1, 2, 3.5]
    )
    splat_scenes.write(folder / "blob.ply", splat_scenes.splats((80, 80, 0), (6, 1, 1), (1, 1, 1)))
    (folder / "sheet.obj").write_text("v 40 40 0\nv 70 40 0\nv 40 70 0\nf 1 2 3\n")
    tab = view("cells.csv", "line.ply", "blob.ply", "sheet.obj").tab()
    assert [x["kind"] for x in tab.scene["layers"]] == ["points", "lines", "splats", "mesh"]
    white = {"color": "white", "shading": "none"}
    tab.look(white | {"point_size": 5}, white | {"line_width": 5}, white, white)
    pixels = tab.settle(**MAP, tint=True)

    def pick(x, y):
        picked = tab.ask("pick", x=2 * x, y=199 - 2 * y)
        if "layer" not in picked:
            return None
        red, _, blue = pixels[199 - 2 * y, 2 * x].astype(int)
        assert red > 2 * blue  # the tint of the first level
        return picked["layer"], pytest.approx(picked["position"], abs=0.3), dict(picked["values"])

    assert pick(20, 80) == (0, [20, 80, 0], {"x": "20", "y": "80", "z": "0", "name": "<b>Ada"})
    assert pick(50, 50)[:2] == (0, [50, 50, 5])
    assert pick(30, 38)[:2] == (1, [30, 40, 0])
    assert pick(30, 38)[2]["flow"] == "3.5"
    assert pick(19, 20)[:2] == (1, [19.25, 20, 0])
    assert pick(88, 80)[:2] == (2, [80, 80, 0])
    assert pick(80, 88) is None
    assert pick(59, 45)[:2] == (3, [59.25, 45.25, 0])
    assert pick(59, 45)[2].items() >= {"x": "70", "y": "40", "z": "0"}.items()
    assert pick(65, 65) is None


# ---- Captures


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
