"""Times VTK drawing every point of a LAS file, and prints the result as JSON.

Runs in the environment of vtk.yml. Loading, the upload and reading the picture back are not timed.
"""

from pathlib import Path
from typing import Any

import laspy
import numpy as np
from numpy.typing import NDArray
from vtk_timing import parser, report
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkFiltersGeneral import vtkVertexGlyphFilter
from vtkmodules.vtkRenderingCore import (
    vtkActor,
    vtkPointGaussianMapper,
    vtkPolyDataMapper,
)


def read_cloud(path: Path, origin: NDArray[np.float64]) -> Any:
    las = laspy.read(path)
    points = vtkPoints()
    points.SetData(numpy_to_vtk((las.xyz - origin).astype(np.float32), deep=True))
    rgb = np.column_stack([las.red, las.green, las.blue])
    cloud = vtkPolyData()
    cloud.SetPoints(points)
    rgb8 = (rgb >> 8 if rgb.max() > 255 else rgb).astype(np.uint8)
    cloud.GetPointData().SetScalars(numpy_to_vtk(rgb8, deep=True))
    return cloud


def actor_of(cloud: Any, mapper_name: str, point_size: int) -> Any:
    """VTK has two ways to draw plain points: as vertex cells, or as Gaussians of no radius."""
    if mapper_name == "vertices":
        cells = vtkVertexGlyphFilter()
        cells.SetInputData(cloud)
        cells.Update()
        mapper = vtkPolyDataMapper()
        mapper.SetInputData(cells.GetOutput())
    else:
        mapper = vtkPointGaussianMapper()
        mapper.SetInputData(cloud)
        mapper.SetScaleFactor(0)
        mapper.EmissiveOff()
    mapper.SetColorModeToDirectScalars()
    mapper.StaticOn()
    actor = vtkActor()
    actor.SetMapper(mapper)
    actor.GetProperty().SetPointSize(point_size)
    actor.GetProperty().LightingOff()
    return actor


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--point-size", type=int, required=True)
    args = arguments.parse_args()

    def actors(origin: NDArray[np.float64]) -> Any:
        cloud = read_cloud(args.source, origin)
        return (actor_of(cloud, mapper, args.point_size) for mapper in ("vertices", "gaussians"))

    report(args, actors)


if __name__ == "__main__":
    main()
