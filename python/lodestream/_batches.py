"""Tells arrays, tables and streams of them apart, and turns each into rows for the engine."""

import dataclasses
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core
from ._columns import Column, columns_of
from ._jobs import Progress

# The arrays that go with positions, and the shapes that each may have beyond its rows.
_SHAPES: dict[str, tuple[tuple[int, ...], ...]] = {
    "colors": ((3,), (4,)),
    "radii": ((), (1,)),
    "normals": ((3,),),
    "scales": ((), (1,), (3,)),
    "rotations": ((4,),),
    "opacities": ((), (1,)),
    "harmonics": ((0, 3), (3, 3), (8, 3), (15, 3), (24, 3)),
}
_NAMES = {"colors": ("red", "green", "blue", "alpha"), "radii": ("radius",)}
_ROLES = (*_SHAPES, "edges", "faces", "dims", "attributes")
_ROWS_AT_ONCE = 1 << 21  # of an array that may not be in memory


def _is_frame(data: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def is_batch(data: Any) -> bool:
    """Whether `data` is one array or table, rather than several."""
    if isinstance(data, list | tuple):
        first = data[0] if data else None
        rows = isinstance(first, list | tuple) and all(map(np.isscalar, first))
        return rows or (getattr(first, "ndim", 0) == 1 and not getattr(first.dtype, "names", None))  # type: ignore[union-attr]
    is_array = hasattr(data, "__array__") and hasattr(data, "shape")
    return is_array or isinstance(data, Mapping) or hasattr(data, "__arrow_c_stream__")


def _renamed(columns: list[Column], names: Sequence[str]) -> list[Column]:
    return [
        dataclasses.replace(column, name=name, group="")
        for column, name in zip(columns, names, strict=False)
    ]


def _role_columns(role: str, values: Any) -> list[Column]:
    shape = np.shape(values)
    if shape[1:] not in _SHAPES[role]:
        wanted = " or ".join(str(("N", *each)).replace("'", "") for each in _SHAPES[role])
        hint = "; to colour by numbers, pass them in attributes=" if role == "colors" else ""
        raise ValueError(f"{role}= has the shape {shape}, and needs {wanted}{hint}")
    columns = columns_of(role, values)
    if not all(column.labels is None for column in columns):
        raise TypeError(f"{role}= takes numbers, not text")
    return _renamed(columns, _NAMES[role]) if role in _NAMES else columns


class Batch:
    """One array or table, with the arrays that go with it."""

    def __init__(self, data: Any, arrays: Mapping[str, Any], chosen: bool) -> None:
        """`chosen` says that the caller names the columns of the position."""
        self.options: dict[str, Any] = {"dims": []}  # what it says of how to build
        self._chosen = chosen
        self._columns: list[Column] = []
        self._links: list[Column] = []
        self._table: Any = None  # what is read a piece at a time
        if not is_batch(data):
            raise TypeError(
                f"cannot build from {type(data).__name__}; pass an array of shape (N, 3), a table,"
                ' a dict such as {"positions": xyz, "colors": rgb}, an iterable of those, or paths'
            )
        self._add_data(data)
        for role, values in arrays.items():
            self._add_role(role, values)
        # Otherwise its pieces are made as they are read, and may not all fit.
        self.is_in_memory = self._table is None or (
            hasattr(data, "__arrow_c_stream__") and hasattr(data, "__len__")
        )

    def _add_data(self, data: Any) -> None:
        if isinstance(data, list | tuple):
            of_arrays = len(data) in (2, 3) and hasattr(data[0], "ndim")
            as_axes = of_arrays and (isinstance(data, tuple) or len(data[0]) > 3)
            data = dict(zip("xyz", data, strict=False)) if as_axes else np.asarray(data)
        if _is_frame(data):
            self._add_frame(data)
        elif isinstance(data, Mapping):
            for name, values in data.items():
                is_role = name in _ROLES and (name != "colors" or np.ndim(values) == 2)
                if is_role and values is not None:
                    self._add_role(name, values)
                elif not is_role:
                    self._columns += columns_of(str(name), values)
        elif hasattr(data, "__arrow_c_stream__"):
            self._table = data
        elif isinstance(data, np.ndarray) or not data.shape or data.shape[0] <= _ROWS_AT_ONCE:
            array = np.asanyarray(data)
            stacked = array.ndim == 2 and len(array) in (2, 3) and array.shape[1] > 16
            self._columns += self._array_columns(array.T if stacked and not self._chosen else array)
        else:
            self._table = data

    def _add_frame(self, frame: Any) -> None:
        labels = list(frame.columns)
        unnamed = labels == list(range(len(labels)))
        for index, label in enumerate(labels):
            self._columns += columns_of("" if unnamed else str(label), frame.iloc[:, index])
        if unnamed:
            self._columns = self._as_position(self._columns)
        for level, name in enumerate(frame.index.names):
            if name is not None and name not in labels:
                self._columns += columns_of(str(name), frame.index.get_level_values(level))
        # pandas names columns by any number, while the engine counts them from 1.
        self.options["numbers"] = {label: place for place, label in enumerate(labels, 1)}

    def _array_columns(self, array: Any) -> list[Column]:
        if array.dtype.names:
            return columns_of("", array.reshape(-1))
        if array.size == 0:
            return []
        if array.ndim != 2 or array.shape[1] < 2 or array.dtype.kind in "cV":
            raise ValueError(
                f"the data is {array.dtype} of shape {array.shape}; give it real numbers, and a row"
                " for each element, as in (N, 3)"
            )
        return self._as_position(columns_of("", array))

    def _as_position(self, columns: list[Column]) -> list[Column]:
        if self._chosen or len(columns) not in (2, 3):
            return columns
        self.options["columns"] = list("xyz"[: len(columns)])
        return _renamed(columns, "xyz")

    def _add_role(self, role: str, values: Any) -> None:
        if role in ("edges", "faces"):
            shape = np.shape(values)
            if len(shape) != 2 or (shape[1] != 2 if role == "edges" else shape[1] < 3):
                wanted = "(M, 2)" if role == "edges" else "(M, 3), or more corners"
                raise ValueError(f"{role}= has the shape {shape}, and needs {wanted}")
            if self._links:
                raise ValueError("a layer has edges= or faces=, not both; build them apart")
            self._links = columns_of("", values)
        elif role in _SHAPES:
            self._columns += _role_columns(role, values)
            if role in ("scales", "rotations", "harmonics"):
                self.options["kind"] = "splats"
        elif isinstance(values, Mapping) or _is_frame(values):
            for name, each in values.items():
                bare = str(name).removesuffix(":discrete").removesuffix(":continuous")
                self._columns += columns_of(bare, each)
                if role == "dims":
                    self.options["dims"].append(str(name))
        else:
            raise TypeError(f'{role}= takes arrays by name, as in {{"time": t}}')

    def _pieces(self, progress: Progress) -> Iterator[tuple[_core.Rows, list[Column]]]:
        """The rows of the table, and the arrays that they point to."""
        if hasattr(self._table, "__arrow_c_stream__"):
            reader = _core.ArrowReader(self._table.__arrow_c_stream__())
            watcher: _core.Job[None] = _core.Job()
            while (rows := reader.next(watcher)) is not None:
                progress.follow(watcher)
                yield rows, []
            return
        for first in range(0, self._table.shape[0], _ROWS_AT_ONCE):
            columns = self._array_columns(np.asanyarray(self._table[first : first + _ROWS_AT_ONCE]))
            rows = _core.Rows()
            rows.count, rows.continues = len(columns[0].values), first > 0
            rows.add_columns(columns)
            yield rows, columns

    def _check(self, count: int, exactly: bool) -> None:
        for column in self._columns:
            length = len(column.values) if column.values.ndim else count
            if length < count or (exactly and length > count):
                name = "colors" if column.name == "red" else column.group or column.name
                has = count if exactly else f"{count} or more"
                raise ValueError(f"{name} has {length} rows, and the data {has}; make them alike")

    def rows(self, progress: Progress) -> Iterator[tuple[_core.Rows, object]]:
        """Each stretch of rows, with what must be kept alive while it is used."""
        names = [column.name.lower() for column in self._columns if column.name]
        if self._table is None and "columns" in self.options and len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f"the data has two columns named {twice!r}; rename one")
        if self._table is None:
            whole = _core.Rows()
            whole.count = next((len(c.values) for c in self._columns if c.values.ndim), 0)
            self._check(whole.count, exactly=True)
            pieces: Iterator[tuple[_core.Rows, list[Column]]] = iter([(whole, [])])
        else:
            pieces = self._pieces(progress)
        done = 0
        for rows, own in pieces:
            self._check(done + rows.count, exactly=False)
            rows.add_columns([column.cut(done, rows.count) for column in self._columns])
            if self._links and done == 0:
                rows.add_links(self._links)
                rows.link_count = len(self._links[0].values)
            done += rows.count
            yield rows, (self, own)
        self._check(done, exactly=True)
