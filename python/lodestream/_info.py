"""What a scene says of itself, and of a film."""

from dataclasses import dataclass, field
from typing import Any

from ._options import Axis, Kind

ELEMENTS = {"points": "points", "splats": "splats", "lines": "segments", "mesh": "triangles"}


@dataclass(frozen=True)
class LayerInfo:
    """What a layer holds."""

    name: str
    kind: Kind
    count: int
    """The points, splats, segments or triangles of the finest level, over all slices."""
    dropped: int
    """The elements of the input that had no usable position."""
    levels: int
    bounds: tuple[tuple[float, float, float], tuple[float, float, float]]
    """The lower and the upper corner, as measured."""
    attributes: list[str]
    crs: str = field(repr=False)
    """WKT or ``EPSG:n``; empty if unknown."""
    up: Axis
    harmonic_degree: int | None


@dataclass(frozen=True)
class DimensionInfo:
    """A coordinate, or a further dimension such as time."""

    name: str
    kind: str
    """``discrete``, ``categorical`` or ``continuous``."""
    displayed: bool
    range: tuple[float, float]
    unit: str
    steps: list[float] = field(repr=False)
    """Empty for a continuous one."""
    labels: list[str] = field(repr=False)
    """The names of the steps of a categorical one."""


def as_json(layers: list[LayerInfo], dimensions: list[DimensionInfo]) -> dict[str, Any]:
    def of_layer(layer: LayerInfo) -> dict[str, Any]:
        low, high = map(list, layer.bounds)
        entry = vars(layer) | {"bounds": {"min": low, "max": high}, "crs": layer.crs or None}
        return {k: v for k, v in entry.items() if (k, v) != ("harmonic_degree", None)}

    def of_dimension(each: DimensionInfo) -> dict[str, Any]:
        entry = vars(each) | {"range": list(each.range), "steps": len(each.steps) or None}
        return {k: v for k, v in entry.items() if (k, v) != ("labels", [])}

    return {
        "layers": [of_layer(layer) for layer in layers],
        "dimensions": [of_dimension(dimension) for dimension in dimensions],
    }


class Report(dict[str, Any]):
    """Short, since a notebook shows it after every film."""

    def __repr__(self) -> str:
        peak, budget = (self[key] / 2**20 for key in ("peak_bytes", "budget_bytes"))
        return f"<report: {len(self['frames'])} frames, in {peak:.0f} of {budget:.0f} MiB>"
