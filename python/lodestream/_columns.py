"""Arrays of any kind as the columns that the engine reads, which are views wherever they can be."""

import collections
import dataclasses
import datetime
import itertools
import math
import numbers
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._errors import warn
from ._options import in_utc

_MOST_ITEMS = 1024  # in a row of one array, as in the engine's records
_TEXTS_AT_ONCE = 1 << 16


@dataclasses.dataclass(frozen=True)
class Column:
    """One value for each row, or a single one for all."""

    name: str
    values: NDArray[Any]
    group: str = ""  # the name of the array of several columns that it is from
    unit: str = ""
    labels: list[str] | None = None  # of text, whose values are then int32 indices of them

    def cut(self, first: int, count: int) -> Self:
        whole = self.values
        part = np.broadcast_to(whole, count) if whole.ndim == 0 else whole[first : first + count]
        return dataclasses.replace(self, values=part)


def _is_missing(value: object) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _text_of(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if _is_missing(value) else str(value)


def _texts(name: str, array: NDArray[Any]) -> Column:
    numbered: dict[object, int] = collections.defaultdict(itertools.count().__next__)
    flat = array.reshape(-1)
    codes = np.empty(len(flat), np.int32)
    for first in range(0, len(flat), _TEXTS_AT_ONCE):
        part = slice(first, first + _TEXTS_AT_ONCE)
        codes[part] = list(map(numbered.__getitem__, flat[part].tolist()))
    return Column(name, codes.reshape(array.shape), labels=[_text_of(text) for text in numbered])


def _pandas_texts(name: str, values: Any) -> Column | None:
    """Without making a Python string of every row."""
    if not hasattr(values, "factorize") or values.dtype.kind not in "OU":
        return None
    try:
        codes, labels = values.factorize()
    except (TypeError, NotImplementedError):  # they are lists
        return None
    if not all(isinstance(label, str) for label in labels):
        return None
    return Column(name, codes.astype(np.int32), labels=list(labels))


def _unboxed(array: NDArray[Any]) -> NDArray[Any] | None:
    """Python objects as the numbers or times that they are. Text stays, and the rest gives None."""
    first = next((value for value in array.flat if not _is_missing(value)), "")
    if isinstance(first, str | bytes):
        return array
    try:
        if isinstance(first, list | tuple | np.ndarray):
            rows = np.array(array.tolist())
            return rows if rows.dtype.kind != "O" else None
        present = [None if _is_missing(value) else value for value in array.flat]
        if isinstance(first, datetime.date | datetime.timedelta):
            unit = "m8[us]" if isinstance(first, datetime.timedelta) else "M8[us]"
            return np.array(list(map(in_utc, present)), unit).reshape(array.shape)
        if isinstance(first, numbers.Number | np.bool_):
            exact = np.array(present).reshape(array.shape)
            return exact if exact.dtype.kind in "biuf" else exact.astype(float)
    except (TypeError, ValueError):
        return array if isinstance(first, numbers.Number) else None  # numbers among words
    return None


def _numbers(name: str, array: NDArray[Any]) -> Column:
    missing = np.ma.getmask(array)
    array, unit = np.asarray(array), ""
    if array.dtype.kind in "Mm":
        unit, count = np.datetime_data(array.dtype)
        if count != 1 or unit not in ("D", "s", "ms", "us", "ns"):
            unit = "ns" if unit in ("ms", "us", "ns", "ps", "fs", "as") else "s"
            array = array.astype(f"{array.dtype.kind}8[{unit}]")
        missing = missing | np.isnat(array)
        array = array.view(array.dtype.str[0] + "i8")
    elif array.dtype.kind == "b":
        array = array.view(np.uint8)
    elif array.dtype.itemsize > 8:
        array = array.astype(np.float64)
    if np.any(missing):
        array = np.where(missing, np.nan, array)
    return Column(name, array, unit=unit.lower())


def columns_of(name: str, values: Any) -> list[Column]:
    """A column for each number or text that `values` has in a row: `name`, or `name_0` and on."""
    if (texts := _pandas_texts(name, values)) is not None:
        return [texts]
    if getattr(getattr(values, "dtype", None), "tz", None) is not None:
        values = values.values  # in UTC
    array: NDArray[Any] | None = np.asanyarray(values)
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    if array is not None and array.dtype.kind == "O":
        array = _unboxed(array)
    if array is not None and array.dtype.names:
        prefix = f"{name}." if name else ""
        fields = (columns_of(prefix + field, array[field]) for field in array.dtype.names)
        return [dataclasses.replace(c, group=name or c.group) for each in fields for c in each]
    if array is None or array.dtype.kind in "cV":
        warn(f'the data: column "{name}" is left out: it is not real numbers, times or text')
        return []
    convert = _texts if array.dtype.kind in "OSTU" else _numbers
    if array.ndim <= 1:
        return [convert(name, array)]
    if math.prod(array.shape[1:]) > _MOST_ITEMS:
        raise ValueError(
            f"{name or 'the data'} has the shape {array.shape}; give it a row for each element"
        )
    items = [array[:, *index] for index in np.ndindex(array.shape[1:])]
    if len(items) == 1 or not name:
        return [convert(name, item) for item in items]
    return [
        dataclasses.replace(convert(f"{name}_{index}", item), group=name)
        for index, item in enumerate(items)
    ]
