"""Rows that time the level-of-detail policy alone, beside three.js."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from bench.processes import ROOT, Command, run
from bench.results import Result, at_least, at_most
from bench.workspace import LODESTREAM, Workspace, peer_environment

THREE = "three@0.188"
GROUPS = 100_000


def _node_with_three() -> Path:
    folder = peer_environment("node")
    if not (folder / "node_modules/three/build/three.module.js").is_file():
        search_path = {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
        run(["npm", "install", "--prefix", folder, "--ignore-scripts", THREE], search_path)
    return folder


def select(work: Workspace) -> Iterator[Result]:
    """Whole evaluations of the policy under a moving camera, on one thread."""

    def best(command: Command) -> dict[str, float]:
        runs: list[dict[str, float]] = [
            json.loads(run(command).stdout) for _ in range(work.repeats)
        ]
        return min(runs, key=lambda result: result["seconds"])

    program, node = LODESTREAM.with_name("lod_select"), _node_with_three()
    ours = best([program, "groups", GROUPS])
    theirs = best([node / "bin/node", ROOT / "bench/lod/three_select.mjs", node, GROUPS])

    def per_group(result: dict[str, float]) -> str:
        in_view = result["in_view"] / GROUPS
        return f"{result['seconds'] / GROUPS * 1e9:.1f} ns a group ({in_view:.0%} in view)"

    title = f"Select among {GROUPS:,} groups"
    yield Result(
        f"{title}, against three.js r{theirs['revision']}",
        theirs["seconds"] / ours["seconds"],
        at_least(20, "x"),
        f"{per_group(ours)} against {per_group(theirs)}",
    )
    yield Result(f"{title}, allocations in steady frames", ours["allocations"], at_most(0, ""))
    for name, branches in ("a quadtree", 4), ("an octree", 8):
        tree = best([program, "tree", branches])
        yield Result(
            f"Select in {name} of a million groups",
            1000 * tree["seconds"],
            at_most(1, " ms"),
            f"{tree['open']:,} open",
        )
