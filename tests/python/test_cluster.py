"""Building and filming on a Dask cluster of real processes gives what one machine gives."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import line_files
import lodestream as ls
import mesh_files
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
import splat_files
from distributed import Client, LocalCluster, WorkerPlugin, wait
from scenes import contents, hills, write_las

import zarr

TOOLS = Path(__file__).resolve().parents[2] / ".env/bin"
SURVEY_POINTS = 1_300_000
ORBIT = {"orbit": True, "frames": 35, "size": (96, 54)}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        memory_limit="2GiB",
        local_directory=tmp_path_factory.mktemp("workers"),
        silence_logs=50,
    ) as started:
        yield started


class RecordingClient(Client):
    """Notes the stage of each task, and calls `before(stages)` before it is submitted."""

    def __init__(self, cluster):
        super().__init__(cluster)
        self.stages, self.submitted, self.before = [], [], lambda stages: None

    def submit(self, *args, key, **options):
        self.stages.append(key.split("-")[1])
        self.before(self.stages)
        self.submitted.append(super().submit(*args, key=key, **options))
        return self.submitted[-1]


@pytest.fixture
def client(cluster):
    with RecordingClient(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """A LAS file, and its store as one machine builds it."""
    folder = tmp_path_factory.mktemp("survey")
    points = hills(SURVEY_POINTS)
    las = write_las(
        folder / "hills.las", points, color=(points * (2, 2, 20) + (0, 0, 120)).astype(int)
    )
    ls.build(las, folder / "scene.zarr")
    return las, folder / "scene.zarr"


def chunks_of(array, slot, per_shard):
    """The stored bytes of a slot, found by the index at the end of its shard."""
    shape = json.loads((array / "zarr.json").read_text())["shape"]
    each = shape[1] if len(shape) == 3 else 1
    shard = np.memmap(array / f"c.{slot // per_shard}{'.0' * (len(shape) - 1)}", mode="r")
    index = shard[-4 - 16 * each * per_shard : -4].view("<i8").reshape(per_shard, each, 2)
    return [shard[start : start + size].tobytes() for start, size in index[slot % per_shard]]


def assert_same_store(one, other):
    """Every node holds the same in both, wherever it lies."""
    layers = [zarr.open(s, mode="r").attrs["lodestream"]["layers"][0] for s in (one, other)]
    slots = [
        [*zarr.open(Path(store, "0/nodes/slot"), mode="r")[:], layer["sample"].pop("slot")]
        for store, layer in zip((one, other), layers, strict=True)
    ]
    for layer in layers:
        del layer["slots"], layer["name"]
    assert layers[0] == layers[1]
    nodes = {f"nodes/{path.name}" for path in Path(one, "0/nodes").iterdir() if path.is_dir()}
    for name in [*nodes - {"nodes/slot"}, "slices", "labels", "header"]:
        assert contents(Path(one, "0", name)) == contents(Path(other, "0", name)), name
    for name in [*(field["path"] for field in layers[0]["fields"]), "spacing", "weight"]:
        for node, pair in enumerate(zip(*slots, strict=True)):
            a, b = (
                chunks_of(Path(store, "0", name), int(slot), layers[0]["slots_per_shard"])
                for store, slot in zip((one, other), pair, strict=True)
            )
            assert a == b, (name, node)
    return layers[0]


def build_both_ways(client, source, **options):
    ls.build(source, "local.zarr", **options)
    ls.build(source, "shared.zarr", client=client, **options)
    assert not hidden()
    return assert_same_store("local.zarr", "shared.zarr")


def hidden():
    return [path.name for path in Path().glob(".lodestream*")]


def table_of(count, seed=0, **columns):
    return pa.table(dict(zip("xyz", hills(count, seed).round(2).T, strict=True)) | columns)


def test_one_file_is_split_between_workers_and_gives_the_same_store(client, survey, cli):
    ls.build(survey[0], "scene.zarr", client=client)
    assert client.stages.count("scatter") > 2
    assert client.stages.count("tile") > 2
    assert_same_store(survey[1], "scene.zarr")
    assert not hidden()
    cli("validate", "scene.zarr")

    layer = zarr.open("scene.zarr", mode="r")["0"]
    is_leaf = layer["nodes/child_count"][:] == 0
    leaves = zip(layer["nodes/slot"][:][is_leaf], layer["nodes/count"][:][is_leaf], strict=True)
    x = np.concatenate([layer["fields/position"][slot, 0, :count] for slot, count in leaves])
    assert np.array_equal(np.sort(x), np.sort(np.round(hills(SURVEY_POINTS)[:, 0] / 0.001)))


def test_parts_that_are_synced_give_the_same_store(client, monkeypatch):
    monkeypatch.setenv("LODESTREAM_SYNC", "1")
    build_both_ways(client, write_las(Path("small.laz"), hills(120_000)))
    assert client.stages.count("scatter") == 2


@pytest.mark.parametrize("options", [{}, {"sequence": "time"}], ids=["tiles", "sequence"])
def test_a_folder_of_unlike_files_gives_the_same_store(client, options):
    Path("tiles").mkdir()
    for i in range(24):
        points = hills(0 if i == 5 else 20_000, i) + np.array([100 * i, 0, 0])
        look = {"color": np.array([i, 9, 9]), "bits": 8 + 8 * (i % 2)} if i in (11, 12) else {}
        write_las(Path(f"tiles/{i}.las"), points, offset=(100 * i, 0, 0), **look)
    with pytest.warns(Warning, match="5.las: the file is empty") as warnings:
        layer = build_both_ways(client, "tiles", **options)
    assert len(warnings) == 2
    assert layer["color_depths"][10:14] == [0, 16, 8, 0]
    assert client.stages.count("scatter") > 2


def test_labels_that_only_some_workers_meet_are_numbered_alike(client):
    Path("cells").mkdir()
    for i in range(18):
        kinds = np.array(["a", "b"] * 10_000, dtype=object)
        kinds[7001], kinds[13_001] = f"rare {17 - i}", "rare"
        time_of = np.where(np.arange(20_000) < 3, np.nan, i % 2)
        table = table_of(20_000, i, kind=kinds, time=time_of)
        pyarrow.parquet.write_table(table, f"cells/{i}.parquet", row_group_size=8000)
    with pytest.warns(Warning, match="54 rows"):
        layer = build_both_ways(client, "cells", dims=["kind"])
    assert (layer["dropped"], layer["slices"]) == (3 * 18, 2 * 3 + 18)
    assert client.stages.count("scatter") > 2


def test_a_late_row_that_needs_another_type_starts_the_build_again(client):
    notes = np.full(200_000, "1", dtype=object)
    notes[150_001] = "none taken"
    pyarrow.csv.write_csv(table_of(len(notes), note=notes), "late.csv")
    with pytest.warns(Warning, match="note is read as text"):
        assert build_both_ways(client, "late.csv")["fields"][1]["categorical"]
    assert client.stages.count("plan") == 2


def test_labels_too_many_for_all_workers_together_become_text(client):
    names = np.char.mod("n%d", np.arange(210_000) // 3)
    pyarrow.parquet.write_table(
        table_of(len(names), name=names), "a.parquet", row_group_size=30_000
    )
    assert build_both_ways(client, "a.parquet")["fields"][1]["unit"] == "utf-8"


def write_splats():
    for step in range(16):
        splats = splat_files.random_splats(15_000, seed=step)
        splat_files.save(Path(f"steps/{step}.ply"), splat_files.inria(splats))
    return "steps", {"sequence": "time"}


def write_lines():
    lines = hills(2500)[:, None] + np.random.default_rng(0).normal(0, 0.1, (2500, 100, 3)).cumsum(1)
    return line_files.write_polylines(Path("lines.ply"), lines), {}


def write_tracks():
    step, track = np.mgrid[:50, :5000].reshape(2, -1)
    pyarrow.parquet.write_table(table_of(len(step), time=step, id=track), "tracks.parquet")
    return "tracks.parquet", {"tracks": "id"}


def write_mesh():
    return mesh_files.write_ply(Path("sheet.ply"), *mesh_files.sheet(330, relief=5)), {}


@pytest.mark.parametrize("write", [write_splats, write_lines, write_tracks, write_mesh])
def test_every_kind_gives_the_same_store(client, write):
    source, options = write()
    assert build_both_ways(client, source, **options)["kind"] != "points"
    assert client.stages.count("tile") > 1


def test_arrays_are_sorted_here_and_tiled_by_the_workers(client):
    build_both_ways(client, hills(500_000), dims={"time": np.arange(500_000) % 3})
    assert set(client.stages) == {"tile", "finish"}


def test_bad_input_fails_once_with_the_usual_error_and_leaves_nothing(client):
    pyarrow.csv.write_csv(table_of(200_000), "bad.csv")
    with Path("bad.csv").open("a") as file:
        file.write("1,2,3,4,5\n" + "1,2,3\n" * 5000)
    errors = []
    for options in ({}, {"client": client}):
        with pytest.raises(ls.Error) as raised:
            ls.build(Path("bad.csv").resolve(), "scene.zarr", **options)
        errors.append((raised.type, str(raised.value)))
    assert errors[0] == errors[1]
    assert [path.name for path in Path().iterdir()] == ["bad.csv"]


def test_an_existing_store_is_replaced_only_when_asked(client):
    ls.build(hills(10), "scene.zarr")
    source = write_las(Path("new.las"), hills(20))
    with pytest.raises(FileExistsError):
        ls.build(source, "scene.zarr", client=client)
    assert not client.stages
    ls.build(source, "scene.zarr", client=client, overwrite=True)
    assert zarr.open("scene.zarr", mode="r").attrs["lodestream"]["layers"][0]["count"] == 20
    assert not hidden()


@contextlib.contextmanager
def one_worker_dies(client):
    before = set(client.run(os.getpid).values())
    yield
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1


@pytest.mark.parametrize("stage", ["scatter", "tile"])
def test_a_worker_killed_while_it_writes_costs_a_retry(client, survey, stage, tmp_path):
    class KillOnce(WorkerPlugin):
        """The system kills the first worker in this stage once it has written 50 kB to a file."""

        def transition(self, key, start, finish, **more):
            if finish == "executing" and f"-{stage}-" in key:
                with contextlib.suppress(FileExistsError):
                    (tmp_path / "killed").mkdir()
                    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
                    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    client.register_plugin(KillOnce(), name="kill")
    with one_worker_dies(client):
        ls.build(survey[0], "scene.zarr", client=client)
    client.unregister_worker_plugin("kill")
    assert_same_store(survey[1], "scene.zarr")
    assert not hidden()


def interrupt(client, source, after_tiles, **options):
    def stop(stages):
        if stages.count("tile") > after_tiles:
            wait([future for future in client.submitted if "-tile-" in future.key])
            raise KeyboardInterrupt

    client.before = stop
    with pytest.raises(KeyboardInterrupt):
        ls.build(source, "scene.zarr", client=client, **options)
    client.stages, client.submitted, client.before = [], [], lambda stages: None
    assert not Path("scene.zarr").exists()
    assert hidden() == [".lodestream-resume-scene.zarr"]


def test_an_interrupted_build_goes_on_from_its_finished_parts(client, survey):
    ls.build(survey[0], "whole.zarr", client=client)
    tiles, client.stages, client.submitted = client.stages.count("tile"), [], []
    interrupt(client, survey[0], after_tiles=2)
    ls.build(survey[0], "scene.zarr", client=client, memory="200MiB")
    assert client.stages == ["tile"] * (tiles - 2) + ["finish"]
    assert_same_store(survey[1], "scene.zarr")
    assert not hidden()


@pytest.mark.parametrize("change", ["input", "options"])
def test_parts_made_of_other_input_or_options_are_not_used(client, change):
    source, options = write_las(Path("a.las"), hills(1000)), {}
    interrupt(client, source, after_tiles=0)
    if change == "input":
        before = source.stat()
        write_las(source, hills(1000, seed=1))
        os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        options = {"scale": (1, 1, 3)}
    ls.build(source, "scene.zarr", client=client, **options)
    ls.build(source, "local.zarr", **options)
    assert_same_store("local.zarr", "scene.zarr")


def test_parts_that_nobody_came_back_for_go_after_a_week(client):
    source = write_las(Path("a.las"), hills(1000))
    interrupt(client, source, after_tiles=0)
    for days, left in ((6, 1), (8, 0)):
        os.utime(f"{hidden()[0]}/.lock", (time.time() - days * 86_400,) * 2)
        ls.build(source, f"{days}.zarr")
        assert len(hidden()) == left


def test_numbered_pictures_and_the_report_are_those_of_one_machine(client, survey):
    scene = ls.open(survey[1])
    local = scene.movie("local/%03d.png", range=(2, 35), **ORBIT)
    shared = scene.movie("shared/%03d.png", range=(2, 35), client=client, **ORBIT)
    assert client.stages.count("draw") > 2
    assert len(contents(Path("local"))) == 33
    assert contents(Path("shared")) == contents(Path("local"))
    assert [f["drawn"] for f in shared["frames"]] == [f["drawn"] for f in local["frames"]]
    assert 0 < shared["peak_bytes"] <= shared["budget_bytes"] < 0.6 * 2**31  # of a worker's limit


def probe(video):
    entries = "packet=pts:stream=time_base,codec_name,pix_fmt,color_space:format=duration"
    command = [TOOLS / "ffprobe", "-v", "error", "-of", "json", "-show_entries", entries, video]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def decoded(video):
    decoder = ["-c:v", "libvpx-vp9"] if video.endswith(".webm") else []  # which keeps alpha
    command = [TOOLS / "ffmpeg", "-v", "error", *decoder, "-i", video, "-fps_mode", "passthrough"]
    command += ["-f", "rawvideo", "-pix_fmt", "rgba", "-"]
    pixels = subprocess.run(command, check=True, capture_output=True).stdout
    return np.frombuffer(pixels, "u1").reshape(-1, 54, 96, 4).astype(float)


def assert_same_video(one, other):
    """Each is compressed in its own way, but every frame is nearest to its counterpart."""
    facts = probe(one), probe(other)
    durations = [float(each.pop("format")["duration"]) for each in facts]
    assert facts[0] == facts[1]
    assert durations[0] == pytest.approx(durations[1], abs=0.0011)  # WebM counts milliseconds
    a, b = decoded(one), decoded(other)
    distances = np.abs(a[:, None, ::2, ::2] - b[None, :, ::2, ::2]).mean(axis=(2, 3, 4))
    assert list(distances.argmin(axis=0)) == list(range(ORBIT["frames"]))
    assert distances.diagonal().max() < 3


@pytest.mark.parametrize(
    ("kind", "options"), [("mp4", {"fps": 29.97}), ("webm", {"fps": 24, "background": "none"})]
)
def test_a_video_has_the_frames_and_times_of_one_machine(client, survey, kind, options):
    scene = ls.open(survey[1])
    scene.movie(f"local.{kind}", **ORBIT, **options)
    scene.movie(f"it's shared.{kind}", client=client, **ORBIT, **options)
    assert_same_video(f"local.{kind}", f"it's shared.{kind}")
    assert not hidden()


@contextlib.contextmanager
def first_encoder_runs(client, folder, commands):
    """On the workers, the first ffmpeg takes in a frame and then runs `commands` instead."""
    script = folder / "ffmpeg"
    script.write_text(
        f"#!/bin/sh\nmkdir '{folder}/first' 2>/dev/null || exec '{TOOLS}/ffmpeg' \"$@\"\n"
        f"head -c 20000 >/dev/null\n{commands}\n"
    )
    script.chmod(0o755)
    client.run(os.putenv, "LODESTREAM_FFMPEG", str(script))
    yield
    client.run(os.unsetenv, "LODESTREAM_FFMPEG")


def test_a_worker_killed_while_it_films_costs_a_retry(client, survey, tmp_path):
    scene = ls.open(survey[1])
    scene.movie("local.mp4", **ORBIT)
    with first_encoder_runs(client, tmp_path, "kill -KILL $PPID"), one_worker_dies(client):
        scene.movie("shared.mp4", client=client, **ORBIT)
    assert_same_video("local.mp4", "shared.mp4")


def test_ctrl_c_stops_the_tasks_and_leaves_nothing(client, survey, tmp_path):
    stuck = f"kill -INT {os.getpid()}; exec sleep 1000"
    with first_encoder_runs(client, tmp_path, stuck), pytest.raises(KeyboardInterrupt):
        ls.open(survey[1]).movie("film.mp4", client=client, **ORBIT)
    for worker in client.nthreads():  # each has its one thread back
        client.submit(int, key=f"test-free-{worker}", workers=worker).result(timeout=120)
    assert not Path("film.mp4").exists()
    assert not hidden()


def test_a_film_that_cannot_be_made_is_refused_before_any_task(client, survey):
    scene = ls.open(survey[1])
    Path("taken.mp4").touch()
    with pytest.raises(FileExistsError):
        scene.movie("taken.mp4", client=client, **ORBIT)
    with pytest.raises(ValueError, match="one picture cannot hold 35 frames"):
        scene.movie("one.png", client=client, **ORBIT)
    with pytest.raises(ValueError, match="nothing"):
        scene.movie("film.mp4", client=client, color_by="nothing", **ORBIT)
    assert not client.stages
