"""The row for the viewer, measured in a browser that shares the cores with the engine."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.chromium import open_tab
from bench.processes import BenchError
from bench.results import Result, at_least, at_most, millions
from bench.workspace import LODESTREAM, Workspace

WIDTH, HEIGHT = 1280, 720
ORBIT_SECONDS = 6
BROWSER_START_SECONDS = 2  # it is busy for a while after it first answers

# Notes when each view is sent, and when each picture has been painted: in the task that follows
# the animation frame that holds it. Pictures that share an animation frame count as one.
WATCH = """
window.log = { sent: [], painted: [] };
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (text) {
  const { type, input } = JSON.parse(text);
  if (type === "view") log.sent.push({ input, time: performance.now() });
  send.call(this, text);
};
let isDue = false;
const transfer = ImageBitmapRenderingContext.prototype.transferFromImageBitmap;
ImageBitmapRenderingContext.prototype.transferFromImageBitmap = function (bitmap) {
  const { width } = bitmap;
  transfer.call(this, bitmap);
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    const input = Number(this.canvas.dataset.input);
    setTimeout(() => log.painted.push({ input, width, time: performance.now() }));
  });
};
"""

FIRST_PICTURE_ONCE_AT_REST = """(async () => {
  while (!document.querySelector("#picture[aria-busy=false]") || log.painted.length === 0) {
    if (performance.now() > 60000) throw new Error("the picture never came to rest");
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  return performance.timeOrigin + log.painted[0].time;
})()"""

# One turn, with a move on every animation frame, as a browser delivers a mouse's.
ORBIT = """async seconds => {
  const canvas = document.getElementById("picture");
  log = { sent: [], painted: [] };
  const start = performance.now();
  for (let share = 0; share < 1; share = (performance.now() - start) / 1000 / seconds) {
    const clientX = innerWidth / 2 + (share * innerHeight * 2) / 1.2;
    const move = { pointerId: 1, buttons: 1, clientX, clientY: innerHeight / 2 };
    canvas.dispatchEvent(new PointerEvent("pointermove", move));
    await new Promise(requestAnimationFrame);
  }
  return log;
}"""


@dataclass(frozen=True)
class Visit:
    first_seconds: float  # from starting the program
    fps: float
    delays_ms: list[float]  # from each input to the first picture that shows it, or a later one
    width: float  # of the median picture


def _visit(store: Path) -> Visit:
    with open_tab(WIDTH, HEIGHT) as tab:
        tab.call("Page.addScriptToEvaluateOnNewDocument", source=WATCH)
        time.sleep(BROWSER_START_SECONDS)
        start = time.time()
        command = [str(LODESTREAM), "view", str(store), "--no-open"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                tab.call("Page.navigate", url=server.stdout and server.stdout.readline().strip())
                first = tab.evaluate(FIRST_PICTURE_ONCE_AT_REST) / 1000 - start
                press = {"x": WIDTH / 2, "y": HEIGHT / 2, "button": "left", "clickCount": 1}
                tab.call("Input.dispatchMouseEvent", type="mousePressed", **press)
                log = tab.evaluate(f"({ORBIT})({ORBIT_SECONDS})")
            finally:
                server.terminate()

    painted = log["painted"]
    if len(painted) < 2:
        raise BenchError("the picture did not follow the drag")
    delays = [
        next(p["time"] for p in painted if p["input"] >= view["input"]) - view["time"]
        for view in log["sent"]
        if view["input"] <= painted[-1]["input"]
    ]
    views = len({picture["input"] for picture in painted})
    width = statistics.median(picture["width"] for picture in painted)
    return Visit(first, views / ORBIT_SECONDS, delays, width)


def viewer(work: Workspace) -> Iterator[Result]:
    """Opens a store in the viewer and drags it round, in Chromium without a GPU."""
    points = 10 * work.points
    store = work.store(work.survey(points))
    visits = [_visit(store) for _ in range(work.repeats)]

    title = f"View {millions(points)} points at {WIDTH}x{HEIGHT}"
    best = max(visits, key=lambda visit: visit.fps)
    yield Result(
        f"{title}, orbiting",
        best.fps,
        at_least(30, " frames/s"),
        f"drawn at {best.width / WIDTH:.0%} of the width",
    )
    yield Result(
        f"{title}, median input to picture",
        statistics.median(best.delays_ms),
        at_most(60, " ms"),
        f"95% within {statistics.quantiles(best.delays_ms, n=20)[-1]:.0f} ms",
    )
    yield Result(
        f"{title}, first picture",
        min(visit.first_seconds for visit in visits),
        at_most(1, " s"),
        "from starting the program, with the browser open",
    )
