"""What opening makes of a store. The expected values are those in tests/oracle/make_stores.py."""

import numpy as np
import pytest
from luxar_stores import FIXTURES, changed, decode, describe, dump, unpack

import zarr

pytestmark = pytest.mark.sanitized

KINDS = "kinds.luxar.zarr"
TOPOLOGIES = "topologies.luxar.zarr"
TIMELAPSE = "timelapse.luxar.zarr"


@pytest.mark.parametrize("name", [KINDS, "kinds_v2.luxar.zarr"])
def test_a_scene_has_its_camera_and_its_leaves_in_the_authors_order(name):
    scene = describe(FIXTURES / f"{name}.zip")
    assert (scene["title"], scene["eye"], scene["fov"]) == ("Kinds", [0, 0, 36], 40)
    assert scene["background"] == 0x102030
    leaves = [scene["nodes"][path] for path in scene["nodes"][""]["children"]]
    assert [(leaf["kind"], leaf["counts"], leaf["blend"]) for leaf in leaves] == [
        ("points", [300], "additive"),
        ("lines", [99], "additive"),
        ("splats", [200], "normal"),
        *[("mesh", [98], "opaque")] * 3,
    ]
    assert (leaves[3]["colormap"], leaves[3]["window"]) == ("viridis", [0, 1])


def test_what_is_not_drawn_is_named_in_one_warning(tmp_path):
    changes = {"lines@type": "sound", "png@material": "physical", "raw@material": "physical"}
    scene = describe(changed(KINDS, tmp_path, changes))
    [warning] = scene["warnings"]
    assert warning.endswith(": overlays, physical materials, sound")
    assert "lines" not in scene["nodes"]


def test_levels_partitions_and_ladders_nest():
    scene = describe(FIXTURES / f"{TOPOLOGIES}.zip")
    nodes = scene["nodes"]

    def below(path, key):
        return [nodes[child][key] for child in nodes[path]["children"]]

    assert scene["warnings"] == []
    assert below("levels", "kind") == ["splats", "splats", "points"]
    assert below("levels", "threshold") == [0, 0.25, 0.5]
    assert below("overview", "kind") == ["points", "points", "partition"]
    assert below("adaptive", "kind") == ["levels", "levels"]
    assert below("adaptive/part_1", "threshold") == [0, 0.5, 1]
    assert below("coverage", "threshold") == [0, 0.5, 2]
    assert (nodes["levels"]["screen_area"], nodes["coverage"]["screen_area"]) == (True, False)
    assert below("tiles", "counts") == [[25, 25], [25, 25]]
    assert sum(nodes["stream"]["counts"]) == 100
    assert 0 < nodes["stream"]["energies"][0] < nodes["stream"]["energies"][2] == 1


def test_a_splat_tree_is_its_own_root():
    scene = describe(FIXTURES / "flat.gsplats.zarr.zip")
    assert (scene["nodes"][""]["kind"], scene["displayed"]) == ("splats", [0, 1, 2])


def test_splat_format_3_0_has_its_factors_in_one_array(tmp_path):
    store = unpack("flat.gsplats.zarr", tmp_path)
    packed = decode(store)["=cholesky"]
    root = zarr.open_group(store, use_consolidated=False)
    del root["cholesky_factors_diag"], root["cholesky_factors_offdiag"]
    root.create_array("cholesky_factors", data=packed)
    root.attrs["format_version"] = "3.0"
    np.testing.assert_array_equal(decode(store)["=cholesky"], packed)


def test_transforms_and_appearance_compose_from_the_root_down():
    splats = describe(FIXTURES / f"{TIMELAPSE}.zip")["nodes"]["outer/inner/splats"]
    # Doubled along y, turned a quarter about z, and moved by 10 along x.
    corner = np.reshape(splats["to_scene"], (4, 4)).T @ [1, 1, 1, 1]
    assert corner == pytest.approx([8, 1, 1, 1])
    assert (splats["look"], splats["blend"]) == (pytest.approx([0.25, 2, 0.3, 2]), "max")


def test_a_gain_on_a_mapped_leaf_is_its_window(tmp_path):
    store = changed(KINDS, tmp_path, {"mesh@intensity": 0.5, "mesh@offset": -1})
    assert describe(store)["nodes"]["mesh"]["window"] == [2, 4]


def test_dimensions_open_where_the_author_says_or_by_their_kind(tmp_path):
    scene = describe(FIXTURES / f"{TIMELAPSE}.zip")
    assert scene["displayed"] == [1, 2, 3]
    hidden = [scene["dimensions"][at] for at in (0, 4, 5)]
    assert hidden == [
        ["time", "discrete", 2],
        ["channel", "categorical", 1],
        ["depth", "continuous", 1],
    ]
    scene = describe(changed(TIMELAPSE, tmp_path, {"@viewer_config": None}))
    assert [scene["dimensions"][at][2] for at in (0, 4, 5)] == [0, 0, 1]


def test_a_slice_is_carried_back_through_nd_transforms(tmp_path):
    store = changed(TIMELAPSE, tmp_path, {"outer/inner/splats@extend_to_all": None})

    def cut(time, channel):
        return describe(store, time, 0, 0, 0, channel, 0.7)["nodes"]["outer/inner/splats"]["slice"]

    # Scene time is 2 (t - 1) + 1, and channels 0, 1, 2 become 1, 0, 2.
    assert cut(3, 0)["cuts"] == [[0, 2, 0.5], [4, 1, 0.5], [5, 0.7, 0]]
    assert cut(2, 0) is None


@pytest.mark.parametrize("time", range(6))
def test_the_index_finds_all_rows_of_a_slice_and_skips_others(time):
    nodes = describe(FIXTURES / f"{TIMELAPSE}.zip", time, 0, 0, 0, 1, 1)["nodes"]
    positions = np.load(FIXTURES / f"{TIMELAPSE}.npz")["waves/positions"]
    found = np.zeros(len(positions), bool)
    for begin, end in nodes["waves"]["slice"]["rows"]:
        found[begin:end] = True
    wanted = (positions[:, 0] == time) & (positions[:, 4] == 1)
    assert wanted.any()
    assert found[wanted].all()
    assert not found.all()
    assert [cut[0] for cut in nodes["tracks"]["slice"]["cuts"]] == [0]


def thresholds(*values, key="coverage_fraction"):
    return {f"levels/child_{at}@{key}": value for at, value in enumerate(values)}


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        (thresholds(None, None, None, key="type"), "no levels"),
        ({"levels@default_level": 3, "levels@selector": "size"}, "default_level 3"),
        ({"levels@selector": "size", **thresholds(1)}, 'selector "size"'),
        (thresholds(0, None, 9), "level 1 has no"),
        (thresholds(0, "NaN"), "level 1 is not a finite"),
        (thresholds(0, 0.5, 1.01), "level 2 is 1.01, outside 0 to 1"),
        ({"levels@selector": None, **thresholds(0, 4, 4.5)}, "level 2 is 4.5, outside 0 to 4"),
        (thresholds(0.1), "level 0 is 0.1, not 0"),
        (thresholds(0, 0.5, 0.5), "level 2 is 0.5, not above 0.5"),
    ],
)
def test_validation_names_the_group_and_its_first_fault(changes, fault, tmp_path):
    message = dump("validate", changed(TOPOLOGIES, tmp_path, changes), status=1)
    assert f"{TOPOLOGIES}/levels: " in message
    assert fault in message


@pytest.mark.parametrize(
    ("changes", "order", "mended"),
    [
        (thresholds(0.4, 0.2, 0.2), [1, 2, 0], [0.2, 0.2, 0.4]),
        (thresholds(0, 0.3, None), [0, 2, 1], [0, 0, 0.3]),
        (
            thresholds(None, None, None) | thresholds(10, 50, 200, key="min_pixel_size"),
            [0, 1, 2],
            [0.05, 0.25, 1],
        ),
    ],
)
def test_opening_mends_thresholds_with_a_warning(changes, order, mended, tmp_path):
    scene = describe(changed(TOPOLOGIES, tmp_path, {**changes, "levels@default_level": 7.5}))
    group = scene["nodes"]["levels"]
    assert group["children"] == [f"levels/child_{at}" for at in order]
    assert [scene["nodes"][child]["threshold"] for child in group["children"]] == mended
    assert group["default_level"] == 2
    assert len(scene["warnings"]) == 1


def test_the_first_version_loads_and_a_newer_minor_warns(tmp_path):
    first = {"@format_version": None, "@format_type": None, "@luxar_version": "0.1"}
    assert describe(changed(TIMELAPSE, tmp_path, first))["warnings"] == []
    [warning] = describe(changed(TIMELAPSE, tmp_path, {"@format_version": "0.10"}))["warnings"]
    assert "0.10 is newer" in warning
