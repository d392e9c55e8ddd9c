"""Rows for stores behind a slow link."""

from collections.abc import Iterator

from bench.processes import BenchError, Command, run
from bench.results import Result, at_most, millions
from bench.workspace import LODESTREAM, Workspace
from tests.cli.servers import NO_PROXY, serve

LATENCY = 0.1


def remote(work: Workspace) -> Iterator[Result]:
    """Counts the round trips to a first picture from a web server that is 100 ms away."""
    points = 10 * work.points
    store = work.store(work.survey(points))

    def fetch(options: Command) -> tuple[int, str]:
        command: Command = [LODESTREAM, "render", *options, "-o", "-"]
        local = run([*command, store])
        with serve(store.parent) as server:
            server.latency = LATENCY
            fetched = run([*command, server.url(store.name)], env=NO_PROXY)
        if fetched.stdout != local.stdout:
            raise BenchError("the picture from the server differs from the local one")
        return server.round_trips, (
            f"{fetched.seconds:.2f} s against {local.seconds:.2f} s from disk, "
            f"{len(server.requests)} requests, {server.bytes_sent / 1e6:.1f} MB"
        )

    first, figures = fetch(["--level", 1])
    settled, settled_figures = fetch([])
    yield Result(
        f"First coarse picture of {millions(points)} points at {1000 * LATENCY:.0f} ms of latency",
        first,
        at_most(5, " round trips"),
        f"{figures}; settled in {settled} round trips, {settled_figures}",
    )
