"""Fixtures for tests that use the command line as a user would.

`cli` runs the program named by LODESTREAM_BIN (default build/bin/lodestream). `data` gives the
real files in LODESTREAM_TEST_DATA (default ../shared/data). Tests marked `sanitized` also run
against the ASan and TSan builds, so they must be quick and assert nothing about memory or time.

The tests of the files in `ON_BOTH_DEVICES` run twice, with `cli` drawing on each device.
"""

import csv
import json
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from lavapipe import ON_LAVAPIPE
from places import BINARY, ROOT
from viewer_fixtures import land, series, view  # noqa: F401

DATA = (ROOT / os.environ.get("LODESTREAM_TEST_DATA", "../shared/data")).resolve()
TOOLS = ROOT / ".env/bin"
ON_BOTH_DEVICES = {
    "test_blend.py",
    "test_budget.py",
    "test_line_pictures.py",
    "test_look.py",
    "test_luxar_pictures.py",
    "test_mesh_drawing.py",
    "test_splat_drawing.py",
}
# These take long on lavapipe, or measure a process whose size follows its cache of shaders.
CPU_ONLY = (
    "test_a_grazing_view",
    "test_a_filled_volume_looks_like",
    "test_a_zoom_keeps_its_brightness",
    "test_memory_levels_off",
    "test_playing_long_tracks",
)

# A job in the background ignores Ctrl-C, and so would the programs that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@dataclass(frozen=True)
class Result:
    status: int  # 128 + N after signal N
    stdout: bytes
    stderr: str
    peak_rss: int  # bytes; that of ffmpeg instead, if it ran and was larger

    def json(self):
        return json.loads(self.stdout)


class Cli:
    """Runs the program in `folder`, with a user cache of its own in `cache`."""

    def __init__(self, folder, scratch):
        self.folder = folder
        self.cache = scratch / "cache"
        self._rss_file = scratch / "rss"
        self._started = []
        self.device = None  # for commands that draw and name none

    def __call__(self, *args, status=0, timeout=120, **options):
        """Runs to the end and checks the exit status, unless `status` is None.

        `env` adds variables; other options, such as `stdout` or `preexec_fn`, go to Popen.
        """
        # A direct child's peak RSS would start from this process's own, so GNU time sits between.
        process = self._spawn([TOOLS / "time", "-qf%M", "-o", self._rss_file], args, **options)
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            pytest.fail(f"lodestream {args} was still running after {timeout} s")
        peak_rss = int(self._rss_file.read_text()) * 1024
        result = Result(process.returncode, stdout, stderr.decode(errors="replace"), peak_rss)
        # A sanitizer exits with 1, as the program does on bad input.
        assert "Sanitizer" not in result.stderr, result.stderr
        assert "runtime error:" not in result.stderr, result.stderr
        assert status is None or result.status == status, result.stderr
        return result

    def start(self, *args, **options):
        """Returns the running Popen, to signal or read from. It is killed when the test ends."""
        return self._spawn([], args, **options)

    def _spawn(self, wrapper, args, env=None, **options):
        if self.device and args[0] in ("render", "view") and "--device" not in args:
            args = (*args, "--device", self.device)
        if "--device" in args and "gpu" in args:
            env = {**ON_LAVAPIPE, **(env or {})}
        defaults = {
            "cwd": self.folder,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        process = subprocess.Popen(
            [*wrapper, BINARY, *map(str, args)],
            env={**os.environ, "XDG_CACHE_HOME": self.cache, **(env or {})},
            start_new_session=True,
            **{**defaults, **options},
        )
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            with process:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)


def _cli_in(folder, tmp_path_factory, device=None):
    assert BINARY.is_file(), f"{BINARY} is missing; run make"
    runner = Cli(folder, tmp_path_factory.mktemp("cli"))
    runner.device = device
    yield runner
    runner.close()


@pytest.fixture
def device():
    """What `cli` draws on, or None to leave that to the program."""


def pytest_generate_tests(metafunc):
    if metafunc.definition.path.name in ON_BOTH_DEVICES and "device" in metafunc.fixturenames:
        sanitized = metafunc.config.option.markexpr == "sanitized"
        cpu_only = sanitized or metafunc.function.__name__.startswith(CPU_ONLY)
        metafunc.parametrize("device", ["cpu"] if cpu_only else ["cpu", "gpu"])


@pytest.fixture
def cli(tmp_path, tmp_path_factory, device):
    """`cli("info", path, "--json").json()`; relative paths are in `tmp_path`."""
    yield from _cli_in(tmp_path, tmp_path_factory, device)


@pytest.fixture(scope="module")
def module_cli(tmp_path_factory):
    """The same, for fixtures that build a store once for a whole file of tests."""
    yield from _cli_in(tmp_path_factory.mktemp("module"), tmp_path_factory)


@dataclass(frozen=True)
class Sample:
    """A real file, with what independent readers found in it."""

    path: Path
    kind: str
    format: str
    count: int
    min: tuple[float, ...] | None  # None for an empty file
    max: tuple[float, ...] | None


def _read_manifest():
    def corner(row, side):
        return tuple(float(row[f"{side}_{axis}"]) for axis in "xyz") if row["min_x"] else None

    if not (DATA / "manifest.tsv").is_file():
        return {}
    with (DATA / "manifest.tsv").open(encoding="utf-8", newline="") as table:
        return {
            row["file"]: Sample(
                DATA / row["file"],
                row["kind"],
                row["format"],
                int(row["count"]),
                corner(row, "min"),
                corner(row, "max"),
            )
            for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        }


MANIFEST = _read_manifest()


@pytest.fixture(scope="session")
def data():
    """Every real file by name: `data["points/empty.las"].path`."""
    if not MANIFEST:
        reason = f"no test data in {DATA}; set LODESTREAM_TEST_DATA"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return MANIFEST


@pytest.fixture(params=[name for name in MANIFEST if name.endswith((".las", ".laz"))] or ["none"])
def las_sample(request, data):
    """Repeats a test for each real LAS and LAZ file, the empty one included."""
    return data[request.param]
