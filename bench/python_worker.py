"""Does one piece of work with the Python package, and prints the seconds that it took."""

import sys
import time
from collections.abc import Callable

import lodestream as ls
import numpy as np


def prepared(
    work: str, source: str, argument: str, path: str | None = None
) -> Callable[[], object]:
    if work == "build":
        rows = np.load(source)
        xyz = np.column_stack([rows[axis] for axis in "xyz"])
        rgb = np.column_stack([rows[channel] for channel in ("red", "green", "blue")])
        return lambda: ls.build(xyz, argument, colors=rgb)
    if work == "frames":
        return lambda: sum(1 for _ in ls.open(source).frames(orbit=True, frames=int(argument)))
    if work == "convert":
        return lambda: ls.build(source, argument)
    if work == "draw" and path:
        return lambda: sum(1 for _ in ls.open(source).frames(size=argument, path=path))
    if work == "draw":
        return lambda: ls.open(source).render(size=argument)
    scene = ls.open(source)
    scene.render()
    return scene.render


if __name__ == "__main__":
    timed = prepared(*sys.argv[1:])
    start = time.perf_counter()
    timed()
    print(time.perf_counter() - start)
