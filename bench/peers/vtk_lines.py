"""Times VTK drawing every segment in a file of arrays, and prints the result as JSON.

Runs in the environment of vtk.yml. Loading, the upload and reading the picture back are not timed.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtk_timing import parser, report, unlit_actor
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData


def actor_of(path: Path, origin: NDArray[np.float64]) -> Any:
    arrays = np.load(path)
    points = vtkPoints()
    points.SetData(numpy_to_vtk((arrays["points"] - origin).astype(np.float32), deep=True))
    cells = vtkCellArray()
    cells.SetData(2, numpy_to_vtkIdTypeArray(arrays["edges"].astype(np.int64).ravel(), deep=True))
    lines = vtkPolyData()
    lines.SetPoints(points)
    lines.SetLines(cells)
    lines.GetPointData().SetScalars(numpy_to_vtk(arrays["colors"], deep=True))
    return unlit_actor(lines)


def main() -> None:
    args = parser(__doc__).parse_args()
    report(args, lambda origin: [actor_of(args.source, origin)])


if __name__ == "__main__":
    main()
