"""The settings of a run, with the inputs, stores and peers that its rows share."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import laspy

from bench.processes import ROOT, BenchError, Command, Run, best_of, run

LODESTREAM = ROOT / os.environ.get("LODESTREAM_BIN", "build/bin/lodestream")
INPUTS = ROOT / "build/bench-data"
GENERATOR = ROOT / os.environ.get("LODESTREAM_BENCH_GENERATOR", "../shared/tools/make_inputs.py")
REAL_FILES = ROOT / os.environ.get("LODESTREAM_TEST_DATA", "../shared/data") / "points"
CORES = len(os.sched_getaffinity(0))


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def point_count(path: Path) -> int:
    with laspy.open(path) as reader:
        return int(reader.header.point_count)


def real_files(at_least_points: int) -> list[Path]:
    return [f for f in sorted(REAL_FILES.glob("*.la[sz]")) if point_count(f) >= at_least_points]


def size_on_disk(path: Path) -> int:
    return sum(f.stat().st_size for f in [path, *path.rglob("*")] if f.is_file())


def peer_environment(name: str) -> Path:
    """Installs bench/peers/NAME.yml if need be, and returns its folder."""
    folder = ROOT / "build/peers" / name
    command = [ROOT / "scripts/sync_environment.sh", ROOT / f"bench/peers/{name}.yml", folder]
    if subprocess.run(command, stdout=sys.stderr).returncode != 0:
        raise BenchError(f"cannot install {name}")
    return folder


def cached_input(name: str, make: Callable[[Path], object]) -> Path:
    path = INPUTS / name
    if not path.exists():
        log(f"  making {name}")
        partial = INPUTS / f"partial-{name}"
        partial.unlink(missing_ok=True)
        make(partial)
        partial.replace(path)
    return path


def _compress(las: Path, laz: Path) -> None:
    with laspy.open(las) as reader, laspy.open(laz, "w", header=reader.header) as writer:
        for points in reader.chunk_iterator(2_000_000):
            writer.write_points(points)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


@dataclass(eq=False)
class Workspace:
    points: int  # the size that is drawn in full; other rows use 2 and 10 times as many
    seed: int
    repeats: int
    frames: int  # of a film
    scratch: Path
    _stores: dict[Path, Path] = field(default_factory=dict)

    @property
    def survey_name(self) -> str:
        return "terrain" if GENERATOR.is_file() else "demo survey"

    def survey(self, count: int) -> Path:
        """A synthetic airborne survey, as LAS."""

        def make(path: Path) -> Run:
            if GENERATOR.is_file():
                return run([sys.executable, GENERATOR, "terrain", count, path, "--seed", self.seed])
            return run([LODESTREAM, "demo", "--points", count, "--seed", self.seed, "-o", path])

        return cached_input(f"{self.survey_name.split()[0]}-{count}-seed{self.seed}.las", make)

    def compressed_survey(self, count: int) -> Path:
        las = self.survey(count)
        return cached_input(f"{las.stem}.laz", lambda laz: _compress(las, laz))

    def convert(self, command: Command, source: Path, output: Path, repeats: int = 0) -> Run:
        """Times a command that turns `source`, warm in the file cache, into a new `output`."""

        def attempt() -> Run:
            remove(output)
            os.sync()  # or an earlier run's writing would be timed too
            with source.open("rb") as file, Path(os.devnull).open("wb") as nowhere:
                shutil.copyfileobj(file, nowhere)
            return run(command)

        return best_of(repeats or self.repeats, attempt)

    def build(self, source: Path, repeats: int = 0) -> Run:
        """Times `lodestream build` at its defaults, and keeps the store."""
        store = self.scratch / f"{source.name}.zarr"
        timed = self.convert([LODESTREAM, "build", source, "-o", store], source, store, repeats)
        self._stores[source] = store
        return timed

    def store(self, source: Path) -> Path:
        if source not in self._stores:
            self.build(source, repeats=1)
        return self._stores[source]
