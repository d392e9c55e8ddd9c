"""A client of docs/viewer-protocol.md, for a viewer that the test has started."""

import http.client
import io
import json
import signal
import socket
import struct
from dataclasses import dataclass
from urllib.parse import urlsplit

import numpy as np
from PIL import Image

PATIENCE = 120
UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Version": "13",
}


@dataclass
class Frame:
    number: int
    input: int
    width: int
    height: int
    lossless: bool
    standing: int
    milliseconds: int
    file: bytes

    @property
    def last(self):
        return self.standing == 1

    @property
    def held(self):
        return self.standing == 2

    @property
    def pixels(self):
        return np.asarray(Image.open(io.BytesIO(self.file)))


class Viewer:
    """A running `lodestream view`."""

    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().decode().strip()
        assert self.url, process.stderr.read()
        self.port = urlsplit(self.url).port
        self.root = urlsplit(self.url).path
        self.tabs = set()

    def get(self, path, headers=None, method="GET"):
        """The response, with its `body` read. A relative `path` comes after the token."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        whole = path if path.startswith("/") else self.root + path
        connection.request(method, whole, headers=headers or {})
        with connection.getresponse() as response:
            response.body = b"" if response.status == 101 else response.read()
        connection.close()
        return response

    def tab(self):
        return Tab(self)

    def stop(self):
        """Sends Ctrl-C, checks that it ends cleanly, and returns its standard error."""
        self.process.send_signal(signal.SIGINT)
        stderr = self.process.communicate(timeout=PATIENCE)[1].decode()
        for tab in [*self.tabs]:
            tab.close()
        assert self.process.returncode == 0, stderr
        assert "Sanitizer" not in stderr, stderr
        return stderr


class Tab:
    """Keeps all that it has received: `frames`, and `messages` by type."""

    def __init__(self, viewer):
        self.viewer = viewer
        viewer.tabs.add(self)
        self.socket = socket.create_connection(("127.0.0.1", viewer.port), timeout=PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        lines = [f"GET {viewer.root}socket HTTP/1.1", f"Host: 127.0.0.1:{viewer.port}"]
        lines += [f"{name}: {value}" for name, value in UPGRADE.items()]
        self.socket.sendall("\r\n".join([*lines, "", ""]).encode())
        self.stream = self.socket.makefile("rb")
        assert b" 101 " in self.stream.readline()
        while self.stream.readline() != b"\r\n":
            pass
        self.frames = []
        self.messages = {}
        self.acknowledges = True
        self.state = {"input": 0, "width": 160, "height": 90}
        self._id = 0

    def close(self):
        self.viewer.tabs.discard(self)
        self.stream.close()
        self.socket.close()

    def send_text(self, text, opcode=b"\x81"):
        size = len(text)
        length = (
            struct.pack(">B", 0x80 | size)
            if size < 126
            else struct.pack(">BH", 0xFE, size)
            if size < 1 << 16
            else struct.pack(">BQ", 0xFF, size)
        )
        self.socket.sendall(opcode + length + bytes(4) + text)  # a mask of zeros

    def send(self, kind, **keys):
        self.send_text(json.dumps({"type": kind, **keys}).encode())

    def _read(self, count):
        data = self.stream.read(count)
        if len(data) < count:
            raise ConnectionResetError
        return data

    def receive(self):
        """The next frame or message."""
        opcode, size = self._read(2)
        if size >= 126:
            size = int.from_bytes(self._read(2 if size == 126 else 8))
        data = self._read(size)
        if opcode == 0x81:
            message = json.loads(data)
            self.messages.setdefault(message["type"], []).append(message)
            return message
        if opcode == 0x89:
            self.send_text(data, opcode=b"\x8a")  # a pong for a ping
        if opcode != 0x82:
            return self.receive()
        self.frames.append(Frame(*struct.unpack("<IIHH?BH", data[:16]), data[16:]))
        if self.acknowledges:
            self.send("ack", frame=self.frames[-1].number)
        return self.frames[-1]

    def expect(self, *kinds, **keys):
        """The next message of one of these types that has these keys."""
        while True:
            got = self.receive()
            if isinstance(got, dict) and got["type"] in kinds and keys.items() <= got.items():
                return got
            assert isinstance(got, Frame) or got["type"] != "error", got

    def frame(self, wanted=lambda frame: True):
        while True:
            got = self.receive()
            if isinstance(got, Frame) and wanted(got):
                return got
            assert isinstance(got, Frame) or got["type"] != "error", got

    @property
    def scene(self):
        return self.messages["scene"][-1] if "scene" in self.messages else self.expect("scene")

    @property
    def status(self):
        return self.messages["status"][-1]

    def view(self, **changes):
        assert self.scene
        self.state |= {**changes, "input": self.state["input"] + 1}
        self.send("view", **self.state)

    def settle(self, **changes):
        """The picture at rest, after these changes of the view."""
        self.view(**changes)
        return self.frame(lambda f: f.last and f.input == self.state["input"]).pixels

    def start(self, kind, **keys):
        self._id += 1
        self.send(kind, id=self._id, **keys)
        return self._id

    def ask(self, kind, **keys):
        """The answer to a request, or its error."""
        answers = ("scene", "picked", "previewed", "done", "cancelled", "error")
        return self.expect(*answers, id=self.start(kind, **keys))

    def look(self, *layers, levels=None, **keys):
        return self.ask("look", look={"layers": layers, **keys}, levels=levels)

    def download(self, kind, **keys):
        done = self.ask(kind, **keys)
        assert done["type"] == "done", done
        return self.viewer.get(done["url"]).body
