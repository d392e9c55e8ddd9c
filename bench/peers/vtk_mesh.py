"""Times VTK drawing every triangle of a PLY file, and prints the result as JSON.

Runs in the environment of vtk.yml. Loading, the upload and reading the picture back are not timed.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from vtk_draw import best_frame_seconds, save_picture  # type: ignore[import-not-found]
from vtkmodules.vtkCommonCore import vtkVersion
from vtkmodules.vtkIOPLY import vtkPLYReader
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper, vtkRenderer, vtkRenderWindow


def actor_of(path: Path) -> Any:
    """Unlit, which is the fastest that VTK draws triangles."""
    reader = vtkPLYReader()
    reader.SetFileName(str(path))
    reader.Update()
    mapper = vtkPolyDataMapper()
    mapper.SetInputData(reader.GetOutput())
    mapper.SetColorModeToDirectScalars()
    mapper.StaticOn()
    actor = vtkActor()
    actor.SetMapper(mapper)
    actor.GetProperty().LightingOff()
    return actor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ply", type=Path)
    parser.add_argument("--path", type=Path, required=True, help="its first keyframe is the view")
    parser.add_argument("--size", type=int, nargs=2, required=True)
    parser.add_argument("--frames", type=int, required=True)
    parser.add_argument("--picture", type=Path, required=True, help="a PNG of what was drawn")
    args = parser.parse_args()

    view = json.loads(args.path.read_text())["keyframes"][0]
    renderer = vtkRenderer()
    renderer.AddActor(actor_of(args.ply))
    camera = renderer.GetActiveCamera()
    camera.SetPosition(*view["position"])
    camera.SetFocalPoint(*view["target"])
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

    capabilities = window.ReportCapabilities().splitlines()
    device = next(line for line in capabilities if "OpenGL renderer" in line).split(":", 1)[1]
    result = {"version": vtkVersion.GetVTKVersion(), "device": device.strip(), "seconds": seconds}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
