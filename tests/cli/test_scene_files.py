"""What a scene file says, how it meets the command line, and what is refused."""

import json

import numpy as np
import pytest
from luxar_scenes import FIXTURES
from scenes import (
    BLUE,
    GREEN,
    RED,
    UNLIT,
    above,
    centre_of,
    colors_in,
    film,
    hills,
    mapped,
    picture,
    plain,
    write_las,
    write_npy,
)

VIRIDIS_ENDS = {(0x44, 0x01, 0x54), (0xFD, 0xE7, 0x25)}


def write_scene(cli, *layers, name="scene.json", **settings):
    path = cli.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"layers": layers, **settings}))
    return path


@pytest.fixture
def halves(cli):
    """Two grounds side by side, each with a `size` and a `mass`."""
    for name, shift in (("left", 0), ("right", 55)):
        points = plain(3000) * (0.45, 1, 1) + (shift, 0, 0)
        size = np.where(points[:, 1] > 50, 2.0, 1.0) + (10 if shift else 0)
        write_npy(cli.folder / f"{name}.npy", points, size=size, mass=1000 * size)
    return "left.npy", "right.npy"


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        ({"color": "#12a0ff"}, ("--color", "#12a0ff")),
        (
            {"color_by": "size", "colormap": "magma", "color_range": [0, 3]},
            ("--color-by", "size", "--colormap", "magma", "--color-range", "0:3"),
        ),
        ({"opacity": 0.3, "point_size": 5}, ("--opacity", 0.3, "--point-size", 5)),
        (
            {"blend": "volumetric", "exposure": 0.5, "absorption": 3},
            ("--blend", "volumetric", "--exposure", 0.5, "--absorption", 3),
        ),
        ({"shading": "none"}, UNLIT),
        (
            {"where": {"size": [2, 7], "x": "10:"}},
            ("--where", "size=2,7", "--where", "x=10:"),
        ),
        ({"scale": [1, 2, 1]}, ("--scale", "1,2,1")),
        ({"columns": [2, "x", "size"]}, ("--columns", "2,x,size")),
        ({"dims": ["size"]}, ("--dim", "size")),
    ],
)
def test_a_key_does_what_its_option_does(cli, halves, keys, options):
    expected = picture(cli, "left.npy", *options)
    assert np.array_equal(picture(cli, write_scene(cli, {"source": "left.npy", **keys})), expected)
    assert not np.array_equal(picture(cli, "left.npy"), expected)


@pytest.mark.sanitized
def test_each_layer_has_its_own_look_and_the_command_line_overrules_it(cli, halves):
    scene = write_scene(
        cli,
        {"source": "../left.npy", "color": "#ff0000"},
        {"source": "../right.npy", "color": "#0000ff", "name": "µ"},
        name="in/scene.json",
        background="#00ff00",
    )
    text = json.dumps(json.loads(scene.read_text()), indent=1, ensure_ascii=False)
    scene.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    (own,) = mapped(cli, scene, *UNLIT)
    assert colors_in(own) == {RED, GREEN, BLUE}
    assert centre_of(own, RED)[0] < 100 < centre_of(own, BLUE)[0]
    overruled = picture(cli, scene, *UNLIT, "--color", "white", "--background", "black")
    assert colors_in(overruled) == {(255, 255, 255)}
    layers = cli("info", scene, "left.npy", "--json").json()["layers"]
    assert [layer["name"] for layer in layers] == ["left", "µ", "left"]


def test_a_list_of_files_is_one_layer_and_may_be_a_sequence(cli, halves):
    scene = write_scene(cli, {"source": halves, "sequence": "day"}, slice={"day": 1})
    assert [layer["count"] for layer in cli("info", scene, "--json").json()["layers"]] == [6000]
    red = ("--color", "#ff0000", *UNLIT)
    assert centre_of(mapped(cli, scene, *red)[0], RED)[0] > 100
    assert centre_of(mapped(cli, scene, *red, "--slice", "day=0")[0], RED)[0] < 100
    assert len(mapped(cli, scene, "--play", "day")) == 2


def test_a_hidden_layer_costs_nothing_and_is_not_framed(cli, halves):
    write_npy(cli.folder / "far.npy", hills(50_000) + 500, t=np.arange(50_000) % 2)
    hidden = {"source": "far.npy", "visible": False}
    shown = film(cli, write_scene(cli, hidden, {"source": "left.npy"}, slice={"t": 1}))
    alone = film(cli, "left.npy")
    assert np.array_equal(shown.frames, alone.frames)
    assert shown.report["peak_bytes"] == alone.report["peak_bytes"]
    assert "hidden" in cli("render", write_scene(cli, hidden), "-o", "a.png", status=1).stderr


def test_layers_share_a_range_only_when_coloured_by_the_same_thing(cli, halves):
    def colors(right):
        layers = ({"source": "left.npy", "color_by": "size"}, {"source": "right.npy", **right})
        (pixels,) = mapped(cli, write_scene(cli, *layers), *UNLIT)
        return colors_in(pixels[:, :95]), colors_in(pixels[:, 105:])

    assert colors({"color_by": "mass"}) == (VIRIDIS_ENDS, VIRIDIS_ENDS)
    assert colors({"color": "#ff0000"}) == (VIRIDIS_ENDS, {RED})
    left, right = colors({"color_by": "size"})
    assert not left & right
    assert left | right > VIRIDIS_ENDS


def test_a_label_has_one_colour_in_every_layer(cli):
    (cli.folder / "a.csv").write_text("x,y,z,dye\n20,20,0,cy5\n20,80,0,gfp\n")
    (cli.folder / "b.csv").write_text("x,y,z,dye\n80,80,0,gfp\n80,20,0,rfp\n")
    (pixels,) = mapped(cli, "a.csv", "b.csv", "--color-by", "dye", "--point-size", 9, *UNLIT)
    assert tuple(pixels[40, 40]) == tuple(pixels[40, 160])
    assert len(colors_in(pixels)) == 3


def test_options_for_tables_go_only_to_tables(cli, halves):
    (cli.folder / "t.txt").write_text("7 1 2 3\n8 4 5 6\n")
    write_las(cli.folder / "s.las", hills(100))
    table, survey = cli("info", "t.txt", "s.las", "--columns", "2,3,4", "--json").json()["layers"]
    assert table["bounds"] == {"min": [1, 2, 3], "max": [4, 5, 6]}
    assert survey["count"] == 100
    assert "--columns" in cli("info", "s.las", "s.las", "--columns", "2,3,4", status=2).stderr
    scene = write_scene(cli, {"source": "left.npy"})
    assert "scene.json" in cli("info", scene, "--dim", "size", status=2).stderr


def test_tracks_and_a_filter_leave_the_other_kinds_alone(cli):
    (cli.folder / "t.txt").write_text("1 0 10 10 0\n1 1 40 10 0\n2 0 10 40 0\n2 1 40 40 0\n")
    (cli.folder / "n.swc").write_text("1 3 70 20 0 2 -1\n2 3 70 80 0 2 1\n")
    options = ("--columns", "3,4,5", "--tracks", 1, "--dim", 2)
    layers = cli("info", "n.swc", "t.txt", *options, "--json").json()["layers"]
    assert [(layer["kind"], layer["count"]) for layer in layers] == [("lines", 1), ("lines", 2)]
    write_npy(cli.folder / "p.npy", [(20, 50, 0), (20, 90, 0)], size=[1, 2])
    (pixels,) = mapped(cli, "n.swc", "p.npy", "--where", "size=2", "--color", "#ff0000", *UNLIT)
    assert [tuple(pixels[at]) == RED for at in ((100, 140), (20, 40), (100, 40))] == [1, 1, 0]
    (tracks,) = mapped(cli, "t.txt", *options, "--color", "#ff0000", "--line-width", 4)
    assert RED in colors_in(tracks)
    assert not tracks[..., 1:].any()


def test_a_sequence_leaves_a_lone_file_of_another_kind_standing(cli, halves):
    write_las(cli.folder / "s.las", [(50, 50, 1)], color=RED)
    frames = film(cli, *halves, "s.las", "--sequence", "day", "--play", "day", *UNLIT,
                  path=[above(50, 50, 50)]).frames  # fmt: skip
    assert [RED in colors_in(frame) for frame in frames] == [True, True]


def layer(**keys):
    return json.dumps({"layers": [{"source": "a.xyz"}, {"source": "a.xyz", "name": "n", **keys}]})


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (layer(colour="white"), ["layer 2 (n)", '"colour" is unknown', "color_by, colormap"]),
        (layer(opacity="half"), ['layer 2 (n): "opacity" must be a number']),
        (layer(opacity=2), ['layer 2 (n): "opacity" must be from 0 to 1']),
        (layer(layer=2), ['"layer" must be text']),
        (layer(visible=1), ['"visible" must be true or false']),
        (layer(blend="screen"), ['"blend"', "additive"]),
        (layer(colormap="jet"), ['"colormap"', "viridis"]),
        (layer(color="white", color_by="z"), ['"color" is one solid colour']),
        (layer(color_range=[2, 1]), ['"color_range"', "lower first"]),
        (layer(where={"z": {}}), ['"where": "z"']),
        (layer(transform={"move": 1}), ['"transform": "move"', "translate"]),
        (layer(transform={"scale": [1, 0, 1]}), ['"transform" is singular']),
        (layer(transform={"matrix": [[1, 2, 3, 0], [2, 4, 6, 0], [0, 0, 1, 0]]}), ["singular"]),
        (layer(transform={"matrix": [[1, 0, 0, 0]] * 4}), ["[0, 0, 0, 1]"]),
        (layer(transform={"translate": [1e308, 0, 0]}), ["finite"]),
        (layer(source="gone.xyz"), ['"source"', "gone.xyz"]),
        (layer(source="bad.json"), ["do not nest"]),
        ('{"layers": [{}]}', ['layer 1: it needs a "source"']),
        ('{"layers": [3]}', ["layer 1 must be an object"]),
        ('{"layers": [{"source": "a.xyz"}], "size": 1}', ['"size" is unknown', "background"]),
        ('{"layers": [{"source": "a.xyz", "source": "a.xyz"}]}', ['"source" twice']),
        ('{"layers": [{"source": "a.xyz", "opacity": 1e999}]}', ["not valid JSON"]),
        ('{"keyframes": []}', ["--path bad.json"]),
        ("[]", ['{"layers"']),
        ("", ["not valid JSON"]),
        pytest.param("[" * 100_000, ["nested"], id="deep"),
        pytest.param(json.dumps({"layers": [{}] * 100_000}), ["objects"], id="wide"),
    ],
)
def test_a_bad_scene_file_is_refused_with_the_place_and_the_cause(cli, text, words):
    (cli.folder / "a.xyz").write_text("1 2 3\n")
    (cli.folder / "bad.json").write_text(text)
    (message,) = cli("render", "bad.json", "-o", "a.png", status=1).stderr.splitlines()
    assert all(word in message for word in ["bad.json", *words]), message
    assert not (cli.folder / "a.png").exists()


def test_a_scene_file_is_neither_built_nor_exported_nor_are_its_sources_replaced(cli, halves):
    scene = write_scene(cli, {"source": "left.npy"})
    assert "scene file" in cli("build", scene, "-o", "s.zarr", status=1).stderr
    assert "scene file" in cli("export", scene, "-o", "s.ply", status=1).stderr
    cli("render", scene, "-o", "a.png", "--report", "left.npy", "--overwrite", status=2)


def test_an_attribute_that_a_layer_names_must_be_its_own(cli, halves):
    write_las(cli.folder / "s.las", hills(100))
    scene = write_scene(cli, {"source": "left.npy"}, {"source": "s.las", "color_by": "size"})
    assert 's: has no attribute "size"' in cli("render", scene, "-o", "a.png", status=1).stderr


@pytest.mark.sanitized
def test_the_layers_of_a_luxar_store_can_be_taken_one_by_one(cli, halves):
    store = str(FIXTURES / "kinds.luxar.zarr.zip")
    layers = [
        {"source": store, "layer": n} for n in ("points", "lines", "splats", "mesh", "raw", "png")
    ]
    whole = picture(cli, store)
    assert np.array_equal(picture(cli, write_scene(cli, *layers)), whole)
    # The points lie up and to the left, and the camera stays as it was.
    changed = (picture(cli, write_scene(cli, *layers[1:])) != whole).any(axis=-1)
    assert changed[:45, :80].sum() == changed.sum() > 0

    described = cli("info", write_scene(cli, layers[1] | {"name": "helix"}, layers[2]))
    assert described.stdout.startswith(b"helix\n")
    assert b"triangles" not in described.stdout
    assert described.stderr.count("overlays") == 1
    for source, cause in [(store, 'choose from "points", "lines"'), (halves[0], "no Luxar store")]:
        scene = write_scene(cli, {"source": source, "layer": "cells"})
        assert cause in cli("info", scene, status=1).stderr
