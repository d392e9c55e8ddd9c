"""Makes up the sample files that the guides use. It needs only NumPy, and replaces no file.

nuclei.csv              a time-lapse of cells that divide and spread over a yolk
capture.ply             a tree in blossom, as Gaussian splats
neuron.ply, neuron.swc  a neuron's surface and its skeleton
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]

UP = np.array([0.0, 0, 1])


def unit(vectors: ArrayLike) -> Floats:
    vectors = np.asarray(vectors, float)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def directions(random: Generator, count: int) -> Floats:
    return unit(random.normal(size=(count, 3)))


def ply(columns: dict[str, Floats], faces: NDArray[np.int64] | None = None) -> bytes:
    vertices = np.column_stack(list(columns.values())).astype("<f4")
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [f"property float {name}" for name in columns]
    body = vertices.tobytes()
    if faces is not None:
        header += [f"element face {len(faces)}", "property list int int vertex_indices"]
        body += np.insert(faces, 0, 3, axis=1).astype("<i4").tobytes()
    return "\n".join([*header, "end_header\n"]).encode() + body


def nuclei(random: Generator, density: float) -> Iterator[str]:
    """Eight cells at the pole of a sphere divide in turn, and push each other over it."""
    yolk, steps, cycle = 300, 120, 17 / density**0.2
    names = list("ABCDEFGH")
    angles = np.arange(8) * np.pi / 4
    places = unit(np.column_stack([np.cos(angles), np.sin(angles), np.full(8, 6)]))
    speeds, ages = np.zeros_like(places), random.uniform(0.3, 1, 8)
    yield "time (min),cell,lineage,x (um),y (um),z (um),size,parent\n"
    for step in range(steps):
        sizes = 60 * 0.85 ** (np.array([len(name) for name in names]) - ages)
        for name, (x, y, z), size in zip(names, yolk * places, sizes, strict=True):
            yield f"{2 * step},{name},{name[0]},{x:.2f},{y:.2f},{z:.2f},{size:.1f},{name[:-1]}\n"
        for cell in np.flatnonzero(ages >= 1):
            apart = 0.015 * directions(random, 1)[0]
            places = np.vstack([places, places[cell] + apart])
            places[cell] -= apart
            speeds, ages = np.vstack([speeds, speeds[cell]]), np.append(ages, 0)
            names.append(names[cell] + "p")
            names[cell], ages[cell] = names[cell] + "a", 0
        ages += random.uniform(0.2, 1.8, len(ages)) / cycle
        places = unit(places)
        distances = np.sqrt(np.maximum(2 - 2 * places @ places.T, 1e-6))
        pushes = np.maximum(0.1 - distances, 0) / distances
        push = places * pushes.sum(axis=1, keepdims=True) - pushes @ places
        flow = 0.03 * np.cross(UP, places) - 0.002 * UP
        speeds = 0.7 * speeds + 0.3 * (0.3 * push + flow)
        places = unit(places + speeds)


@dataclass
class Branches:
    """A branching skeleton. A node comes after its parent, and node 0 is the root."""

    random: Generator
    places: list[Floats]
    radii: list[float]
    parents: list[int] = field(default_factory=lambda: [-1])

    def grow(self, node: int, heading: Floats, radius: float, stride: float, forks: int) -> None:
        for _ in range(self.random.integers(6, 12)):
            heading = unit(heading + self.random.normal(0, 0.16, 3))
            radius *= 0.985
            self.places.append(self.places[node] + stride * heading)
            self.radii.append(radius)
            self.parents.append(node)
            node = len(self.parents) - 1
        aside = unit(np.cross(heading, directions(self.random, 1)[0]))
        for side in (-0.65, 0.65) if forks else ():
            self.grow(node, unit(heading + side * aside), 0.78 * radius, 0.8 * stride, forks - 1)


def splats(
    places: Floats, axes: Floats, along: float, across: float, colors: Floats, alpha: float
) -> Floats:
    """Rows of a splat file, for discs or needles that are round about `axes`, with z up."""
    y_down = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    axes = unit(axes) @ y_down
    rotations = unit(np.column_stack([1 + axes[:, 2], np.cross(UP, axes)]))
    ones = np.ones(len(places))
    sizes = np.column_stack([ones * across, ones * across, ones * along])
    harmonic = (colors - 0.5) * 2 * np.sqrt(np.pi)
    logits = ones * np.log(alpha / (1 - alpha))
    return np.column_stack([places @ y_down, harmonic, logits, np.log(sizes), rotations])


def capture(random: Generator, density: float) -> bytes:
    """Light is painted on, as in a real capture, and a few floaters hang around the scene."""
    sun, grain = unit([-0.5, -0.4, 0.8]), density**-0.5
    tree = Branches(random, [np.zeros(3)], [0.12])
    tree.grow(0, UP, 0.11, 0.06, 0)
    crown = len(tree.places) - 1
    for angle in np.arange(5) * 2 * np.pi / 5:
        tree.grow(crown, unit([np.cos(angle), np.sin(angle), 1.1]), 0.055, 0.045, 4)
    nodes, radii = np.array(tree.places), np.array(tree.radii)

    def lit(color: list[float], light: Floats) -> Floats:
        return np.outer(light * random.uniform(0.85, 1.15, len(light)), color)

    count = int(40_000 * density)
    node = 1 + random.choice(len(nodes) - 1, count, p=radii[1:] ** 2 / sum(radii[1:] ** 2))
    wood = nodes[np.array(tree.parents)[node]] - nodes[node]
    out = unit(np.cross(wood, directions(random, count)))
    places = nodes[node] + random.random((count, 1)) * wood + radii[node, None] * out
    bark = splats(
        places, wood, 0.015, 0.004 * grain, lit([0.4, 0.28, 0.2], 0.8 + 0.5 * out @ sun), 0.9
    )

    count = int(90_000 * density)
    clumps = random.choice(nodes[radii < 0.022], 500) + random.normal(0, 0.075, (500, 3))
    out = directions(random, count)
    places = random.choice(clumps, count) + out * random.uniform(0.02, 0.085, (count, 1))
    light = np.clip(0.5 + 0.3 * out @ sun + 0.3 * (places - clumps.mean(axis=0)) @ sun, 0, 1)
    colors = np.array([0.55, 0.16, 0.32]) + lit([0.55, 0.75, 0.62], light)
    petals = splats(places, out + directions(random, count), 0.001, 0.006 * grain, colors, 0.85)

    count = int(70_000 * density)
    reach, angle = 1.25 * np.sqrt(random.random(count)), random.uniform(0, 2 * np.pi, count)
    x, y = reach * np.cos(angle), reach * np.sin(angle)
    places = np.column_stack([x, y, 0.03 * np.sin(5 * x) * np.cos(4 * y) - 0.12 * reach**2])
    shadow = np.exp(-((np.hypot(x - 0.3, y - 0.25) / 0.75) ** 4))
    colors = lit([0.36, 0.55, 0.2], 1 - 0.5 * shadow + 0.12 * np.cos(5 * x) * np.cos(4 * y))
    colors[random.random(count) < 0.03 * shadow] = (0.95, 0.7, 0.78)
    grass = splats(places, UP + 0.5 * directions(random, count), 0.016, 0.004 * grain, colors, 0.9)

    out = directions(random, 60)
    places = UP + out * random.uniform(2.2, 4, (60, 1))
    floaters = splats(places, out, 0.04, 0.12, lit([0.7, 0.75, 0.85], np.ones(60)), 0.15)

    names = "x y z f_dc_0 f_dc_1 f_dc_2 opacity scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3"
    rows = np.vstack([bark, petals, grass, floaters])
    return ply(dict(zip(names.split(), rows.T, strict=True)))


def dendrites(random: Generator, density: float) -> Branches:
    cell = Branches(random, [np.zeros(3)], [4.0])
    forks = 4 if density >= 0.5 else 1
    cell.grow(0, UP, 3.6, 7, forks + 1)
    for angle in np.arange(6) * np.pi / 3:
        cell.grow(0, unit([np.cos(angle), np.sin(angle), -0.45]), 2.6, 4.5, forks - 1)
    return cell


def skeleton(cell: Branches) -> Iterator[str]:
    for node, (x, y, z) in enumerate(cell.places):
        kind, parent = (3, cell.parents[node] + 1) if node else (1, -1)
        yield f"{node + 1} {kind} {x:.2f} {y:.2f} {z:.2f} {0.3 * cell.radii[node]:.2f} {parent}\n"


def surface(cell: Branches) -> bytes:
    """A ring about each node, joined to its parent's, and a stack of rings for the cell's body."""
    sides = 16
    angles = np.arange(sides) * 2 * np.pi / sides
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    rings, frames, joins = [np.zeros((sides, 3))], [np.eye(3)[:2]], []
    for node, parent in list(enumerate(cell.parents))[1:]:
        heading = unit(cell.places[node] - cell.places[parent])
        first = unit(np.cross(frames[parent][1], heading))
        frames.append(np.array([first, np.cross(heading, first)]))
        rings.append(cell.places[node] + cell.radii[node] * circle @ frames[node])
        joins.append((parent, node))
    for latitude in np.linspace(-np.pi / 2, np.pi / 2, sides):
        rings.append(np.insert(12 * np.cos(latitude) * circle, 2, 15 * np.sin(latitude), axis=1))
    joins += [(ring - 1, ring) for ring in range(len(rings) - sides + 1, len(rings))]

    lower, upper = sides * np.array(joins).T[..., None]
    here, ahead = np.arange(sides), np.roll(np.arange(sides), -1)
    corners = [
        lower + here,
        lower + ahead,
        upper + ahead,
        lower + here,
        upper + ahead,
        upper + here,
    ]
    columns = dict(zip("xyz", np.vstack(rings).T, strict=True))
    return ply(columns, np.stack(corners, axis=-1).reshape(-1, 3))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: this one")
    parser.add_argument("--density", type=float, default=1, help="below 1 for smaller files")
    options = parser.parse_args()
    if not 0.001 <= options.density <= 2:
        parser.error("--density must be from 0.001 to 2")

    cell = dendrites(np.random.default_rng(3), options.density)
    files = {
        "nuclei.csv": "".join(nuclei(np.random.default_rng(1), options.density)).encode(),
        "capture.ply": capture(np.random.default_rng(2), options.density),
        "neuron.ply": surface(cell),
        "neuron.swc": "".join(skeleton(cell)).encode(),
    }
    if taken := [name for name in files if (options.folder / name).exists()]:
        sys.exit(f"{options.folder / taken[0]} exists already; name another folder")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (options.folder / name).write_bytes(content)
        print(options.folder / name)


if __name__ == "__main__":
    main()
