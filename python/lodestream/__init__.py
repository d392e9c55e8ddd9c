"""Pictures and films of points, splats, lines and meshes far larger than memory.

>>> import lodestream as ls
>>> scene = ls.build(xyz, "cells.zarr", colors=rgb, dims={"time": t})
>>> picture = scene.render(size=(1280, 720), slice={"time": 3})
>>> scene.movie("cells.mp4", orbit=True)
>>> scene.view()

`build` makes a store, `open` opens stores and files, and both give a `Scene`. `lodestream.lod` is
the level-of-detail policy by itself, for other viewers.
"""

from . import lod
from ._build import build
from ._core import __version__
from ._errors import Error, LodestreamWarning
from ._info import DimensionInfo, LayerInfo
from ._options import Camera, Keyframe, Layer
from ._scene import Scene, open
from ._viewer import Viewer

__all__ = [
    "Camera",
    "DimensionInfo",
    "Error",
    "Keyframe",
    "Layer",
    "LayerInfo",
    "LodestreamWarning",
    "Scene",
    "Viewer",
    "__version__",
    "build",
    "lod",
    "open",
]
