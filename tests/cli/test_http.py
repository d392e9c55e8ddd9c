"""Stores behind a URL: the local pictures, in few round trips, whatever the server does."""

import json
import re
import signal
import ssl
import subprocess
import threading
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from conftest import TOOLS
from scenes import MIB, color_of, film, hills, names_in, picture, write_las, write_npy
from servers import NO_PROXY, Reply, serve
from zips import zip_store

POSITIONS = "small.zarr/0/fields/position/c.0.0.0"


@pytest.fixture(scope="module", autouse=True)
def _no_proxy():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in NO_PROXY.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="module")
def site(module_cli):
    """A folder with small.zarr, of two levels, and that store zipped in both ways."""
    folder, count = module_cli.folder, 150_000
    random = np.random.default_rng(0)
    colors, intensity = random.integers(1, 256, (count, 3)), random.integers(0, 999, count)
    write_las(folder / "small.las", hills(count), color=colors, intensity=intensity)
    module_cli("build", "small.las", "-o", "small.zarr")
    zip_store(folder / "small.zarr", folder / "stored.zip")
    zip_store(folder / "small.zarr", folder / "deflated.zip", deflate=True)
    return folder


@pytest.fixture(scope="module")
def large(module_cli, site):
    module_cli("demo", "--points", 3_000_000, "-o", "large.zarr")
    return site / "large.zarr"


@pytest.fixture(scope="module")
def expected(module_cli, site):
    return finest(module_cli, site / "small.zarr")


@pytest.fixture
def server(site):
    with serve(site) as server:
        yield server


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    request = "req -x509 -newkey ed25519 -noenc -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [TOOLS / "openssl", *request.split(), "-keyout", path, "-out", path]
    subprocess.run(command, check=True, capture_output=True)
    return path


@pytest.fixture
def secure(site, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with serve(site, context) as server:
        yield server


def finest(cli, source, **options):
    return picture(cli, source, "--level", "finest", **options)


def refusal(cli, *args, status=1, **options):
    message = cli(*args, status=status, **options).stderr
    assert message.count("\n") == 1, message
    return message


@pytest.mark.sanitized
@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("name", ["small.zarr", "stored.zip", "deflated.zip"])
def test_a_store_behind_a_url_gives_the_local_picture(cli, server, expected, name, ranges):
    server.ranges = ranges
    assert np.array_equal(finest(cli, server.url(name)), expected)


def test_a_film_in_a_tight_budget_is_the_local_one(cli, server, large):
    server.latency = 0.002
    options = ("--orbit", "--frames", 8, "--budget", "8MiB", "--detail", 4)
    local = film(cli, large, *options).frames
    assert np.array_equal(film(cli, server.url("large.zarr"), *options).frames, local)


def test_a_series_plays_as_it_does_locally(cli):
    steps = np.arange(3000) % 6
    write_npy(cli.folder / "s.npy", hills(3000), color=color_of(steps), t=steps)
    cli("build", "s.npy", "--dim", "t", "-o", "s.zarr")
    with serve(cli.folder) as server:
        remote = film(cli, server.url("s.zarr"), "--play", "t").frames
    assert np.array_equal(remote, film(cli, "s.zarr", "--play", "t").frames)


@pytest.mark.sanitized
def test_info_validate_and_export_take_urls(cli, server, site):
    url = server.url("small.zarr/")
    assert cli("info", url, "--json").json() == cli("info", site / "small.zarr", "--json").json()
    assert "valid" in cli("validate", url).stderr
    cli("export", url, "-o", "remote.las")
    cli("export", site / "small.zarr", "-o", "local.las")
    assert (cli.folder / "remote.las").read_bytes() == (cli.folder / "local.las").read_bytes()


@pytest.mark.parametrize(
    ("name", "options", "most"),
    [
        ("large.zarr", ("--level", 1), 4),
        ("large.zarr", ("--level", 1, "--color-by", "intensity"), 5),
        ("stored.zip", ("--level", 1), 5),
        ("large.zarr", ("--level", "finest"), 16),
    ],
)
def test_a_picture_takes_few_round_trips(cli, server, large, name, options, most):
    server.latency, server.lock_step = 0.15, True
    picture(cli, server.url(name), *options)
    assert server.round_trips <= most


def test_ranges_are_merged_connections_reused_and_unused_fields_left_alone(cli, server, large):
    finest(cli, server.url("large.zarr"))
    asked = Counter(request.path.split("/")[-2] for request in server.requests)
    (layer,) = json.loads((large / "zarr.json").read_text())["attributes"]["lodestream"]["layers"]
    assert asked["position"] < 2.5 * layer["slots"]  # axes that lie together come together
    assert asked["intensity"] == 1
    assert len({request.connection for request in server.requests}) <= 64 < len(server.requests)


def test_a_server_without_ranges_sends_each_shard_once(cli, server, large):
    server.ranges = False
    (cli.folder / "tmp").mkdir()
    options = ("--level", "finest")
    remote = film(cli, server.url("large.zarr"), *options, env={"TMPDIR": cli.folder / "tmp"})
    local = film(cli, large, *options)
    assert np.array_equal(remote.frames, local.frames)
    whole = Counter(request.path for request in server.requests if not request.range)
    assert max(whole.values()) == 1
    assert not any("intensity" in path for path in whole)
    assert remote.peak_rss < local.peak_rss + 100 * MIB
    assert names_in(cli.folder / "tmp") == []


def halved(reply):
    return reply.body[: len(reply.body) // 2]


FAULTS = {
    "dropped": lambda reply: replace(reply, cut_at=-1),
    "cut short": lambda reply: replace(reply, cut_at=len(halved(reply))),
    "short of its range": lambda r: replace(r, body=halved(r)) if r.status == 206 else r,
    "busy": lambda reply: Reply(503, body=b"busy"),
}


@pytest.mark.sanitized
@pytest.mark.parametrize("fault", FAULTS)
def test_a_request_that_fails_once_is_tried_again(cli, server, expected, fault):
    server.tamper = lambda request, reply: None if request.earlier else FAULTS[fault](reply)
    assert np.array_equal(finest(cli, server.url("small.zarr")), expected)


def test_a_server_that_caps_its_ranges_is_asked_for_the_rest(cli, server, expected):
    def cap(request, reply):
        if reply.status == 206 and len(reply.body) > 50_000:
            first, _, size = re.findall(r"\d+", reply.headers["Content-Range"])
            reply.headers["Content-Range"] = f"bytes {first}-{int(first) + 49_999}/{size}"
            reply.body = reply.body[:50_000]

    server.tamper = cap
    assert np.array_equal(finest(cli, server.url("small.zarr")), expected)


def test_retry_after_is_obeyed(cli, server):
    busy = Reply(429, {"Retry-After": "1"})
    server.tamper = lambda request, reply: busy if len(server.requests) == 1 else None
    cli("info", server.url("small.zarr"))
    assert server.requests[1].arrival - server.requests[0].arrival >= 1


def test_a_server_that_stays_down_is_given_up(cli, server):
    server.tamper = lambda request, reply: Reply(503)
    assert "status 503" in refusal(cli, "info", server.url("small.zarr"))
    assert len(server.requests) == 5


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Reply(404), "missing"),
        (Reply(403), "status 403"),
        (Reply(503, {"Retry-After": "3600"}), "status 503"),
        (Reply(200, body=b"<html>Log in</html>"), "truncated"),
        (Reply(200, {"Content-Encoding": "gzip"}, b"zipped"), "Content-Encoding"),
        (Reply(206, {"Content-Range": "bytes 0-3/999999"}, b"abcd"), "other bytes"),
    ],
)
def test_a_shard_that_does_not_come_is_never_taken_for_fill(cli, server, bad, cause):
    server.tamper = lambda request, reply: bad if request.path == POSITIONS else None
    message = refusal(cli, "render", server.url("small.zarr"), "-o", "p.png")
    assert server.url(POSITIONS) in message
    assert cause in message
    assert names_in(cli.folder) == []


def test_a_shard_that_is_replaced_meanwhile_is_noticed(cli, server):
    def rewrite(request, reply):
        if request.path == POSITIONS and not request.range.startswith("bytes=-"):
            reply.headers["ETag"] = '"new"'

    server.tamper = rewrite
    assert "has changed" in refusal(cli, "render", server.url("small.zarr"), "-o", "p.png")


def test_endless_metadata_is_refused_unread(cli, server):
    server.tamper = lambda request, reply: Reply(200, {"Content-Length": str(1 << 40)}, b"{")
    assert "larger than the limit" in refusal(cli, "info", server.url("small.zarr"))


def test_credentials_and_queries_reach_the_server(cli, server, expected):
    url = server.url("small.zarr?signature=a%2Fb&c=d#part", user="me:secret")
    assert np.array_equal(finest(cli, url), expected)
    assert {request.query for request in server.requests} == {"signature=a%2Fb&c=d"}
    assert {r.headers["Authorization"] for r in server.requests} == {"Basic bWU6c2VjcmV0"}


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("small.zarr", ("validate",)),
        ("none.zarr", ("info",)),
        ("none.zip", ("info",)),
        ("none.json", ("info",)),
        ("small.zarr", ("info", "--dim", "t")),
        ("small.zarr", ("build", "-o", "s.zarr")),
        ("small.zarr", ("render", "-o", "p.png", "--report", "r.json")),
    ],
)
def test_no_message_shows_a_password_or_a_query(cli, server, name, command):
    url = server.url(f"{name}?key={'secret' * 1000}", user="me:secret")
    message = cli(command[0], url, *command[1:], status=None).stderr
    assert "secret" not in message
    assert "render" in command or server.url(name) in message


def test_a_password_that_breaks_the_url_is_not_shown(cli, server):
    message = refusal(cli, "info", server.url("small.zarr", user="127.0.0.1:sec/ret"))
    assert server.url("small.zarr") in message
    assert "sec" not in message


def test_redirects_are_followed_without_the_password(cli, server, site, expected):
    with serve(site) as front:
        front.tamper = lambda request, reply: Reply(302, {"Location": server.url(request.path)})
        assert np.array_equal(finest(cli, front.url("small.zarr", user="me:secret")), expected)
    assert not any("Authorization" in request.headers for request in server.requests)


def test_a_redirect_leads_to_no_local_file_and_not_in_circles(cli, server, site):
    for target, cause in ((site.as_uri() + "/", "protocol"), (server.url(), "redirects")):
        server.tamper = lambda request, _, to=target: Reply(302, {"Location": to + request.path})
        assert cause in refusal(cli, "info", server.url("small.zarr"))


def test_https_needs_a_trusted_certificate(cli, secure, certificate, expected):
    assert "certificate" in refusal(cli, "info", secure.url("small.zarr"))
    assert secure.requests == []
    trusting = {"SSL_CERT_FILE": certificate}
    assert np.array_equal(finest(cli, secure.url("small.zarr"), env=trusting), expected)


def test_https_never_redirects_to_http(cli, site, server, secure, certificate):
    secure.tamper = lambda request, reply: Reply(302, {"Location": server.url(request.path)})
    with serve(site) as front:
        front.tamper = lambda request, reply: Reply(302, {"Location": secure.url(request.path)})
        for start in secure, front:
            url = start.url("small.zarr")
            assert "not safe" in refusal(cli, "info", url, env={"SSL_CERT_FILE": certificate})
    assert server.requests == []


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("command", "stuck"),
    [
        (("info",), "zarr.json"),
        (("render", "-o", "p.png"), "nodes/count"),
        (("render", "-o", "p.png", "--level", "finest"), "fields/color"),
        (("validate",), "fields/color"),
        (("export", "-o", "p.las"), "fields/color"),
    ],
)
def test_an_interrupt_ends_the_wait_for_a_server(cli, server, command, stuck):
    held = threading.Event()

    def hold(request, reply):
        if stuck in request.path and (stuck != "fields/color" or "=0-" in (request.range or "")):
            reply.hang = True
            held.set()

    server.tamper = hold
    process = cli.start(command[0], server.url("small.zarr"), *command[1:])
    assert held.wait(20)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=10)[1] == b"lodestream: interrupted\n"
    assert process.returncode == -signal.SIGINT
    assert names_in(cli.folder) == []


def test_an_interrupt_ends_every_thread_of_a_luxar_export(cli, server, large):
    held = threading.Event()

    def hold(request, reply):
        if names_in(cli.folder):  # it has begun to write
            reply.hang = True
            held.set()

    server.tamper = hold
    process = cli.start("export", server.url("large.zarr"), "-o", "p.luxar.zarr", "--threads", 4)
    assert held.wait(60)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=10)[1] == b"lodestream: interrupted\n"
    assert names_in(cli.folder) == []
