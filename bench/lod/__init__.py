"""The level-of-detail policy beside three.js. `python -m bench.lod` runs it alone."""

import json
import shutil
from collections.abc import Iterator

from bench.processes import ROOT, Command, run
from bench.results import Result, at_least, at_most
from bench.workspace import LODESTREAM

GROUPS = 100_000
THREE = "three@0.188.0"


def _fastest(command: Command, repeats: int) -> dict[str, float]:
    runs: list[dict[str, float]] = [json.loads(run(command).stdout) for _ in range(repeats)]
    return min(runs, key=lambda figures: figures["seconds"])


def _three(groups: int, repeats: int) -> dict[str, float] | None:
    if not shutil.which("npm"):
        return None
    folder = ROOT / "build/peers" / THREE
    if not (folder / "node_modules/three").exists():
        run(["npm", "install", "--ignore-scripts", "--prefix", folder, THREE])
    return _fastest(["node", ROOT / "bench/lod/three_select.mjs", folder, groups], repeats)


def _per_group(figures: dict[str, float], groups: int) -> str:
    return f"{figures['seconds'] / groups * 1e9:.1f} ns"


def selection(repeats: int) -> Iterator[Result]:
    """Whole evaluations under a moving camera, on one thread."""
    program = LODESTREAM.with_name("lod_select")
    title, target = f"Select {GROUPS:,} groups, against three.js", at_least(20, "x")
    ours = _fastest([program, "groups", GROUPS], repeats)
    few = _fastest([program, "groups", 1000], repeats)
    tight = _fastest([program, "groups", GROUPS, "0.5"], repeats)
    others = (
        f"{_per_group(few, 1000)} for 1,000 groups; "
        f"{_per_group(tight, GROUPS)} at half the budget wanted"
    )
    if theirs := _three(GROUPS, repeats):
        figures = f"{_per_group(ours, GROUPS)} a group against {_per_group(theirs, GROUPS)}"
        yield Result(title, theirs["seconds"] / ours["seconds"], target, f"{figures}; {others}")
    else:
        yield Result(title, None, target, f"{_per_group(ours, GROUPS)}; {others}; needs npm")
    yield Result(
        "Select, allocations in 1,200 frames",
        ours["allocations"],
        at_most(0, ""),
        f"{ours['in_view']:,.0f} groups in view, {ours['dissolving'] / 2:,.0f} dissolving",
    )
    for name, branches in ("a quadtree", 4), ("an octree", 8):
        tree = _fastest([program, "tree", branches], repeats)
        yield Result(
            f"Select in {name} of a million groups",
            tree["seconds"] * 1e3,
            at_most(1, " ms"),
            f"{tree['open']:,.0f} open",
        )
