import concurrent.futures
import json
import multiprocessing
import pickle
import shutil
from pathlib import Path

import lodestream as ls
import numpy as np
import pytest
from PIL import Image
from samples import by_row, cloud, grid_mesh, same_rows

COUNT = 300_000
SIZE = (96, 64)
XYZ = cloud(COUNT) * np.array([1, 1, 0.05], "f4")
ROWS = np.arange(COUNT)
TIME = (ROWS % 3 / 10).astype("f4")
KIND = np.array(["a,b", "c"])[ROWS % 2]
NEAR = {"position": (20, 10, 30), "target": (30, 30, 0), "fov": 30}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "field.zarr"
    ls.build(XYZ, path, dims={"time": TIME}, attributes={"row": ROWS, "kind": KIND})
    return path


@pytest.fixture
def scene(store):
    return ls.open(store, size=SIZE)


@pytest.fixture
def drawn(cli):
    def frames(*args, channels=3):
        raw = cli("render", *args, "-o", "-", "--size", "96x64").stdout
        return np.frombuffer(raw, np.uint8).reshape(-1, 64, 96, channels)

    return frames


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        ({"slice": {"time": np.float32(0.2)}, "level": 1}, "--slice time=0.2 --level 1"),
        ({"slice": {"time": (0.1, None)}, "time_stamp": True}, "--slice time=0.1: --time-stamp"),
        (
            {"color_by": "row", "colormap": "magma", "color_range": (0, 9e4), "color_bar": False},
            "--color-by row --colormap magma --color-range 0:90000",
        ),
        (
            {"where": {"row": [(0, 999), 3000]}, "point_size": 3, "background": "white"},
            "--where row=0:999,3000 --point-size 3 --background white",
        ),
        (
            {"clip": np.array([[0, 0, 0], [50, 50, 9]]), "axes": ["x", "y"], "scale_bar": "m"},
            "--clip 0,0,0,50,50,9 --axes x,y --scale-bar m",
        ),
        ({"blend": "additive", "up": "-z", "opacity": None}, "--blend additive --up -z"),
    ],
)
def test_a_picture_is_that_of_the_command_line(scene, store, drawn, options, flags):
    picture = scene.render(**options)
    assert (picture.shape, picture.dtype, picture.flags.writeable) == ((64, 96, 3), "u1", True)
    assert picture.std() > 0
    assert np.array_equal(picture, drawn(store, *flags.split())[0])


@pytest.mark.filterwarnings("ignore:the budget limited")
@pytest.mark.parametrize("look", [{"budget": "1500KiB", "detail": 8}, {"blend": "additive"}])
def test_a_picture_does_not_depend_on_those_before_it(store, look):
    kept = ls.open(store, size=SIZE, **look)
    for call in [
        {},
        {"camera": NEAR},
        {},
        {"slice": {"time": 0.1}},
        {"slice": {"time": 0.2}, "camera": NEAR},
        {"slice": {"time": 0.1}},
        {"slice": {"time": (0, 0.1)}},
        {"slice": {"time": 0}},
    ]:
        picture = kept.render(**call)
        path = [{**call.pop("camera"), "time": 0}] if "camera" in call else None
        fresh = ls.open(store, size=SIZE, **look).frames(path=path, frames=1, **call)
        assert np.array_equal(picture, next(fresh)), call


def test_a_repeated_picture_reads_nothing_again(store):
    copy = ls.open(shutil.copytree(store, "copy.zarr"), size=SIZE)
    first = copy.render()
    for file in Path("copy.zarr").rglob("*"):
        if file.is_file():
            file.write_bytes(b"")
    assert np.array_equal(copy.render(), first)
    copy.close()
    with pytest.raises(ls.Error, match=r"copy\.zarr"):
        copy.render()
    with pytest.raises(ls.Error, match=r"copy\.zarr"):
        copy.validate()


def test_a_screenshot_is_the_picture_with_its_alpha(scene):
    scene.screenshot("a.png", camera=NEAR, background="none")
    picture = scene.render(camera=NEAR, background="none")
    assert np.array_equal(np.asarray(Image.open("a.png")), picture)
    with pytest.raises(FileExistsError):
        scene.screenshot("a.png")


def test_the_framing_camera_gives_the_default_picture(scene):
    differs = (scene.render(camera=scene.camera()) != scene.render()).any(axis=2)
    assert differs.mean() < 0.02


def test_frames_and_films_are_those_of_the_command_line(scene, store, drawn):
    expected = drawn(store, "--orbit", "--frames", 6, "--play", "time")
    moves = {"orbit": True, "frames": 6, "play": "time"}
    assert np.array_equal(list(scene.frames(**moves)), expected)
    report = scene.movie("f/%02d.png", range=(4, 6), **moves)
    assert np.array_equal(np.asarray(Image.open("f/05.png")), expected[5])
    assert [frame["state"] for frame in report["frames"]] == ["settled"] * 2


def test_a_path_is_a_file_or_its_keyframes(scene, store, drawn):
    path = [{"time": 0, **NEAR}, {**NEAR, "time": 1, "fov": 60, "slice": {"time": 0.2}}]
    Path("path.json").write_text(json.dumps({"keyframes": path}))
    expected = drawn(store, "--path", "path.json", "--fps", 3)
    path[0]["position"] = np.array(path[0]["position"])
    for form in (path, "path.json", {"keyframes": path}):
        assert np.array_equal(list(scene.frames(path=form, fps=3)), expected)


def test_abandoned_frames_leave_no_thread(scene):
    def threads():
        return len(list(Path("/proc/self/task").iterdir()))

    before = threads()
    frames = scene.frames(orbit=True, frames=1_000_000)
    next(frames)
    assert threads() > before
    del frames
    # A thread that has been joined may be listed for a moment longer.
    assert any(threads() <= before for _ in range(100_000))


def test_reading_gives_exactly_the_elements_asked_for(scene):
    rng = np.random.default_rng(4)
    for _ in range(4):
        box = np.sort(XYZ[rng.integers(0, COUNT, 2)], axis=0)
        inside = ((box[0] <= XYZ) & (box[1] >= XYZ)).all(axis=1)
        assert np.array_equal(by_row(scene, box=box)["row"], ROWS[inside])
        found = by_row(scene, box=box, slice={"time": 0.1}, where={"kind": "a,b"})
        assert np.array_equal(found["position"], XYZ[inside & (ROWS % 6 == 4)])
    found = scene.read(slice={"time": (0.1, 0.2)}, attributes=["row"])
    assert list(found) == ["position", "row"]
    assert np.array_equal(np.sort(found["row"]), ROWS[ROWS % 3 > 0])
    assert scene.read(((-9, -9, -9), (-1, -1, -1)))["position"].shape == (0, 3)


def test_reading_a_corner_reads_little_of_the_store(scene):
    def bytes_read(**query):
        def counter():
            return int(Path("/proc/self/io").read_text().split()[1])

        before = counter()
        scene.read(**query)
        return counter() - before

    whole = bytes_read()
    assert bytes_read(box=((0, 0, 0), (3, 3, 3)), slice={"time": 0}) < whole / 3


def test_a_triangle_is_read_if_any_vertex_is_in_the_box():
    vertices, quads = grid_mesh(200)
    corners = vertices[quads[:, :3]]
    box = np.array([(50, 60, -1), (120, 99, 0.5)])
    touches = ((corners >= box[0]) & (corners <= box[1])).all(axis=2).any(axis=1)
    found = ls.build(vertices, "a.zarr", faces=quads[:, :3]).read(box)
    assert same_rows(found["position"], corners[touches])


def test_info_and_export_are_those_of_the_command_line(scene, store, cli):
    assert scene.info() == cli("info", store, "--json").json()
    assert repr(scene) == "<lodestream.Scene field: 300,000 points; time: 3 steps>"
    scene.validate()
    small = ls.build(XYZ[:99], "small.zarr")
    small.export("ours.csv")
    cli("export", "small.zarr", "-o", "theirs.csv")
    assert Path("ours.csv").read_text() == Path("theirs.csv").read_text()
    small.export("a.luxar.zarr", color="#ff0000")
    luxar = ls.open("a.luxar.zarr", small, size=SIZE)
    assert luxar.render()[..., 0].any()
    assert same_rows(luxar.read(layer=1)["position"], XYZ[:99])
    with pytest.raises(ls.Error, match="not read"):
        luxar.read(layer=0)


def test_layers_are_as_in_a_scene_file(store, drawn):
    np.savetxt("dots.csv", XYZ[:50], delimiter=",", header="a,b,c", comments="")
    dots = {"columns": ["a", "b", "c"], "color": "#00ff00", "point_size": 5, "name": "dots"}
    lifted = {"transform": {"translate": [0, 0, 20]}}
    layers = [
        {"source": str(store), "where": {"row": "0:5000"}},
        {"source": "dots.csv", **dots, **lifted},
    ]
    Path("scene.json").write_text(json.dumps({"layers": layers}))
    scene = ls.open(
        ls.Layer(source=ls.open(store), where={"row": (0, 5000)}),
        ls.Layer(source=Path("dots.csv"), **dots, transform={"translate": np.array([0, 0, 20])}),
    )
    assert np.array_equal(scene.render(size=SIZE), drawn("scene.json")[0])
    assert np.array_equal(ls.open("scene.json").render(size=SIZE), drawn("scene.json")[0])
    assert len(scene.read(layer="dots")["position"]) == 50
    with pytest.raises(ValueError, match="one of field, dots"):
        scene.read()


def test_a_call_replaces_the_defaults_of_open(store, scene):
    styled = ls.open(store, size=SIZE, color_by="row", colormap="magma", slice={"time": 0.1})
    expected = scene.render(color="#ff0000", slice={"time": 0.1})
    assert np.array_equal(styled.render(color="#ff0000"), expected)
    assert len(list(styled.frames(play="time"))) == 3


def test_a_scene_pickles_for_any_folder(monkeypatch):
    ls.build(XYZ[:99], "a.zarr")
    scene = ls.open("a.zarr", size=SIZE, color="#123456")
    pickled = pickle.dumps(scene)
    monkeypatch.chdir("/")
    assert np.array_equal(pickle.loads(pickled).render(), scene.render())


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_threads_and_forked_children_share_a_scene(scene):
    expected = [scene.render(slice={"time": step / 10}) for step in range(3)]
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        pictures = pool.map(lambda step: scene.render(slice={"time": step % 3 / 10}), range(9))
        assert np.array_equal(list(pictures), expected * 3)
    child = multiprocessing.get_context("fork").Process(target=scene.render, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
