"""A live view of each kind of store, on storage that is slow, stuck or broken."""

import time

import numpy as np
import pytest
from luxar_scenes import each, group, leaf, levels, write_store
from scenes import above, covered, hills, picture, write_las
from servers import NO_PROXY, Reply, serve
from test_every_kind import land, write
from viewer_client import PATIENCE, Viewer

# All stores cover the square from 0 to 100.
SIZE = {"width": 160, "height": 90}
OPTIONS = ("--detail", 8, "--line-width", 1, "--device", "cpu")
NEAR = above(50, 50, 50)
FAR = above(50, 50, 5000)


def luxar_part(corner):
    def cloud(count, radius):
        places = np.random.default_rng(0).uniform(0, (50, 50, 5), (count, 3)) + corner
        return leaf("points", places, radii=each(radius, count), max_radius=radius)

    return levels([cloud(100, 30), cloud(20_000, 0.3)], [0, 0.5])


@pytest.fixture(scope="module", params=["points", "splats", "lines", "mesh", "luxar"])
def store(module_cli, request):
    kind, folder = request.param, module_cli.folder
    if kind == "luxar":
        parts = [luxar_part((x, y, 0)) for x in (0, 50) for y in (0, 50)]
        return write_store(folder / "s.luxar.zarr", all=group(*parts, kind="partition"))
    if kind == "points":
        source = write_las(folder / "points.las", hills(100_000))
    else:
        points, faces = land(185)
        points[:, 2] += np.random.default_rng(0).uniform(0, 0.5, len(points))  # worth refining
        source = write(folder / f"{kind}.ply", kind, points, faces)
    module_cli("build", source, "-o", source.with_suffix(".zarr"))
    return source.with_suffix(".zarr")


@pytest.fixture
def server(store):
    with serve(store.parent) as running:
        yield running


@pytest.fixture
def viewer(cli, server, store):
    args = (server.url(store.name), *OPTIONS, "--no-open")
    running = Viewer(cli.start("view", *args, env=NO_PROXY))
    yield running
    running.stop()


def until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def get_stuck(server, tab):
    """Asks for detail from a server that has stopped answering. Returns what that is asked."""
    stuck, before = [], tab.status["resident"]
    server.tamper = lambda request, reply: stuck.append(request) or Reply(hang=True)
    tab.view(camera=NEAR)
    while tab.expect("status", state="loading", input=tab.state["input"])["resident"] == before:
        pass
    until(lambda: stuck)
    return stuck


def test_the_state_tells_loading_settled_limited_and_failed_apart(viewer, server, store):
    tab = viewer.tab()
    tab.settle(**SIZE, camera=FAR)
    assert tab.status["state"] == "settled"
    stuck = get_stuck(server, tab)
    tab.settle(camera=FAR)
    until(lambda: all(request.hung_up for request in stuck))

    server.tamper = lambda request, reply: Reply(403)
    tab.view(camera=NEAR)
    assert store.name in tab.expect("status", state="failed")["failure"]
    server.tamper = lambda request, reply: None
    tab.send("retry")
    wanted = tab.expect("status", state="settled")["wanted"]

    tab.send("budget", bytes=wanted - 1)
    limited = tab.expect("status", state="budget-limited")
    assert limited["resident"] <= limited["budget"] < limited["wanted"] == wanted
    tab.send("budget", bytes=wanted)
    tab.expect("status", state="settled")


def test_two_tabs_each_get_their_own_detail_under_one_ceiling(viewer):
    near, far = viewer.tab(), viewer.tab()
    alone = far.settle(**SIZE, camera=FAR)
    near.settle(**SIZE, camera=NEAR)
    assert np.array_equal(far.settle(), alone)
    assert far.status["layers"][0]["levels"] == [1, 1]
    assert near.status["layers"][0]["levels"][0] > 1

    budget = far.status["wanted"] * 3 // 4
    near.send("budget", bytes=budget)
    far.expect("status", state="budget-limited")
    for x in (0, 100, 50):
        assert covered(near.settle(camera=above(x, x, 30))).any()
        assert np.array_equal(far.settle(), alone)
    statuses = near.messages["status"] + far.messages["status"]
    assert all(status["resident"] <= status["budget"] for status in statuses)
    assert statuses[-1]["budget"] == budget


def test_its_own_wake_ups_reach_the_picture_of_a_film_and_then_it_rests(cli, viewer, server, store):
    tab = viewer.tab()
    assert tab.scene
    server.latency = 0.02
    shown = tab.settle(**SIZE, camera=NEAR)
    at_rest = len(tab.frames), len(server.requests)
    expected = picture(cli, store, *OPTIONS, path=[NEAR], size=(160, 90))
    assert np.array_equal(shown, expected)
    tab.ask("nothing")
    assert (len(tab.frames), len(server.requests)) == at_rest


def test_frames_do_not_wait_for_storage_and_stale_loads_are_cancelled(viewer, server):
    tab = viewer.tab()
    coarse = tab.settle(**SIZE, camera=FAR)
    stuck = get_stuck(server, tab)
    for x in (45, 55):
        tab.view(camera=above(x, 50, 50))
        frame = tab.frame(lambda frame: frame.input == tab.state["input"])
        assert covered(frame.pixels).any()
        assert not frame.last
    assert np.array_equal(tab.settle(camera=FAR), coarse)
    until(lambda: all(request.hung_up for request in stuck))


def test_a_cut_of_the_budget_takes_hold_while_storage_is_stuck(viewer, server):
    tab = viewer.tab()
    tab.settle(**SIZE, camera=FAR)
    least = tab.status["resident"]
    get_stuck(server, tab)
    tab.send("budget", bytes=least)
    tab.expect("status", state="budget-limited", resident=least)
