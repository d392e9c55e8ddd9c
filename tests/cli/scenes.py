"""Makes point clouds and camera paths, and films them into arrays."""

import json
from dataclasses import dataclass

import laspy
import numpy as np
from PIL import Image

MIB = 1 << 20
RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
UNLIT = ("--shading", "none")


def write_las(path, points, *, color=None, bits=16, scale=0.001, offset=(0, 0, 0), **attributes):
    """`color` is one 8-bit colour or one for each point, and is stored in `bits` bits."""
    header = laspy.LasHeader(version="1.2", point_format=0 if color is None else 2)
    header.scales = np.full(3, scale)
    header.offsets = np.array(offset, dtype=float)
    las = laspy.LasData(header)
    las.x, las.y, las.z = np.asarray(points, dtype=float).T
    if color is not None:
        stored = np.broadcast_to(color, (len(points), 3)) * (257 if bits == 16 else 1)
        las.red, las.green, las.blue = stored.astype(np.uint16).T
    for name, values in attributes.items():
        las[name] = values
    las.write(path)
    return path


def plain(count, seed=0):
    """Points strewn over the square from 0 to 100, at height 0."""
    return np.random.default_rng(seed).random((count, 3)) * (100, 100, 0)


def hills(count, seed=0):
    """The same square, with heights from -5 to 5."""
    points = plain(count, seed)
    points[:, 2] = 5 * np.sin(0.12 * points[:, 0]) * np.cos(0.09 * points[:, 1])
    return points


def pose(position, target, **more):
    return {"position": [*map(float, position)], "target": [*map(float, target)], **more}


def above(x, y, height):
    """Looks straight down, with y up the picture, which reaches `height` up and down at z = 0."""
    return pose((x, y, height), (x, y, 0), up=[0, 1, 0], fov=90)


def write_path(path, poses):
    """One keyframe a second."""
    path.write_text(json.dumps({"keyframes": [{"time": i, **p} for i, p in enumerate(poses)]}))
    return path


@dataclass(frozen=True)
class Film:
    frames: np.ndarray  # frame, row, column, channel
    report: dict
    stderr: str
    peak_rss: int

    def each(self, name):
        return np.array([frame[name] for frame in self.report["frames"]])


def film(cli, *args, size=(160, 90), path=None, **options):
    """Renders raw frames, along the poses in `path` if there are any."""
    width, height = size
    report = cli.folder / "report.json"
    if path:
        args = (*args, "--path", write_path(cli.folder / "path.json", path))
    output = ("--size", f"{width}x{height}", "-o", "-", "--report", report, "--overwrite")
    result = cli("render", *args, *output, **options)
    frames = np.frombuffer(result.stdout, np.uint8).reshape(-1, height, width, 3)
    return Film(frames, json.loads(report.read_text()), result.stderr, result.peak_rss)


def picture(cli, *args, **options):
    (frame,) = film(cli, *args, **options).frames
    return frame


def layer_of(cli, *args):
    """What `info` says of the only layer."""
    (layer,) = cli("info", *args, "--json").json()["layers"]
    return layer


def read_picture(path):
    with Image.open(path) as image:
        return np.asarray(image)


def covered(pixels):
    """Where the black background does not show."""
    return pixels.any(axis=-1)


def colors_in(pixels):
    return {tuple(color) for color in np.unique(pixels[covered(pixels)], axis=0).tolist()}


def centre_of(pixels, color):
    """The mean x and y of the pixels of one colour, from the picture's top left corner."""
    rows, columns = np.nonzero((pixels == color).all(axis=-1))
    assert len(rows) > 0, f"no pixel is {color}"
    return np.array([columns.mean(), rows.mean()]) + 0.5


def span_of(pixels):
    """The shares of the picture's width and height that the points reach across."""
    rows, columns = np.nonzero(covered(pixels))
    return (np.ptp(columns) + 1) / pixels.shape[1], (np.ptp(rows) + 1) / pixels.shape[0]


def psnr(a, b, box=4):
    """In dB, after a box filter."""
    height, width = (side // box for side in a.shape[:2])
    error = (a.astype(float) - b)[: height * box, : width * box]
    error = error.reshape(height, box, width, box, -1).mean(axis=(1, 3))
    return 10 * np.log10(255**2 / max(np.mean(error**2), 1e-12))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def write_npy(path, points, *, color=None, **columns):
    """A structured array. `color` and each column are one value, or one for each point."""
    columns = {**dict(zip("xyz", np.asarray(points, dtype=float).T, strict=False)), **columns}
    if color is not None:
        columns |= zip(("red", "green", "blue"), np.asarray(color, np.uint8).T, strict=True)
    table = np.empty(len(points), [(name, np.asarray(v).dtype) for name, v in columns.items()])
    for name, values in columns.items():
        table[name] = values
    np.save(path, table)
    return path


def color_of(step):
    """A different colour for each of 10,000 steps, far from those of its neighbours."""
    step = np.asarray(step)
    return np.stack([50 + step * 67 % 200, 50 + step // 200 * 4, 250 - step * 101 % 200], axis=-1)


def steps_in(pixels, count=256):
    """Undoes `color_of` for an unlit picture, and fails on a colour that is no step's."""
    step_of = {tuple(color): step for step, color in enumerate(color_of(range(count)).tolist())}
    return sorted(step_of[color] for color in colors_in(pixels))


def mapped(cli, *args, **options):
    """The square from 0 to 100 seen flat, where (x, y) is at pixel (2x, 200 - 2y)."""
    view = {"path": [above(50, 50, 50)], "size": (200, 200), **options}
    return film(cli, *args, *(() if "--axes" in args else ("--axes", "x,y")), **view).frames
