"""The level-of-detail policy by itself, for other viewers such as napari or pygfx.

It decides which level to draw, load and release, inside a budget of bytes. It does no I/O, starts
no thread and reads no clock: register the index of a scene, pass cameras and the time, and carry
out the plan that comes back. docs/lod.md explains the behaviour. Level 0 is the coarsest.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _core

__all__ = [
    "Camera",
    "Draw",
    "Expansion",
    "Explanation",
    "Leaf",
    "Level",
    "Load",
    "Placement",
    "Plan",
    "Registry",
    "Settings",
    "TreeNode",
    "measure",
    "pick_level",
]

type Vector = Sequence[float]
type Box = Sequence[Vector]
"""The lower corner and the upper."""
type Selector = Literal["coverage", "screen_area", "footprint"]

_STATES = ("loading", "settled", "budget_limited", "failed")
_REASONS = ("picked", "off_screen", "locked", "held", "loading", "budget", "failed", "hidden")
_IDENTITY = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0))


@dataclass(frozen=True)
class Camera:
    """A view of `width` by `height` pixels. `fov_y` is the whole vertical angle, in radians."""

    eye: Vector
    forward: Vector
    width: int
    height: int
    up: Vector = (0, 1, 0)
    fov_y: float = 1
    half_height: float | None = None
    """Makes it orthographic: half the height of what is seen."""
    near_plane: float = 0.01
    far_plane: float = math.inf
    slices: Mapping[int, int] = field(default_factory=dict)
    """The slice to show of each node from `Registry.add_slices`; by default the first."""


@dataclass(frozen=True)
class Settings:
    tolerance_px: float = 1.5
    """The error on screen at which ``footprint`` takes the next level."""
    detail: float = 1
    """2 asks for levels as if everything were twice as large on screen."""
    finest: bool = False
    hysteresis: float = 0.1
    margin_px: float = 0
    """A box this close to the viewport is on screen."""
    dissolve: float = 0.25
    """Seconds. 0 swaps levels outright."""
    headroom: float = 0.2
    """The share of a tight budget that is left to outgoing levels."""
    max_loads: int = 64


@dataclass(frozen=True)
class Leaf:
    """Geometry that is loaded and released as one. `key` is your own number for it."""

    key: int
    bytes: int
    element: Literal["points", "splats", "lines", "mesh"] = "points"


@dataclass(frozen=True)
class Level:
    """One level of a group. Without a `leaf` it is a subtree, which a `Placement` fills."""

    leaf: Leaf | None
    bounds: Box | None = None
    threshold: float = 0
    """For ``coverage`` and ``screen_area``: the metric from which it is picked."""
    error: float = 0
    """For ``footprint``: the size of the detail that it lacks, in scene units."""


@dataclass(frozen=True)
class TreeNode:
    """Geometry that its children, all together, replace once its `error` shows."""

    key: int
    box: Box
    error: float
    bytes: int
    count: int = 0
    has_children: bool = False


@dataclass(frozen=True)
class Placement:
    """Where a node goes: at the top, in a partition, or in a `level` of a group."""

    parent: int = 0
    level: int = 0
    transform: Sequence[Sequence[float]] = _IDENTITY
    """The top three rows of a matrix that multiplies (x, y, z, 1)."""
    dataset: int = 0
    """Nodes of one dataset fail together."""


class Draw(NamedTuple):
    """Geometry to draw. During a dissolve, `weight` is below 1.

    Draw the pixels whose dither lies in [start, start + weight), or scale the light by `weight`.
    """

    key: int
    start: float
    weight: float
    brightness: float
    on_screen: bool


class Load(NamedTuple):
    """A load to start. End it, even if cancelled, with one of `commit`, `fail` and `abandon`."""

    id: int
    key: int
    bytes: int
    version: int
    increment: int
    prefetch: bool


class Expansion(NamedTuple):
    """A tree node whose children to pass to `Registry.add_children`."""

    node: int
    key: int


class Plan(NamedTuple):
    """What to do. Act on `release`, `cancel` and `load` in that order."""

    draw: list[list[Draw]]
    """A list for each camera."""
    release: list[int]
    """The keys of geometry to free."""
    cancel: list[int]
    """The ids of loads that nothing wants any more."""
    load: list[Load]
    """Most urgent first."""
    expand: list[Expansion]
    resync: list[int]
    warnings: list[str]
    state: str
    """``loading``, ``settled``, ``budget_limited`` or ``failed``."""
    failure: str | None
    wanted_bytes: int
    """The least budget at which this frame is not limited."""
    next_evaluation: float
    """When to evaluate again if nothing else happens; infinite at rest."""


class Explanation(NamedTuple):
    """Why a group shows what it shows."""

    reason: str
    metric: float
    pick: int
    desired: int
    """The pick, fitted to the budget."""
    displayed: int


class _Frame(NamedTuple):
    time: float
    views: list[Camera]
    upcoming: list[Camera]
    version: int | None = None
    playing: bool = False


def pick_level(
    thresholds: ArrayLike, metric: float, current: int, hysteresis: float = 0.1
) -> int | None:
    """The level for `metric`, given the `current` one. None if there are no `thresholds`.

    A finer level is taken as soon as `metric` reaches its threshold. The current one is left only
    once `metric` is below its threshold by `hysteresis` times the gap to the one beneath.

    >>> pick_level([0, 0.25, 0.5], 0.49, current=2)
    2
    """
    ladder = np.asarray(thresholds, float).reshape(-1).tolist()
    return _core.pick_level(ladder, float(metric), max(int(current), 0), float(hysteresis))


def measure(selector: Selector, box: Box, camera: Camera) -> float:
    """How large `box` looks, as the thresholds of a group are compared with it.

    ``coverage`` is its diagonal on screen over half the viewport's short side, ``screen_area`` its
    share of the viewport, and ``footprint`` the pixels in a unit at its nearest point.
    """
    return _core.measure(selector, box, camera)


def _cameras(views: Camera | Iterable[Camera]) -> list[Camera]:
    return [views] if isinstance(views, Camera) else list(views)


def _plan_of(parts: tuple[Any, ...]) -> Plan:
    plan = Plan(*parts)
    return plan._replace(
        draw=[[Draw(*draw) for draw in view] for view in plan.draw],
        load=[Load(*load) for load in plan.load],
        expand=[Expansion(*each) for each in plan.expand],
        state=_STATES[parts[Plan._fields.index("state")]],
    )


_TOP = Placement()


class Registry:
    """The index of a scene, and what is resident of it within `budget` bytes.

    A viewer calls `evaluate` whenever something has happened. With `capture`, call `advance` once
    for each frame and then `poll` until it has settled, which gives the same frames whatever the
    speed of the loads. The `add_` methods return the id of the new node. A value that is wrong in
    itself raises `ValueError`; a call about an unknown node or load does nothing.
    """

    def __init__(self, budget: int, settings: Settings | None = None, *, capture: bool = False):
        self._core = _core.Registry(budget, capture)
        self.set_settings(settings or Settings())

    @property
    def budget(self) -> int:
        """It may change between evaluations."""
        return self._core.budget()

    @budget.setter
    def budget(self, budget: int) -> None:
        self._core.set_budget(budget)

    @property
    def resident(self) -> int:
        """The bytes that are loaded, or reserved for loads."""
        return self._core.resident()

    @property
    def least_budget(self) -> int:
        """The bytes of the coarsest picture, wherever the cameras look."""
        return self._core.least_budget()

    def add_leaf(self, leaf: Leaf, bounds: Box | None = None, where: Placement = _TOP) -> int:
        """Geometry with a single level."""
        return self._core.add_leaf(leaf, bounds, where)

    def add_group(
        self,
        levels: Iterable[Level],
        selector: Selector = "coverage",
        default_level: int = 0,
        where: Placement = _TOP,
    ) -> int:
        """Alternative levels of one object, coarsest first. `default_level` is the fallback."""
        return self._core.add_group(levels, selector, default_level, where)

    def add_partition(self, bounds: Box | None = None, where: Placement = _TOP) -> int:
        """The nodes that are placed in it draw together, and are culled one by one."""
        return self._core.add_partition(bounds, where)

    def add_tree(self, root: TreeNode, levels: int, where: Placement = _TOP) -> int:
        """A tree that is `levels` deep. Plans ask for children as they are needed."""
        return self._core.add_trees([root], levels, False, where)

    def add_slices(self, roots: Iterable[TreeNode], levels: int, where: Placement = _TOP) -> int:
        """A tree for each slice, of which a camera shows one: see `Camera.slices`."""
        return self._core.add_trees(roots, levels, True, where)

    def add_children(self, node: int, children: Iterable[TreeNode]) -> list[int]:
        """Supplies the children of a tree node, and returns their ids."""
        return self._core.add_children(node, children)

    def remove(self, node: int) -> None:
        """Removes a node and all below it. The next plan releases their geometry."""
        self._core.remove(node)

    def move(self, node: int, transform: ArrayLike) -> None:
        """Gives a node another affine matrix, of shape (3, 4) or (4, 4)."""
        self._core.move(node, np.asarray(transform, float)[:3].tolist())

    def set_hidden(self, node: int, hidden: bool) -> None:
        """A hidden node draws and loads nothing."""
        self._core.set_hidden(node, hidden)

    def lock(self, node: int, level: int | None) -> None:
        """Names the level to show, or returns to automatic. The budget outranks it."""
        self._core.lock(node, level)

    def set_displayed_dimensions(self, dimensions: Iterable[int]) -> None:
        """Which dimensions of the bounds of groups are x, y and z."""
        self._core.set_displayed_dimensions(list(dimensions))

    def set_settings(self, settings: Settings) -> None:
        """They hold from the next plan on."""
        self._core.set_settings(settings)

    def restart(self) -> None:
        """Forgets all earlier frames, as before a new movie. Resident geometry stays."""
        self._core.restart()

    def evaluate(
        self,
        time: float,
        views: Camera | Iterable[Camera],
        upcoming: Iterable[Camera] = (),
        version: int | None = None,
        playing: bool = False,
    ) -> Plan:
        """A viewer's frame at `time` seconds. `upcoming` cameras are prefetched for.

        Change `version` with the slice position, to have leaves loaded again, and say whether a
        dimension is `playing`.
        """
        frame = _Frame(time, _cameras(views), list(upcoming), version, playing)
        return _plan_of(self._core.evaluate(frame))

    def advance(
        self,
        time: float,
        views: Camera | Iterable[Camera],
        upcoming: Iterable[Camera] = (),
        version: int | None = None,
    ) -> list[Expansion]:
        """Moves a capture on to a frame. If it returns any nodes, expand them and call it again."""
        frame = _Frame(time, _cameras(views), list(upcoming), version)
        return [Expansion(*each) for each in self._core.advance(frame)]

    def poll(self, now: float) -> Plan:
        """Loads and evicts for a capture's frame. `now` is the wall clock."""
        return _plan_of(self._core.poll(now))

    def commit(self, load: int, count: int | None = None, complete: bool = True) -> None:
        """The load of this id has brought `count` elements. Unless `complete`, more follow."""
        self._core.commit(load, count, complete)

    def fail(self, load: int, reason: str, whole_dataset: bool = False) -> None:
        """It is tried again after growing pauses; for a `whole_dataset`, only after `retry`."""
        self._core.fail(load, reason, whole_dataset)

    def abandon(self, load: int) -> None:
        """The load has ended without a result, as a rule because it was cancelled."""
        self._core.abandon(load)

    def retry(self, node: int, level: int) -> bool:
        """Clears a level's failure, and has the next plan load it."""
        return self._core.retry(node, level)

    def explain(self, node: int, view: int = 0) -> Explanation | None:
        """As of the last plan. None for an unknown node or view."""
        found = self._core.explain(node, view)
        return None if found is None else Explanation(_REASONS[found[0]], *found[1:])

    def readout(self, node: int, view: int = 0) -> str:
        """For a panel of layers, such as ``L3/5``."""
        return self._core.readout(node, view)
