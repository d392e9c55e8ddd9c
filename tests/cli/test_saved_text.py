"""A text file as editors and other programs save it gives what the clean file gives."""

import json

import mesh_files
import pytest
import splat_files
from scenes import above, film

ROWS = "0.5 0 0\n120.5 0 1\n4 3.25 0\n0 3 -2\n"
VERTICES = "".join(f"v {row}\n" for row in ROWS.splitlines())
PLY = "ply\nformat ascii 1.0\nelement vertex 4\n" + "".join(f"property float {a}\n" for a in "xyz")
TRACKS = "id,time,x,y\na,2024-03-13,0.5,1\na,2024-03-14,2,3\nb,2024-03-13,4,5\nb,2024-04-02,6,8\n"
TEXTS = {
    "a.xyz": ROWS,
    "a.csv": "x,y,z\n" + ROWS.replace(" ", ","),
    "tracks.csv": TRACKS,
    "a.swc": "# cell\n1 1 0.5 0 0 2.5 -1\n2 3 120.5 0 0 1 1\n3 3 2 1.25 -2 0.5 2\n",
    "mesh.obj": f"{VERTICES}f 1 2 3\nf 1 3 4\n",
    "lines.obj": f"{VERTICES}l 1 2 3\nl 1 4\n",
    "points.ply": f"{PLY}end_header\n{ROWS}",
    "mesh.ply": f"{PLY}element face 1\nproperty list uchar int vertex_indices\n"
    f"end_header\n{ROWS}4 0 1 2 3\n",
    "lines.ply": f"{PLY}element edge 2\nproperty int vertex1\nproperty int vertex2\n"
    f"end_header\n{ROWS}0 1\n2 3\n",
    "splats.ply": splat_files.inria(splat_files.random_splats(3), encoding="ascii").decode(),
    "a.pcd": f"# .PCD v0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 4\nDATA ascii\n{ROWS}",
    "a.stl": "solid a\nfacet normal 0 0 1\nouter loop\n"
    + "".join(f"vertex {row}\n" for row in ROWS.splitlines()[:3])
    + "endloop\nendfacet\nendsolid a\n",
    "a.gltf": json.dumps(mesh_files.gltf()[0], indent=1) + "\n",
}
WAYS = {
    "by Notepad": lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
    "by an old Mac": lambda text: text.replace("\n", "\r"),
    "with line ends converted twice": lambda text: text.replace("\n", "\r\r\n"),
    "loosely": lambda text: text.replace(" ", " \t").replace("\n", " \n\n") + "\n \n",
}


def export_of(cli, name, text):
    (cli.folder / name).write_bytes(text.encode())
    tracks = ("--tracks", "id") if name.lower().startswith("tracks") else ()
    cli("build", name, *tracks, "-o", "s.zarr", "--overwrite")
    cli("export", "s.zarr", "-o", "out.ply", "--overwrite")
    dropped = cli("info", "s.zarr", "--json").json()["layers"][0]["dropped"]
    return (cli.folder / "out.ply").read_bytes(), dropped


@pytest.mark.parametrize("name", TEXTS)
def test_line_ends_blanks_a_byte_order_mark_and_the_case_of_the_name_change_nothing(cli, name):
    expected = export_of(cli, name, TEXTS[name])
    for way, save in WAYS.items():
        assert export_of(cli, name.upper(), save(TEXTS[name])) == expected, way


def test_scene_and_path_files_may_be_saved_in_those_ways_too(cli):
    (cli.folder / "a.obj").write_text(TEXTS["mesh.obj"])
    scene = {"layers": [{"source": "a.obj", "color": "#d03020"}]}
    path = {"keyframes": [{"time": 0, **above(9, 2, 9)}]}

    def frames(save):
        for name, content in [("scene.JSON", scene), ("path.JSON", path)]:
            (cli.folder / name).write_bytes(save(json.dumps(content, indent=1)).encode())
        return film(cli, "scene.JSON", "--path", "path.JSON").frames

    expected = frames(str)
    assert expected.any()
    for way, save in WAYS.items():
        assert (frames(save) == expected).all(), way


@pytest.mark.parametrize(
    "name", ["a.csv", "a.swc", "mesh.obj", "points.ply", "a.pcd", "a.stl", "a.gltf"]
)
def test_utf_16_is_refused_with_the_way_out(cli, name):
    (cli.folder / name).write_text(TEXTS[name], encoding="utf-16")
    assert "save it as UTF-8" in cli("build", name, "-o", "s.zarr", status=1).stderr


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(TRACKS.replace("\nb", "\n,,,\nb", 1), marks=pytest.mark.sanitized, id="gap"),
        pytest.param(TRACKS.replace("\n", "\n,,-,-\n", 1), id="no units"),
        pytest.param(TRACKS.replace("-", "/"), id="slashes"),
        pytest.param("Tracks\n\n" + TRACKS.replace(",", ";").replace(".", ","), id="German"),
    ],
)
def test_dated_tracks_are_read_as_spreadsheets_save_them(cli, text):
    assert export_of(cli, "tracks.csv", text) == export_of(cli, "tracks.csv", TRACKS)


def test_a_row_of_units_may_have_dashes(cli):
    (cli.folder / "a.csv").write_text("x,y,z,count\nmm,mm,mm,-\n1,2,3,4\n5,6,7,8\n")
    info = cli("info", "a.csv", "--json").json()
    assert (info["layers"][0]["count"], info["dimensions"][0]["unit"]) == (2, "mm")


@pytest.mark.parametrize(("name", "gap"), [("a.csv", ","), ("a.xyz", " ")])
def test_a_row_that_starts_with_a_spreadsheets_error_is_no_comment(cli, name, gap):
    text = f"x y z\n#DIV/0! 1 2\n{ROWS}".replace(" ", gap)
    (cli.folder / name).write_text(text)
    assert 'line 2, column x: "#DIV/0!"' in cli("info", name, status=1).stderr
    assert export_of(cli, name, text.replace("#DIV/0!", "#N/A"))[1] == 1
