"""Pictures and films of points, splats, lines and meshes far larger than memory."""

from ._core import __version__

__all__ = ["__version__"]
