"""A viewer of your own, whose levels of detail `lodestream.lod` chooses.

It flies down to a field of 16 tiles, each with four levels, in a budget of 12 MB. In napari or
pygfx, `buffers` would be layers or meshes, and `weight` their opacity.
"""

import itertools

import numpy as np
from lodestream import lod
from numpy.typing import NDArray

COUNTS = (1_000, 8_000, 64_000, 512_000)  # points in each level of a tile
TILES = list(itertools.product(range(4), repeat=2))


def load(key: int) -> NDArray[np.float32]:
    tile, level = divmod(key, len(COUNTS))
    points = np.random.default_rng(tile).random((COUNTS[level], 3), np.float32)
    return points * np.array([1, 1, 0.1], np.float32) + np.array([*TILES[tile], 0], np.float32)


registry = lod.Registry(budget=12_000_000)
for tile, (x, y) in enumerate(TILES):
    box = ((x, y, 0), (x + 1, y + 1, 0.1))
    levels = [
        lod.Level(lod.Leaf(tile * len(COUNTS) + level, 12 * count), box, error=count**-0.5)
        for level, count in enumerate(COUNTS)
    ]
    registry.add_group(levels, "footprint")

buffers: dict[int, NDArray[np.float32]] = {}
for frame in range(241):
    height = 60 * 0.98**frame
    camera = lod.Camera(eye=(1.5, 1.5, height), forward=(0, 0, -1), width=1280, height=720)
    plan = registry.evaluate(frame / 30, camera)
    for key in plan.release:
        del buffers[key]
    for wanted in plan.load:  # on other threads, in a real viewer, which also heeds plan.cancel
        buffers[wanted.key] = load(wanted.key)
        registry.commit(wanted.id)
    drawn = sum(len(buffers[draw.key]) for draw in plan.draw[0] if draw.on_screen)
    if frame > 0 and frame % 30 == 0:
        print(f"height {height:5.2f}: {drawn:7} points, {registry.resident:8} bytes, {plan.state}")
