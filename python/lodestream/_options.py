"""The types of the keywords, and their way to the engine, which alone says what they may be."""

import datetime
import difflib
import inspect
import json
import os
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NotRequired, Required, TypedDict, get_type_hints

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._errors import respell

type PathLike = str | os.PathLike[str]
type Size = int | str
type Column = str | int
type Moment = np.datetime64 | np.timedelta64 | datetime.date | datetime.timedelta
type Value = float | str | Moment | tuple[float | Moment | None, float | Moment | None]
type Kind = Literal["points", "splats", "lines", "mesh"]
type Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
type Blend = Literal["opaque", "normal", "additive", "luminous", "max", "volumetric"]


class Camera(TypedDict):
    """Where a camera is and what it looks at, in the data's coordinates.

    `fov` is vertical and in degrees, 45 by default.
    """

    position: ArrayLike
    target: ArrayLike
    up: NotRequired[ArrayLike]
    fov: NotRequired[float]
    orthographic: NotRequired[bool]


class Keyframe(Camera):
    """A camera at a `time` in seconds, and where dimensions are cut then."""

    time: float
    slice: NotRequired[Mapping[str, Value]]


class Threads(TypedDict, total=False):
    threads: int


class _Overwrite(TypedDict, total=False):
    overwrite: bool


class _Reading(TypedDict, total=False):
    columns: Sequence[Column] | str
    sequence: str
    tracks: Column | Sequence[Column]
    kind: Kind
    scale: ArrayLike


class BuildOptions(_Reading, Threads, _Overwrite, total=False):
    memory: Size
    up: Axis


class _Look(TypedDict, total=False):
    color_by: str
    colormap: str
    color_range: tuple[float, float]
    color: str
    point_size: float | Literal["auto"]
    line_width: float | Literal["auto"]
    blend: Blend
    opacity: float
    absorption: float
    exposure: float
    shading: Literal["edl", "smooth", "flat", "none"]
    where: Mapping[str, Value | Iterable[Value]]


class Layer(_Reading, _Look, total=False):
    """A source with options of its own, which are the keys of a layer in a scene file."""

    source: Required[PathLike | Sequence[PathLike]]
    name: str
    layer: str
    dims: Sequence[Column] | str
    visible: bool
    transform: Mapping[str, ArrayLike]
    level: int | Literal["auto"]


class LookOptions(_Look, Threads, total=False):
    background: str
    clip: ArrayLike
    slice: Mapping[str, Value]
    axes: Sequence[str] | str
    up: Axis


class ExportOptions(LookOptions, _Overwrite, total=False):
    memory: Size


class SceneOptions(LookOptions, total=False):
    budget: Size
    level: int | Literal["auto", "finest"]
    detail: float
    device: Literal["auto", "cpu", "gpu"]
    trail: float


class ViewerOptions(SceneOptions, total=False):
    port: int


class PictureOptions(SceneOptions, total=False):
    size: tuple[int, int] | str
    supersample: int
    scale_bar: bool | str
    color_bar: bool
    time_stamp: bool


class ScreenshotOptions(PictureOptions, _Overwrite, total=False):
    pass


class OpenOptions(_Reading, PictureOptions, total=False):
    dims: Sequence[Column] | str
    memory: Size


class FramesOptions(PictureOptions, total=False):
    orbit: bool
    path: PathLike | Sequence[Keyframe] | Mapping[str, Sequence[Keyframe]]
    play: str
    frames: int
    fps: float
    range: tuple[int, int]


class MovieOptions(FramesOptions, _Overwrite, total=False):
    pass


READING = {*_Reading.__annotations__, "dims"}
_TABLE = {keyword: (flag, value, help) for keyword, flag, value, help in _core.options()}
# Where the form of a value in Python is not obvious from its type.
_EXAMPLES = {
    "clip": "((x0, y0, z0), (x1, y1, z1))",
    "path": 'a JSON file, or [{"time": 0, "position": (0, -9, 5), "target": (0, 0, 0)}, ...]',
    "size": "(1280, 720)",
    "slice": '{"time": 3, "channel": "gfp", "z": (0, 9)}; a tuple is a range, ends included',
    "where": '{"classification": [2, 6], "z": (0, None)}; a list is values, a tuple a range',
}


def takes[F: Callable[..., Any]](options: type) -> Callable[[F], F]:
    """Spells out a function's `**options` in its signature and its docstring."""

    def spell_out(function: F) -> F:
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())[:-1]
        lines = [inspect.getdoc(function) or "", "", "Other Parameters", "----------------"]
        for name, hint in get_type_hints(options).items():
            kind = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, kind, default=None, annotation=hint))
            text = respell(_TABLE[name][2]).replace("; repeatable", "").split("; repeat ")[0]
            text += f". Such as {_EXAMPLES[name]}" if name in _EXAMPLES else ""
            lines += [
                name,
                textwrap.fill(text, 88, initial_indent="    ", subsequent_indent="    "),
            ]
        function.__doc__ = "\n".join(lines)
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return function

    return spell_out


def given(options: Mapping[str, Any], allowed: type) -> dict[str, Any]:
    """`options` without those that are None. Raises for any that `allowed` lacks."""
    known = allowed.__annotations__
    for name in options:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise TypeError(f"unexpected keyword argument {name!r}{hint}")
    return {name: value for name, value in options.items() if value is not None}


def _is_several(value: object) -> bool:
    single = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not single


def _word(value: object) -> str:
    if isinstance(value, float | np.floating):
        number = float(value)
        return str(int(number)) if number.is_integer() else repr(number)
    return str(int(value)) if isinstance(value, bool | np.bool_) else str(value)


def _words(value: Any) -> list[str]:
    if not _is_several(value):
        return [_word(value)]
    return [word for part in value for word in _words(part)]


def _values(keyword: str, value: Any) -> list[str]:
    """What an attribute or a dimension is compared with."""
    if isinstance(value, tuple) or (keyword == "slice" and _is_several(value)):
        if len(value) != 2:
            raise ValueError(f"{keyword}= takes a range as (low, high), not {value!r}")
        return [":".join("" if end is None else _word(end) for end in value)]
    if isinstance(value, slice):
        raise TypeError(f"{keyword}= takes a range as (low, high), which includes both")
    if _is_several(value):
        return [word for part in value for word in _values(keyword, part)]
    return [_word(value)]


def _entries(keyword: str, value: Any) -> Iterator[list[str]]:
    """The words of each time that the command line would name the option."""
    form = _TABLE[keyword][1]
    if isinstance(value, bool | np.bool_) and (not form or form.startswith("[")):
        if value:
            yield []
    elif not form or isinstance(value, bool):
        raise TypeError(f"{keyword}= takes {form or 'True or False'}, not {value!r}")
    elif isinstance(value, Mapping) and "=" in form:
        for name, values in value.items():
            words = _values(keyword, values)
            if not words:
                raise ValueError(f"{keyword}= gives {name!r} no value")
            yield [str(name), *words]
    elif keyword == "scale" and np.ndim(value) == 0 and not isinstance(value, str):
        yield _words(value) * 3
    elif keyword != "dims" or _words(value):
        yield _words(value)


def spelt(options: Mapping[str, Any]) -> dict[str, list[list[str]]]:
    """`options` in a form that can be compared, and does not change with them."""
    return {keyword: list(_entries(keyword, value)) for keyword, value in options.items()}


def expanded(path: PathLike) -> str:
    """With the home folder for `~`. Unlike pathlib, this lets a file be called `~old.csv`."""
    return os.path.expanduser(path)  # noqa: PTH111


def to_json(value: object) -> str:
    def plain(other: Any) -> object:
        if isinstance(other, os.PathLike):
            return os.fspath(other)
        return dict(other) if isinstance(other, Mapping) else np.asarray(other).tolist()

    return json.dumps(value, default=plain)


def layer_json(layer: Mapping[str, Any]) -> str:
    """A scene file with that one layer."""
    layer = dict(layer)
    if isinstance(where := layer.get("where"), Mapping):
        layer["where"] = {name: _values("where", value) for name, value in where.items()}
    return to_json({"layers": [layer]})


def request(options: Mapping[str, Any]) -> _core.Request:
    """What the engine makes of `options`, which may also hold a `camera`.

    A request cannot be pickled, so send `options` to another process.
    """
    made = _core.Request()
    for keyword, value in options.items():
        if keyword == "camera":
            if not isinstance(value, Mapping):
                raise TypeError('camera= takes {"position": (x, y, z), "target": (x, y, z)}')
            if "slice" in value:
                raise ValueError('camera= takes no "slice"; pass slice= beside it')
            made.parse_path(to_json({"keyframes": [{**value, "time": 0}]}), "camera")
        elif keyword == "path" and isinstance(value, str | os.PathLike):
            made.read_path(value)
        elif keyword == "path":
            whole = value if isinstance(value, Mapping) else {"keyframes": list(value)}
            made.parse_path(to_json(whole), "path")
        else:
            for words in _entries(keyword, value):
                made.give(_TABLE[keyword][0], words)
    made.check()
    return made


def in_utc(value: Any) -> Any:
    """`value` without its time zone, if it has one."""
    is_aware = isinstance(value, datetime.datetime) and value.tzinfo is not None
    return value.astimezone(datetime.UTC).replace(tzinfo=None) if is_aware else value


def in_unit(value: Any, unit: str) -> Any:
    """`value`, with each date or duration in it as a number of `unit`."""
    if isinstance(value, tuple | list):
        return type(value)(in_unit(part, unit) for part in value)
    if isinstance(value, datetime.date | datetime.timedelta) and hasattr(value, "to_numpy"):
        value = value.to_numpy()  # pandas has nanoseconds
    if isinstance(value, datetime.date | np.datetime64):
        value = np.datetime64(in_utc(value)) - np.datetime64(0, "s")
    if not isinstance(value, datetime.timedelta | np.timedelta64):
        return value
    if unit not in ("d", "h", "min", "s", "ms", "us", "ns"):
        raise ValueError("a date or a duration slices only a dimension that is one; give a number")
    step: Any = {"d": "D", "min": "m"}.get(unit, unit)
    return float(np.timedelta64(value) / np.timedelta64(1, step))
