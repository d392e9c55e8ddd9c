"""Camera paths for `--path`, worked out from the input alone so that peers can share them."""

import itertools
import json
import math
from dataclasses import dataclass
from pathlib import Path

import laspy
import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT = 1920, 1080
FOV_DEGREES = 45
FPS = 30

Vector = NDArray[np.float64]

# The camera looks north and 45 degrees down.
_RIGHT = np.array([1.0, 0, 0])
_UP = np.array([0, 1.0, 1]) / math.sqrt(2)
_BACK = np.array([0, -1.0, 1]) / math.sqrt(2)


@dataclass(frozen=True)
class Framing:
    target: Vector
    distance: float  # the least at which the whole bounding box is in view

    def write_path(self, path: Path, distances: list[float], frames: int) -> Path:
        """Moves through `distances`, as multiples of `distance`, at an even pace."""
        keyframes = [
            {
                "time": i / (len(distances) - 1) * frames / FPS,
                "position": (self.target + _BACK * self.distance * factor).tolist(),
                "target": self.target.tolist(),
                "up": [0, 0, 1],
                "fov": FOV_DEGREES,
            }
            for i, factor in enumerate(distances)
        ]
        path.write_text(json.dumps({"keyframes": keyframes}))
        return path


def frame(source: Path) -> Framing:
    """Aims at a point of the cloud near its middle, so that a zoom ends on something."""
    with laspy.open(source) as reader:
        low, high = reader.header.mins, reader.header.maxs
        chunks = reader.chunk_iterator(1_000_000)
        sample = np.vstack([np.column_stack([c.x, c.y, c.z])[::97].copy() for c in chunks])
    target = sample[np.linalg.norm(sample - np.median(sample, axis=0), axis=1).argmin()]

    corners = np.array(list(itertools.product(*zip(low, high, strict=True)))) - target
    slope = math.tan(math.radians(FOV_DEGREES / 2))
    reach = np.maximum(abs(corners @ _UP), abs(corners @ _RIGHT) * HEIGHT / WIDTH) / slope
    return Framing(target, float((corners @ _BACK + reach).max()))
