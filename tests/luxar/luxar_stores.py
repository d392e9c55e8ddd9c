"""The stores that Luxar wrote, ways to change them, and the program that reads them."""

import io
import json
import resource
import subprocess
import zipfile

import numpy as np
from places import BINARY, ROOT

FIXTURES = ROOT / "tests/fixtures/luxar"
SANITIZED = BINARY.parent.parent.name in ("asan", "tsan")
MEMORY_CAP = 256 << 20


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


def dump(*args, status=0):
    """Runs luxar_dump under a memory cap; returns its output, or its message if it fails."""
    result = subprocess.run(
        [BINARY.with_name("luxar_dump"), *map(str, args)],
        capture_output=True,
        timeout=60,
        preexec_fn=None if SANITIZED else cap_memory,
    )
    message = result.stderr.decode(errors="replace")
    assert "Sanitizer" not in message, message
    assert "runtime error:" not in message, message
    assert result.returncode in ((0, 1) if status is None else (status,)), message
    if result.returncode:
        assert message.count("\n") == 1
        assert len(message) < 600
    return message if result.returncode else result.stdout


def describe(store, *position):
    return json.loads(dump("describe", store, *position))


def decode(store, *rows):
    """Every array by its path, in two axes."""
    stream = io.BytesIO(dump("decode", store, *rows))
    arrays = {}
    while line := stream.readline():
        path, dtype, *shape = json.loads(line)
        arrays[path] = np.frombuffer(stream.read(4 * shape[0] * shape[1]), dtype).reshape(shape)
    return arrays


def unpack(name, folder, source=FIXTURES):
    with zipfile.ZipFile(source / f"{name}.zip") as archive:
        archive.extractall(folder / name)
    return folder / name


def changed(name, folder, changes):
    """A Zarr 3 fixture with `{"member.key.key": value}` set in its consolidated metadata.

    The root's name is empty, `@` stands for `attributes`, and None removes a key. It has no
    chunks unless it was unpacked into `folder` before.
    """
    store = folder / name
    store.mkdir(exist_ok=True)
    with zipfile.ZipFile(FIXTURES / f"{name}.zip") as archive:
        root = json.loads(archive.read("zarr.json"))
    members = root["consolidated_metadata"]["metadata"]
    for place, value in changes.items():
        *keys, last = place.replace("@", ".attributes.").split(".")
        target = {**members, "": root} if keys else members
        for key in keys:
            target = target[key]
        if value is None:
            del target[last]
        else:
            target[last] = value
    (store / "zarr.json").write_text(json.dumps(root))
    return store
