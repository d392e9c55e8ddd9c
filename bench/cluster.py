"""Rows that time a build and a film on a Dask cluster of one worker, and of two."""

import json
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench.processes import ROOT, BenchError, Command, run
from bench.results import Result, at_least, millions, reported
from bench.workspace import CORES, Workspace, remove


def cluster(work: Workspace) -> Iterator[Result]:
    """A build and a film on two one-thread Dask workers, against one."""
    if CORES < 2:
        raise BenchError("needs two cores")
    count = 10 * work.points
    survey = work.survey(count)
    jobs: dict[str, tuple[str | int, Path, str]] = {
        f"Build {millions(count)} points": ("build", survey, "cluster.zarr"),
        f"Film {work.frames} frames of them": (work.frames, work.store(survey), "cluster.mp4"),
    }
    for title, (job, source, output) in jobs.items():
        command: Command = [sys.executable, "-m", __name__, job, source, work.scratch / output]
        env = {"PYTHONPATH": f"{ROOT}:{ROOT / 'build/python'}"}
        one, two = (json.loads(run([*command, n, work.repeats], env).stdout) for n in (1, 2))
        yield Result(
            f"{title}, two workers against one",
            one["seconds"] / two["seconds"],
            at_least(1.7, "x"),
            f"{two['seconds']:.2f} s against {one['seconds']:.2f} s",
        )
        yield Result(
            f"{title} on one worker, serial share",
            100 * one["serial"] / one["seconds"],
            reported("%"),
            f"{one['serial']:.2f} s outside the stages that have several tasks",
        )


def _time_once(job: Callable[[], object], client: Any) -> dict[str, float]:
    """The whole time, and that outside the stages that have several tasks."""
    began = time.time()
    job()
    seconds = time.time() - began
    stages: dict[str, list[dict[str, float]]] = {}
    for task in client.get_task_stream(start=began):
        stages.setdefault(task["key"].split("-")[1], []).extend(task["startstops"])
    shared = sum(
        max(span["stop"] for span in spans) - min(span["start"] for span in spans)
        for spans in stages.values()
        if len(spans) > 1
    )
    return {"seconds": seconds, "serial": seconds - shared}


def _pin(core: int) -> None:
    """Keeps every thread of this process to one core, and so its loaders and its ffmpeg."""
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {core})


def _measure(job: str, source: Path, output: Path, workers: int, repeats: int) -> dict[str, float]:
    import distributed
    import lodestream

    dask: Any = distributed
    with (
        dask.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            silence_logs=logging.ERROR,
        ) as local,
        dask.Client(local) as client,
    ):
        for worker, core in zip(client.nthreads(), os.sched_getaffinity(0), strict=False):
            client.run(_pin, core, workers=[worker])
        client.run(exec, "import lodestream._cluster")
        client.get_task_stream()  # from now on, the scheduler keeps the times of tasks

        def work() -> object:
            if job == "build":
                return lodestream.build(source, output, client=client)
            return lodestream.open(source).movie(output, orbit=True, frames=int(job), client=client)

        runs = []
        for _ in range(repeats):
            os.sync()  # or an earlier run's writing would be timed too
            runs.append(_time_once(work, client))
            remove(output)
    return min(runs, key=lambda timed: timed["seconds"])


if __name__ == "__main__":
    paths, numbers = map(Path, sys.argv[2:4]), map(int, sys.argv[4:6])
    print(json.dumps(_measure(sys.argv[1], next(paths), next(paths), next(numbers), next(numbers))))
