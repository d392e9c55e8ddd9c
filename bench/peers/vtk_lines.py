"""Times VTK drawing every segment in a file of arrays, and prints the result as JSON.

Runs in the environment of vtk.yml. Loading, the upload and reading the picture back are not timed.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtk_draw import best_frame_seconds, save_picture  # type: ignore[import-not-found]
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import vtkPoints, vtkVersion
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper, vtkRenderer, vtkRenderWindow


def actor_of(path: Path, origin: NDArray[np.float64]) -> Any:
    """One pixel wide and unlit, which is the fastest that VTK draws lines."""
    arrays = np.load(path)
    points = vtkPoints()
    points.SetData(numpy_to_vtk((arrays["points"] - origin).astype(np.float32), deep=True))
    cells = vtkCellArray()
    cells.SetData(2, numpy_to_vtkIdTypeArray(arrays["edges"].astype(np.int64).ravel(), deep=True))
    lines = vtkPolyData()
    lines.SetPoints(points)
    lines.SetLines(cells)
    lines.GetPointData().SetScalars(numpy_to_vtk(arrays["colors"], deep=True))
    mapper = vtkPolyDataMapper()
    mapper.SetInputData(lines)
    mapper.SetColorModeToDirectScalars()
    mapper.StaticOn()
    actor = vtkActor()
    actor.SetMapper(mapper)
    actor.GetProperty().LightingOff()
    return actor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path, help="a .npz file of points, colors and edges")
    parser.add_argument("--path", type=Path, required=True, help="its first keyframe is the view")
    parser.add_argument("--size", type=int, nargs=2, required=True)
    parser.add_argument("--frames", type=int, required=True)
    parser.add_argument("--picture", type=Path, required=True, help="a PNG of what was drawn")
    args = parser.parse_args()

    view = json.loads(args.path.read_text())["keyframes"][0]
    origin = np.array(view["target"], dtype=np.float64)
    renderer = vtkRenderer()
    renderer.AddActor(actor_of(args.arrays, origin))
    camera = renderer.GetActiveCamera()
    camera.SetPosition(*(view["position"] - origin))
    camera.SetFocalPoint(0, 0, 0)
    camera.SetViewUp(*view["up"])
    camera.SetViewAngle(view["fov"])
    renderer.ResetCameraClippingRange()
    window = vtkRenderWindow()
    window.SetOffScreenRendering(True)
    window.SetMultiSamples(0)
    window.SetSize(*args.size)
    window.AddRenderer(renderer)
    seconds = best_frame_seconds(window, args.frames)
    save_picture(window, args.picture)
    print(json.dumps({"version": vtkVersion.GetVTKVersion(), "seconds": seconds}))


if __name__ == "__main__":
    main()
