import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from numpy.typing import ArrayLike

from . import _cluster, _core, _jobs, _options
from ._batches import Batch, is_batch
from ._errors import warn
from ._info import ELEMENTS
from ._options import BuildOptions, Column, PathLike
from ._scene import Scene, open


@_options.takes(BuildOptions)
def build(
    data: Any,
    output: PathLike,
    *,
    colors: ArrayLike | None = None,
    radii: ArrayLike | None = None,
    attributes: Mapping[str, ArrayLike] | None = None,
    dims: Mapping[str, ArrayLike] | Sequence[Column] | str | None = None,
    edges: ArrayLike | None = None,
    faces: ArrayLike | None = None,
    normals: ArrayLike | None = None,
    scales: ArrayLike | None = None,
    rotations: ArrayLike | None = None,
    opacities: ArrayLike | None = None,
    harmonics: ArrayLike | None = None,
    client: Any = None,
    progress: bool | None = None,
    **options: Unpack[BuildOptions],
) -> Scene:
    """Builds points, splats, lines or a mesh into a store, and opens it.

    Arrays of any type, byte order and stride are read where they lie. Rows without finite
    coordinates are dropped, with a warning. The store appears whole or not at all.

    Parameters
    ----------
    data
        One of:

        - an array of shape (N, 3) or (N, 2), or a structured one;
        - a table: a dict of arrays, a pandas data frame, or anything with the Arrow C stream
          interface. Its columns are known by their names, as in a file;
        - a path of a file or a folder, or several;
        - an iterable of arrays or tables, which may be far larger than memory and is read once. A
          batch that is a dict may hold the keywords below, beside ``"positions"``.
    output
        The store: a folder, named like ``scene.zarr``.
    colors
        (N, 3): integers up to 255 or 65535, or floats up to 1.
    radii
        (N,) or one number: the radius of each point, or of a line at each vertex.
    attributes
        Numbers, times or text by name, to colour by, filter by and read back.
    dims
        Further dimensions, such as time: arrays by name, or the names of a table's columns.
        A column named ``t``, ``time`` or ``frame`` is one already.
    edges
        (M, 2) indices of vertices, which make lines. With ``kind="lines"`` and no edges, each batch
        is one line.
    faces, normals
        (M, 3) indices of vertices, or more for polygons, which make a mesh; (N, 3) directions.
    scales, rotations, opacities, harmonics
        Gaussian splats: standard deviations, (N, 3) or (N,); quaternions (N, 4) with w first;
        (N,) from 0 to 1; (N, 3, 8 or 15, 3) coefficients above degree 0. Only `scales` is needed.
    client
        A ``dask.distributed.Client``, whose workers share the build and the file system.
    progress
        Whether to show progress bars. By default they show in terminals and notebooks.

    Examples
    --------
    >>> ls.build(xyz, "cells.zarr", colors=rgb, dims={"time": t})
    >>> ls.build(frame, "tracks.zarr", tracks=("cell", "parent"))
    >>> ls.build(vertices, "shell.zarr", faces=faces)
    >>> ls.build((chunk(i) for i in range(1000)), "huge.zarr", memory="2GiB")
    """
    if not isinstance(output, str | os.PathLike):
        raise TypeError('the second argument is the store, such as "scene.zarr"')
    wanted = _options.given(options, BuildOptions)
    if client is not None:
        _cluster.check(client)
    named = {
        "colors": colors,
        "radii": radii,
        "normals": normals,
        "scales": scales,
        "rotations": rotations,
        "opacities": opacities,
        "harmonics": harmonics,
        "edges": edges,
        "faces": faces,
        "attributes": attributes,
    }
    arrays = {role: values for role, values in named.items() if values is not None}
    if hasattr(dims, "items"):
        arrays["dims"] = dims  # type: ignore[assignment]
    elif isinstance(dims, str | int) or (isinstance(dims, Sequence) and len(dims) < 1000):
        wanted["dims"] = dims
    elif dims is not None:
        raise TypeError('dims= takes arrays by name, as in {"time": t}, or the names of columns')
    output = _options.expanded(output)
    _core.check_build(output, _options.request(wanted))

    single = isinstance(data, str | os.PathLike) or is_batch(data) or not isinstance(data, Iterable)
    if arrays and not (single and not isinstance(data, str | os.PathLike)):
        raise TypeError(
            f"{next(iter(arrays))}= takes arrays that go with one array or table; in a stream, make"
            ' each batch a dict, such as {"positions": xyz, "colors": rgb}'
        )
    items = iter([data] if single else data)
    first = list(itertools.islice(items, 1))
    if not first:
        raise ValueError("there is no input to build")
    is_path = isinstance(first[0], str | os.PathLike)
    # An iterator over the list lets go of the first batch once it is passed.
    items = itertools.chain(iter([first.pop()]), items)
    if is_path:
        _build_files(list(items), output, wanted, client, progress)
    else:
        lasting = single or isinstance(data, list | tuple)
        batches = (Batch(item, arrays, "columns" in wanted) for item in items)
        _build_batches(batches, lasting, output, wanted, client, progress)

    scene = open(output, threads=wanted.get("threads"))  # type: ignore[arg-type]
    if (layer := scene.layers[0]).dropped:
        elements = "rows" if layer.kind == "points" else ELEMENTS[layer.kind]
        warn(f"{layer.dropped:,} {elements} without finite coordinates were dropped")
    return scene


def _build_files(
    inputs: list[PathLike],
    output: PathLike,
    options: dict[str, Any],
    client: Any,
    progress: bool | None,
) -> None:
    for path in inputs:
        if not isinstance(path, str | os.PathLike):
            raise TypeError("pass either paths or arrays; build them apart, and open both")
        if _core.is_url(path):
            raise ValueError("only a store can be read from a URL; download the input first")
    inputs = [_options.expanded(path) for path in inputs]
    if client is None:
        _jobs.run(_core.build(inputs, output, _options.request(options)), progress)
    else:
        paths = [Path(path).absolute() for path in inputs]
        _cluster.build(client, paths, Path(output).absolute(), options, progress)


def _with_own(options: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """`options`, and what the first batch says of itself."""
    own = dict(own)
    numbers = own.pop("numbers", {})

    def counted(column: Any) -> Any:
        if isinstance(column, list | tuple):
            return [counted(each) for each in column]
        return numbers.get(column, column) if isinstance(column, int) else column

    merged = own | options
    merged |= {
        key: counted(options[key]) for key in ("columns", "tracks", "dims") if key in options
    }
    named = merged["dims"] if "dims" in options else []
    return merged | {"dims": [named, own["dims"]]}


def _build_batches(
    batches: Iterable[Batch],
    lasting: bool,
    output: PathLike,
    options: dict[str, Any],
    client: Any,
    progress: bool | None,
) -> None:
    """Batches that are not `lasting` are copied to disk, each before the next is asked for."""
    place = Path(output).absolute()  # the caller's code runs meanwhile, and may change folder
    builder = None
    lent = []
    try:
        with _jobs.Progress(progress) as bars:
            done = 0
            for batch in batches:
                for rows, owners in batch.rows(bars):
                    if builder is None:
                        request = _options.request(_with_own(options, batch.options))
                        builder = _core.Builder(place, request)
                    if lasting and batch.is_in_memory:
                        builder.lend(rows)
                        lent.append(owners)
                    else:
                        _jobs.run(builder.add(rows), False)
                        done += rows.count
                        bars.show("Receiving", done, None)
                batch = rows = owners = None  # type: ignore[assignment]
        if builder is None:
            raise ValueError("the data: is empty: it has no rows")
        if client is None:
            _jobs.run(builder.finish(), progress)
        else:
            _cluster.finish(client, builder, progress)
    finally:
        if builder is not None:
            builder.close()  # a traceback would keep its files
