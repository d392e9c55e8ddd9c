"""Input files are built once into the user's cache, which follows them and keeps to its limit."""

import os

import numpy as np
import pytest
from scenes import (
    BLUE,
    RED,
    UNLIT,
    colors_in,
    hills,
    names_in,
    picture,
    write_las,
)


def entries(cli):
    """Each cached store, and when it was built."""
    return {p.parent: p.stat().st_mtime_ns for p in cli.cache.glob("lodestream/*.zarr/zarr.json")}


@pytest.mark.sanitized
def test_a_file_is_built_once_and_nothing_is_put_beside_it(cli):
    path = write_las(cli.folder / "a.las", hills(1000))
    cli("info", "a.las")
    built = entries(cli)
    assert len(built) == 1
    cli("render", path, "--size", "64x36", "-o", "a.png")
    assert entries(cli) == built
    assert names_in(cli.folder) == ["a.las", "a.png"]


def test_a_changed_file_replaces_its_entry_even_with_the_same_size_and_date(cli):
    for color in (RED, BLUE):
        os.utime(write_las(cli.folder / "a.las", hills(1000), color=color), (1e9, 1e9))
        assert colors_in(picture(cli, "a.las", *UNLIT)) == {color}
        assert len(entries(cli)) == 1


def test_a_folder_is_built_again_when_it_gains_a_file(cli):
    (cli.folder / "tiles").mkdir()
    for count in (1, 2):
        write_las(cli.folder / f"tiles/{count}.las", hills(1000, count))
        assert cli("info", "tiles", "--json").json()["layers"][0]["count"] == 1000 * count


def test_the_entry_used_longest_ago_goes_first_at_the_limit(cli):
    def use(name, **options):
        before = set(entries(cli))
        cli("info", name, **options)
        return set(entries(cli)) - before

    for name in "abc":
        write_las(cli.folder / f"{name}.las", hills(20_000))
    (a,) = use("a.las")
    use("b.las")
    use("a.las")
    size = sum(path.stat().st_size for path in a.rglob("*") if path.is_file())
    (c,) = use("c.las", env={"LODESTREAM_CACHE_LIMIT": str(size * 5 // 2)})
    assert set(entries(cli)) == {a, c}


def test_entries_in_use_outlast_the_limit(cli):
    write_las(cli.folder / "a.las", hills(1000, 1), color=RED)
    write_las(cli.folder / "b.las", hills(1000, 2), color=BLUE)
    pixels = picture(cli, "a.las", "b.las", *UNLIT, env={"LODESTREAM_CACHE_LIMIT": "1"})
    assert colors_in(pixels) == {RED, BLUE}


def test_several_processes_may_open_a_new_file_at_once(cli):
    write_las(cli.folder / "a.las", hills(200_000))
    processes = [cli.start("render", "a.las", "--size", "64x36", "-o", "-") for _ in range(4)]
    assert len({process.communicate(timeout=60)[0] for process in processes}) == 1
    assert [process.returncode for process in processes] == [0] * 4
    assert len(entries(cli)) == 1


def test_a_damaged_entry_is_built_again(cli):
    write_las(cli.folder / "a.las", hills(2000))
    before = picture(cli, "a.las")
    (shard,) = cli.cache.glob("lodestream/*.zarr/0/fields/position/c.*")
    shard.unlink()
    cli("render", "a.las", "-o", "a.png", status=None)
    assert np.array_equal(picture(cli, "a.las"), before)
