import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from lodestream import lod

BOX = ((-1, -1, -1), (1, 1, 1))


def camera(distance, **more):
    return lod.Camera((0, 0, distance), (0, 0, -1), 1000, 1000, fov_y=math.pi / 2, **more)


def test_a_finer_level_is_picked_at_once_and_left_only_below_a_margin():
    ladder = np.array([0, 0.25, 0.5])
    assert lod.pick_level(ladder, 0.5, 0) == 2
    assert lod.pick_level(ladder, 0.48, 2) == 2
    assert lod.pick_level(ladder, 0.47, 2) == 1
    assert lod.pick_level(ladder, 0.48, 2, hysteresis=0) == 1
    assert lod.pick_level(ladder, math.nan, 7) == 2
    assert lod.pick_level([], 1, 0) is None


def test_the_footprint_is_the_pixels_in_a_unit_at_the_nearest_point():
    assert lod.measure("footprint", BOX, camera(11)) == pytest.approx(50)
    assert lod.measure("footprint", np.array(BOX), camera(11, half_height=2)) == pytest.approx(250)


def settle(registry, view, resident):
    """Carries out plans, a second apart, until there is nothing to wait for."""
    for second in range(20):
        plan = registry.evaluate(resident["clock"] + second, view)
        for key in plan.release:
            del resident[key]
        for load in plan.load:
            resident[load.key] = load.bytes
            registry.commit(load.id)
        assert registry.resident <= registry.budget
        if plan.state != "loading" and plan.next_evaluation == math.inf:
            resident["clock"] += 20
            return plan
    pytest.fail("it never settled")


def test_a_group_follows_the_camera_a_lock_and_the_budget():
    registry, resident = lod.Registry(budget=10_000), {"clock": 0}
    levels = [
        lod.Level(lod.Leaf(i, 10 ** (i + 1)), BOX, error=e) for i, e in enumerate([1, 0.1, 0])
    ]
    group = registry.add_group(levels, "footprint")

    def shown(distance):
        return [draw.key for draw in settle(registry, camera(distance), resident).draw[0]]

    assert [shown(1000), shown(100), shown(5)] == [[0], [1], [2]]
    registry.lock(group, 1)
    assert (shown(5), registry.explain(group).reason) == ([1], "locked")
    registry.lock(group, None)
    registry.budget = 500
    assert (shown(5), registry.explain(group).reason) == ([1], "budget")
    assert 2 not in resident
    assert registry.readout(group).startswith("L2/3")
    registry.remove(group)
    assert (registry.resident, registry.explain(group)) == (0, None)


def test_a_capture_asks_for_the_index_and_then_for_the_loads_of_its_slice():
    registry = lod.Registry(10_000, capture=True)
    roots = [lod.TreeNode(key, BOX, 1, 10, 1, has_children=True) for key in (0, 10)]
    view = camera(5, slices={registry.add_slices(roots, levels=2): 1})
    while missing := registry.advance(0, view):
        for node, key in missing:
            registry.add_children(node, [lod.TreeNode(key + i, BOX, 0, 10, 1) for i in (1, 2)])
    while (plan := registry.poll(0)).state == "loading":
        for load in plan.load:
            registry.commit(load.id)
    assert sorted(draw.key for draw in plan.draw[0]) == [11, 12]


def test_a_failure_is_reported_and_wrong_values_raise():
    registry = lod.Registry(100)
    registry.add_leaf(lod.Leaf(7, 10), BOX, lod.Placement(parent=registry.add_partition()))
    registry.fail(registry.evaluate(0, camera(5)).load[0].id, "gone", whole_dataset=True)
    plan = registry.evaluate(1, camera(5))
    assert (plan.state, plan.failure) == ("failed", "gone")
    with pytest.raises(ValueError, match="not one of"):
        registry.add_group([], "size")
    with pytest.raises(ValueError, match=r"\w"):
        registry.add_tree(lod.TreeNode(0, ((math.nan, 0, 0), (1, 1, 1)), 1, 1), 1)
    with pytest.raises(TypeError, match="eye"):
        registry.evaluate(2, lod.Camera((0, 0), (0, 0, 1), 9, 9))


def test_the_example_refines_within_its_budget_as_the_camera_nears():
    example = Path(__file__).resolve().parents[2] / "examples/python/own_viewer.py"
    lines = subprocess.check_output([sys.executable, example], text=True).splitlines()
    points = [int(line.split()[2]) for line in lines]
    assert points[0] < max(points) <= 12_000_000 / 12
