"""The row for the viewer, measured in a browser that shares the cores with the engine."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Error, sync_playwright

from bench.processes import BenchError
from bench.results import Result, at_least, at_most, millions
from bench.workspace import LODESTREAM, Workspace

WIDTH, HEIGHT = 1280, 720
ORBIT_SECONDS = 6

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


def _visit(browser: Browser, store: Path) -> Visit:
    page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
    page.add_init_script(WATCH)
    start = time.time()
    command = [str(LODESTREAM), "view", str(store), "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().strip() if server.stdout else "")
            page.wait_for_selector("#picture[aria-busy=false]")
            first = page.evaluate("performance.timeOrigin + log.painted[0].time") / 1000 - start
            page.mouse.move(WIDTH / 2, HEIGHT / 2)
            page.mouse.down()
            log = page.evaluate(ORBIT, ORBIT_SECONDS)
        finally:
            page.close()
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
    chromium = shutil.which("chromium")
    if not chromium:
        raise BenchError("no chromium on PATH")
    points = 10 * work.points
    store = work.store(work.survey(points))
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
            visits = [_visit(browser, store) for _ in range(work.repeats)]
    except Error as error:
        raise BenchError(error.message) from error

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
