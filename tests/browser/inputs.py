"""Small scenes in which every coloured patch has a known place."""

import json
from urllib.parse import quote

import laspy
import numpy as np

RED, GREEN, BLUE, GREY = (255, 0, 0), (0, 255, 0), (0, 0, 255), (90, 90, 90)
YELLOW, BLACK = (255, 255, 0), (0, 0, 0)

CENTRE = np.array([500_000.0, 6_700_000.0, 100.0])
# From the centre. Red to green is 50 long.
PATCHES = {RED: (-20, -15, 0), GREEN: (20, 15, 0), BLUE: (-20, 15, 20)}
PATCH_SIDE = 8
SITE_POINTS = 400 * 400
STEPS = 5


def write_site(path):
    """A grey square, 80 wide at map coordinates, with three patches; the blue one is raised.

    The classes are 2 for grey, 3 for red, 4 for green and 5 for blue. Intensity rises along x.
    """
    across = np.linspace(-40, 40, 400)
    points = np.stack([*np.meshgrid(across, across), np.zeros((400, 400))], -1).reshape(-1, 3)
    colors = np.full((SITE_POINTS, 3), GREY)
    classes = np.full(SITE_POINTS, 2)
    for number, (color, (x, y, z)) in enumerate(PATCHES.items(), 3):
        inside = (abs(points[:, :2] - (x, y)) < PATCH_SIDE / 2).all(axis=1)
        points[inside, 2], colors[inside], classes[inside] = z, color, number
    header = laspy.LasHeader(version="1.2", point_format=2)
    header.scales, header.offsets = np.full(3, 0.001), CENTRE
    las = laspy.LasData(header)
    las.x, las.y, las.z = (points + CENTRE).T
    las.red, las.green, las.blue = (colors * 257).astype(np.uint16).T
    las.classification = classes
    las.intensity = ((points[:, 0] + 40) * 10).astype(np.uint16)
    las.write(path)
    return path


def write_series(path):
    """A square that moves 10 along x in each step: red in channel a, and green in channel b."""
    rows = [
        f"{10 * step - 20 + x},{y},{(x + y) % 2},{step},{channel},{red},{green},0,{tag}"
        for step in range(STEPS)
        for channel, (red, green, _) in (("a", RED), ("b", GREEN))
        for x in range(-2, 3)
        for y in range(-2, 3)
        for tag in ["<b>north</b>" if y > 0 else "south"]
    ]
    path.write_text("\n".join(["x,y,z,time,channel,red,green,blue,<i>tag</i>", *rows]) + "\n")
    return path


def write_dense_series(path):
    """The moving square alone, with too many points for the steps to be fetched together."""
    table = np.zeros(STEPS * 20_000, [*((name, "f8") for name in "xyz"), ("time", "i4")])
    table["time"] = np.arange(len(table)) % STEPS
    x, y, z = np.random.default_rng(0).uniform(-2, 2, (3, len(table)))
    table["x"], table["y"], table["z"] = 10 * table["time"] - 20 + x, y, z / 100
    np.save(path, table)
    return path


def looking(target, offset):
    """The fragment of an address, for a camera at `offset` from `target`."""
    target = np.array(target, float)
    camera = {"position": [*(target + offset)], "target": [*target], "up": [0, 0, 1], "fov": 90}
    return "#" + quote(json.dumps({"camera": camera}))


# With a field of view of 90 degrees, the picture's 600 rows cover 150 at the target.
PIXELS_PER_UNIT = 4
ABOVE = (0, -0.01, 75)
ABOVE_SITE = looking(CENTRE, ABOVE)
ABOVE_SERIES = looking((0, 0, 0), ABOVE)
BESIDE_SITE = looking(CENTRE, (0, -60, 60))
