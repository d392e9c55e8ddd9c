"""Times VTK drawing every triangle of a PLY file, and prints the result as JSON.

Runs in the environment of vtk.yml. Loading, the upload and reading the picture back are not timed.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtk_timing import parser, report, unlit_actor
from vtkmodules.vtkIOPLY import vtkPLYReader


def actor_of(path: Path, origin: NDArray[np.float64]) -> Any:
    reader = vtkPLYReader()
    reader.SetFileName(str(path))
    reader.Update()
    actor = unlit_actor(reader.GetOutput())
    actor.SetPosition(*-origin)
    return actor


def main() -> None:
    args = parser(__doc__).parse_args()
    report(args, lambda origin: [actor_of(args.source, origin)])


if __name__ == "__main__":
    main()
