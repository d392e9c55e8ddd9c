"""What `Scene.read` takes, and the arrays that it gives."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_NUMBER_TYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")


def corners_of(box: ArrayLike) -> NDArray[np.float64]:
    corners = np.asarray(box, float)
    if corners.shape == (2, 2):
        corners = np.column_stack([corners, [-np.inf, np.inf]])
    if corners.shape not in ((2, 3), (6,)) or not np.all(np.less_equal(*corners.reshape(2, 3))):
        raise ValueError("box= is the lower corner and the upper: ((x0, y0, z0), (x1, y1, z1))")
    return corners


def index_of(layer: int | str | None, names: list[str]) -> int:
    if layer is None and len(names) == 1:
        return 0
    if isinstance(layer, str) and names.count(layer) == 1:
        return names.index(layer)
    if isinstance(layer, int) and -len(names) <= layer < len(names):
        return layer % len(names)
    raise ValueError(f"layer= takes the index or the name of one of {', '.join(names)}")


def array_of(
    data: NDArray[np.uint8],
    kind: int,
    shape: tuple[int, int, int],
    labels: list[str],
    is_text: bool,
) -> NDArray[Any]:
    values: NDArray[Any] = data.view(_NUMBER_TYPES[kind]).reshape(shape)
    if is_text:
        values = np.char.decode(values.view(f"S{shape[2]}"), "utf-8").reshape(*shape[:2], 1)
    elif labels:
        values = np.array(labels, object)[values]
    return values.squeeze(tuple(axis for axis in (1, 2) if values.shape[axis] == 1))
