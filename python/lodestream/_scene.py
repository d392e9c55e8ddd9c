import json
import os
import weakref
from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _cluster, _core, _elements, _info, _jobs, _options
from ._errors import warn
from ._info import ELEMENTS, DimensionInfo, LayerInfo
from ._options import (
    Camera,
    ExportOptions,
    FramesOptions,
    Layer,
    LookOptions,
    MovieOptions,
    OpenOptions,
    PathLike,
    PictureOptions,
    ScreenshotOptions,
    Threads,
    Value,
    ViewerOptions,
    takes,
)
from ._viewer import Viewer

type Picture = NDArray[np.uint8]
type Source = PathLike | Layer | Scene

_COLORS = {"color", "color_by", "colormap", "color_range"}


class Scene:
    """Layers in shared coordinates, from `build` or `open`.

    Every method releases the GIL and stops at Ctrl-C, and threads may share a scene. It pickles as
    its paths and options. Methods that take `progress` show bars in terminals and notebooks, unless
    it says otherwise. A keyword that is None is as if left out.
    """

    def __init__(
        self, sources: Sequence[str | Layer], options: dict[str, Any], progress: bool | None
    ) -> None:
        self._sources = sources
        self._options = options
        # What `render` has loaded, and the options that it is for. None is here while it is in use.
        self._stills: list[tuple[object, _core.Stills]] = []
        _scenes.add(self)
        paths = [source if isinstance(source, str) else "Layer" for source in sources]
        layers = ["" if isinstance(each, str) else _options.layer_json(each) for each in sources]
        # Dates need the dimensions, and those the scene.
        request = _options.request(
            {k: v for k, v in options.items() if k not in ("slice", "where")}
        )
        self._core = _jobs.run(_core.open(paths, layers, request), progress)
        self.layers: list[LayerInfo] = [LayerInfo(*row) for row in self._core.layers()]
        """In the order of their sources."""
        self.dimensions: list[DimensionInfo] = [
            DimensionInfo(*row) for row in self._core.dimensions()
        ]
        """Those of the position, and then the further ones of any layer."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Scene, (self._sources, self._options, False)

    def __repr__(self) -> str:
        layers = (f"{each.name}: {each.count:,} {ELEMENTS[each.kind]}" for each in self.layers)
        further = (
            f"; {each.name}: {f'{len(each.steps)} steps' if each.steps else 'continuous'}"
            for each in self.dimensions
            if not each.displayed
        )
        return f"<lodestream.Scene {', '.join(layers)}{''.join(further)}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the geometry that `render` keeps for its next call. The scene stays usable."""
        self._stills.clear()

    def info(self) -> dict[str, Any]:
        """`layers` and `dimensions`, in the form of ``lodestream info --json``."""
        return _info.as_json(self.layers, self.dimensions)

    def _in_units(self, cuts: Any) -> Any:
        if not isinstance(cuts, Mapping):
            return cuts
        units = {each.name.lower(): each.unit for each in self.dimensions}
        return {k: _options.in_unit(v, units.get(str(k).lower(), "")) for k, v in cuts.items()}

    def _settle(self, options: Mapping[str, Any], allowed: type) -> dict[str, Any]:
        """A call's `options` on top of those of `open`, ready for `_options.request`."""
        own = _options.given(options, allowed)
        usual = {k: v for k, v in self._options.items() if k in allowed.__annotations__}
        if own.keys() & {"color", "color_by"}:
            usual = {k: v for k, v in usual.items() if k not in _COLORS - {"colormap"}}
        if own.keys() & _COLORS:
            usual.pop("colormap" if "color" in own else "color", None)
        if isinstance(cuts := usual.get("slice"), Mapping):
            cuts = {k: v for k, v in cuts.items() if k != own.get("play")}
            usual["slice"] = cuts
            if isinstance(own.get("slice"), Mapping):
                own["slice"] = {**cuts, **own["slice"]}
        both = usual | own
        both |= {key: self._in_units(both[key]) for key in ("slice", "where") if key in both}
        if isinstance(path := both.get("path"), str | os.PathLike):
            both["path"] = Path(_options.expanded(path)).absolute()
        elif isinstance(path, Iterable) and not isinstance(path, Mapping):
            both["path"] = [
                {**key, "slice": self._in_units(key["slice"])} if "slice" in key else key
                for key in path
            ]
        return both

    @takes(PictureOptions)
    def render(
        self,
        *,
        camera: Camera | None = None,
        progress: bool | None = None,
        **options: Unpack[PictureOptions],
    ) -> Picture:
        """Draws one picture, once all that it needs has been loaded.

        What has been loaded stays, within the budget, for a next call that differs only in `camera`
        or `slice`. `close` frees it.

        Parameters
        ----------
        camera
            Such as ``{"position": (0, -9, 5), "target": (0, 0, 0)}``. Without one, all is framed.

        Returns
        -------
        An array of uint8 and shape (height, width, 3), or 4 with ``background="none"``.
        """
        wanted = self._settle(options, PictureOptions)
        request = _options.request(wanted if camera is None else wanted | {"camera": camera})
        look = _options.spelt({k: v for k, v in wanted.items() if k != "slice"})
        try:
            kept, stills = self._stills.pop()
        except IndexError:
            kept = None
        if kept != look:
            stills = _core.Stills(self._core, request)
        picture = _jobs.run(stills.draw(request), progress)
        self._stills[:] = [(look, stills)]
        return picture

    @takes(ScreenshotOptions)
    def screenshot(
        self,
        output: PathLike,
        *,
        camera: Camera | None = None,
        progress: bool | None = None,
        **options: Unpack[ScreenshotOptions],
    ) -> None:
        """Writes the picture that `render` gives to a .png or .jpg file."""
        wanted = self._settle(options, ScreenshotOptions)
        if camera is not None:
            wanted |= {"camera": camera, "frames": 1}
        self.close()
        _jobs.run(self._core.capture(_options.expanded(output), _options.request(wanted)), progress)

    @takes(PictureOptions)
    def camera(self, **options: Unpack[PictureOptions]) -> Camera:
        """The camera that frames the scene, as a start for one of your own or for a path."""
        request = _options.request(self._settle(options, PictureOptions))
        position, target, up, fov, flat = _jobs.run(self._core.fit(request), False)
        return Camera(position=position, target=target, up=up, fov=fov, orthographic=flat)

    @takes(FramesOptions)
    def frames(
        self, *, progress: bool | None = None, **options: Unpack[FramesOptions]
    ) -> Generator[Picture, None, None]:
        """Yields the frames of a movie, each a new array as from `render`.

        The next frame is drawn while you use one. Closing or dropping the generator stops that.

        Examples
        --------
        >>> for frame in scene.frames(orbit=True, frames=60, size=(640, 360)):
        ...     writer.append(frame)
        """
        request = _options.request(self._settle(options, FramesOptions))
        self.close()

        def generate() -> Generator[Picture, None, None]:
            yield from _jobs.stream(self._core.frames(request), progress)

        return generate()

    @takes(MovieOptions)
    def movie(
        self,
        output: PathLike,
        *,
        client: Any = None,
        progress: bool | None = None,
        **options: Unpack[MovieOptions],
    ) -> dict[str, Any]:
        """Writes a film. Say what moves with `orbit`, `path` or `play`.

        Parameters
        ----------
        output
            An .mp4 or .webm file, or pictures such as ``"frames/%05d.png"``.
        client
            A ``dask.distributed.Client``, whose workers share the frames and the file system.

        Returns
        -------
        The memory and the time of each frame, as ``--report`` writes them.
        """
        wanted = self._settle(options, MovieOptions)
        request = _options.request(wanted)
        self.close()
        report: dict[str, Any]
        output = _options.expanded(output)
        if client is None:
            report = json.loads(_jobs.run(self._core.capture(output, request), progress))
        else:
            report = _cluster.movie(client, self, Path(output).absolute(), wanted, progress)
        moves = any(wanted.get(key) for key in ("orbit", "path", "play", "frames"))
        if not moves and Path(output).suffix in (".mp4", ".webm"):
            warn("the film has one frame; pass --orbit, --path or --play")
        return _info.Report(report)

    @takes(Threads)
    def read(
        self,
        box: ArrayLike | None = None,
        *,
        slice: Mapping[str, Value] | None = None,
        where: Mapping[str, Value | Iterable[Value]] | None = None,
        attributes: Iterable[str] | None = None,
        layer: int | str | None = None,
        progress: bool | None = None,
        **options: Unpack[Threads],
    ) -> dict[str, NDArray[Any]]:
        """The exact elements of the finest level, from only those parts of the store that hold any.

        A segment or a triangle is taken whole if any one vertex meets every condition. The order is
        the store's, so build with an attribute of row numbers if you need yours.

        Parameters
        ----------
        box
            ``((x0, y0, z0), (x1, y1, z1))``, faces included, or two corners in x and y alone.
        slice
            Such as ``{"time": 3}`` or ``{"time": (3, 7)}``. Other dimensions are read whole.
        where
            Such as ``{"classification": [2, 6], "intensity": (100, None)}``.
        attributes
            Those to read beside the position; by default all.
        layer
            Its index or name, if there are several.

        Returns
        -------
        Arrays by name, with a row for each element. ``"position"`` has the shape (N, 3), or
        (N, 2, 3) for segments and (N, 3, 3) for triangles, whose attributes are by vertex too.
        """
        wanted = self._settle(options, Threads)
        wanted |= {k: self._in_units(v) for k, v in (("slice", slice), ("where", where)) if v}
        if box is not None:
            wanted["clip"] = _elements.corners_of(box)
        names = [attributes] if isinstance(attributes, str) else attributes
        index = _elements.index_of(layer, [each.name for each in self.layers])
        job = self._core.read(
            index, None if names is None else list(names), _options.request(wanted)
        )
        return {name: _elements.array_of(*rest) for name, *rest in _jobs.run(job, progress)}

    @takes(ExportOptions)
    def export(
        self, output: PathLike, *, progress: bool | None = None, **options: Unpack[ExportOptions]
    ) -> None:
        """Writes the finest level to a file, or the scene as it looks to a Luxar store.

        Parameters
        ----------
        output
            .ply, or for points also .las, .laz or .csv; or .luxar.zarr or .luxar.zarr.zip, which
            alone take several layers and the options of the look.
        """
        wanted = self._settle(options, ExportOptions)
        looks = [
            k for k in LookOptions.__annotations__ if k != "threads" and options.get(k) is not None
        ]
        if looks and not _core.exports_looks(output):
            raise ValueError(
                f"{looks[0]}= goes only with a .luxar.zarr; other formats get the data as it is"
            )
        _jobs.run(self._core.export(_options.expanded(output), _options.request(wanted)), progress)

    @takes(Threads)
    def validate(self, *, progress: bool | None = None, **options: Unpack[Threads]) -> None:
        """Reads everything, and raises `Error` for the first fault in structure or checksums."""
        _jobs.run(self._core.validate(_options.request(self._settle(options, Threads))), progress)

    @takes(ViewerOptions)
    def view(
        self,
        *,
        height: int = 600,
        open_browser: bool | None = None,
        **options: Unpack[ViewerOptions],
    ) -> Viewer:
        """Starts the interactive viewer, and returns at once.

        In a notebook it shows inline, as the last value of a cell. Elsewhere it opens a browser
        tab, for which a script then waits before it ends, or prints its address.

        Parameters
        ----------
        height
            Of the frame in a notebook, in pixels.
        open_browser
            Whether to open a tab. By default it does outside notebooks.
        """
        request = _options.request(self._settle(options, ViewerOptions))
        self.close()
        return Viewer(self._core, request, height, open_browser)


_scenes: weakref.WeakSet[Scene] = weakref.WeakSet()


def _close_all() -> None:
    for scene in list(_scenes):
        scene.close()


# A forked child would get what they keep, but not its threads.
os.register_at_fork(before=_close_all)


def _absolute(path: PathLike) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"cannot open {type(path).__name__}; pass a path, or build it first")
    return os.fspath(path) if _core.is_url(path) else str(Path(_options.expanded(path)).absolute())


def _flatten(sources: Iterable[Any]) -> list[Any]:
    """Paths and layers, which mean the same in any folder."""
    flat: list[Any] = []
    for source in sources:
        if isinstance(source, Scene):
            if source._options.keys() - {"threads"}:
                raise ValueError("a scene with options of its own cannot be a source; pass a Layer")
            flat += source._sources
        elif isinstance(source, Mapping):
            inputs = _flatten([source["source"]]) if "source" in source else None
            flat.append({**source, "source": inputs})
        elif isinstance(source, list | tuple | Generator | map):
            flat += _flatten(source)
        else:
            flat.append(_absolute(source))
    return flat


@takes(OpenOptions)
def open(
    *sources: Source | Sequence[Source],
    progress: bool | None = None,
    **options: Unpack[OpenOptions],
) -> Scene:
    """Opens stores and files as the layers of one scene.

    Parameters
    ----------
    sources
        Stores or their URLs, Luxar stores, scene files, other scenes, or a `Layer` with options of
        its own. An input file or folder is built into the user's cache, unless it is there already.
    options
        How input is read, and defaults for the scene's methods. Like those of a method, they
        replace the look that a `Layer` or a scene file gives.

    Examples
    --------
    >>> ls.open("cells.zarr", budget="512MiB")
    >>> ls.open("cells.zarr", ls.Layer(source="shell.obj", opacity=0.3))
    """
    flat, wanted = _flatten(sources), _options.given(options, OpenOptions)
    reading = [key for key in wanted if key in _options.READING]
    if reading and not all(isinstance(source, str) for source in flat):
        raise ValueError(f"beside a Layer, {reading[0]}= goes in the Layer that it is for")
    return Scene(flat, wanted, progress)
