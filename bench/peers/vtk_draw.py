"""Times VTK drawing every point of a LAS file, and prints the result as JSON.

Runs in the environment of vtk.yml. Loading, the upload and reading the picture back are not timed.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import laspy
import numpy as np
import vtkmodules.vtkRenderingOpenGL2  # noqa: F401 (registers the OpenGL classes)
from numpy.typing import NDArray
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints, vtkVersion
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkFiltersGeneral import vtkVertexGlyphFilter
from vtkmodules.vtkIOImage import vtkPNGWriter
from vtkmodules.vtkRenderingCore import (
    vtkActor,
    vtkPointGaussianMapper,
    vtkPolyDataMapper,
    vtkRenderer,
    vtkRenderWindow,
    vtkWindowToImageFilter,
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


def best_frame_seconds(window: Any, frames: int) -> float:
    times = []
    for _ in range(1 + frames):  # the first frame uploads the points
        start = time.perf_counter()
        window.Render()
        window.WaitForCompletion()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def save_picture(window: Any, path: Path) -> None:
    grabber = vtkWindowToImageFilter()
    grabber.SetInput(window)
    grabber.ShouldRerenderOff()
    writer = vtkPNGWriter()
    writer.SetInputConnection(grabber.GetOutputPort())
    writer.SetFileName(str(path))
    writer.Write()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("las", type=Path)
    parser.add_argument("--path", type=Path, required=True, help="its first keyframe is the view")
    parser.add_argument("--size", type=int, nargs=2, required=True)
    parser.add_argument("--point-size", type=int, required=True)
    parser.add_argument("--frames", type=int, required=True)
    parser.add_argument("--picture", type=Path, required=True, help="a PNG of what was drawn")
    args = parser.parse_args()

    view = json.loads(args.path.read_text())["keyframes"][0]
    origin = np.array(view["target"], dtype=np.float64)
    cloud = read_cloud(args.las, origin)

    renderer = vtkRenderer()
    camera = renderer.GetActiveCamera()
    camera.SetPosition(*(view["position"] - origin))
    camera.SetFocalPoint(0, 0, 0)
    camera.SetViewUp(*view["up"])
    camera.SetViewAngle(view["fov"])
    window = vtkRenderWindow()
    window.SetOffScreenRendering(True)
    window.SetMultiSamples(0)
    window.SetSize(*args.size)
    window.AddRenderer(renderer)

    seconds = {}
    for mapper_name in ("vertices", "gaussians"):
        renderer.RemoveAllViewProps()
        renderer.AddActor(actor_of(cloud, mapper_name, args.point_size))
        renderer.ResetCameraClippingRange()
        seconds[mapper_name] = best_frame_seconds(window, args.frames)
    save_picture(window, args.picture)

    capabilities = window.ReportCapabilities().splitlines()
    device = next(line for line in capabilities if "OpenGL renderer" in line).split(":", 1)[1]
    result = {"version": vtkVersion.GetVTKVersion(), "device": device.strip(), "seconds": seconds}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
