"""What the scripts that time VTK share."""

import argparse
import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import vtkmodules.vtkRenderingOpenGL2  # noqa: F401 (registers the OpenGL classes)
from numpy.typing import NDArray
from vtkmodules.vtkCommonCore import vtkVersion
from vtkmodules.vtkIOImage import vtkPNGWriter
from vtkmodules.vtkRenderingCore import (
    vtkActor,
    vtkPolyDataMapper,
    vtkRenderer,
    vtkRenderWindow,
    vtkWindowToImageFilter,
)


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("source", type=Path)
    made.add_argument("--path", type=Path, required=True, help="its first keyframe is the view")
    made.add_argument("--size", type=int, nargs=2, required=True)
    made.add_argument("--frames", type=int, required=True)
    made.add_argument("--picture", type=Path, required=True, help="a PNG of what was drawn")
    return made


def unlit_actor(data: Any) -> Any:
    """The fastest way that VTK draws lines and triangles."""
    mapper = vtkPolyDataMapper()
    mapper.SetInputData(data)
    mapper.SetColorModeToDirectScalars()
    mapper.StaticOn()
    actor = vtkActor()
    actor.SetMapper(mapper)
    actor.GetProperty().LightingOff()
    return actor


def best_frame_seconds(window: Any, frames: int) -> float:
    times = []
    for _ in range(1 + frames):  # the first frame uploads the geometry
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


def report(
    args: argparse.Namespace, actors: Callable[[NDArray[np.float64]], Iterable[Any]]
) -> None:
    """Prints the time of the fastest of `actors(origin)`, whose coordinates count from `origin`."""
    view = json.loads(args.path.read_text())["keyframes"][0]
    origin = np.array(view["target"], dtype=np.float64)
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

    times = []
    for actor in actors(origin):
        renderer.RemoveAllViewProps()
        renderer.AddActor(actor)
        renderer.ResetCameraClippingRange()
        times.append(best_frame_seconds(window, args.frames))
    save_picture(window, args.picture)

    capabilities = window.ReportCapabilities().splitlines()
    device = next(line for line in capabilities if "OpenGL renderer" in line).split(":", 1)[1]
    result = {
        "version": vtkVersion.GetVTKVersion(),
        "device": device.strip(),
        "seconds": min(times),
    }
    print(json.dumps(result))
