"""Memory, failures, the address, other tabs, a lost connection, and who is let in."""

import contextlib
import json
import re
import shutil
import socket
import socketserver
import threading
from urllib.parse import urlsplit

import numpy as np
import pytest
from inputs import ABOVE_SERIES, ABOVE_SITE, BESIDE_SITE, GREY, RED, YELLOW
from playwright.sync_api import expect


class Tunnel(socketserver.ThreadingTCPServer):
    """Forwards a port of its own to the server's, as `ssh -L` does, and can stall or go down."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        self.far_port = urlsplit(url).port
        self.url = url.replace(f":{self.far_port}/", f":{self.server_address[1]}/")
        self.links = []
        self.up = True
        self.downstream = threading.Lock()  # nothing reaches the page while it is held
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def finish_request(self, near, _):
        if self.up:
            with socket.create_connection(("127.0.0.1", self.far_port)) as far:
                self.links.append(near)
                back = [far, near, self.downstream]
                threading.Thread(target=self._copy, args=back, daemon=True).start()
                self._copy(near, far, contextlib.nullcontext())

    @staticmethod
    def _copy(source, sink, gate):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                with gate:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def go_down(self):
        self.up = False
        for link in self.links:
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)


def test_the_budget_changes_live_and_says_what_it_lacks(serve, visit, site):
    tab = visit(serve(site, "--level", "finest") + ABOVE_SITE)
    state, bar = tab.find("#state"), tab["Resident bytes"]
    expect(state).to_have_text("settled")
    whole, full = float(bar.get_attribute("value")), tab.picture()

    tab.unfold("#memory")
    budget = int(whole / 2 / 1024)
    tab.enter("Budget", f"{budget} KiB")
    expect(state).to_have_text("budget-limited")
    expect(tab.find("#advice")).to_contain_text(re.compile(r"wants [\d.]+ [KM]iB"))
    assert not np.array_equal(tab.picture(), full)
    assert 0 < float(bar.get_attribute("value")) <= float(bar.get_attribute("max")) == budget * 1024

    tab.enter("Budget", "plenty")
    expect(tab.find("#notices")).to_contain_text("512 MiB")
    tab.button("Raise budget").click()
    expect(state).to_have_text("settled")
    assert np.array_equal(tab.picture(), full)


def test_a_failure_names_its_cause_and_can_be_retried(serve, visit, site, tmp_path):
    store = shutil.copytree(site, tmp_path / "site.zarr")
    largest = max(store.rglob("*"), key=lambda file: file.stat().st_size)
    sound = largest.read_bytes()
    half = len(sound) // 2
    largest.write_bytes(
        sound[:half] + bytes(byte ^ 255 for byte in sound[half : half + 64]) + sound[half + 64 :]
    )
    tab = visit(serve(store, "--level", "finest") + ABOVE_SITE, wait=False)
    expect(tab.find("#state")).to_have_text("failed")
    expect(tab.find("#advice")).to_contain_text("site.zarr")
    expect(tab.button("Retry")).to_be_visible()
    largest.write_bytes(sound)
    # The server also tries again by itself, so the button may be gone by now.
    tab.find("#retry").dispatch_event("click")
    expect(tab.find("#state")).to_have_text("settled")
    assert tab.area(RED) > 0


def test_a_build_shows_its_progress_and_its_failure(serve, visit, site):
    """A build cannot be held part way, so the server's messages are staged."""
    tab = visit("about:blank", wait=False)
    sockets = []
    tab.page.route_web_socket(re.compile("/socket$"), lambda route: sockets.append(route))
    tab.page.goto(serve(site))
    while not sockets:
        tab.page.evaluate("new Promise(requestAnimationFrame)")

    def announce(**keys):
        opening = {"type": "opening", "title": "a.laz", "stage": "Reading", "done": 20, "total": 80}
        sockets[0].send(json.dumps(opening | keys))

    announce()
    expect(tab.find("#opening-stage")).to_have_text("Reading · 25%")
    assert tab.find("#opening-progress").evaluate("bar => bar.position") == 0.25
    announce(failure="a.laz: is cut short")
    expect(tab.find("#opening-stage")).to_have_text("a.laz: is cut short")
    sockets[0].on_message(lambda message: announce(stage=json.loads(message)["type"]))
    tab.button("Retry").click()
    expect(tab.find("#opening-stage")).to_have_text("retry · 25%")


def test_the_address_keeps_the_view(serve, visit, series):
    tab = visit(serve(*series))
    tab["time"].fill("2")
    tab["Colour by"].select_option("solid colour")
    tab["Solid colour"].fill("#ffff00")
    tab.press("ArrowLeft", "-", "o", "k")
    picture = tab.picture()
    url, fragment = serve(*series), tab.fragment()
    again = visit(url + fragment)
    assert np.array_equal(again.picture(), picture)
    expect(again["time"]).to_have_value("2")
    expect(again.find(".keyframe")).to_have_count(1)

    cut_short = visit(url + fragment[:50])
    expect(cut_short.find("#notices")).to_contain_text("damaged")
    assert cut_short.area(YELLOW) > 0


def test_tabs_have_their_own_cameras_and_share_the_look(serve, visit, site):
    url = serve(site)
    one, other = visit(url + ABOVE_SITE), visit(url + BESIDE_SITE)
    before, others = one.picture(), other.picture()
    assert not np.array_equal(before, others)
    other.press("+")
    assert not np.array_equal(other.picture(), others)
    assert np.array_equal(one.picture(), before)

    other["Colour by"].select_option("solid colour")
    other["Solid colour"].fill("#ffff00")
    expect(one["Solid colour"]).to_have_value("#ffff00")
    assert one.area(GREY) == 0 < one.area(YELLOW)


def test_the_page_reconnects_through_a_tunnel_that_went_down(serve, visit, site):
    with Tunnel(serve(site)) as tunnel:
        tab = visit(tunnel.url + ABOVE_SITE)
        red = tab.place(RED)
        tab.button("Capture").click()
        tab.enter("Width", 16)
        tab.enter("Frames", 1_000_000)
        tab.button("Render film").click()
        expect(tab.find("#state")).to_have_text("capturing")
        tunnel.go_down()
        expect(tab.find("#notices")).to_contain_text("capture ended")
        expect(tab.find("#offline")).to_be_visible()
        tab.press("Shift+ArrowRight")
        tunnel.up = True
        assert tab.place(RED) - red == pytest.approx([24, 0], abs=1)
        expect(tab.find("#offline")).to_be_hidden()
        tunnel.shutdown()


def test_a_stalled_link_queues_no_old_frames(serve, visit, series):
    with Tunnel(serve(*series)) as tunnel:
        tab = visit(tunnel.url + ABOVE_SERIES)
        red = tab.place(RED)
        shown = tab.find("#picture").evaluate_handle(
            """canvas => {
              const inputs = new Set();
              const note = () => inputs.add(canvas.dataset.input);
              new MutationObserver(note).observe(canvas, { attributeFilter: ["data-input"] });
              return inputs;
            }"""
        )
        with tunnel.downstream:
            tab.press(*20 * ["Shift+ArrowRight"])
        assert tab.place(RED) - red == pytest.approx([20 * 24, 0], abs=5)
        assert 0 < shown.evaluate("inputs => inputs.size") < 10
        tunnel.shutdown()


def test_a_field_that_changes_under_the_cursor_is_still_typed_over(serve, visit, series):
    url = serve(*series)
    one, other = visit(url), visit(url)
    for tab in one, other:
        tab.unfold("#memory")
    one["Budget"].select_text()
    other.enter("Budget", "300 MiB")
    expect(one["Budget"]).to_have_value("300 MiB")
    one.page.keyboard.type("200 MiB\n")
    expect(other["Budget"]).to_have_value("200 MiB")


def test_nothing_is_served_without_the_token(serve, visit, site):
    url = serve(site)
    tab = visit(url)
    root = url.removesuffix(urlsplit(url).path)
    opens = """address => new Promise(resolve => {
      const socket = new WebSocket(address.replace("http", "ws"));
      socket.onopen = () => resolve(true);
      socket.onerror = () => resolve(false);
    })"""
    assert tab.page.evaluate(opens, url + "socket")
    assert not tab.page.evaluate(opens, root + "/socket")
    for path in "/", "/main.js", f"/{'0' * (len(urlsplit(url).path) - 2)}/":
        assert tab.page.request.get(root + path).status == 403
