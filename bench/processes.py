"""Runs programs and measures them from outside."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

Command = Sequence[str | int | Path]


class BenchError(Exception):
    """A measurement could not be made, or would not mean what its row says."""


@dataclass(frozen=True)
class Run:
    seconds: float  # from start to exit
    peak_mib: float
    stdout: bytes


def run(
    command: Command,
    env: Mapping[str, str] | None = None,
    read_output: Callable[[int], None] | None = None,
) -> Run:
    """Runs to the end. `read_output`, if given, takes the descriptor of the standard output."""
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile() as memory, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        # A direct child's peak RSS would start from this process's own, so GNU time sits between.
        with subprocess.Popen(
            [ROOT / ".env/bin/time", "-qf%M", "-o", memory.name, *words],
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process:
            if read_output and process.stdout:
                read_output(process.stdout.fileno())
            stdout, _ = process.communicate()
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            errors.seek(0)
            message = errors.read().decode(errors="replace")[-2000:]
            raise BenchError(f"{shlex.join(words)} exited with {process.returncode}:\n{message}")
        return Run(seconds, int(memory.read()) / 1024, stdout)


def discard(descriptor: int) -> None:
    """For `read_output`."""
    room = bytearray(1 << 20)
    while os.readv(descriptor, [room]):
        pass


def best_of(repeats: int, attempt: Callable[[], Run]) -> Run:
    """The shortest time of several runs, and the largest memory."""
    runs = [attempt() for _ in range(repeats)]
    return Run(min(r.seconds for r in runs), max(r.peak_mib for r in runs), runs[-1].stdout)
