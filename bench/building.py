"""Rows that time the making of a store."""

import os
from collections.abc import Iterator
from pathlib import Path

from bench.processes import Run, run
from bench.results import Result, at_least, at_most, millions
from bench.workspace import (
    CORES,
    LODESTREAM,
    Workspace,
    peer_environment,
    point_count,
    real_files,
    remove,
    size_on_disk,
)

DEFAULT_MEMORY_MIB = 1024
SMALL_MEMORY_MIB = 256
MEMORY_OVERHEAD_MIB = 100


def _potree(work: Workspace, source: Path, repeats: int = 0) -> tuple[Run, int] | None:
    """PotreeConverter in its fastest mode, and the size of what it wrote."""
    program = os.environ.get("POTREE_CONVERTER")
    if not program:
        return None
    output = work.scratch / "potree"
    timed = work.convert([program, source, "-o", output, "-m", "random"], source, output, repeats)
    size = size_on_disk(output)
    remove(output)
    return timed, size


def _pdal(work: Workspace, source: Path) -> tuple[Run, int]:
    output = work.scratch / "pdal.copc.laz"
    program = peer_environment("pdal") / "bin/pdal"
    options = ["--writer=writers.copc", f"--writers.copc.threads={CORES}"]
    timed = work.convert([program, "translate", source, output, *options], source, output)
    return timed, size_on_disk(output)


def build(work: Workspace) -> Iterator[Result]:
    """LAS to a store, beside PotreeConverter and PDAL."""
    count = 2 * work.points
    source = work.survey(count)
    ours = work.build(source)
    title = f"Build {millions(count)} points"
    peers = {
        "PotreeConverter -m random": (3, _potree(work, source)),
        "PDAL writers.copc": (13, _pdal(work, source)),
    }
    sizes = []
    for name, (ratio, measured) in peers.items():
        row, target = f"{title}, against {name}", at_least(ratio, "x")
        if measured is None:
            yield Result(row, None, target, f"{ours.seconds:.2f} s; set POTREE_CONVERTER")
            continue
        theirs, size = measured
        figures = f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s"
        yield Result(row, theirs.seconds / ours.seconds, target, figures)
        sizes.append(f"{name.split()[0]} {size / count:.1f}")
    our_size = size_on_disk(work.store(source)) / count
    yield Result(f"{title}, size", our_size, at_most(11, " B/point"), ", ".join(sizes))


def laz(work: Workspace) -> Iterator[Result]:
    """LAZ to a store, beside decoding alone."""
    sources = {work.survey_name: work.compressed_survey(2 * work.points)}
    sources |= {file.name: file for file in real_files(10_000_000) if file.suffix == ".laz"}
    for name, source in sources.items():
        ours = work.build(source).seconds
        decoder = LODESTREAM.with_name("laz_decode")
        floor = min(float(run([decoder, source]).stdout) for _ in range(work.repeats))
        yield Result(
            f"Build from LAZ, {name} ({millions(point_count(source))}), over decoding alone",
            ours / floor,
            at_most(1.25, "x"),
            f"{ours:.2f} s against {floor:.2f} s",
        )


def scaling(work: Workspace) -> Iterator[Result]:
    """Time and memory of a build at ten times the points."""
    counts = work.points, 10 * work.points
    small, large = (work.build(work.survey(count)) for count in counts)
    yield Result(
        f"Build {millions(counts[1])} points, time over {millions(counts[0])}",
        large.seconds / small.seconds,
        at_most(12, "x"),
        f"{large.seconds:.2f} s against {small.seconds:.2f} s",
    )

    for count, ours in zip(counts, (small, large), strict=True):
        potree = _potree(work, work.survey(count), repeats=1)
        yield Result(
            f"Build {millions(count)} points, peak RSS",
            ours.peak_mib,
            at_most(DEFAULT_MEMORY_MIB + MEMORY_OVERHEAD_MIB, " MiB"),
            f"PotreeConverter {potree[0].peak_mib:.0f} MiB, {potree[0].seconds:.1f} s"
            if potree
            else "",
        )

    source, store = work.survey(counts[1]), work.scratch / "small-memory.zarr"
    memory = f"--memory={SMALL_MEMORY_MIB}MiB"
    tight = work.convert([LODESTREAM, "build", source, "-o", store, memory], source, store, 1)
    remove(store)
    yield Result(
        f"Build {millions(counts[1])} points with {memory}, peak RSS",
        tight.peak_mib,
        at_most(SMALL_MEMORY_MIB + MEMORY_OVERHEAD_MIB, " MiB"),
        f"{tight.seconds:.2f} s",
    )
