"""Measures Lodestream beside its peers and prints a table of targets, met or missed."""

import argparse
import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import (
    building,
    cluster,
    drawing,
    gpu,
    interfaces,
    lines,
    luxar,
    meshes,
    pictures,
    python_api,
    remote,
    scale,
    selecting,
    series,
    splats,
    tables,
    viewer,
    wide,
)
from bench.processes import BenchError
from bench.results import Result, markdown_table
from bench.workspace import CORES, INPUTS, LODESTREAM, Workspace, log

ROWS: dict[str, Callable[[Workspace], Iterator[Result]]] = {
    "build": building.build,
    "laz": building.laz,
    "tables": tables.tables,
    "scaling": building.scaling,
    "draw": drawing.draw,
    "film": drawing.film,
    "play": series.play,
    "picture": pictures.picture,
    "splat-draw": splats.draw,
    "splat-build": splats.build,
    "splat-scale": splats.scale,
    "splat-likeness": splats.likeness,
    "splat-picture": splats.picture,
    "line-draw": lines.draw,
    "line-build": lines.build,
    "line-picture": lines.picture,
    "mesh-draw": meshes.draw,
    "mesh-build": meshes.build,
    "mesh-picture": meshes.picture,
    "gpu": gpu.draw,
    "cluster": cluster.cluster,
    "remote": remote.remote,
    "luxar-export": luxar.export,
    "luxar-settle": luxar.settle,
    "viewer": viewer.viewer,
    "python": python_api.python_api,
    "select": selecting.select,
    "billion": scale.scale,
    "awkward": wide.awkward,
    "commands": wide.commands,
    "interfaces": interfaces.interfaces,
}


def hardware(avx2: bool) -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", cpu, re.MULTILINE)
    simd = "AVX-512" if " avx512f" in cpu and not avx2 else "AVX2" if " avx2" in cpu else "no AVX2"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{CORES} cores of {model[1] if model else platform.machine()} ({simd}), {memory:.0f} GiB"
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:16}{row.__doc__}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", choices=ROWS, metavar="ROW", help="default: all")
    parser.add_argument(
        "--millions", type=float, default=10, help="points drawn; builds take 2 and 10 times more"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the synthetic survey")
    parser.add_argument("--repeats", type=int, default=3, help="the best of this many runs counts")
    parser.add_argument("--frames", type=int, default=240, help="of the orbit and the zoom")
    parser.add_argument("--avx2", action="store_true", help="keep our kernels from using AVX-512")
    args = parser.parse_args()
    if args.millions < 0.001 or args.repeats < 1 or args.frames < 2:
        parser.error("needs at least 0.001 million points, 1 repeat and 2 frames")
    return args


def main() -> int:
    args = parse_arguments()
    if args.avx2:
        os.environ["LD_PRELOAD"] = str(LODESTREAM.with_name("libwithout_avx512.so"))
    results, failures = [], 0
    INPUTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="run-", dir=INPUTS) as scratch:
        work = Workspace(
            round(args.millions * 1e6), args.seed, args.repeats, args.frames, Path(scratch)
        )
        for name in args.rows or ROWS:
            log(f"{name}: {ROWS[name].__doc__}")
            try:
                for result in ROWS[name](work):
                    log("  " + "; ".join(filter(None, result.cells())))
                    results.append(result)
            except BenchError as error:
                log(f"  failed: {error}")
                failures += 1

    inputs = f"{work.survey_name}, seed {work.seed}"
    print(f"\n{hardware(args.avx2)}; {inputs}; best of {work.repeats}\n")
    print(markdown_table(results))
    if failures:
        log(f"{failures} rows could not be measured; the reasons are above")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
