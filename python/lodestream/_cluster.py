"""Runs the engine's tasks on Dask. The engine divides the work, and judges the outcomes."""

import functools
import json
import math
import pickle
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core, _jobs, _options

if TYPE_CHECKING:
    from ._scene import Scene

# Dask starts to spill at 60% of a worker's limit, and stops it at 80%.
MEMORY_SHARE = 0.6
FILM_OVERHEAD = 200 * 2**20  # frames and the encoder, beside the budget

# Takes a task, and how many such a worker can expect at once. None stands for success.
type Runner = Callable[[bytes, int], bytes | None]


def build(
    client: Any,
    inputs: Sequence[Path],
    output: Path,
    options: Mapping[str, Any],
    progress: bool | None,
) -> None:
    request = _options.request(options)
    _lead(client, lambda outcomes: outcomes.build(inputs, output, request), _build_task, progress)


def finish(client: Any, builder: _core.Builder, progress: bool | None) -> None:
    _lead(client, lambda outcomes: outcomes.finish(builder), _build_task, progress)


def movie(
    client: Any, scene: "Scene", output: Path, options: Mapping[str, Any], progress: bool | None
) -> Any:
    check(client)
    budget = _core.budget_of(scene._core, _options.request(options)) or _usual_budget(client)
    options = {**options, "budget": budget}
    request = _options.request(options)
    # The scheduler unpickles the arguments of tasks, and should not open the scene.
    film = pickle.dumps((scene, options))
    run = functools.partial(_film_task, film, budget)
    report = _lead(
        client, lambda outcomes: outcomes.capture(scene._core, output, request), run, progress
    )
    return json.loads(report)


def check(client: Any) -> None:
    if not hasattr(client, "nthreads") or client.asynchronous:
        raise TypeError("client= takes a dask.distributed.Client that is not asynchronous")


def _memory_limits(dask_scheduler: Any) -> list[int]:
    return [each.memory_limit for each in dask_scheduler.workers.values() if each.memory_limit]


def _usual_budget(client: Any) -> int:
    """That of this machine, unless some worker has no room for it."""
    limits: list[int] = client.run_on_scheduler(_memory_limits)
    rooms = (max(int(MEMORY_SHARE * limit) - FILM_OVERHEAD, limit // 4) for limit in limits)
    return min([_core.default_budget(), *rooms])


def _lead(
    client: Any,
    start: Callable[[_core.Outcomes], "_core.Job[Any]"],
    run: Runner,
    progress: bool | None,
) -> Any:
    """Submits each round that the job yields, and returns its result."""
    outcomes = _core.Outcomes(sum(client.nthreads().values()))
    futures: list[Any] = []
    losses: dict[int, BaseException] = {}  # by round
    current = 0

    def deliver(number: int, future: Any) -> None:
        outcome = None
        try:
            # Fetching a result would take a round trip, and wait if its worker has died since.
            outcome = b"" if future.type is type(None) else future.result() or b""
        except BaseException as error:
            losses.setdefault(number, error)
        outcomes.deliver(number, outcome)

    job = start(outcomes)
    try:
        with _jobs.Progress(progress) as bars:
            while not (taken := _jobs.take(job, bars))[0]:
                current, stage, tasks = taken[1]
                _drop(futures)
                at_once = math.ceil(len(tasks) / max(1, len(client.nthreads())))
                for place, task in enumerate(tasks):
                    key = f"lodestream-{stage}-{uuid.uuid4().hex}"
                    future = client.submit(run, task, at_once, key=key, priority=-place, retries=0)
                    futures.append(future)
                    future.add_done_callback(functools.partial(deliver, current))
            return taken[1]
    except Exception:
        if current in losses:  # the job knows only that it was cancelled
            raise losses[current] from None
        raise
    finally:
        job.stop()
        _drop(futures)


def _drop(futures: list[Any]) -> None:
    """Dask forgets a task that nobody holds, unless it is running."""
    while futures:
        futures.pop().release()


def _worker() -> tuple[Any, int, int]:
    """This worker, its threads, and the bytes that its tasks may take between them."""
    from distributed import get_worker

    worker = get_worker()
    limit = worker.memory_manager.memory_limit or 2**60
    return worker, worker.state.nthreads, int(MEMORY_SHARE * limit)


def _build_task(task: bytes, at_once: int) -> bytes | None:
    worker, threads, memory = _worker()
    own = max(1, threads // at_once)
    return _core.run_build_task(task, own, memory * own // threads, worker.local_directory) or None


@functools.cache
def _gate(worker: str, places: int) -> threading.Semaphore:
    return threading.Semaphore(places)


def _film_task(film: bytes, budget: int, task: bytes, at_once: int) -> bytes | None:
    worker, threads, memory = _worker()
    places = max(1, min(threads, memory // (budget + FILM_OVERHEAD)))
    with _gate(worker.id, places):
        scene, options = pickle.loads(film)
        own = threads // min(places, at_once)
        return _core.run_film_task(task, own, scene._core, _options.request(options)) or None
