"""The package as a whole: options, errors, Ctrl-C, progress and its manual."""

import inspect
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import lodestream as ls
import pytest
from lodestream import _core
from manual import Page
from samples import cloud

ROOT = Path(__file__).resolve().parents[2]


def test_the_package_has_the_version_of_the_command_line(cli):
    assert cli("--version").stdout.decode().split() == ["lodestream", ls.__version__]


@pytest.mark.parametrize(
    ("command", "functions", "only_there"),
    [
        ("build", [ls.build], {"--output"}),
        ("render", [ls.open, ls.Scene.movie], {"--output", "--report"}),
        ("view", [ls.open, ls.Scene.view], {"--no-open"}),
        ("export", [ls.open, ls.Scene.export], {"--output"}),
        ("validate", [ls.Scene.validate], set()),
    ],
)
def test_every_option_of_a_command_is_a_documented_keyword(cli, command, functions, only_there):
    listed = re.findall(r"^ +(?:-\w, +)?(--[a-z-]+)", cli(command, "--help").stdout.decode(), re.M)
    keywords = {flag: keyword for keyword, flag, _, _ in _core.options()}
    for flag in set(listed) - only_there - {"--help"}:
        name = keywords[flag]
        takers = [each for each in functions if name in inspect.signature(each).parameters]
        assert takers, flag
        assert all(f"\n{name}\n" in each.__doc__ for each in takers), flag
    assert listed


@pytest.fixture
def scene():
    return ls.build(cloud(), "a.zarr")


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"point_size": 0}, ValueError, "^point_size= must be auto, or from 1 to 256 pixels$"),
        ({"point_size": "big"}, ValueError, '^point_size="big" is not a number$'),
        ({"size": (1, 2, 3)}, ValueError, "^size=.* is not two whole numbers"),
        ({"size": ()}, ValueError, "^size= needs a value"),
        ({"blend": "mix"}, ValueError, "is not one of opaque"),
        ({"budget": 10}, ValueError, r'budget="[\d.]+KiB" or more'),
        ({"slice": {"time": 3}}, ValueError, "dims= makes one of a column"),
        ({"slice": {"z": 3}}, ValueError, 'as with axes="x,y"'),
        ({"where": {"z": slice(1, 2)}}, TypeError, "low, high"),
        ({"camera": {"position": (0, 0, 0)}}, ValueError, 'needs "target"'),
        ({"color_bar": "yes"}, TypeError, "True or False"),
        ({"pointsize": 3}, TypeError, "did you mean 'point_size'"),
        ({"orbit": True}, TypeError, "unexpected keyword"),
    ],
)
def test_a_bad_option_is_named_as_python_spells_it(scene, options, kind, message):
    with pytest.raises(kind, match=message):
        scene.render(**options)


def test_errors_of_files_are_those_of_python(scene):
    with pytest.raises(FileNotFoundError, match=r"missing\.zarr"):
        ls.open("missing.zarr")
    with pytest.raises(FileNotFoundError, match=r"missing\.json"):
        scene.movie("a.mp4", path="missing.json")
    with pytest.raises(ValueError, match="choose one of orbit=True and path="):
        scene.frames(orbit=True, path=[{"time": 0, **scene.camera()}])
    with pytest.raises(ValueError, match=r"color= goes only with a \.luxar\.zarr"):
        scene.export("a.ply", color="white")
    Path(os.fsdecode(b"\xff.las")).write_text("not a survey")
    with pytest.raises(ls.Error, match=r"\.las"):
        ls.build(os.fsdecode(b"\xff.las"), "b.zarr")


def test_the_engine_warns_through_warnings(scene):
    with pytest.warns(ls.LodestreamWarning, match="check the camera, slice=, where= and clip="):
        scene.render(size=(8, 8), camera={"position": (0, 0, -9), "target": (0, 0, -99)})


def test_progress_shows_when_asked_for_and_not_in_a_log(scene, capsys):
    list(scene.frames(orbit=True, frames=3, size=(8, 8)))
    assert capsys.readouterr().err == ""
    list(scene.frames(orbit=True, frames=3, size=(8, 8), progress=True))
    assert re.search(r"Drawing: .*/3", capsys.readouterr().err)


@pytest.mark.parametrize(
    "work",
    [
        lambda scene: scene.movie("out.mp4", orbit=True, frames=1_000_000, size=(64, 64)),
        lambda scene: ls.build(endless(), "out.zarr"),
    ],
)
def test_other_threads_run_meanwhile_and_ctrl_c_leaves_nothing_behind(scene, work):
    def interrupt():
        while not ended.wait(0.01):
            if list(Path().glob(".lodestream-partial-*")):
                return os.kill(os.getpid(), signal.SIGINT)
        return None

    ended = threading.Event()
    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            work(scene)
    finally:
        ended.set()
    assert [path.name for path in Path().iterdir()] == ["a.zarr"]


def endless():
    while True:
        yield cloud()


def test_python_ends_cleanly_with_frames_and_a_viewer_left_running(scene):
    script = """
import lodestream as ls
scene = ls.open("a.zarr")
frames = scene.frames(orbit=True, size=(64, 64))
next(frames), scene.render(size=(64, 64)), scene.view(open_browser=False)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_tutorial_goes_from_an_array_to_a_film(cli):
    script = "\n".join(Page("docs/tutorial.md").blocks("python"))
    headless = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and k != "BROWSER"}
    subprocess.run([sys.executable, "-W", "error", "-c", script], check=True, env=headless)
    probe = [ROOT / ".env/bin/ffprobe", "-v", "error", "-of", "csv=p=0", "-show_entries"]
    found = subprocess.check_output([*probe, "stream=width,height,nb_frames", "galaxy.mp4"])
    assert found.decode().split() == ["640,360,48"]
