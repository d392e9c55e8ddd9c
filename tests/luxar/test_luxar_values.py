"""Our decoded arrays equal those of Luxar's reader. `make oracle` runs this on larger stores."""

import functools
import http.server
import json
import os
import threading
import zipfile

import numpy as np
import pytest
from luxar_stores import FIXTURES, decode, dump, unpack
from places import ROOT

STORES = ROOT / os.environ.get("LODESTREAM_LUXAR_STORES", FIXTURES)
NAMES = sorted(path.stem for path in STORES.glob("*.zip"))


def expected_of(name):
    """What Luxar decoded, but for the labels, which are not drawn; and what follows from it."""
    arrays = {}
    for path, values in np.load(STORES / f"{name.replace('_v2', '')}.npz").items():
        if not path.endswith(("label_bytes", "label_offsets")):
            arrays[path] = values.reshape(len(values), -1)
    for path, values in list(arrays.items()):
        if path.endswith("colors"):
            scale = np.iinfo(values.dtype).max if values.dtype.kind == "u" else 1
            arrays[path.removesuffix("colors") + "=colors"] = np.float32(values) / np.float32(scale)
        if path.endswith("_diag"):
            rows, columns = np.tril_indices(values.shape[1])
            packed = np.empty((len(values), len(rows)), np.float32)
            packed[:, rows == columns] = values
            packed[:, rows != columns] = arrays[path.replace("_diag", "_offdiag")]
            arrays[path.replace("cholesky_factors_diag", "=cholesky")] = packed
    return arrays


def assert_same(ours, expected):
    assert ours.keys() == expected.keys()
    for path, values in expected.items():
        np.testing.assert_array_equal(ours[path], values, err_msg=path)


@pytest.mark.sanitized
@pytest.mark.parametrize("name", NAMES)
def test_arrays_equal_luxars_whole_and_in_ranges(name):
    store = STORES / f"{name}.zip"
    expected = expected_of(name)
    assert_same(decode(store), expected)
    assert_same(decode(store, 97), expected)
    dump("validate", store)


@pytest.mark.parametrize("name", [n for n in NAMES if n.startswith(("kinds", "packed"))])
def test_a_folder_without_consolidated_metadata_is_listed(name, tmp_path):
    store = unpack(name, tmp_path, STORES)
    if "_v2" in name:
        (store / ".zmetadata").unlink()
    else:
        root = json.loads((store / "zarr.json").read_text())
        del root["consolidated_metadata"]
        (store / "zarr.json").write_text(json.dumps(root))
    assert_same(decode(store), expected_of(name))


@pytest.mark.sanitized
@pytest.mark.parametrize(("name", "reads"), [("kinds.luxar.zarr", 1), ("kinds_v2.luxar.zarr", 2)])
def test_a_server_gives_the_same_and_opening_asks_it_once_or_twice(name, reads, tmp_path):
    unpack(name, tmp_path, STORES)
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        try:
            dump("describe", url)
            assert len(asked) == reads
            assert_same(decode(url), expected_of(name))
            dump("validate", url)
        finally:
            server.shutdown()


def test_the_stores_use_every_encoding_and_the_delta_filter():
    text = ""
    for name in NAMES:
        with zipfile.ZipFile(STORES / f"{name}.zip") as archive:
            text += archive.read(".zmetadata" if "_v2" in name else "zarr.json").decode()
    names = ["broadcasted", "array_ref", "float16", "float32", "uint8", "uint16", "luxar_delta_v1"]
    for bits in (8, 16):
        names += [f"{e}_uint{bits}" for e in ("lut", "rgb")]
        names += [f"{e}_scalar_uint{bits}" for e in ("bounded", "log", "geolog")]
        names += [f"{e}_perchannel_u{bits}" for e in ("linear", "log", "signed_log", "geolog")]
    assert [name for name in names if f'"name": "{name}"' not in text] == []
    assert '"id": "luxar_delta_v1"' in text
