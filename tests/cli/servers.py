"""A web server for a folder, on the loopback interface, that can be slow and can misbehave.

with serve(folder) as server:
    cli("info", server.url("scene.zarr"), env=NO_PROXY)
"""

import contextlib
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

NO_PROXY = {"no_proxy": "*", "NO_PROXY": "*"}


@dataclass
class Request:
    path: str  # unescaped, without the first slash
    query: str
    headers: dict[str, str]
    connection: int
    arrival: float
    # One more than that of any request that was answered before this one came.
    round_trip: int
    # How many came before it for the same bytes.
    earlier: int
    hung_up: bool = False

    @property
    def range(self) -> str | None:
        return self.headers.get("Range")


@dataclass
class Reply:
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    # Closes the connection after this many bytes of the body, or with -1 before the headers.
    cut_at: int | None = None
    # Sends nothing until the client hangs up.
    hang: bool = False


class Server(ThreadingHTTPServer):
    """`tamper` is given each request with its proper reply, and may return another."""

    request_queue_size = 256

    def __init__(self, root: Path, tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.root = root
        self.scheme = "https" if tls else "http"
        self.latency = 0.0
        # Counts the latency from the latest request of all, so that round trips are told apart
        # even on a busy machine.
        self.lock_step = False
        self.ranges = True
        self.tamper: Callable[[Request, Reply], Reply | None] = lambda request, reply: None
        self.requests: list[Request] = []
        self.bytes_sent = 0
        self.round_trips = 0
        self.lock = threading.Lock()

    def url(self, path: str = "", user: str = "") -> str:
        return f"{self.scheme}://{user and user + '@'}127.0.0.1:{self.server_port}/{path}"

    def handle_error(self, request: object, client_address: object) -> None:
        """Clients hang up and refuse certificates."""

    def proper_reply(self, request: Request) -> Reply:
        path = (self.root / request.path).resolve()
        if not path.is_file() or not path.is_relative_to(self.root.resolve()):
            return Reply(404, body=b"not found")
        size, headers = path.stat().st_size, {"ETag": f'"{path.stat().st_mtime_ns}"'}
        asked = re.fullmatch(r"bytes=(\d*)-(\d+)", request.range or "")
        if not asked or not self.ranges:
            return Reply(200, headers, path.read_bytes())
        start = int(asked[1]) if asked[1] else max(0, size - int(asked[2]))
        end = min(size, int(asked[2]) + 1) if asked[1] else size
        if start >= size:
            return Reply(416, {"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        with path.open("rb") as file:
            file.seek(start)
            return Reply(206, headers, file.read(end - start))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _note(self) -> Request:
        server = self.server
        path, _, query = self.path.partition("?")
        path, asked = unquote(path[1:]), self.headers.get("Range")
        with server.lock:
            request = Request(
                path,
                query,
                dict(self.headers),
                self.client_address[1],
                time.monotonic(),
                server.round_trips + 1,
                sum(other.path == path and other.range == asked for other in server.requests),
            )
            server.requests.append(request)
        return request

    def do_GET(self) -> None:
        server, request = self.server, self._note()
        reply = server.proper_reply(request)
        reply = server.tamper(request, reply) or reply
        if reply.hang:
            self.close_connection = True
            with contextlib.suppress(OSError):
                self.connection.recv(1)
            request.hung_up = True
            return
        while True:
            since = server.requests[-1] if server.lock_step else request
            if (left := since.arrival + server.latency - time.monotonic()) <= 0:
                break
            time.sleep(left)
        with server.lock:
            server.round_trips = max(server.round_trips, request.round_trip)
            server.bytes_sent += len(reply.body)
        if reply.cut_at != -1:
            self.send_response(reply.status)
            for name, value in {"Content-Length": str(len(reply.body)), **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body[: reply.cut_at])
        if reply.cut_at is not None:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def serve(root: Path, tls: ssl.SSLContext | None = None) -> Iterator[Server]:
    with Server(root, tls) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
