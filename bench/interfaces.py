"""The same work through the command line, C++, Python and the viewer, side by side."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from typing import Any

import numpy as np

from bench import wide
from bench.processes import ROOT, Command, discard, run
from bench.results import Result, millions, reported
from bench.workspace import LODESTREAM, Workspace, remove
from tests.cli.viewer_client import Viewer

FRAMES = 20
FPS = 30
FULL_HD, UHD = (1920, 1080), (3840, 2160)
SEED_OFFSET = 1000  # so that these inputs are no other row's
WORKERS: dict[str, Command] = {
    "C++": [LODESTREAM.with_name("cpp_worker")],
    "Python": [sys.executable, ROOT / "bench/python_worker.py"],
}

Pose = dict[str, Any]
Timings = dict[str, Callable[[], float]]


@dataclass(frozen=True)
class Case:
    work: Workspace
    title: str
    source: Path

    @property
    def store(self) -> Path:
        return self.work.store(self.source)

    def timings(self, command: Command, task: Command, viewer: Callable[[], float]) -> Timings:
        def by_worker(worker: Command) -> Callable[[], float]:
            env = {"PYTHONPATH": str(ROOT / "build/python")}
            return lambda: float(run([*worker, *task], env).stdout)

        return {
            "command line": lambda: run([LODESTREAM, *command], read_output=discard).seconds,
            **{name: by_worker(worker) for name, worker in WORKERS.items()},
            "viewer": viewer,
        }


def _best(timings: Timings, repeats: int, before: Callable[[], None] = os.sync) -> dict[str, float]:
    """They take turns, so that a slow spell of the machine falls on all alike."""
    best = dict.fromkeys(timings, float("inf"))
    for _ in range(repeats):
        for name, timing in timings.items():
            before()
            best[name] = min(best[name], timing())
    return best


def _side_by_side(work: str, seconds: dict[str, float], remark: str = "") -> Result:
    figures = ", ".join(f"{name} {value:.3f}" for name, value in seconds.items())
    slowest = max(seconds.values()) / seconds["command line"]
    return Result(work, slowest, reported("x"), f"{figures} s{remark}")


@contextmanager
def _tab(source: Path, cache: Path) -> Iterator[Any]:
    command = [str(LODESTREAM), "view", str(source), "--no-open"]
    env = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    with subprocess.Popen(command, env=env, stdout=PIPE, stderr=PIPE) as process:
        try:
            with closing(Viewer(process).tab()) as tab:
                yield tab
        finally:
            process.terminate()


def _show(tab: Any, **changes: object) -> Any:
    """The first frame that answers these changes of the view."""
    tab.view(**changes)
    return tab.frame(lambda frame: frame.input == tab.state["input"])


def _await_detail(tab: Any) -> None:
    while tab.status["state"] == "loading":
        tab.receive()


def _orbit(fit: Pose) -> list[Pose]:
    """A turn about the up direction, from the camera that frames the scene."""
    up, target = np.array(fit["up"]), np.array(fit["target"])
    offset = np.array(fit["position"]) - target
    along = up * (offset @ up)
    places = (
        target + along + np.cos(angle) * (offset - along) + np.sin(angle) * np.cross(up, offset)
        for angle in np.linspace(0, 2 * np.pi, FRAMES, endpoint=False)
    )
    return [fit | {"position": place.tolist()} for place in places]


def _from_inside(_: Pose) -> list[Pose]:
    first, last = np.array(wide.INSIDE)
    poses = np.linspace(first, last, FRAMES).tolist()
    return [{"position": position, "target": target} for position, target in poses]


def _build(case: Case) -> Result:
    output = case.work.scratch / "made"

    def in_viewer() -> float:
        start = time.perf_counter()
        with _tab(case.source, output) as tab:
            tab.expect("scene")
            return time.perf_counter() - start

    def clear() -> None:
        remove(output)
        os.sync()

    command: Command = ["build", case.source, "-o", output]
    timings = case.timings(command, ["convert", case.source, output], in_viewer)
    return _side_by_side(f"Build {case.title}", _best(timings, min(case.work.repeats, 2), clear))


def _first_picture(case: Case) -> Result:
    """The viewer's is coarse at first; its time is up when it has loaded all the detail."""

    def in_viewer() -> float:
        start = time.perf_counter()
        with _tab(case.store, case.work.scratch) as tab:
            _show(tab, width=FULL_HD[0], height=FULL_HD[1])
            coarse.append(time.perf_counter() - start)
            _await_detail(tab)
            return time.perf_counter() - start

    coarse: list[float] = []
    size = "{}x{}".format(*FULL_HD)
    command: Command = ["render", case.store, "--size", size, "-o", "-"]
    seconds = _best(case.timings(command, ["draw", case.store, size], in_viewer), case.work.repeats)
    remark = f", first shown after {min(coarse):.3f}"
    return _side_by_side(f"First picture of {case.title}", seconds, remark)


def _frames(
    case: Case,
    manner: str = "in orbit",
    size: tuple[int, int] = FULL_HD,
    poses_from: Callable[[Pose], list[Pose]] = _orbit,
) -> Result:
    """The viewer is dragged a pose a frame. It waits for no load, and may shrink its JPEGs."""
    with _tab(case.store, case.work.scratch) as tab:
        tab.view(width=size[0], height=size[1])
        poses = poses_from(tab.expect("status")["fit"])
    path = case.work.scratch / "path.json"
    keyframes = [{"time": i / FPS, **pose} for i, pose in enumerate(poses)]
    path.write_text(json.dumps({"keyframes": keyframes}))
    widths: list[int] = []

    def in_viewer() -> float:
        start = time.perf_counter()
        with _tab(case.store, case.work.scratch) as tab:
            tab.state |= {"width": size[0], "height": size[1], "moving": True}
            widths.extend(_show(tab, camera=pose).width for pose in poses)
            return time.perf_counter() - start

    text = "{}x{}".format(*size)
    command: Command = ["render", case.store, "--size", text, "--path", path, "-o", "-"]
    timings = case.timings(command, ["draw", case.store, text, path], in_viewer)
    seconds = _best(timings, min(case.work.repeats, 2))
    remark = f", at {statistics.median(widths) / size[0]:.0%} of the width"
    return _side_by_side(f"{FRAMES} frames of {case.title}, {manner}", seconds, remark)


def interfaces(space: Workspace) -> Iterator[Result]:
    """Each kind and awkward cloud through each interface: the slowest over the command line."""
    scratch = space.scratch / "interfaces"
    scratch.mkdir()
    large = Workspace(space.points, space.seed + SEED_OFFSET, space.repeats, FRAMES, scratch)
    for size, work in ("tiny", wide.tiny(large)), ("large", large):
        for kind, source in wide.one_of_each_kind(work).items():
            case = Case(work, f"a {size} scene of {kind}", source)
            yield from (step(case) for step in (_build, _first_picture, _frames))

    for name, xyz in wide.clouds(np.random.default_rng(large.seed), large.points):
        title = f"{millions(large.points)} points in {name}"
        if name == wide.TILED:
            folder = wide.write_tiles(large.scratch / "tiles", xyz)
            yield _build(Case(large, f"{title}, from {wide.FILES} files", folder))
            continue
        case = Case(large, title, wide.write_points(large.scratch / f"{name}.ply", xyz))
        yield from (step(case) for step in (_build, _first_picture, _frames))
        if name == wide.FILLED:
            yield _frames(case, "from inside", poses_from=_from_inside)
            yield _frames(case, "in orbit at 4K", UHD)
