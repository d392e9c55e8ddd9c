"""A damaged store is refused in one line that names the cause, under a memory cap."""

import json
import random

import pytest
from luxar_stores import changed, dump, unpack

pytestmark = pytest.mark.sanitized

KINDS = "kinds.luxar.zarr"
CHUNKS = "points/positions.chunk_grid.configuration.chunk_shape"
ENCODING = "points/positions@encoding"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        *[({"@format_version": v}, "format version") for v in ("1.0", "0.0", "0", "0.2.1", None)],
        ({"@incomplete": True}, "stopped before the end"),
        ({"@type": "image"}, "neither a Luxar scene"),
        ({"@scene_dimensions.dimensions": [{"display": True}] * 300}, "300 dimensions"),
        ({"points": None}, "its group is missing"),
        ({"points/positions": None}, 'lacks the array "positions"'),
        ({"points@opacity": "high"}, '"opacity" is not a number'),
        ({"points@n_points": 301}, '"n_points" is 301'),
        ({"points@n_additive_sublods": 10**15}, "lacks additive_0"),
        (
            {"points@transform": [1, 0, 0, 5, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]},
            "column by column",
        ),
        ({"points@nd_transform": {"x": {"scale": 0}}}, "scale of 0"),
        ({"points@nd_transform": {"x": {"permutation": [0, 10**9]}}}, "each category once"),
        ({"points/colors.shape": [299, 3]}, '"colors" has 299 by 3'),
        ({"points/positions.shape": [-1, 3]}, "list of counts"),
        ({"points/positions.shape": [2**62, 3]}, "chunks are past the limit"),
        ({"points/positions.shape": [300, 2**63]}, "bytes in a row"),
        ({"points/positions.shape": [2**33, 3], CHUNKS: [2**20, 3]}, "past the limit"),
        ({CHUNKS: [2**40, 3]}, "bytes in a chunk"),
        ({CHUNKS: [0, 3]}, "chunks are empty"),
        ({"points/positions.data_type": "complex64"}, "complex64"),
        ({"points/positions.codecs": [{"name": "bytes"}, {"name": "zfp"}]}, 'codec "zfp"'),
        ({"points/positions.codecs": 4}, "bad array metadata"),
        ({f"{ENCODING}.name": "linear_perchannel_uint16"}, "unknown encoding"),
        ({f"{ENCODING}.col_lo": [0]}, "a range for each column"),
        ({f"{ENCODING}.bits": 64}, '"bits"'),
        ({"points/sharpnesses@encoding.n_elements": 10**18}, '"sharpnesses" has'),
        ({"png/uvs@encoding.target": "png/uvs"}, "cycle"),
        ({"png/uvs@encoding.target": "../other/uvs"}, "no array of the store"),
        ({"raw@texture_width": 10**6}, "its texture"),
    ],
)
def test_opening_refuses_damaged_metadata(changes, cause, tmp_path):
    message = dump("describe", changed(KINDS, tmp_path, changes), status=1)
    assert KINDS in message
    assert cause in message


def test_validation_refuses_codes_and_vertices_that_do_not_exist(tmp_path):
    unpack(KINDS, tmp_path)
    store = changed(KINDS, tmp_path, {"mesh/scalars@encoding.lut": [0.5]})
    assert "mesh/scalars: a code lies outside" in dump("validate", store, status=1)
    store = changed(KINDS, tmp_path, {"lines/segments.fill_value": 100})
    (store / "lines/segments/c/0/0").unlink()
    assert "lines/segments: it uses vertex 100" in dump("validate", store, status=1)


@pytest.mark.parametrize(
    ("path", "cause"), [("../out", "not a path inside"), ("g/" * 5000 + "g", "nested more than")]
)
def test_paths_stay_inside_the_store_and_shallow(path, cause, tmp_path):
    group = {"zarr_format": 3, "node_type": "group", "attributes": {"type": "scene"}}
    root = {**group, "consolidated_metadata": {"metadata": {path: group}}}
    (tmp_path / "zarr.json").write_text(json.dumps(root))
    assert cause in dump("describe", tmp_path, status=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 10**7, "nested more"),
        ('{"a": NaN}', "not JSON"),
        ("", "not JSON"),
        ("{}", "bad metadata"),
    ],
    ids=["brackets", "nan", "empty", "bare"],
)
def test_a_root_document_that_is_none_is_refused(text, cause, tmp_path):
    (tmp_path / "zarr.json").write_text(text)
    assert cause in dump("describe", tmp_path, status=1)


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 3)):
            yield value, key
            yield from places_in(value[key])


@pytest.mark.parametrize("name", [KINDS, "timelapse.luxar.zarr"])
def test_no_changed_value_of_the_metadata_crashes(name, tmp_path):
    store = changed(name, tmp_path, {})
    root = json.loads((store / "zarr.json").read_text())
    places = list(places_in(root))
    generator = random.Random(1)
    values = [None, 0, 1, -1, 2**31, 2**64 - 1, 1e308, "", "x", [], [[]], [0], {}, True]
    refused = 0
    for _ in range(40):
        holder, key = generator.choice(places)
        kept, holder[key] = holder[key], generator.choice(values)
        (store / "zarr.json").write_text(json.dumps(root))
        refused += bool(dump("validate", store, status=None))
        holder[key] = kept
    assert refused > 5
