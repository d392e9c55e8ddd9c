"""Small inputs, and comparing what is read back with them."""

import numpy as np


def cloud(count=500, seed=0, dtype="f4"):
    return np.random.default_rng(seed).uniform(1, 100, (count, 3)).astype(dtype)


def sorted_rows(array):
    flat = np.asarray(array).reshape(len(array), -1)
    return flat[np.lexsort(flat.T)]


def same_rows(a, b):
    return len(a) == len(b) and np.array_equal(sorted_rows(a), sorted_rows(b))


def by_row(scene, **query):
    """What a scene of points with an attribute "row" holds, in the order of that."""
    found = scene.read(**query)
    order = np.argsort(found["row"])
    return {name: values[order] for name, values in found.items()}


def grid_mesh(side):
    """The vertices and the quads of a square of `side` by `side` vertices."""
    y, x = np.mgrid[:side, :side]
    vertices = np.column_stack([x.ravel(), y.ravel(), np.sin(x.ravel() / 3)])
    corner = (y * side + x)[:-1, :-1].reshape(-1, 1)
    return vertices, corner + np.array([0, 1, side + 1, side])
