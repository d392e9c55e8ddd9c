"""Kinds of output, exit statuses, messages and the demo."""

import contextlib
import json
import os
import signal
import subprocess

import laspy
import numpy as np
import pytest
from conftest import TOOLS
from scenes import contents, film, hills, names_in, psnr, read_picture, write_las

ORBIT = ("--orbit", "--frames", 6)
SMALL = ("--size", "160x90")


@pytest.fixture(scope="module")
def store(module_cli):
    write_las(module_cli.folder / "hills.las", hills(20_000))
    module_cli("build", "hills.las", "-o", "hills.zarr")
    return module_cli.folder / "hills.zarr"


@pytest.fixture(scope="module")
def raw(module_cli, store):
    return film(module_cli, store, *ORBIT).frames


def probe(path):
    command = [TOOLS / "ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json"]
    (stream,) = json.loads(subprocess.check_output([*command, path]))["streams"]
    return stream


@pytest.mark.sanitized
def test_numbered_pictures_equal_the_raw_frames_and_keep_their_numbers(cli, store, raw):
    cli("render", store, *ORBIT, *SMALL, "--range", "2:5", "-o", "f/%03d.png")
    assert names_in(cli.folder / "f") == ["002.png", "003.png", "004.png"]
    assert np.array_equal([read_picture(p) for p in sorted(cli.folder.glob("f/*"))], raw[2:5])


def test_one_picture_is_1080p_and_its_jpeg_is_close_to_its_png(cli, store):
    for name in ("a.png", "a.jpg"):
        assert cli("render", store, "-o", name).stdout == b""
    png, jpeg = (read_picture(cli.folder / name) for name in ("a.png", "a.jpg"))
    assert png.shape == (1080, 1920, 3)
    assert psnr(png, jpeg) > 40


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "h264"), ("a.webm", "vp9")])
def test_a_video_plays_the_frames_at_the_rate_asked(cli, store, raw, name, codec):
    cli("render", store, *ORBIT, *SMALL, "--fps", 12, "-o", name)
    stream = probe(cli.folder / name)
    assert (stream["codec_name"], stream["r_frame_rate"]) == (codec, "12/1")
    decode = [TOOLS / "ffmpeg", "-v", "error", "-i", cli.folder / name, "-pix_fmt", "rgb24"]
    played = np.frombuffer(subprocess.check_output([*decode, "-f", "rawvideo", "-"]), np.uint8)
    assert min(map(psnr, played.reshape(raw.shape), raw)) > 32


def test_the_report_has_a_row_for_each_frame(cli, store):
    report = film(cli, store, *ORBIT).report
    assert set(report) == {"budget_bytes", "peak_bytes", "device", "frames"}
    assert [(row["state"], row["drawn"]) for row in report["frames"]] == [("settled", 20_000)] * 6
    counts = {"resident_bytes", "wanted_bytes", "loads", "evictions"}
    assert counts | {"select_ms", "wait_ms", "draw_ms"} < set(report["frames"][0])


@pytest.mark.parametrize("program", ["/nowhere/ffmpeg", "/bin/false", "/bin/true"])
def test_a_missing_or_broken_ffmpeg_is_named_and_leaves_nothing(cli, store, program):
    env = {"LODESTREAM_FFMPEG": program}
    failed = cli("render", store, *ORBIT, *SMALL, "-o", "a.mp4", env=env, status=1)
    (message,) = failed.stderr.splitlines()
    assert program in message
    assert names_in(cli.folder) == []


@pytest.mark.parametrize(
    ("args", "taken"),
    [
        (("render", *SMALL, "-o", "a.png"), "a.png"),
        (("render", *SMALL, *ORBIT, "-o", "a.mp4"), "a.mp4"),
        (("render", *SMALL, *ORBIT, "-o", "%d.png"), "4.png"),
        (("render", *SMALL, "-o", "a.png", "--report", "r.json"), "r.json"),
        (("export", "-o", "a.laz"), "a.laz"),
    ],
)
def test_a_file_is_replaced_only_on_request(cli, store, args, taken):
    (cli.folder / taken).write_text("mine")
    before = contents(cli.folder)
    message = cli(*args, store, status=1).stderr
    assert taken in message
    assert "--overwrite" in message
    assert contents(cli.folder) == before
    cli(*args, store, "--overwrite")
    assert (cli.folder / taken).read_bytes() != b"mine"


@pytest.mark.parametrize("name", ["my film; $(x) 'é'.mp4", "-y.mp4", "take:1.webm", "100%.png"])
def test_an_odd_name_is_only_a_name(cli, store, name):
    cli("render", store, *SMALL, f"--output={name}")
    assert names_in(cli.folder) == [name]


@pytest.mark.parametrize(
    "args",
    [
        "--wrong",
        "--size 0x10",
        "--size big",
        "--budget lots",
        "--level 0",
        "--detail 0",
        "--frames 0",
        "--fps 0",
        "--range 3:2",
        "--point-size 0",
        "--shading sun",
        "--colormap none",
        "--background red",
        "--where intensity",
        "--clip 1,2,3",
        "--up w",
        "--orbit --path p.json",
    ],
)
def test_wrong_usage_is_status_2_and_one_line_that_names_the_option(cli, store, args):
    (message,) = cli("render", store, "-o", "a.png", *args.split(), status=2).stderr.splitlines()
    assert args.split()[0].lstrip("-") in message
    assert names_in(cli.folder) == []


@pytest.mark.parametrize("command", ["info", "validate", "build -o s.zarr", "render -o a.png"])
def test_a_missing_source_is_status_1_and_one_line_that_names_it(cli, command):
    (message,) = cli(*command.split(), "absent.las", status=1).stderr.splitlines()
    assert "absent.las" in message
    assert names_in(cli.folder) == []


def test_info_ends_quietly_when_its_reader_has_left(cli, store):
    reading, writing = os.pipe()
    os.close(reading)
    process = cli.start("info", store, stdout=writing)
    os.close(writing)
    assert (process.communicate()[1], process.returncode) == (b"", -signal.SIGPIPE)


def test_a_reader_that_leaves_early_ends_the_film(cli, store):
    process = cli.start("render", store, "--orbit", *SMALL, "-o", "-")
    process.stdout.read(100)
    process.stdout.close()
    assert process.wait(60) == 1
    assert b"closed the pipe" in process.stderr.read()


@pytest.mark.parametrize("command", ["build", "render"])
def test_progress_bars_show_on_a_terminal_only(cli, store, command):
    args = {
        "build": ("build", store.with_suffix(".las"), "-o", "s.zarr", "--overwrite"),
        "render": ("render", store, *ORBIT, *SMALL, "-o", "%d.jpg", "--overwrite"),
    }[command]
    assert len(cli(*args).stderr.splitlines()) == 1
    screen, terminal = os.openpty()
    process = cli.start(*args, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error
        while text := os.read(screen, 4096):
            shown += text
    os.close(screen)
    assert process.wait(60) == 0
    assert b"100%" in shown


def test_the_demo_needs_no_input_and_leaves_only_its_film(cli):
    cli("demo", "--points", 100_000, "--frames", 5, *SMALL)
    assert names_in(cli.folder) == ["demo.mp4"]
    assert probe(cli.folder / "demo.mp4")["nb_read_frames"] == "5"


def test_the_demo_survey_depends_on_its_seed_alone(cli):
    def survey(*args):
        cli("demo", "--points", 100_001, "-o", "a.las", "--overwrite", *args)
        return laspy.read(cli.folder / "a.las").points.array

    first = survey("--seed", 5, "--threads", 1)
    assert len(first) == 100_001
    assert np.array_equal(first, survey("--seed", 5, "--threads", 3))
    assert not np.array_equal(first, survey("--seed", 6))
