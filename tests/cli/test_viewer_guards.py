"""`lodestream view` lets in only its user, and outlasts bad messages and bad input."""

import json
import os
import signal
import socket
import stat
import threading
from pathlib import Path

import numpy as np
import pytest
from scenes import (
    MIB,
    above,
    covered,
    pose,
)
from servers import Reply, serve
from soak import Soak, write_scene
from viewer_client import PATIENCE, UPGRADE
from viewer_fixtures import until


@pytest.mark.sanitized
def test_only_the_token_from_a_loopback_name_gets_in(view, series):
    viewer = view(series)
    page = viewer.get("")
    assert page.body == (Path(__file__).parents[2] / "web/index.html").read_bytes()
    assert "default-src 'none'" in page.getheader("Content-Security-Policy")
    assert page.getheader("Referrer-Policy") == "no-referrer"

    nearly = viewer.root[:-2] + ("0" if viewer.root[-2] != "0" else "1") + "/"
    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    for name, more, admitted in [("main.js", {}, 200), ("socket", UPGRADE, 101)]:
        assert viewer.get(name, more | tunnel).status == admitted
        for root in ["/", nearly, viewer.root[:-2] + "/"]:
            assert viewer.get(root + name, more).status == 403
        for headers in [
            {"Host": "example.org"},
            {"Host": f"localhost.example.org:{viewer.port}"},
            {"Origin": "http://example.org"},
            {"Origin": "http://127.0.0.1:9"},
            {"Origin": "null"},
        ]:
            assert viewer.get(name, more | headers).status == 403
    assert viewer.get("", method="POST").status == 403
    for name in ["../CMakeLists.txt", "download/1", "download/../main.js", "tsconfig.json"]:
        assert viewer.get(name).status == 404


def test_each_viewer_has_its_own_token_and_a_port_on_loopback_only(view, cli, series):
    first, second = view(series), view(series)
    assert first.root != second.root
    assert len(first.root.strip("/")) == 32
    rows = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()]
    assert {r[1] for r in rows if r[1].endswith(f":{first.port:04X}") and r[3] == "0A"} == {
        f"0100007F:{first.port:04X}"
    }
    assert f"port {first.port}" in cli("view", series, "--port", first.port, status=1).stderr
    first.stop()
    assert view(series, "--port", first.port).port == first.port


def test_the_browser_is_handed_a_private_file_and_not_the_token(view, cli, series):
    opener = cli.folder / "xdg-open"
    opener.write_text('#!/bin/sh\necho "$@" > "$0.part" && mv "$0.part" "$0.asked"\n')
    opener.chmod(0o700)
    env = {"PATH": f"{cli.folder}:{os.environ['PATH']}", "DISPLAY": ":none"}
    viewer = view(series, env=env, opens=True)
    asked = cli.folder / "xdg-open.asked"
    until(asked.exists)
    page = Path(asked.read_text().strip())
    assert viewer.root.strip("/") not in str(page)
    assert viewer.url in page.read_text()
    assert stat.S_IMODE(page.parent.stat().st_mode) == 0o700


@pytest.mark.sanitized
def test_a_bad_message_is_refused_and_changes_nothing(view, series):
    tab = view(series).tab()
    before = tab.settle()
    for text in [b"", b"[]", b"{", b'{"type": 3}', b'{"type": "shell"}', b"[" * 5000]:
        tab.send_text(text)
        assert tab.expect("error")["message"]
    same = pose((1, 1, 1), (1, 1, 1))
    for kind, keys, cause in [
        ("view", {"input": 9, "width": 0, "height": 9}, "width"),
        ("view", {"input": 9, "width": 9, "height": 1e9}, "height"),
        ("view", {"input": 9, "width": 9, "height": 9, "camera": same}, "must differ"),
        ("look", {"look": {"layers": [{"source": "other.las"}]}}, '"source" is unknown'),
        ("look", {"look": {"layers": [{"color_by": "nothing"}]}}, "no attribute"),
        ("look", {"look": {"layers": [{"opacity": 2}]}}, "from 0 to 1"),
        ("look", {"look": {"layers": [{}, {}]}}, "2 layers"),
        ("budget", {"bytes": 10}, "too small for even the coarsest picture of this scene; set it"),
        ("budget", {"bytes": -1}, "whole number"),
        ("screenshot", {"width": 20000, "height": 9}, "16384"),
        ("film", {"width": 9, "height": 9, "format": "../x"}, "mp4, webm"),
        ("preview", {"keyframes": []}, "at least one"),
    ]:
        error = tab.ask(kind, **keys)
        assert (error["type"], error["request"]) == ("error", kind)
        assert cause in error["message"]
    assert np.array_equal(tab.settle(), before)


@pytest.mark.sanitized
def test_an_overlong_message_or_a_seventeenth_tab_costs_only_its_own_connection(view, series):
    viewer = view(series)
    tabs = [viewer.tab() for _ in range(16)]
    assert all(tab.scene for tab in tabs)
    assert "too many" in viewer.tab().expect("error")["message"]

    def send_too_much():
        tabs[0].send("retry", padding="x" * MIB)
        tabs[0].receive()

    with pytest.raises(ConnectionError):
        send_too_much()
    assert covered(tabs[1].settle()).any()


def test_a_view_a_message_and_a_preview_may_reach_their_limits_and_no_more(view, series):
    tab = view(series).tab()
    assert tab.settle(width=8192, height=8).shape[:2] == (8, 8192)
    assert "8192" in tab.ask("view", input=9, width=8193, height=8)["message"]
    tab.send_text(b'{"type": "shell"}'.ljust(MIB))
    assert "shell" in tab.expect("error")["message"]
    keyframes = [{"time": t, **above(t, 0, 50)} for t in (0, 1)]
    assert len(tab.ask("preview", keyframes=keyframes, frames=18_000)["frames"]) == 18_000
    assert "18000 frames" in tab.ask("preview", keyframes=keyframes, frames=18_001)["message"]


def test_connections_that_come_together_do_not_wait_for_each_other(view, series):
    viewer = view(series)
    for _ in range(5):
        viewer.process.send_signal(signal.SIGSTOP)
        address = ("127.0.0.1", viewer.port)
        *silent, asking = (socket.create_connection(address, PATIENCE / 4) for _ in range(3))
        asking.sendall(f"GET {viewer.root} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        viewer.process.send_signal(signal.SIGCONT)
        assert asking.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        for each in *silent, asking:
            each.close()


def test_random_use_breaks_no_promise(view, cli):
    soak = Soak(view(write_scene(cli.folder, 3000)), seed=1)
    for _ in range(80):
        soak.act()
    soak.check_restored()
    assert not soak.unfair_refusals


def test_input_that_cannot_be_opened_ends_the_command_if_no_page_is_there(cli):
    (cli.folder / "bad.las").write_bytes(b"not a survey")
    for name in ["bad.las", "missing.las"]:
        result = cli("view", name, "--no-open", status=1, timeout=PATIENCE)
        assert name in result.stderr


@pytest.mark.sanitized
def test_the_page_is_served_while_the_scene_opens_and_can_retry_a_failure(view, series):
    answer = threading.Event()
    with serve(series.parent) as storage:
        storage.tamper = lambda request, reply: answer.wait(PATIENCE) and Reply(404)
        viewer = view(storage.url(series.name, user="ada:secret"))
        assert viewer.get("").status == 200
        tab = viewer.tab()
        assert "failure" not in tab.expect("opening", title=series.name)
        answer.set()
        assert series.name in tab.expect("opening")["failure"]
        storage.tamper = lambda request, reply: None
        tab.send("retry")
        assert covered(tab.settle()).any()
        assert "secret" not in json.dumps(tab.messages)

        storage.tamper = lambda request, reply: Reply(hang=True)
        asked = len(storage.requests)
        tab.view(slice={"t": 5})
        until(lambda: len(storage.requests) > asked)
        viewer.stop()
