"""Killed, interrupted or out of disk: no half output, nothing lost, nothing left for ever."""

import contextlib
import resource
import signal
import time

import pytest
from scenes import contents, hills, names_in, write_las

SLOWLY = ("--threads", 1, "--memory", "16MiB")


@pytest.fixture(scope="module")
def survey(module_cli):
    module_cli("demo", "--points", 6_000_000, "-o", "survey.las")
    return module_cli.folder / "survey.las"


@pytest.fixture
def small(tmp_path_factory):
    return write_las(tmp_path_factory.mktemp("input") / "small.las", hills(2000))


def signal_at(process, folder, pattern, number):
    """Sends a signal once a file that matches has appeared, and returns the messages."""
    while process.poll() is None:
        with contextlib.suppress(FileNotFoundError):
            if any(folder.glob(pattern)):
                break
        time.sleep(0.001)
    process.send_signal(number)
    stderr = process.communicate(timeout=60)[1]
    assert process.returncode == -number, stderr
    return stderr.decode()


def disk_of(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("stage", [".*/.lock", ".*/store/0", ".*/store/0/fields/position/c.*"])
def test_a_killed_build_leaves_the_old_store_and_the_next_run_sweeps_up(cli, survey, small, stage):
    cli("build", small, "-o", "s.zarr")
    before = contents(cli.folder / "s.zarr")
    process = cli.start("build", survey, "-o", "s.zarr", "--overwrite", *SLOWLY)
    signal_at(process, cli.folder, stage, signal.SIGKILL)
    assert contents(cli.folder / "s.zarr") == before
    (leftover,) = cli.folder.glob(".*")
    cli("validate", leftover / "store", status=1)
    cli("build", small, "-o", "next.zarr")
    assert names_in(cli.folder) == ["next.zarr", "s.zarr"]


def test_a_run_does_not_sweep_up_one_that_is_alive(cli, survey, small):
    process = cli.start("build", survey, "-o", "slow.zarr", *SLOWLY)
    while process.poll() is None and not any(cli.folder.glob(".*/store")):
        time.sleep(0.001)
    process.send_signal(signal.SIGSTOP)
    cli("build", small, "-o", "quick.zarr")
    process.send_signal(signal.SIGCONT)
    assert process.wait(60) == 0
    cli("validate", "slow.zarr")


def test_a_killed_build_does_not_spoil_the_cache(cli, survey):
    process = cli.start("info", survey, *SLOWLY)
    signal_at(process, cli.cache, "lodestream/.*/store/0/fields/position/c.*", signal.SIGKILL)
    assert cli("info", survey, "--json").json()["layers"][0]["count"] == 6_000_000
    assert not list(cli.cache.glob("lodestream/.*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_says_so_and_leaves_nothing(cli, survey, number):
    process = cli.start("build", survey, "-o", "s.zarr", *SLOWLY)
    assert "interrupted" in signal_at(process, cli.folder, ".*/store/0", number)
    assert names_in(cli.folder) == []


@pytest.mark.sanitized
def test_an_interrupted_film_leaves_the_old_one(cli, small):
    (cli.folder / "a.mp4").write_text("old")
    args = ("--orbit", "--frames", 1_000_000, "--size", "64x36", "--overwrite")
    process = cli.start("render", small, *args, "-o", "a.mp4")
    assert "interrupted" in signal_at(process, cli.folder, ".*/[!.]*", signal.SIGINT)
    assert names_in(cli.folder) == ["a.mp4"]
    assert (cli.folder / "a.mp4").read_text() == "old"


@pytest.mark.parametrize("memory", ["16MiB", "1GiB"])
@pytest.mark.parametrize("size", [100, 1_000_000])
def test_a_full_disk_ends_a_build_and_leaves_the_old_store(cli, survey, small, size, memory):
    cli("build", small, "-o", "s.zarr")
    before = contents(cli.folder)
    args = ("build", survey, "-o", "s.zarr", "--overwrite", "--memory", memory)
    (message,) = cli(*args, status=1, preexec_fn=disk_of(size)).stderr.splitlines()
    assert "s.zarr" in message
    assert "too large" in message
    assert contents(cli.folder) == before


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.mp4", "a.las", "a.laz"])
def test_a_full_disk_leaves_the_old_output(cli, small, name):
    cli("build", small, "-o", "s.zarr")
    (cli.folder / name).write_text("old")
    before = contents(cli.folder)
    command = ("export",) if ".la" in name else ("render", "--size", "640x360")
    failed = cli(*command, "s.zarr", "-o", name, "--overwrite", status=1, preexec_fn=disk_of(2000))
    assert name in failed.stderr
    assert contents(cli.folder) == before
