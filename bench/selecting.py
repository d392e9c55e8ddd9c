"""Rows that time the level-of-detail policy alone, beside three.js."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from bench.processes import ROOT, Command, run
from bench.results import Result, at_least, at_most
from bench.workspace import LODESTREAM, Workspace, peer_environment

THREE = "three@0.188.0"
GROUPS = 100_000
PROGRAM = LODESTREAM.with_name("lod_select")


def _node_with_three() -> Path:
    folder = peer_environment("node")
    if not (folder / "node_modules/three/build/three.module.js").is_file():
        search_path = {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
        run(["npm", "install", "--prefix", folder, "--ignore-scripts", THREE], search_path)
    return folder


def _best(command: Command, work: Workspace) -> dict[str, float]:
    runs: list[dict[str, float]] = [json.loads(run(command).stdout) for _ in range(work.repeats)]
    return min(runs, key=lambda result: result["seconds"])


def _per_group(result: dict[str, float], groups: int = GROUPS) -> str:
    return f"{result['seconds'] / groups * 1e9:.1f} ns"


def _groups(work: Workspace) -> Iterator[Result]:
    node = _node_with_three()
    ours = _best([PROGRAM, "groups", GROUPS], work)
    theirs = _best([node / "bin/node", ROOT / "bench/lod/three_select.mjs", node, GROUPS], work)
    few = _best([PROGRAM, "groups", 1000], work)
    tight = _best([PROGRAM, "groups", GROUPS, "0.5"], work)
    title = f"Select among {GROUPS:,} groups"
    yield Result(
        f"{title}, against three.js r{theirs['revision']}",
        theirs["seconds"] / ours["seconds"],
        at_least(20, "x"),
        f"{_per_group(ours)} a group against {_per_group(theirs)}; {_per_group(few, 1000)} among "
        f"1,000; {_per_group(tight)} with half the budget wanted",
    )
    yield Result(
        f"{title}, allocations in steady frames",
        ours["allocations"],
        at_most(0, ""),
        f"{ours['in_view'] / GROUPS:.0%} in view ({theirs['in_view'] / GROUPS:.0%} for three.js), "
        f"{ours['dissolving'] / 2:,.0f} dissolving",
    )


def _trees(work: Workspace) -> Iterator[Result]:
    for name, branches in ("a quadtree", 4), ("an octree", 8):
        tree = _best([PROGRAM, "tree", branches], work)
        yield Result(
            f"Select in {name} of a million groups",
            1000 * tree["seconds"],
            at_most(1, " ms"),
            f"{tree['open']:,} open",
        )


def _steps(work: Workspace) -> Iterator[Result]:
    for name, mode in ("a viewer", "play"), ("a capture", "film"):
        short, long = (_best([PROGRAM, mode, 1, n, 40], work)["seconds"] for n in (200, 10_000))
        yield Result(
            f"Select in {name} that plays 10,000 steps, against 200",
            long / short,
            at_most(2, "x"),
            f"{long * 1e6:.0f} µs a frame against {short * 1e6:.0f}; trees of 40 nodes",
        )


def select(work: Workspace) -> Iterator[Result]:
    """Whole evaluations of the policy under a moving camera or slice, on one thread."""
    yield from _groups(work)
    yield from _trees(work)
    yield from _steps(work)
